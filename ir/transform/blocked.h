#pragma once

#include "ir/transform/rewrite.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {

/// Whether the loop's bounds are known at entry, and far from overflowing.
inline bool can_be_blocked(Facts& facts, const For& loop) {
  return std::ranges::all_of(std::array{loop.begin, loop.end}, [&](Expr bound) {
    return is_fixed_at_entry(bound) && facts.is_small(facts.polynomial(bound));
  });
}

inline void require_blockable(Facts& facts, const For& loop) {
  if (!can_be_blocked(facts, loop))
    throw IllegalStep("the bounds of " + label_of(loop) + " must depend on sizes alone, and be far from overflowing");
}

/// One loop cut into blocks, within which its iterations have positions from 0.
class Blocked {
 public:
  Blocked(Workspace& workspace, const For& loop, std::int64_t size, const Location& source)
      : context_(workspace.context),
        source_(source),
        variable_(loop.variable),
        block_(workspace.labels.derive(context_, loop.variable, "block")),
        position_(variable_like(context_, loop.variable)),
        zero_(context_.integer(0)) {
    Algebra& algebra = workspace.algebra;
    const Polynomial trips = algebra.trips(loop);
    const Polynomial done = Polynomial::of_atom(block_) * size;
    blocks_ = algebra.apply(Op::FloorDiv, trips + size - 1, size);
    positions_ = algebra.apply(Op::Min, trips - done, size);
    iteration_ = algebra.expr(algebra.polynomial(loop.begin) + done + Polynomial::of_atom(position_));
  }

  Expr position() const { return position_; }
  /// The loop of `position()` over one block, without a body.
  For positions() const { return {position_, zero_, positions_, {}}; }
  /// A copy of `body` with the block and the position for the loop's variable.
  Block at_position(const Block& body) const { return Substitution(context_).replace(variable_, iteration_)(body); }

  Block over_blocks(Block body) const { return {{For{block_, zero_, blocks_, std::move(body)}, source_}}; }
  /// A new loop over one block. `body` may use the loop's variable and `position()`.
  Block over_positions(const Block& body) const {
    return Substitution(context_)(Block{{For{position_, zero_, positions_, at_position(body)}, source_}});
  }

 private:
  Context& context_;
  const Location& source_;
  Expr variable_;
  Expr block_;
  Expr position_;
  Expr zero_;
  Expr blocks_;
  Expr positions_;
  Expr iteration_;
};

/// The size of a loop's blocks: whole vectors, about `most` at the most, and equal so that no narrow one is left.
inline std::int64_t even_block_size(const For& loop, std::int64_t most) {
  constexpr std::int64_t kWholeVectors = 32;
  const std::int64_t trips = std::clamp<std::int64_t>(as_integer(loop.end).value_or(most), 1, kMaxSize);
  return ceil_div(ceil_div(trips, ceil_div(trips, most)), kWholeVectors) * kWholeVectors;
}

}  // namespace lanewise::ir
