#pragma once

#include <algorithm>
#include <unordered_map>

#include "ir/analysis/access.h"

namespace lanewise::ir {

/// Tells whether expressions can be evaluated ahead of the checks before them: all their loads are proved to be in
/// bounds. It remembers its answers, so ask under one set of facts.
class Speculation {
 public:
  explicit Speculation(Facts& facts) : facts_(facts) {}

  bool is_safe(Expr expr) {
    if ((expr->sources & kFromLoads) == 0) return true;
    if (const auto found = known_.find(expr); found != known_.end()) return found->second;
    const bool safe = std::ranges::all_of(expr->operands(), [&](Expr operand) { return is_safe(operand); }) &&
                      (expr->op != Op::Load || is_always_inside(facts_, expr));
    return known_[expr] = safe;
  }

 private:
  Facts& facts_;
  std::unordered_map<Expr, bool> known_;
};

}  // namespace lanewise::ir
