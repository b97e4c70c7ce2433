#pragma once

#include <optional>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// `for row < n, column < m { to[target + row * target_stride + column] = from[source + column * source_stride + row]
/// }`
struct TransposingCopy {
  const For* columns = nullptr;
  const Store* store = nullptr;
  Expr load = nullptr;
  Polynomial source;
  Polynomial source_stride;
  Polynomial target;
  Polynomial target_stride;
};

/// Recognises such a copy, if it is wide enough for tiles and no two of its rows overlap.
std::optional<TransposingCopy> as_transposing_copy(Facts& facts, const For& rows);

/// The stride along `columns` of a load that is contiguous along `rows`, if that stride is too wide for shuffles.
std::optional<Polynomial> transposed_stride(Facts& facts, Expr load, const For& rows, const For& columns);

/// The side of a tile that is transposed in registers. A copy that is narrower than its tiles goes element by element,
/// so only a large one gets the widest.
inline int tile_side(Type type, int register_bytes, double shorter_side) {
  return std::clamp(register_bytes / size_of(type), 2, shorter_side >= 32 && size_of(type) == 4 ? 16 : 8);
}

}  // namespace lanewise::ir
