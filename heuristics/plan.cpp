#include "heuristics/plan.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "heuristics/rules.h"
#include "heuristics/threads.h"
#include "ir/analysis/independence.h"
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

class Planner {
 public:
  Planner(Facts& facts, const Settings& settings)
      : facts_(facts), settings_(settings), target_(describe_target(settings)) {}

  Plan take() { return std::move(plan_); }

  Estimate plan_block(const ir::Block& block) {
    Estimate total;
    const auto add = [&](const Estimate& part) {
      total = {total.cost + part.cost, total.is_ideal && part.is_ideal, std::max(total.height, part.height)};
    };
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<For>()) {
        const Estimate estimate = plan_loop(*loop);
        add(estimate);
        if (facts_.loops().empty()) share(*loop, estimate.cost);
        continue;
      }
      total.cost += 2;
      for (const ir::Block* inner : blocks_of(stmt)) add(plan_block(*inner));
    }
    return total;
  }

 private:
  void share(const For& loop, double cost) {
    // A few long iterations divide unevenly, so the threads meet inside each instead.
    constexpr double kFew = 8;
    const double trips = typical_trips(facts_, loop);
    const For* inner = sole_loop(loop.body);
    const auto threads = plan_threads(facts_, loop, cost, plan_, settings_);
    if (inner != nullptr && !plan_.loops.contains(&loop) && (!threads || threads->depth == 1) &&
        loop.end->op == ir::Op::Constant && trips < kFew && cost / trips > 4 * ir::kTaskCost) {
      const Facts::Scope scope(facts_, loop);
      share(*inner, cost / trips);
      if (plan_.threads.contains(inner)) return;
    }
    if (threads) plan_.threads.emplace(&loop, *threads);
  }

  Estimate plan_loop(const For& loop) {
    if (!ir::contains<For>(loop.body)) return plan_innermost(loop);
    if (const auto copy = settings_.vectorize != Vectorize::Never ? as_transposing_copy(facts_, loop) : std::nullopt) {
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
    if (inside.is_ideal || inside.height > kMaxHeight || !can_be_outer_dimension(loop)) return inside;
    const Candidate candidate = measure(loop);
    const double cost = estimate_loop(facts_, loop, candidate.lanes, candidate.vector_turn);
    // An outer dimension walks memory out of order, which the estimate does not see.
    constexpr double kRequiredGain = 0.8;
    if (cost > kRequiredGain * inside.cost || object_to(candidate, settings_, target_)) return inside;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) { plan_.loops.erase(stmt.as<For>()); });
    plan_.loops[&loop] = shape(
        loop, candidate,
        fmt::format("this outer loop costs about {:.2f} times as much as the inner ones would", cost / inside.cost));
    return {cost, candidate.vector_turn.irregular == 0, inside.height};
  }

  Estimate plan_innermost(const For& loop) {
    const Candidate candidate = measure(loop);
    std::optional<Objection> objection;
    if (settings_.vectorize == Vectorize::Never) objection = {Rule::Disabled, "vectorization is switched off"};
    if (settings_.vectorize == Vectorize::Auto) objection = object_to(candidate, settings_, target_);
    if (settings_.vectorize == Vectorize::Auto && loop.is_brief)
      objection = {Rule::ShortDimension, "it only merges a few partial results"};
    if (objection) {
      plan_.loops[&loop] = {.rule = objection->rule, .reason = std::move(objection->reason)};
      return {estimate_loop(facts_, loop, 1, candidate.scalar_turn), settings_.vectorize == Vectorize::Never, 1};
    }
    const ir::Work& turn = candidate.vector_turn;
    plan_.loops[&loop] = shape(loop, candidate,
                               turn.non_contiguous == 0 ? "nothing goes lane by lane"
                                                        : fmt::format("{} of {} operations go lane by lane",
                                                                      turn.non_contiguous, turn.operations));
    const bool is_long = typical_trips(facts_, loop) >= 4 * candidate.lanes;
    return {estimate_loop(facts_, loop, candidate.lanes, turn), is_long && turn.irregular == 0, 1};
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
    const int lanes = natural_lanes(loop, target_.prices.rules.register_bytes);
    return {lanes, trip_range(facts_, loop).high, estimate_turn(facts_, loop, lanes, target_.prices),
            estimate_turn(facts_, loop, 1, target_.prices)};
  }

  LoopPlan shape(const For& loop, const Candidate& candidate, std::string reason) {
    const int lanes = candidate.lanes;
    const int period = loop_period(facts_, loop, lanes);
    const ir::Polynomial trips = facts_.polynomial(loop.end) - facts_.polynomial(loop.begin);
    const auto is_multiple_of = [&](int divisor) {
      return trips.content() % divisor == 0 && trips.constant() % divisor == 0;
    };
    LoopPlan plan{
        .lanes = lanes, .copies = std::lcm(lanes, period) / lanes, .tail = Tail::Masked, .reason = std::move(reason)};
    if (period == 1) plan.unroll = unroll_factor(loop, candidate, trips.is_constant());
    const bool may_overlap =
        is_enabled(settings_, technique::kOverlappedTails) && plan.copies == 1 && is_multiple_of(period);
    if (may_overlap && candidate.most_trips >= lanes && is_repeatable(loop)) plan.tail = Tail::Overlapped;
    if (is_multiple_of(lanes) && (plan.copies == 1 || trips.is_constant())) plan.tail = Tail::None;
    plan.tests_length = settings_.vectorize == Vectorize::Auto && plan.tail != Tail::None &&
                        is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end) &&
                        trip_range(facts_, loop).low < lanes / 2;
    return plan;
  }

  /// Wider vectors give a reduction several accumulators, and let long chains of arithmetic overlap.
  int unroll_factor(const For& loop, const Candidate& candidate, bool has_constant_length) {
    constexpr int kMaxLanes = 64;
    const ir::Work& turn = candidate.vector_turn;
    const bool is_outer = ir::contains<For>(loop.body);
    if (!is_enabled(settings_, technique::kUnrolling) || turn.non_contiguous > (is_outer ? 3 : 0) ||
        (turn.irregular > 0 && !is_outer))
      return 1;
    if (ir::contains<ir::Check>(loop.body) || ir::contains<ir::If>(loop.body)) return 1;
    int reductions = 0;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) {
      if (const auto* accumulate = stmt.as<ir::Accumulate>())
        reductions += static_cast<int>(accumulate->operands.size());
    });
    constexpr int kSmallBody = 8;
    constexpr int kLargeBody = 40;
    int factor = turn.operations <= kSmallBody && reductions <= 1 ? 4 : 2;
    if (turn.operations > kLargeBody || reductions > 4 || (reductions == 0 && !has_constant_length)) factor = 1;
    const double trips = typical_trips(facts_, loop);
    const auto is_worthwhile = [&](int lanes) {
      return lanes <= kMaxLanes && (trips >= 3 * lanes || std::fmod(trips, lanes) == 0);
    };
    while (factor > 1 && !is_worthwhile(factor * candidate.lanes)) factor /= 2;
    return factor;
  }

  Facts& facts_;
  const Settings& settings_;
  Target target_;
  Plan plan_;
};

}  // namespace

Plan choose_plan(Facts& facts, const ir::Block& body, const Settings& settings) {
  Planner planner(facts, settings);
  planner.plan_block(body);
  return planner.take();
}

}  // namespace lanewise::heuristics
