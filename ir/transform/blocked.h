#pragma once

#include "ir/transform/rewrite.h"

namespace lanewise::ir {

/// Whether the loop's bounds are known at entry, and far from overflowing.
inline bool can_be_blocked(Facts& facts, const For& loop) {
  return std::ranges::all_of(std::array{loop.begin, loop.end}, [&](Expr bound) {
    return is_fixed_at_entry(bound) && facts.is_small(facts.polynomial(bound));
  });
}

/// One loop cut into blocks: `variable == begin + size * block + place`.
struct Blocked {
  Blocked(Workspace& workspace, const For& loop, std::int64_t size)
      : block(workspace.context.variable(loop.variable->name + "_block", Type::I64, Role::Loop)),
        place(variable_like(workspace.context, loop.variable)),
        zero(workspace.context.integer(0)) {
    Algebra& algebra = workspace.algebra;
    const Polynomial trips = algebra.polynomial(loop.end) - algebra.polynomial(loop.begin);
    const Polynomial done = Polynomial::of_atom(block) * size;
    blocks = algebra.apply(Op::FloorDiv, trips + size - 1, size);
    places = algebra.apply(Op::Min, trips - done, size);
    variable = algebra.expr(algebra.polynomial(loop.begin) + done + Polynomial::of_atom(place));
  }

  Stmt over_blocks(Block body, const Place& source) const {
    return {For{block, zero, blocks, std::move(body)}, source};
  }
  Stmt over_places(Block body, const Place& source) const {
    return {For{place, zero, places, std::move(body)}, source};
  }

  Expr block;
  Expr place;
  Expr zero;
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
