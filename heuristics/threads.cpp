#include "heuristics/threads.h"

#include <cmath>

#include "ir/analysis/independence.h"
#include "ir/analysis/work.h"
#include "ir/transform/rewrite.h"
#include "ir/transform/simplifier.h"

namespace lanewise::heuristics {
namespace {

using ir::Expr;
using ir::For;
using ir::Op;

/// With this many iterations, threads get about equal shares.
constexpr double kEnoughIterations = 64;

bool has_fixed_bounds(const For& loop) { return is_fixed_at_entry(loop.begin) && is_fixed_at_entry(loop.end); }

bool has_constant_bounds(const For& loop) { return loop.begin->op == Op::Constant && loop.end->op == Op::Constant; }

/// Why the order of the loop's iterations matters, or nothing.
std::string obstacle_to_sharing(ir::Facts& facts, const For& loop, const Settings& settings) {
  const std::vector<const ir::Buffer*> contended = contended_buffers(facts, loop, settings.deterministic);
  if (contended.empty()) return feeds_outer_fold(loop.body) ? "it feeds a reduction that was not cut into parts" : "";
  const bool adds = any_stmt(loop.body, [&](const ir::Stmt& stmt) {
    const auto* store = stmt.as<ir::Store>();
    return store != nullptr && store->buffer == contended[0] && store->adds;
  });
  return adds ? "two iterations may add to one element of " + contended[0]->name
              : "two iterations may store to one element of " + contended[0]->name +
                    ", and in deterministic mode the last must win";
}

/// A bound on what threads share: the iterations of `depth` loops from this one, or the steps of a vector loop.
double most_shared_steps(ir::Facts& facts, const For& loop, int depth, const Plan& plan) {
  const auto trips = static_cast<double>(std::max<std::int64_t>(trip_range(facts, loop).high, 0));
  if (depth > 1) return trips * most_shared_steps(facts, *sole_loop(loop.body), depth - 1, plan);
  const auto own = plan.loops.find(&loop);
  if (own == plan.loops.end()) return trips;
  const bool overlaps = own->second.tail == Tail::Overlapped && own->second.step() == own->second.lanes;
  return overlaps ? std::ceil(trips / own->second.step()) : std::floor(trips / own->second.step());
}

/// The number of loops, from this one inward, that are taken as one. `count` is the iterations down to this one.
int shared_depth(ir::Facts& facts, const For& loop, const ir::Polynomial& count, double iterations, const Plan& plan,
                 const Settings& settings) {
  iterations *= typical_trips(facts, loop);
  const For* inner = sole_loop(loop.body);
  const bool has_enough = has_constant_bounds(loop) && iterations >= kEnoughIterations;
  if (has_enough || inner == nullptr || plan.loops.contains(&loop) || plan.loops.contains(inner)) return 1;
  if (!has_fixed_bounds(loop) || !has_fixed_bounds(*inner)) return 1;
  const ir::Facts::Scope scope(facts, loop);
  const ir::Polynomial joint_count = count * facts.algebra().trips(*inner);
  if (!obstacle_to_sharing(facts, *inner, settings).empty() || !facts.is_exact(joint_count)) return 1;
  return 1 + shared_depth(facts, *inner, joint_count, has_constant_bounds(loop) ? iterations : 1, plan, settings);
}

/// The longest chain of nested loops in `block` whose lengths depend on sizes.
std::vector<const For*> sized_loops(const ir::Block& block) {
  std::vector<const For*> longest;
  for (const ir::Stmt& stmt : block) {
    for (const ir::Block* inner : blocks_of(stmt)) {
      std::vector<const For*> chain = sized_loops(*inner);
      const For* loop = stmt.as<For>();
      if (loop != nullptr && has_fixed_bounds(*loop) && !has_constant_bounds(*loop)) chain.push_back(loop);
      if (chain.size() > longest.size()) longest = std::move(chain);
    }
  }
  return longest;
}

/// The loop in `block` whose bounds depend on sizes and on `variable` alone.
const For* loop_bounded_by(const ir::Block& block, ir::Expr variable) {
  const ir::Dependence depends(variable);
  for (const ir::Stmt& stmt : block) {
    const auto* fold = stmt.as<ir::Fold>();
    const For* loop = fold != nullptr ? loop_bounded_by(fold->body, variable) : stmt.as<For>();
    if (loop != nullptr && depends(loop->end) && is_index_like(loop->begin) && is_index_like(loop->end)) return loop;
  }
  return nullptr;
}

/// A factor of the work in one iteration of a shared loop: as the estimate took it, and as it is at run time.
struct Scale {
  double typical;
  Expr actual;
};

/// Those of `last`, the innermost of the loops that are shared as one.
std::vector<Scale> scales_of(ir::Facts& facts, const For& last) {
  ir::Algebra& algebra = facts.algebra();
  // With few iterations at any sizes, as over the parts of a reduction, larger sizes make each iteration longer.
  constexpr std::int64_t kFewIterations = 256;
  const bool has_few = has_fixed_bounds(last) && !has_constant_bounds(last) && as_integer(last.begin) == 0 &&
                       facts.range(last.end).high <= kFewIterations;
  const For* part = has_few ? loop_bounded_by(last.body, last.variable) : nullptr;
  std::vector<Scale> scales;
  for (const For* inner : sized_loops(part != nullptr ? part->body : last.body))
    scales.push_back({typical_trips(facts, *inner), algebra.expr(algebra.trips(*inner))});
  if (part == nullptr) return scales;
  Expr first_trips =
      ir::Substitution(facts.context()).replace(last.variable, last.begin)(algebra.expr(algebra.trips(*part)));
  first_trips = ir::Simplifier(facts)(first_trips);
  if (is_fixed_at_entry(first_trips))
    scales.push_back({static_cast<double>(std::max<std::int64_t>(typical_value(facts, first_trips), 1)), first_trips});
  return scales;
}

}  // namespace

Sharing plan_threads(ir::Facts& facts, const For& loop, double cost, double task_cost, const Plan& plan,
                     const Settings& settings) {
  const std::vector<const For*> all_sized = sized_loops(loop.body);
  if (has_constant_bounds(loop) && all_sized.empty() && cost < 2 * task_cost) return {};
  if (const auto own = plan.loops.find(&loop); own != plan.loops.end() && own->second.transposes)
    return {.obstacle = "it is a single transposing copy"};
  if (std::string obstacle = obstacle_to_sharing(facts, loop, settings); !obstacle.empty())
    return {.obstacle = std::move(obstacle)};

  const int depth = shared_depth(facts, loop, facts.algebra().trips(loop), 1, plan, settings);
  const For* last = &loop;
  double iterations = typical_trips(facts, loop);
  for (int level = 1; level < depth; ++level) {
    last = sole_loop(last->body);
    iterations *= typical_trips(facts, *last);
  }
  if (const auto own = plan.loops.find(&loop); own != plan.loops.end()) iterations /= own->second.step();

  // The estimate is for typical sizes; the real ones scale it.
  double grain = task_cost * iterations / std::max(cost, 1.0);
  const std::vector<Scale> scales = scales_of(facts, *last);
  for (const Scale& scale : scales) grain *= scale.typical;
  ir::Context& context = facts.context();
  constexpr double kMaxGrain = 0x1p40;
  // In a very deep nest the estimates are infinite, and their ratio is no number.
  Expr result = context.integer(static_cast<std::int64_t>(std::fmin(std::fmax(grain, 1), kMaxGrain)));
  // A range of less than two grains never leaves the calling thread.
  const double least_grain = scales.empty() ? std::floor(std::fmin(std::fmax(grain, 1), kMaxGrain)) : 1;
  if (most_shared_steps(facts, loop, depth, plan) < 2 * least_grain) {
    const bool is_large = !all_sized.empty() || cost >= 2 * task_cost;
    return {.obstacle = is_large ? "it has too few iterations for two tasks" : ""};
  }
  const auto at_least_one = [&](Expr value) { return context.make(Op::Max, {value, context.integer(1)}); };
  for (const Scale& scale : scales) result = context.make(Op::FloorDiv, {result, at_least_one(scale.actual)});
  return {.threads = ThreadPlan{depth, scales.empty() ? result : at_least_one(result)}};
}

}  // namespace lanewise::heuristics
