#pragma once

#include <algorithm>
#include <unordered_map>

#include "ir/analysis/access.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {

/// Whether accesses after `stmt` may be in bounds only because it did not fail, or end the loop. A check deep inside it
/// counts too: trusted accesses may rely on any, and passes leave an access's own check in another loop.
inline bool guards_accesses(const Stmt& stmt) {
  return stmt.as<Check>() != nullptr || stmt.as<Break>() != nullptr ||
         std::ranges::any_of(blocks_of(stmt), [](const Block* inner) { return contains<Check>(*inner); });
}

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
