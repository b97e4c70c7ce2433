// Passes copy expressions. If two copies could differ in value, an access could go where its check did not look.

#pragma once

#include "ir/stmt.h"

namespace lanewise::ir {

/// Whether an offset, a check, a branch or a length depends on a float sum, into which a product might be fused.
bool control_depends_on_a_float_sum(const Block& body);

/// Whether an offset, a check, a branch or a length may depend on an operation that tells the two zeros apart, as
/// `1.0 / x` does. If the kernel has such an operation, any load of a buffer that it writes counts as one.
bool control_depends_on_a_zeros_sign(const Block& body);

}  // namespace lanewise::ir
