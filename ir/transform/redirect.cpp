#include "ir/transform/redirect.h"

#include "ir/post_order.h"
#include "ir/transform/rewrite.h"

namespace lanewise::ir {
namespace {

class Redirector {
 public:
  Redirector(Context& context, const std::function<Element(Element)>& redirect)
      : context_(context), redirect_(redirect) {}

  void rewrite(Block& block) {
    for (Stmt& stmt : block) {
      for (Block* inner : blocks_of(stmt)) rewrite(*inner);
      map_exprs(stmt, [&](Expr expr) { return rewritten(expr); });
      if (auto* store = stmt.as<Store>()) {
        const Element element = redirect_({store->buffer, store->offset});
        store->buffer = element.buffer;
        store->offset = element.offset;
      }
    }
  }

 private:
  Expr rewritten(Expr root) {
    const auto is_done = [&](Expr node) { return done_.contains(node); };
    post_order(root, is_done, [&](Expr node) { done_[node] = node->arity == 0 ? node : inherit(rebuilt(node), node); });
    return done_.at(root);
  }

  Expr rebuilt(Expr node) {
    std::vector<Expr> operands;
    for (Expr operand : node->operands()) operands.push_back(done_.at(operand));
    if (node->op != Op::Load) return context_.rebuild(node, operands);
    const Element element = redirect_({node->buffer, operands[0]});
    return context_.load(element.buffer, element.offset);
  }

  Context& context_;
  const std::function<Element(Element)>& redirect_;
  std::unordered_map<Expr, Expr> done_;
};

}  // namespace

void redirect_accesses(Context& context, Block& block, const std::function<Element(Element)>& redirect) {
  Redirector(context, redirect).rewrite(block);
}

}  // namespace lanewise::ir
