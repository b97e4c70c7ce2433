#pragma once

#include <cstdint>
#include <vector>

#include "ir/analysis/polynomial.h"
#include "ir/expr.h"

namespace lanewise::ir {

/// What the optimizer has taken for granted about run-time sizes, to be tested once at a kernel's entry.
class Assumptions {
 public:
  Assumptions(bool allowed, bool products_may_fuse) : allowed_(allowed), products_may_fuse_(products_may_fuse) {}

  bool allowed() const { return allowed_; }
  void forbid_more() { allowed_ = false; }
  /// Whether `a * b + c` may be computed with one rounding, so that its value cannot be foreseen.
  bool products_may_fuse() const { return products_may_fuse_; }
  /// Assumes that `bound`, a polynomial of sizes with positive coefficients, is at most 2^60, unless usual sizes
  /// could break that.
  bool assume_small(const Polynomial& bound);
  void assume(Expr condition);
  /// A condition under which the kernel was specialized. It is tested first, since even the extents rest on it.
  void guard(Expr condition) { guards_.push_back(condition); }
  const std::vector<Expr>& guards() const { return guards_; }

  /// The conditions to test. They are safe to evaluate for any sizes.
  std::vector<Expr> conditions(Context& context) const;

 private:
  bool allowed_;
  bool products_may_fuse_;
  std::vector<Term> products_;  ///< Each product of sizes is at most its coefficient.
  std::vector<Expr> others_;
  std::vector<Expr> guards_;
};

}  // namespace lanewise::ir
