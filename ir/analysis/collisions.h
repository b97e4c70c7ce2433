#pragma once

#include "ir/analysis/facts.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {

struct Collisions {
  bool are_possible = true;
  /// A condition on the sizes that rules out the first possible collision, such as `n <= m` for `v[i]` and `v[m + i]`
  /// with `i < n`. Null if none was found that usual sizes may meet.
  Expr remedy = nullptr;
};

/// Compares each access to `buffers` in one iteration of `loop` with each in a later iteration, as if the buffers
/// were one. The facts are those outside the loop.
Collisions find_collisions(Facts& facts, const For& loop, const BufferSet& buffers);

}  // namespace lanewise::ir
