// What follows from a loop's lanes, and whether it may have any.
#pragma once

#include <string>

#include "heuristics/plan.h"

namespace lanewise::heuristics {

/// Why the loop cannot run as vectors; empty if it can. It is called under the facts outside the loop.
std::string obstacle_to_vectors(ir::Workspace& workspace, const ir::For& loop);

LoopPlan vector_loop(ir::Facts& facts, const ir::For& loop, int lanes, int unroll, const Settings& settings);

/// Nothing unless the loop and the one in it are a transposing copy.
std::optional<LoopPlan> transposing_loop(ir::Facts& facts, const ir::For& loop, const Settings& settings);

}  // namespace lanewise::heuristics
