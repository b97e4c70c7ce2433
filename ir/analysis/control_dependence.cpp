#include "ir/analysis/control_dependence.h"

#include <algorithm>

#include "ir/analysis/walk.h"

namespace lanewise::ir {
namespace {

bool control_depends_on(const Block& body, const std::function<bool(Expr)>& is_source) {
  std::unordered_set<Expr> seen;
  std::unordered_set<Expr> derived;
  bool depends = false;
  const auto note_node = [&](Expr node) {
    if (is_source(node) || std::ranges::any_of(node->operands(), [&](Expr each) { return derived.contains(each); }))
      derived.insert(node);
    if (node->op == Op::Load || node->op == Op::If) depends |= derived.contains(node->operand(0));
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    for (Expr expr : exprs_of(stmt)) for_each_node(expr, seen, note_node);
    if (const auto* let = stmt.as<Let>(); let != nullptr && derived.contains(let->value)) derived.insert(let->variable);
    if (const auto* store = stmt.as<Store>()) depends |= derived.contains(store->offset);
    if (const auto* check = stmt.as<Check>()) depends |= derived.contains(check->condition);
    if (const auto* exit = stmt.as<Break>()) depends |= derived.contains(exit->condition);
    if (const auto* loop = stmt.as<For>()) depends |= derived.contains(loop->begin) || derived.contains(loop->end);
    if (const auto* local = stmt.as<Local>()) {
      for (Expr extent : local->buffer->extents) {
        for_each_node(extent, seen, note_node);
        depends |= derived.contains(extent);
      }
    }
    if (const auto* branch = stmt.as<If>()) depends |= derived.contains(branch->condition);
  });
  return depends;
}

/// Of what is known at entry, only a minimum or a maximum leaves the sign of a zero open.
bool has_settled_sign(Expr value, int depth = 0) {
  constexpr int kMaxDepth = 6;
  if (!is_fixed_at_entry(value) || depth > kMaxDepth) return false;
  if (!is_float(value->type)) return true;
  return value->op != Op::Min && value->op != Op::Max &&
         std::ranges::all_of(value->operands(), [&](Expr operand) { return has_settled_sign(operand, depth + 1); });
}

bool tells_zeros_apart(Expr node) {
  if (node->op == Op::Div) return !has_settled_sign(node->operand(1));
  return node->op == Op::Rsqrt || node->op == Op::Atan2 || (node->op == Op::Pow && is_float(node->type));
}

}  // namespace

bool control_depends_on_a_float_sum(const Block& body) {
  return control_depends_on(
      body, [](Expr node) { return is_float(node->type) && (node->op == Op::Add || node->op == Op::Sub); });
}

bool control_depends_on_a_zeros_sign(const Block& body) {
  bool has_one = false;
  for_each_node(body, [&](Expr node) { has_one |= tells_zeros_apart(node); });
  if (!has_one) return false;
  // A pass may put what was stored in the place of a load.
  const BufferSet written = buffers_written(body);
  return control_depends_on(body, [&](Expr node) {
    return tells_zeros_apart(node) || (node->op == Op::Load && written.contains(node->buffer));
  });
}

}  // namespace lanewise::ir
