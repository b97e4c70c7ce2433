#pragma once

#include <optional>
#include <string>

#include "heuristics/plan.h"

namespace lanewise::heuristics {

/// Fewer long iterations would divide unevenly, so the threads meet inside each instead.
constexpr double kFewIterations = 8;

struct Sharing {
  std::optional<ThreadPlan> threads;
  std::string obstacle;  ///< Why there are none; empty if the loop is just small.
};

/// How to share an outermost loop among threads, unless it is too small or its order matters. `cost` is its estimate
/// for typical sizes, and `plan` already holds the vector dimensions. `task_cost` is the least work of a task.
Sharing plan_threads(ir::Facts& facts, const ir::For& loop, double cost, double task_cost, const Plan& plan,
                     const Settings& settings);

/// The same for a loop that a legal `parallel` step names: only what the step leaves out is chosen.
ThreadPlan complete_threads(ir::Facts& facts, const ir::For& loop, const ir::Step& step, double cost, double task_cost,
                            const Plan& plan, const Settings& settings);

/// Why threads cannot share `depth` loops from this one as one loop; empty if they can.
std::string obstacle_to_threads(ir::Facts& facts, const ir::For& loop, int depth, const Plan& plan,
                                const Settings& settings);

ThreadPlan shared_loop(ir::Facts& facts, const ir::For& loop, int depth, std::int64_t work);

}  // namespace lanewise::heuristics
