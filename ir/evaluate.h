#pragma once

#include <span>

#include "ir/expr.h"

namespace lanewise::ir {

/// What the operation of `expr` gives for these values of its operands. It is total: a division by zero gives 0,
/// and `Index` and `WrapIndex` do not check. Not for variables and loads.
Bits evaluate_operation(Expr expr, std::span<const Bits> operands);

}  // namespace lanewise::ir
