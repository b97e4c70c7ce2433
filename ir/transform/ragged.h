// Gives a loop whose bounds differ between the rows of a block one range for them all, so that it can be tiled.
#pragma once

#include <map>

#include "ir/transform/blocked.h"

namespace lanewise::ir {

/// The facts are those in one block, outside the loop over its rows.
class RaggedRows {
 public:
  /// `bindings` open each loop over the rows, and `own` are the locals of a single row. Both may grow meanwhile.
  RaggedRows(Workspace& workspace, const Blocked& rows, const Block& bindings, const BufferSet& own,
             const Location& location)
      : workspace_(workspace),
        context_(workspace.context),
        rows_(rows),
        bindings_(bindings),
        own_(own),
        location_(location) {}

  /// The pass over the union of the rows' ranges, where an added iteration has no effect. `ahead` gets what must run
  /// once before it.
  Stmt widen(Stmt pass, Block& ahead);

  /// Nests that sum what lies outside the intersection of the rows' ranges, and last `nest` over that intersection.
  /// `nest` is perfect down to a sum over the ragged loop.
  std::vector<Stmt> peel(const Stmt& nest, Block& ahead);

 private:
  enum class End : std::uint8_t { Least, Greatest };

  /// The loop without its body. A bound that may lie far beyond the other one is clamped to that one's range.
  For with_near_bounds(const For& loop);
  /// The least or greatest value of a bound among the rows, or a value beyond that.
  Expr extreme(Expr bound, End end, Block& ahead);
  /// The same in closed form, or null. Clears `is_tight` if it had to leave out a part that comes from data.
  Expr limit(Expr bound, End end, bool& is_tight);
  bool varies(Expr expr) const;
  /// The statements of an iteration that has an effect only if `is_inside`.
  Block predicated(const For& loop, Expr is_inside, const Fold* fold);
  bool can_blend(const Store& store, const For& loop);

  Workspace& workspace_;
  Context& context_;
  const Blocked& rows_;
  const Block& bindings_;
  const BufferSet& own_;
  const Location& location_;
  std::map<std::pair<Expr, End>, Expr> extremes_;
};

}  // namespace lanewise::ir
