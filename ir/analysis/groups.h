// Products of narrow numbers, which a dot-product instruction takes in groups that fill 32 bits:
//
//   for q < 4 { s = reduce_sum(i32(a[4 * p + q]) * i32(b[4 * j + q])) }
#pragma once

#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

/// A term that is the product of two widened loads: both of bytes, both of `i16`, or both of `bf16`.
struct NarrowProduct {
  Expr target;
  Expr a;
  Expr b;

  int group_size() const { return 4 / size_of(a->type); }
};

/// What the loop adds up, if it does nothing but add such terms, all with one size of group. Otherwise nothing.
std::vector<NarrowProduct> narrow_products(const For& loop);

/// The same, for a loop over exactly one group.
std::vector<NarrowProduct> products_of_group(const For& loop);

}  // namespace lanewise::ir
