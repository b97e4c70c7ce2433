#pragma once

#include "ir/draft.h"

namespace lanewise::ir::expand {

/// Writes a sort by `buffers[0]`, with the method that suits its count and `keep`. See `Builder::sort`.
void sort(Draft& draft, std::span<const Buffer* const> buffers, const std::optional<Operand>& count, bool descending,
          const std::optional<Operand>& keep);

}  // namespace lanewise::ir::expand
