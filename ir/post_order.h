#pragma once

#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// Calls `visit` on each node of `root` that is not `done`, after its operands. `visit` must make it `done`.
/// There is no recursion, since passes build expressions of any depth.
template <class Done, class Visit>
void post_order(Expr root, Done done, Visit visit) {
  if (done(root)) return;
  std::vector<Expr> pending{root};
  while (!pending.empty()) {
    const Expr node = pending.back();
    const std::size_t height = pending.size();
    for (std::size_t position = node->arity; position-- > 0;) {
      if (!done(node->operand(position))) pending.push_back(node->operand(position));
    }
    if (pending.size() > height) continue;
    pending.pop_back();
    if (!done(node)) visit(node);
  }
}

}  // namespace lanewise::ir
