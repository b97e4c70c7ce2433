// Chooses the vector dimension, the lanes and the threads of each nest, where the schedule does not give them.

#include "heuristics/plan.h"

#include <fmt/format.h>

#include <bit>

#include "heuristics/follow.h"
#include "heuristics/nests.h"
#include "heuristics/rules.h"
#include "heuristics/threads.h"
#include "heuristics/unrolling.h"
#include "heuristics/vector_loops.h"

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

int power_of_two_within(int requested, int low, int high) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(requested, low, high))));
}

/// What is left of a nest's overrides once they are in range, and agree with the options.
NestOverrides admissible(NestOverrides requested, const Settings& settings) {
  if (settings.vectorize == Vectorize::Never) return {.grain = requested.grain};
  if (settings.vectorize == Vectorize::Always && requested.dimension == Dimension::Scalar) requested.dimension.reset();
  if (!is_enabled(settings, technique::kUnrolling)) requested.unroll.reset();
  if (requested.lanes) requested.lanes = power_of_two_within(*requested.lanes, 2, kMaxLanes);
  if (requested.unroll) requested.unroll = power_of_two_within(*requested.unroll, 1, kMaxUnroll);
  return requested;
}

class Planner {
 public:
  Planner(ir::Workspace& workspace, const Followed& given, const Settings& settings)
      : workspace_(workspace),
        facts_(workspace.facts),
        given_(given),
        settings_(settings),
        target_(describe_target(settings)) {}

  Annotations run(const ir::Block& body) {
    result_.unmatched = given_.unmatched;
    const std::vector<Nest> nests = settings_.nests.empty() ? std::vector<Nest>{} : find_nests(body);
    for (const auto& [name, requested] : settings_.nests) {
      if (const auto nest = std::ranges::find(nests, name, &Nest::name); nest != nests.end()) {
        overrides_[nest->loop] = admissible(requested, settings_);
      } else {
        result_.unmatched.push_back("there is no nest " + name);
      }
    }
    plan_block(body);
    result_.steps = annotations_of(plan_, body);
    for (const ir::Step* step : given_.prefetches) result_.steps.push_back(*step);
    return std::move(result_);
  }

 private:
  const LoopSteps& given(const For& loop) const { return given_.loop_steps.at(&loop); }

  static bool is(const ir::Step* step, std::string_view verb) { return step != nullptr && step->verb == verb; }

  /// Whether the schedule has a loop inside this one run as vectors, or on threads.
  bool holds(const For& loop, std::string_view verb) const {
    return any_stmt(loop.body, [&](const ir::Stmt& stmt) {
      const auto* inner = stmt.as<For>();
      return inner != nullptr && (is(given(*inner).vectors, verb) || is(given(*inner).threads, verb));
    });
  }

  /// Whether the schedule leaves it open to vectorize this outer loop.
  bool is_open(const For& loop) const {
    const ir::Step* threads = given(loop).threads;
    return given(loop).vectors == nullptr && (threads == nullptr || threads->number("depth").value_or(1) == 1) &&
           !holds(loop, "vectorize") && !holds(loop, "transpose") && !holds(loop, "parallel");
  }

  Estimate plan_block(const ir::Block& block) {
    const Facts::Scope scope(facts_);
    Estimate total;
    const auto add = [&](const Estimate& part) {
      total = {total.cost + part.cost, total.is_ideal && part.is_ideal, std::max(total.height, part.height)};
    };
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<For>()) {
        add(facts_.loops().empty() ? plan_nest(*loop, stmt.location) : plan_loop(*loop));
        continue;
      }
      if (facts_.loops().empty()) facts_.learn(stmt);
      total.cost += 2;
      const auto* branch = facts_.loops().empty() ? stmt.as<ir::If>() : nullptr;
      for (const ir::Block* inner : blocks_of(stmt)) {
        // A test of the sizes may be what makes a loop's iterations independent.
        std::optional<Facts::Scope> side;
        if (branch != nullptr) side.emplace(facts_, branch->condition, inner == &branch->then_body);
        const Estimate part = plan_block(*inner);
        if (!is_unusual_side(facts_, stmt, *inner)) add(part);
      }
    }
    return total;
  }

  Estimate plan_nest(const For& loop, const ir::Location& location) {
    requested_ = overrides_[&loop];
    const Estimate estimate = plan_loop(loop);
    const std::string obstacle = share(loop, estimate.cost, kTaskCost * requested_.grain.value_or(1));
    if (!obstacle.empty() && !loop.is_brief) {
      result_.serial_loops.push_back({location.line, fmt::format("{}the loop over {} stays on one thread: {}",
                                                                 facts_.is_conditional() ? "in one branch, " : "",
                                                                 loop.variable->name, obstacle)});
    }
    if (!requested_.grain) return estimate;
    const auto credit = [&](const For* part) {
      if (const auto own = plan_.loops.find(part); own != plan_.loops.end())
        own->second.reason += fmt::format("; {} times the usual grain, {}", *requested_.grain, kFromRecord);
    };
    credit(&loop);
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) { credit(stmt.as<For>()); });
    return estimate;
  }

  /// Gives the obstacle, if a large loop gets no threads.
  std::string share(const For& loop, double cost, double task_cost) {
    const double trips = typical_trips(facts_, loop);
    const For* inner = sole_loop(loop.body);
    if (loop.variable->is_ordered) {
      const std::size_t shared = plan_.threads.size();
      const Facts::Scope scope(facts_, loop);
      share_within(loop.body, task_cost);
      if (plan_.threads.size() > shared) return "";
    }
    if (runs_in_order(loop))
      return cost < 2 * task_cost && loop.end->op == ir::Op::Constant
                 ? ""
                 : obstacle_to_threads(facts_, loop, 1, plan_, settings_);
    if (const ir::Step* step = given(loop).threads; is(step, "parallel")) {
      plan_.threads.emplace(&loop, complete_threads(facts_, loop, *step, cost, task_cost, plan_, settings_));
      return "";
    }
    if (inner != nullptr && holds(loop, "parallel")) {
      const Facts::Scope scope(facts_, loop);
      return share(*inner, cost / trips, task_cost);
    }
    if (given(loop).threads != nullptr) return "";
    if (inner == nullptr && trips < kFewIterations && is_fixed_at_entry(loop.end) && !plan_.loops.contains(&loop) &&
        share_passes(loop, cost / trips, task_cost))
      return "";
    const auto [threads, obstacle] = plan_threads(facts_, loop, cost, task_cost, plan_, settings_);
    if (inner != nullptr && !plan_.loops.contains(&loop) && (!threads || threads->depth == 1) &&
        loop.end->op == ir::Op::Constant && trips < kFewIterations && cost / trips > 4 * task_cost) {
      const Facts::Scope scope(facts_, loop);
      const std::size_t shared = plan_.threads.size();
      share(*inner, cost / trips, task_cost);
      if (plan_.threads.contains(inner) || (!threads && plan_.threads.size() > shared)) return "";
    }
    if (threads) plan_.threads.emplace(&loop, *threads);
    return obstacle;
  }

  /// Has the threads share the loops of the body in turn, if that leaves little of an iteration's `cost` to one thread.
  bool share_passes(const For& loop, double cost, double task_cost) {
    constexpr double kLeastTasks = 16;
    constexpr double kLeastShare = 0.9;
    if (cost < kLeastTasks * task_cost) return false;
    const Facts::Scope scope(facts_, loop);
    const auto before = plan_.threads;
    double shared_cost = 0;
    for (const ir::Stmt& stmt : loop.body) {
      const auto* pass = stmt.as<For>();
      const std::size_t shared = plan_.threads.size();
      if (pass != nullptr) share(*pass, costs_.at(pass), task_cost);
      if (plan_.threads.size() > shared) shared_cost += costs_.at(pass);
    }
    if (shared_cost >= kLeastShare * cost) return true;
    plan_.threads = before;
    return false;
  }

  /// In each iteration of an ordered loop, threads share the loops of its body.
  void share_within(const ir::Block& block, double task_cost) {
    for (const ir::Stmt& stmt : block) {
      if (const auto* loop = stmt.as<For>()) {
        share(*loop, costs_.at(loop), task_cost);
      } else {
        for (const ir::Block* inner : blocks_of(stmt)) share_within(*inner, task_cost);
      }
    }
  }

  Estimate plan_loop(const For& loop) {
    const Estimate estimate = plan_dimension(loop);
    costs_[&loop] = estimate.cost;
    return estimate;
  }

  Estimate plan_dimension(const For& loop) {
    if (!ir::contains<For>(loop.body)) return plan_innermost(loop);
    const bool may_vectorize =
        settings_.vectorize != Vectorize::Never && requested_.dimension != Dimension::Scalar && is_open(loop);
    const bool may_transpose =
        (may_vectorize && !is(given(loop).threads, "parallel")) || is(given(loop).vectors, "transpose");
    if (const auto tiles = may_transpose ? transposing_loop(facts_, loop, settings_) : std::nullopt) {
      plan_.loops[&loop] = *tiles;
      const double rows = typical_trips(facts_, loop);
      const Facts::Scope scope(facts_, loop);
      return {rows * typical_trips(facts_, *sole_loop(loop.body)) * 5 / tiles->lanes, true, 2};
    }
    Estimate inside;
    {
      const double trips = typical_trips(facts_, loop);
      const double between = estimate_between_loops(facts_, loop, target_.prices);
      const Facts::Scope scope(facts_, loop);
      inside = plan_block(loop.body);
      inside.is_ideal = inside.is_ideal && between <= inside.cost;
      inside.cost = (inside.cost + between) * trips;
      ++inside.height;
    }
    const int max_height = involves_order(loop.body) ? 6 : 3;
    const bool is_candidate = requested_.dimension ? inside.height == static_cast<int>(*requested_.dimension)
                                                   : !inside.is_ideal && inside.height <= max_height;
    const bool is_due =
        is(given(loop).vectors, "vectorize") || (is_candidate && is_enabled(settings_, technique::kOuterDimensions) &&
                                                 is_open(loop) && obstacle_to_vectors(workspace_, loop).empty());
    return is_due ? plan_outer(loop, inside) : inside;
  }

  /// Makes `loop` the vector dimension if that beats the plan for the loops `inside` it.
  Estimate plan_outer(const For& loop, const Estimate& inside) {
    const Candidate candidate = measure(loop);
    const double cost = estimate_loop(facts_, loop, candidate.lanes, candidate.vector_work);
    // An outer dimension walks memory out of order, which the estimate does not see.
    constexpr double kRequiredGain = 0.8;
    if (!requested_.dimension && given(loop).vectors == nullptr &&
        (cost > kRequiredGain * inside.cost || object_to(candidate, settings_, target_)))
      return inside;
    for_each_stmt(loop.body, [&](const ir::Stmt& stmt) { plan_.loops.erase(stmt.as<For>()); });
    plan_.loops[&loop] = shape(
        loop, candidate,
        requested_.dimension ? fmt::format("this outer dimension is {}", kFromRecord)
                             : fmt::format("this outer loop costs about {:.2f} times as much as the inner ones would",
                                           cost / inside.cost));
    return {cost, candidate.vector_work.irregular == 0, inside.height};
  }

  Estimate plan_innermost(const For& loop) {
    const Candidate candidate = measure(loop);
    if (auto objection = object_to_innermost(loop, candidate)) {
      plan_.loops[&loop] = {.rule = objection->rule, .reason = std::move(objection->reason)};
      return {estimate_loop(facts_, loop, 1, candidate.scalar_work), settings_.vectorize == Vectorize::Never, 1};
    }
    const Work& work = candidate.vector_work;
    std::string reason = work.non_contiguous == 0
                             ? "nothing goes lane by lane"
                             : fmt::format("{} of {} operations go lane by lane", work.non_contiguous, work.operations);
    if (requested_.dimension == Dimension::Inner) reason += fmt::format("; this dimension is {}", kFromRecord);
    plan_.loops[&loop] = shape(loop, candidate, std::move(reason));
    const bool is_long = typical_trips(facts_, loop) >= 4 * candidate.lanes;
    return {estimate_loop(facts_, loop, candidate.lanes, work), is_long && work.irregular == 0, 1};
  }

  std::optional<Objection> object_to_innermost(const For& loop, const Candidate& candidate) const {
    if (settings_.vectorize == Vectorize::Never) return Objection{Rule::Disabled, "vectorization is switched off"};
    if (std::string obstacle = obstacle_to_vectors(workspace_, loop); !obstacle.empty())
      return Objection{loop.variable->is_ordered ? Rule::Ordered : Rule::NonContiguous, std::move(obstacle)};
    if (is(given(loop).vectors, "vectorize")) return std::nullopt;
    if (given(loop).vectors != nullptr) return Objection{Rule::Disabled, "the schedule asks for it"};
    if (settings_.vectorize == Vectorize::Always) return std::nullopt;
    if (requested_.dimension == Dimension::Scalar)
      return Objection{Rule::Disabled, fmt::format("scalar, {}", kFromRecord)};
    if (loop.is_brief) return Objection{Rule::ShortDimension, "it only merges a few partial results"};
    return requested_.dimension == Dimension::Inner ? std::nullopt : object_to(candidate, settings_, target_);
  }

  Candidate measure(const For& loop) {
    int lanes = requested_.lanes.value_or(natural_lanes(loop, target_.prices.rules.register_bytes));
    // The spare lanes of a ragged row's tail are loaded one by one too.
    const int most_ragged_lanes = std::max(target_.prices.rules.register_bytes / 8, 4);
    const bool is_ragged = !is_index_like(loop.begin) || !is_index_like(loop.end);
    if (is_ragged && !requested_.lanes && lanes > most_ragged_lanes &&
        estimate_iteration(facts_, loop, lanes, target_.prices).non_contiguous > 0)
      lanes = most_ragged_lanes;
    if (const ir::Step* step = binding_step(loop)) lanes = static_cast<int>(step->number("lanes").value_or(lanes));
    return {lanes, trip_range(facts_, loop).high, estimate_iteration(facts_, loop, lanes, target_.prices),
            estimate_iteration(facts_, loop, 1, target_.prices)};
  }

  /// The loop's `vectorize` step, unless a heuristic chose it and a record has lanes or unrolling for the nest.
  const ir::Step* binding_step(const For& loop) const {
    const ir::Step* step = given(loop).vectors;
    const bool yields = step != nullptr && !step->reason.empty() && (requested_.lanes || requested_.unroll);
    return is(step, "vectorize") && !yields ? step : nullptr;
  }

  LoopPlan shape(const For& loop, const Candidate& candidate, std::string reason) {
    const int lanes = candidate.lanes;
    const ir::Step* step = binding_step(loop);
    int unroll = requested_.unroll ? *requested_.unroll
                                   : unroll_factor(facts_, loop, candidate, loop_period(facts_, loop, lanes));
    if (step != nullptr && (step->number("unroll") || step->number("lanes")))
      unroll = static_cast<int>(step->number("unroll").value_or(1));
    LoopPlan plan = vector_loop(facts_, loop, lanes, unroll, settings_);
    if (step != nullptr) {
      plan.reason = given_.plan.loops.at(&loop).reason;
      return plan;
    }
    plan.reason = std::move(reason);
    if (requested_.lanes) plan.reason += fmt::format("; {} lanes {}", lanes, kFromRecord);
    if (requested_.unroll && plan.copies == 1)
      plan.reason += fmt::format("; unrolling by {} {}", plan.unroll, kFromRecord);
    return plan;
  }

  ir::Workspace& workspace_;
  Facts& facts_;
  const Followed& given_;
  const Settings& settings_;
  Target target_;
  std::unordered_map<const For*, NestOverrides> overrides_;
  std::unordered_map<const For*, double> costs_;
  NestOverrides requested_;  ///< For the nest at hand.
  Plan plan_;
  Annotations result_;
};

}  // namespace

Annotations choose_annotations(ir::Workspace& workspace, const ir::Block& body, const std::vector<ir::Step>& steps,
                               const Settings& settings) {
  const Followed given = follow(workspace, body, steps, settings);
  return Planner(workspace, given, settings).run(body);
}

}  // namespace lanewise::heuristics
