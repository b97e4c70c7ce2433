#include "heuristics/threads.h"

#include <cmath>

#include "heuristics/cost.h"
#include "ir/analysis/independence.h"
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
  if (runs_in_order(loop)) return loop.variable->is_ordered ? "it runs in order" : "it holds a scan";
  const std::vector<const ir::Buffer*> contended = contended_buffers(facts, loop, settings.deterministic);
  if (contended.empty()) return feeds_outer_fold(loop.body) ? "it feeds a reduction that was not cut into parts" : "";
  if (contended[0]->is_window) return "it slides a window over " + contended[0]->name;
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

/// How many loops from this one inward can be taken as one, while `wants_more` holds of the last. `count` is the
/// iterations down to this one.
template <class WantsMore>
int joint_depth(ir::Facts& facts, const For& loop, const ir::Polynomial& count, const Plan& plan,
                const Settings& settings, WantsMore wants_more) {
  const For* inner = sole_loop(loop.body);
  if (!wants_more(loop) || inner == nullptr || plan.loops.contains(&loop) || plan.loops.contains(inner)) return 1;
  if (!has_fixed_bounds(loop) || !has_fixed_bounds(*inner)) return 1;
  const ir::Facts::Scope scope(facts, loop);
  const ir::Polynomial joint_count = count * facts.algebra().trips(*inner);
  if (!obstacle_to_sharing(facts, *inner, settings).empty() || !facts.is_exact(joint_count)) return 1;
  return 1 + joint_depth(facts, *inner, joint_count, plan, settings, wants_more);
}

int choose_depth(ir::Facts& facts, const For& loop, const Plan& plan, const Settings& settings) {
  return joint_depth(facts, loop, facts.algebra().trips(loop), plan, settings,
                     [&, iterations = 1.0](const For& last) mutable {
                       iterations = has_constant_bounds(last) ? iterations * typical_trips(facts, last) : 1;
                       return iterations < kEnoughIterations;
                     });
}

const For& last_of(const For& loop, int depth) {
  const For* last = &loop;
  for (int level = 1; level < depth; ++level) last = sole_loop(last->body);
  return *last;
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
  constexpr std::int64_t kMostParts = 256;
  const bool has_few = has_fixed_bounds(last) && !has_constant_bounds(last) && as_integer(last.begin) == 0 &&
                       facts.range(last.end).high <= kMostParts;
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

/// The `ThreadPlan::work` that makes a task cost `task_cost`.
std::int64_t choose_work(ir::Facts& facts, const For& loop, int depth, double cost, double task_cost,
                         const Plan& plan) {
  double iterations = 1;
  for (int level = 1; level <= depth; ++level) iterations *= typical_trips(facts, last_of(loop, level));
  if (const auto own = plan.loops.find(&loop); own != plan.loops.end()) iterations /= own->second.step();
  // The estimate is for typical sizes; the real ones scale it.
  double work = task_cost * iterations / std::max(cost, 1.0);
  for (const Scale& scale : scales_of(facts, last_of(loop, depth))) work *= scale.typical;
  constexpr double kMaxWork = 0x1p40;
  // In a very deep nest the estimates are infinite, and their ratio is no number.
  return static_cast<std::int64_t>(std::fmin(std::fmax(work, 1), kMaxWork));
}

}  // namespace

std::string obstacle_to_threads(ir::Facts& facts, const For& loop, int depth, const Plan& plan,
                                const Settings& settings) {
  if (const auto own = plan.loops.find(&loop); own != plan.loops.end() && own->second.transposes)
    return "it is a single transposing copy";
  if (std::string obstacle = obstacle_to_sharing(facts, loop, settings); !obstacle.empty()) return obstacle;
  const auto wants_more = [left = depth](const For& /*last*/) mutable { return --left > 0; };
  if (joint_depth(facts, loop, facts.algebra().trips(loop), plan, settings, wants_more) == depth) return "";
  return "the loops that count as one must be outer loops with nothing between them, with independent iterations, and "
         "with bounds that depend on sizes alone";
}

ThreadPlan shared_loop(ir::Facts& facts, const For& loop, int depth, std::int64_t work) {
  ir::Context& context = facts.context();
  const auto at_least_one = [&](Expr value) { return context.make(Op::Max, {value, context.integer(1)}); };
  const std::vector<Scale> scales = scales_of(facts, last_of(loop, depth));
  Expr grain = context.integer(work);
  for (const Scale& scale : scales) grain = context.make(Op::FloorDiv, {grain, at_least_one(scale.actual)});
  return {depth, scales.empty() ? grain : at_least_one(grain), work};
}

Sharing plan_threads(ir::Facts& facts, const For& loop, double cost, double task_cost, const Plan& plan,
                     const Settings& settings) {
  const std::vector<const For*> all_sized = sized_loops(loop.body);
  if (has_constant_bounds(loop) && all_sized.empty() && cost < 2 * task_cost) return {};
  if (std::string obstacle = obstacle_to_threads(facts, loop, 1, plan, settings); !obstacle.empty())
    return {.obstacle = std::move(obstacle)};

  const int depth = choose_depth(facts, loop, plan, settings);
  const ThreadPlan threads = shared_loop(facts, loop, depth, choose_work(facts, loop, depth, cost, task_cost, plan));
  // A range of less than two grains never leaves the calling thread.
  if (most_shared_steps(facts, loop, depth, plan) < 2 * static_cast<double>(as_integer(threads.grain).value_or(1))) {
    const bool is_large = !all_sized.empty() || cost >= 2 * task_cost;
    return {.obstacle = is_large ? "it has too few iterations for two tasks" : ""};
  }
  return {.threads = threads};
}

ThreadPlan complete_threads(ir::Facts& facts, const For& loop, const ir::Step& step, double cost, double task_cost,
                            const Plan& plan, const Settings& settings) {
  int depth = static_cast<int>(step.number("depth").value_or(1));
  // A vector dimension that was chosen meanwhile cannot be one of several shared loops.
  while (depth > 1 && !obstacle_to_threads(facts, loop, depth, plan, settings).empty()) --depth;
  return shared_loop(facts, loop, depth,
                     step.number("grain").value_or(choose_work(facts, loop, depth, cost, task_cost, plan)));
}

}  // namespace lanewise::heuristics
