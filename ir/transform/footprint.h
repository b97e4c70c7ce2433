// Which rows of a local one iteration of its reader needs.
#pragma once

#include <vector>

#include "ir/transform/stage.h"

namespace lanewise::ir {

/// A row is what one iteration of the producer writes, and has that iteration's number.
struct Footprint {
  struct Access {
    Stmt* stmt;
    RowAndColumn at;
  };
  struct Rows {
    const Buffer* buffer;
    Polynomial width;
    std::vector<Access> accesses;
  };

  Stmt* producer = nullptr;  ///< The loop that writes the local.
  std::vector<Rows> locals;  ///< All that it writes.
  /// An iteration reads from row `anchor + reach.low` to row `anchor + reach.high`.
  Polynomial anchor;
  Interval reach;
  bool never_moves_back = false;       ///< From one iteration to the next.
  bool has_rows_in_innermost = false;  ///< Whether an innermost loop reads across rows.

  std::int64_t rows() const { return reach.high - reach.low + 1; }
};

/// Throws `IllegalStep` unless the loop that writes `local` can run within `reader`, a loop of the region. The result
/// points into the region, which is left as it is.
Footprint find_footprint(Facts& facts, Block& region, const Buffer* local, const For& reader);

/// `anchor` one iteration of `reader` earlier.
Polynomial previous_anchor(Algebra& algebra, const Polynomial& anchor, const For& reader);

}  // namespace lanewise::ir
