#pragma once

#include "ir/draft.h"

namespace lanewise::ir::expand {

/// Writes a bisection without branches, and gives its result. See `Builder::search`.
Expr search(Draft& draft, const Buffer* buffer, const Operand& first, const std::optional<Operand>& count, Expr value,
            bool right);

}  // namespace lanewise::ir::expand
