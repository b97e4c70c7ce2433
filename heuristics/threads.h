#pragma once

#include <optional>

#include "heuristics/plan.h"

namespace lanewise::heuristics {

/// How to share an outermost loop among threads, unless it is too small or its order matters. `cost` is its estimate
/// for typical sizes, and `plan` already holds the vector dimensions. `task_cost` is the least work of a task.
std::optional<ThreadPlan> plan_threads(ir::Facts& facts, const ir::For& loop, double cost, double task_cost,
                                       const Plan& plan, const Settings& settings);

}  // namespace lanewise::heuristics
