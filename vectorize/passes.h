#pragma once

// The passes over the vector IR, in their order. None needs `Facts`.

#include "heuristics/plan.h"
#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {

void insert_prefetches(Function& function, const heuristics::Plan& plan);
/// Drops the variables that nothing uses, and replaces those that are used once by their values.
void inline_values(Function& function);
/// Names the variables that the source did not.
void name_values(Function& function);

}  // namespace lanewise::vectorize
