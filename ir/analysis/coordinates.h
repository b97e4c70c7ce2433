// Recovers the subscripts of a flat offset.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/analysis/facts.h"
#include "ir/analysis/liveness.h"

namespace lanewise::ir {

struct RowAndColumn {
  Polynomial row;
  Polynomial column;
};

/// `offset` as `row * width + column`, if it is proved that `0 <= column < width`.
std::optional<RowAndColumn> split_offset(Facts& facts, const Polynomial& offset, const Polynomial& width);

struct Axis {
  Expr variable;  ///< Of the loop that runs along it, from 0.
  Polynomial extent;
  Polynomial stride;
};

/// The axes of a buffer, outermost first, if an access visits each element once as some of `loops` run.
std::optional<std::vector<Axis>> axes_of(Facts& facts, Element element, const std::vector<For>& loops);

/// The subscripts of an offset within the buffer. Run-time strides need a proof; constant ones can divide instead.
std::optional<std::vector<Expr>> subscripts_of(Facts& facts, Expr offset, const std::vector<Axis>& axes);

/// Whether the statement, at any depth, stores to `buffer` or loads it in a `Let`.
bool touches(const Stmt& stmt, const Buffer* buffer);

/// Visits each such store and `Let`, under the facts that hold where the access is made.
void for_each_access(Facts& facts, Block& block, const Buffer* buffer,
                     const std::function<void(Stmt&, Element)>& visit);

}  // namespace lanewise::ir
