// A contraction is a reduction inside loops that some of its operands miss, as `a[i, p] * b[p, j]` misses `j` and `i`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "heuristics/target.h"
#include "ir/analysis/facts.h"

namespace lanewise::heuristics {

/// A bit for each loop of a contraction.
using LoopSet = std::uint32_t;
constexpr LoopSet only(int loop) { return LoopSet{1} << static_cast<unsigned>(loop); }

struct Contraction {
  struct Loop {
    const ir::For* source = nullptr;
    double trips = 0;             ///< Known, hinted or guessed.
    std::int64_t most_trips = 0;  ///< Proved.
    bool is_constant = false;
    bool is_known = false;      ///< Constant or hinted.
    bool is_alone = false;      ///< It is the whole body of the loop before it.
    bool is_reduced = false;    ///< A reduction folds over it.
    bool stores_apart = false;  ///< Its iterations' results are not neighbours in memory.
  };

  /// How far a load moves in one iteration of a loop.
  struct Stride {
    bool is_affine = false;
    std::optional<std::int64_t> elements;  ///< Unless it depends on sizes.
    std::int64_t typical = 0;              ///< The same at the hinted or guessed sizes, or 0 if it is not affine.
    bool repeats = false;                  ///< Neighbouring iterations share an element, as in `x[p // 2]`.
    std::int64_t block = 0;                ///< If not 0, it is affine in the quotient and the remainder by this.
  };

  /// A load or an operation of the innermost loop, other than for an address.
  struct Value {
    ir::Expr expr = nullptr;
    const ir::Buffer* buffer = nullptr;  ///< For a load, which may have a guard.
    LoopSet loops = 0;                   ///< Those that change it.
    LoopSet readers = 0;                 ///< Those that change what is computed from it.
    int users = 0;                       ///< The operations and reductions that take it.
    bool is_fused = false;               ///< A product that goes straight into a sum.
    bool needs_packing = false;          ///< A load whose groups are not contiguous.
    std::vector<Stride> strides;         ///< For a load, along each loop.

    bool is_guarded() const { return expr->op == ir::Op::If; }
  };

  std::vector<Loop> loops;  ///< Outermost first.
  int first_sum = 0;        ///< The loops from this one on are those of the innermost reduction.
  /// The loop over one group of narrow products, if the target takes them at once. It is not among `loops`, and the
  /// strides of contiguous groups count groups.
  const ir::For* group = nullptr;
  GroupMethod method = GroupMethod::None;
  std::vector<Value> values;
  std::vector<const ir::Reduction*> reductions;
  double epilogue = 0;  ///< The instructions that follow each result.

  int innermost() const { return static_cast<int>(loops.size()) - 1; }
  LoopSet sum_loops() const { return only(innermost() + 1) - only(first_sum); }
  /// The outer loops from this one on have nothing between them, and so can be reordered.
  int first_free() const;
  /// The estimated number of terms in one result.
  double terms() const;
  /// The estimated number of results that share each element of a load.
  double rows_sharing(const Value& load) const;
  /// Whether the sum may have enough terms for a tile. A shorter one is better unrolled.
  bool is_long() const;
  /// Whether all iterations of an outer loop load the same elements of some operand.
  bool rereads_across(int loop) const;
  /// The estimated size of all those elements.
  double bytes_reread_across(int loop) const;
};

/// Whether a size in the expression has a hint.
bool has_hint(ir::Expr expr);

/// The contraction whose outermost loop this is. The facts are those outside it.
std::optional<Contraction> as_contraction(ir::Facts& facts, const ir::For& outermost, const Target& target = {});

/// How many terms of the innermost loop the target would take at once: 1, 2 or 4.
int group_size(ir::Facts& facts, const Contraction& nest, const Target& target);

/// How much a register tile of a long contraction needs the loop's iterations side by side.
enum class Reuse : std::uint8_t {
  None,
  Shared,  ///< It holds such a contraction, whose inner loops have enough to reread.
  Sole,    ///< They alone reread it. If other work stood in the loop, each would stream that operand anew.
};
Reuse reuse_across(ir::Facts& facts, const ir::For& loop);

}  // namespace lanewise::heuristics
