#include "heuristics/plan.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "heuristics/functions.h"
#include "heuristics/nests.h"
#include "heuristics/rules.h"
#include "heuristics/threads.h"
#include "heuristics/unrolling.h"
#include "ir/analysis/independence.h"
#include "ir/analysis/steering.h"
#include "ir/analysis/transposition.h"
#include "ir/analysis/work.h"

namespace lanewise::heuristics {
namespace {

using ir::Facts;
using ir::For;

/// The outcome of planning a part of a kernel.
struct Estimate {
  double cost = 0;
  bool is_ideal = true;  ///< Its loops are long and contiguous, so no other dimension could do better.
  int height = 0;        ///< How deeply loops nest in it.
};

constexpr std::string_view kFromRecord = "from the tuning record";

int power_of_two_within(int wish, int low, int high) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(wish, low, high))));
}

/// What is left of a nest's overrides once they are in range, and agree with the options.
NestOverrides admissible(NestOverrides wish, const Settings& settings) {
  if (settings.vectorize == Vectorize::Never) return {.grain = wish.grain};
  if (settings.vectorize == Vectorize::Always && wish.dimension == Dimension::Scalar) wish.dimension.reset();
  if (!is_enabled(settings, technique::kUnrolling)) wish.unroll.reset();
  if (wish.lanes) wish.lanes = power_of_two_within(*wish.lanes, 2, kMaxLanes);
  if (wish.unroll) wish.unroll = power_of_two_within(*wish.unroll, 1, kMaxUnroll);
  return wish;
}

class Planner {
 public:
  Planner(Facts& facts, const ir::Block& body, const Settings& settings)
      : facts_(facts), settings_(settings), target_(describe_target(settings)) {
    if (settings.nests.empty()) return;
    for (const Nest& nest : find_nests(body)) {
      if (const auto wish = settings.nests.find(nest.name); wish != settings.nests.end())
        overrides_[nest.loop] = admissible(wish->second, settings);
    }
  }

  Plan take() { return std::move(plan_); }

  Estimate plan_block(const ir::Block& block) {
    const Facts::Scope scope(facts_);
    Estimate total;
    const auto add = [&](const Estimate& part) {
      total = {total.cost + part.cost, total.is_ideal && part.is_ideal, std::max(total.height, part.height)};
    };
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<For>()) {
        add(facts_.loops().empty() ? plan_nest(*loop, stmt.place) : plan_loop(*loop));
        continue;
      }
      if (facts_.loops().empty()) facts_.learn(stmt);
      total.cost += 2;
      const auto* branch = facts_.loops().empty() ? stmt.as<ir::If>() : nullptr;
      for (const ir::Block* inner : blocks_of(stmt)) {
        // A test of the sizes may be what makes a loop's iterations independent.
        std::optional<Facts::Scope> side;
        if (branch != nullptr) side.emplace(facts_, branch->condition, inner == &branch->then_body);
        add(plan_block(*inner));
      }
    }
    return total;
  }

 private:
  Estimate plan_nest(const For& loop, const ir::Place& place) {
    wish_ = overrides_[&loop];
    const Estimate estimate = plan_loop(loop);
    const std::string obstacle = share(loop, estimate.cost, ir::kTaskCost * wish_.grain.value_or(1));
    if (!obstacle.empty() && !loop.is_brief) {
      plan_.serial_loops.push_back(
          {place.line, fmt::format("{}the loop over {} stays on one thread: {}",
                                   facts_.is_conditional() ? "in one branch, " : "", loop.variable->name, obstacle)});
    }
    if (!wish_.grain) return estimate;
    const auto credit = [&](const For* part) {
      if (const auto own = plan_.loops.find(part); own != plan_.loops.end())
        own->second.reason += fmt::format("; {} times the usual grain, {}", *wish_.grain, kFromRecord);
    };
    credit(&loop);
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) { credit(stmt.as<For>()); });
    return estimate;
  }

  /// Gives the obstacle, if a large loop gets no threads.
  std::string share(const For& loop, double cost, double task_cost) {
    // A few long iterations divide unevenly, so the threads meet inside each instead.
    constexpr double kFew = 8;
    const double trips = typical_trips(facts_, loop);
    const For* inner = sole_loop(loop.body);
    const auto [threads, obstacle] = plan_threads(facts_, loop, cost, task_cost, plan_, settings_);
    if (inner != nullptr && !plan_.loops.contains(&loop) && (!threads || threads->depth == 1) &&
        loop.end->op == ir::Op::Constant && trips < kFew && cost / trips > 4 * task_cost) {
      const Facts::Scope scope(facts_, loop);
      const std::size_t shared = plan_.threads.size();
      share(*inner, cost / trips, task_cost);
      if (plan_.threads.contains(inner) || (!threads && plan_.threads.size() > shared)) return "";
    }
    if (threads) plan_.threads.emplace(&loop, *threads);
    return obstacle;
  }

  Estimate plan_loop(const For& loop) {
    if (!ir::contains<For>(loop.body)) return plan_innermost(loop);
    const bool may_vectorize = settings_.vectorize != Vectorize::Never && wish_.dimension != Dimension::Scalar;
    if (const auto copy = may_vectorize ? as_transposing_copy(facts_, loop) : std::nullopt) {
      const int lanes = tile_side(copy->load->type, target_.prices.rules.register_bytes);
      plan_.loops[&loop] = {
          .lanes = lanes, .transposes = true, .reason = fmt::format("a copy in transposed tiles of {0} by {0}", lanes)};
      const double rows = typical_trips(facts_, loop);
      const Facts::Scope scope(facts_, loop);
      return {rows * typical_trips(facts_, *copy->columns) * 5 / lanes, true, 2};
    }
    Estimate inside;
    {
      const double trips = typical_trips(facts_, loop);
      const Facts::Scope scope(facts_, loop);
      inside = plan_block(loop.body);
      inside.cost *= trips;
      ++inside.height;
    }
    constexpr int kMaxHeight = 3;
    const bool is_candidate = wish_.dimension ? inside.height == static_cast<int>(*wish_.dimension)
                                              : !inside.is_ideal && inside.height <= kMaxHeight;
    return is_candidate && can_be_outer_dimension(loop) ? plan_outer(loop, inside) : inside;
  }

  /// Makes `loop` the vector dimension if that beats the plan for the loops `inside` it.
  Estimate plan_outer(const For& loop, const Estimate& inside) {
    const Candidate candidate = measure(loop);
    const double cost = estimate_loop(facts_, loop, candidate.lanes, candidate.vector_turn);
    // An outer dimension walks memory out of order, which the estimate does not see.
    constexpr double kRequiredGain = 0.8;
    if (!wish_.dimension && (cost > kRequiredGain * inside.cost || object_to(candidate, settings_, target_)))
      return inside;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) { plan_.loops.erase(stmt.as<For>()); });
    plan_.loops[&loop] =
        shape(loop, candidate,
              wish_.dimension ? fmt::format("this outer dimension is {}", kFromRecord)
                              : fmt::format("this outer loop costs about {:.2f} times as much as the inner ones would",
                                            cost / inside.cost));
    return {cost, candidate.vector_turn.irregular == 0, inside.height};
  }

  Estimate plan_innermost(const For& loop) {
    const Candidate candidate = measure(loop);
    if (auto objection = object_to_innermost(loop, candidate)) {
      plan_.loops[&loop] = {.rule = objection->rule, .reason = std::move(objection->reason)};
      return {estimate_loop(facts_, loop, 1, candidate.scalar_turn), settings_.vectorize == Vectorize::Never, 1};
    }
    const ir::Work& turn = candidate.vector_turn;
    std::string reason = turn.non_contiguous == 0
                             ? "nothing goes lane by lane"
                             : fmt::format("{} of {} operations go lane by lane", turn.non_contiguous, turn.operations);
    if (wish_.dimension == Dimension::Inner) reason += fmt::format("; this dimension is {}", kFromRecord);
    plan_.loops[&loop] = shape(loop, candidate, std::move(reason));
    const bool is_long = typical_trips(facts_, loop) >= 4 * candidate.lanes;
    return {estimate_loop(facts_, loop, candidate.lanes, turn), is_long && turn.irregular == 0, 1};
  }

  std::optional<Objection> object_to_innermost(const For& loop, const Candidate& candidate) const {
    if (settings_.vectorize == Vectorize::Never) return Objection{Rule::Disabled, "vectorization is switched off"};
    if (const ir::Buffer* local = large_local(loop))
      return Objection{Rule::NonContiguous, fmt::format("each lane would need its own copy of {}", local->name)};
    if (settings_.vectorize == Vectorize::Always) return std::nullopt;
    if (wish_.dimension == Dimension::Scalar) return Objection{Rule::Disabled, fmt::format("scalar, {}", kFromRecord)};
    if (loop.is_brief) return Objection{Rule::ShortDimension, "it only merges a few partial results"};
    return wish_.dimension == Dimension::Inner ? std::nullopt : object_to(candidate, settings_, target_);
  }

  /// Copies of it could pass the limit on scratch memory where the scalar loop stays within it.
  const ir::Buffer* large_local(const For& loop) const {
    constexpr std::int64_t kMaxElementsPerLane = 1 << 12;
    const ir::Buffer* found = nullptr;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
      const auto* local = stmt.as<ir::Local>();
      if (local != nullptr && facts_.range(facts_.algebra().length(*local->buffer)).high > kMaxElementsPerLane)
        found = local->buffer;
    });
    return found;
  }

  bool can_be_outer_dimension(const For& loop) {
    if (!is_enabled(settings_, technique::kOuterDimensions) || ir::contains<ir::Local>(loop.body)) return false;
    if (settings_.deterministic && !contended_buffers(facts_, loop, true).empty()) return false;
    const ir::LaneShapes shapes(facts_, loop);
    bool lanes_agree = true;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
      if (const auto* inner = stmt.as<For>())
        lanes_agree = lanes_agree && !shapes.varies(inner->begin) && !shapes.varies(inner->end);
    });
    return lanes_agree;
  }

  Candidate measure(const For& loop) {
    const int lanes = wish_.lanes.value_or(natural_lanes(loop, target_.prices.rules.register_bytes));
    return {lanes, trip_range(facts_, loop).high, estimate_turn(facts_, loop, lanes, target_.prices),
            estimate_turn(facts_, loop, 1, target_.prices)};
  }

  LoopPlan shape(const For& loop, const Candidate& candidate, std::string reason) {
    const int lanes = candidate.lanes;
    const int period = loop_period(facts_, loop, lanes);
    const ir::Polynomial trips = facts_.algebra().trips(loop);
    const auto is_multiple_of = [&](int divisor) {
      return trips.content() % divisor == 0 && trips.constant() % divisor == 0;
    };
    LoopPlan plan{
        .lanes = lanes, .copies = std::lcm(lanes, period) / lanes, .tail = Tail::Masked, .reason = std::move(reason)};
    if (plan.copies == 1 && is_enabled(settings_, technique::kUnrolling))
      plan.unroll = unroll_factor(facts_, loop, candidate, period);
    if (wish_.lanes) plan.reason += fmt::format("; {} lanes {}", lanes, kFromRecord);
    if (wish_.unroll && plan.copies == 1) {
      plan.unroll = std::min(*wish_.unroll, kMaxLanes / lanes);
      plan.reason += fmt::format("; unrolling by {} {}", plan.unroll, kFromRecord);
    }
    const bool may_overlap =
        is_enabled(settings_, technique::kOverlappedTails) && plan.copies == 1 && is_multiple_of(period);
    if (may_overlap && candidate.most_trips >= lanes && is_repeatable(loop)) plan.tail = Tail::Overlapped;
    if (is_multiple_of(lanes) && (plan.copies == 1 || trips.is_constant())) plan.tail = Tail::None;
    plan.tests_length = settings_.vectorize == Vectorize::Auto && plan.tail != Tail::None &&
                        is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end) &&
                        trip_range(facts_, loop).low < lanes / 2;
    return plan;
  }

  Facts& facts_;
  const Settings& settings_;
  Target target_;
  std::unordered_map<const For*, NestOverrides> overrides_;
  NestOverrides wish_;  ///< For the nest at hand.
  Plan plan_;
};

}  // namespace

Plan choose_plan(Facts& facts, const ir::Block& body, const Settings& settings) {
  Planner planner(facts, body, settings);
  planner.plan_block(body);
  Plan plan = planner.take();
  plan.functions = choose_functions(body, settings);
  plan.forbids_fusing = settings.contract && ir::is_steered_by_a_float_sum(body);
  return plan;
}

}  // namespace lanewise::heuristics
