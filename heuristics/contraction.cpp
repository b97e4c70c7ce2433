#include "heuristics/contraction.h"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/walk.h"

namespace lanewise::heuristics {

using ir::Expr;
using ir::Op;

bool is_steered_by_a_float_sum(const ir::Block& body) {
  std::unordered_set<Expr> seen;
  std::unordered_set<Expr> from_sums;
  bool steers = false;
  const auto note_node = [&](Expr node) {
    const bool is_sum = is_float(node->type) && (node->op == Op::Add || node->op == Op::Sub);
    if (is_sum || std::ranges::any_of(node->operands(), [&](Expr operand) { return from_sums.contains(operand); }))
      from_sums.insert(node);
    if (node->op == Op::Load || node->op == Op::If) steers |= from_sums.contains(node->operand(0));
  };
  for_each_stmt(body, [&](const ir::Stmt& stmt) {
    for (Expr expr : exprs_of(stmt)) for_each_node(expr, seen, note_node);
    if (const auto* let = stmt.as<ir::Let>(); let != nullptr && from_sums.contains(let->value))
      from_sums.insert(let->variable);
    if (const auto* store = stmt.as<ir::Store>()) steers |= from_sums.contains(store->offset);
    if (const auto* check = stmt.as<ir::Check>()) steers |= from_sums.contains(check->condition);
    if (const auto* loop = stmt.as<ir::For>())
      steers |= from_sums.contains(loop->begin) || from_sums.contains(loop->end);
    if (const auto* local = stmt.as<ir::Local>()) {
      for (Expr extent : local->buffer->extents) {
        for_each_node(extent, seen, note_node);
        steers |= from_sums.contains(extent);
      }
    }
    if (const auto* branch = stmt.as<ir::If>()) steers |= from_sums.contains(branch->condition);
  });
  return steers;
}

}  // namespace lanewise::heuristics
