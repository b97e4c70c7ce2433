#pragma once

#include <optional>

#include "ir/analysis/facts.h"
#include "ir/analysis/lane_shape.h"
#include "ir/analysis/liveness.h"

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

/// `for q < n { tile[first + q] = x[start + stride * lane + q] }`, or the reverse, where each lane has its own tile.
struct LaneTranspose {
  Element tile;
  Element rows;  ///< For the first lane.
  Polynomial stride;
  bool fills_tile;
};

/// Recognises such a loop inside the vector loop of `shapes`. The offsets are those of its first iteration.
std::optional<LaneTranspose> as_lane_transpose(LaneShapes& shapes, const For& loop);

/// The stride along `columns` of a load that is contiguous along `rows`, if that stride is too wide for shuffles.
std::optional<Polynomial> transposed_stride(Facts& facts, Expr load, const For& rows, const For& columns);

/// The side of a tile that is transposed in registers. A copy that is narrower than its tiles goes element by element,
/// so only a large one gets the widest.
inline int tile_side(Type type, int register_bytes, double shorter_side) {
  return std::clamp(register_bytes / size_of(type), 2, shorter_side >= 32 && size_of(type) == 4 ? 16 : 8);
}

}  // namespace lanewise::ir
