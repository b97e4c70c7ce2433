#pragma once

#include "heuristics/rules.h"

namespace lanewise::heuristics {

/// How many vectors one iteration of `loop` takes: 1, 2 or 4. More give a reduction several accumulators, and let long
/// chains of arithmetic overlap. `period` is that of the patterns of its loads. The facts are those outside it.
int unroll_factor(ir::Facts& facts, const ir::For& loop, const Candidate& candidate, int period);

}  // namespace lanewise::heuristics
