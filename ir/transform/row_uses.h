#pragma once

#include <optional>
#include <vector>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// The largest values of an inner loop that load irregularly along it, and depend on the outer loop only through the
/// row that they load from.
struct RowUses {
  struct Use {
    Expr value;
    Expr row;
    Expr shape;  ///< The value for any row, which uses with different rows may share.
    int irregular_loads;
  };

  Expr any_row;  ///< The variable that stands for the row in a shape.
  std::int64_t first_row = 0;
  std::optional<Polynomial> last_row;  ///< A bound that depends on sizes alone, if one was found.
  std::vector<Use> uses;
};

/// The facts are those outside `outer`.
RowUses find_row_uses(Facts& facts, const For& outer, const For& inner);

}  // namespace lanewise::ir
