#include <unordered_map>

#include "ir/analysis/walk.h"
#include "ir/post_order.h"
#include "ir/transform/rewrite.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

using Rewritten = std::unordered_map<Expr, Expr>;

/// What `node` needs in order not to fail in a source, or null.
Expr precondition(Context& context, Expr node) {
  if (node->op == Op::Randint) return context.make(Op::Lt, {node->operand(2), node->operand(3)});
  if (!is_integer_division(node->op) || !can_fail(node)) return nullptr;
  return context.make(Op::Ne, {node->operand(1), context.integer(0, node->type)});
}

Expr guarded(Facts& facts, Expr root, Rewritten& rewritten) {
  Context& context = facts.context();
  const auto visit = [&](Expr node) {
    std::vector<Expr> operands;
    for (Expr operand : node->operands()) operands.push_back(rewritten.at(operand));
    Expr result = context.rebuild(node, operands);
    if (Expr needed = precondition(context, node); needed != nullptr && facts.decide(needed) != true) {
      result = context.make(Op::If, {precondition(context, result), result, context.integer(0, node->type)});
    }
    rewritten[node] = inherit(result, node);
  };
  post_order(root, [&](Expr node) { return rewritten.contains(node); }, visit);
  return rewritten.at(root);
}

}  // namespace

Block guard_speculation(Workspace& workspace, const Block& body) {
  Facts& facts = workspace.facts;
  const Facts::Scope block_scope(facts);
  Rewritten rewritten;
  Block result = body;
  for (std::size_t position = 0; position < body.size(); ++position) {
    Stmt& stmt = result[position];
    for (Block* inner : blocks_of(stmt)) {
      const Facts::Scope scope(facts);
      if (const auto* loop = stmt.as<For>()) facts.enter(*loop);
      if (const auto* branch = stmt.as<If>()) facts.assume(branch->condition, inner == &branch->then_body);
      *inner = guard_speculation(workspace, *inner);
    }
    map_exprs(stmt, [&](Expr expr) { return guarded(facts, expr, rewritten); });
    facts.learn(body[position]);
  }
  return result;
}

}  // namespace lanewise::ir
