#include <unordered_map>
#include <unordered_set>

#include "ir/analysis/walk.h"
#include "ir/post_order.h"
#include "ir/transform/rewrite.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

/// What `node` needs in order not to fail in a source, or null.
Expr precondition(Context& context, Expr node) {
  if (node->op == Op::Randint) return context.make(Op::Lt, {node->operand(2), node->operand(3)});
  if (!is_integer_division(node->op) || !can_fail(node)) return nullptr;
  return context.make(Op::Ne, {node->operand(1), context.integer(0, node->type)});
}

/// Rewrites the expressions of one block, and adds to `output` the `Let`s that they need.
class Guarder {
 public:
  Guarder(Facts& facts, Block& output) : facts_(facts), context_(facts.context()), output_(output) {}

  Expr guarded(Expr root, const Location& location) {
    const auto is_done = [&](Expr node) { return rewritten_.contains(node); };
    post_order(root, is_done, [&](Expr node) { rewrite(node, location); });
    return rewritten_.at(root);
  }

 private:
  void rewrite(Expr node, const Location& location) {
    std::vector<Expr> operands;
    bool is_lazy = false;
    for (Expr operand : node->operands()) {
      // The printer must repeat what can fail in each lazy side that uses it, so nested sides would double in size.
      if (can_fail(node) && lazy_.contains(rewritten_.at(operand))) name(operand, location);
      is_lazy |= lazy_.contains(operands.emplace_back(rewritten_.at(operand)));
    }
    Expr result = context_.rebuild(node, operands);
    if (Expr needed = precondition(context_, node); needed != nullptr && facts_.decide(needed) != true) {
      result = context_.make(Op::If, {precondition(context_, result), result, context_.integer(0, node->type)});
    }
    if (is_lazy || result->op == Op::If) lazy_.insert(result);
    rewritten_[node] = inherit(result, node);
  }

  void name(Expr node, const Location& location) {
    Expr variable = context_.variable(node->name, node->type, Role::Value);
    output_.push_back({Let{variable, std::exchange(rewritten_.at(node), variable)}, location});
  }

  Facts& facts_;
  Context& context_;
  Block& output_;
  std::unordered_map<Expr, Expr> rewritten_;
  std::unordered_set<Expr> lazy_;  ///< The results that hold an `Op::If`.
};

}  // namespace

Block guard_speculation(Workspace& workspace, const Block& body) {
  Facts& facts = workspace.facts;
  const Facts::Scope block_scope(facts);
  Block result;
  Guarder guarder(facts, result);
  for (const Stmt& original : body) {
    Stmt stmt = original;
    for (Block* inner : blocks_of(stmt)) {
      const Facts::Scope scope(facts);
      if (const auto* loop = stmt.as<For>()) facts.enter(*loop);
      if (const auto* branch = stmt.as<If>()) facts.assume(branch->condition, inner == &branch->then_body);
      *inner = guard_speculation(workspace, *inner);
    }
    map_exprs(stmt, [&](Expr expr) { return guarder.guarded(expr, original.location); });
    result.push_back(std::move(stmt));
    facts.learn(original);
  }
  return result;
}

}  // namespace lanewise::ir
