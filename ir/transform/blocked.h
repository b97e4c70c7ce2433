#pragma once

#include "ir/transform/rewrite.h"

namespace lanewise::ir {

/// One loop cut into blocks: `variable == begin + size * block + place`.
struct Blocked {
  Blocked(Workspace& workspace, const For& loop, std::int64_t size)
      : block(workspace.context.variable(loop.variable->name + "_block", Type::I64, Role::Loop)),
        place(variable_like(workspace.context, loop.variable)) {
    Algebra& algebra = workspace.algebra;
    const Polynomial trips = algebra.polynomial(loop.end) - algebra.polynomial(loop.begin);
    const Polynomial done = Polynomial::of_atom(block) * size;
    blocks = algebra.apply(Op::FloorDiv, trips + size - 1, size);
    places = algebra.apply(Op::Min, trips - done, size);
    variable = algebra.expr(algebra.polynomial(loop.begin) + done + Polynomial::of_atom(place));
  }

  Expr block;
  Expr place;
  Expr blocks;
  Expr places;
  Expr variable;
};

/// The size of a loop's blocks: whole vectors, about `most` at the most, and equal so that no narrow one is left.
inline std::int64_t even_block_size(const For& loop, std::int64_t most) {
  constexpr std::int64_t kWholeVectors = 32;
  const std::int64_t trips = std::clamp<std::int64_t>(as_integer(loop.end).value_or(most), 1, kMaxSize);
  return ceil_div(ceil_div(trips, ceil_div(trips, most)), kWholeVectors) * kWholeVectors;
}

}  // namespace lanewise::ir
