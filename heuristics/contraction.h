#pragma once

#include "ir/stmt.h"

namespace lanewise::heuristics {

/// Whether an offset, a check, a branch or a length depends on a float sum. Passes copy expressions, and if a product
/// were fused into one copy of that sum but not into another, an access could go where its check did not look.
bool is_steered_by_a_float_sum(const ir::Block& body);

}  // namespace lanewise::heuristics
