#include "api/clone.h"

#include <unordered_map>

namespace lanewise::api {
namespace {

/// Redirects a copy of a kernel, in place, to expressions and buffers in another `Context`.
class Mover {
 public:
  explicit Mover(ir::Context& context) : context_(context) {}

  template <class... Parts>
  void move_all(Parts&... parts) {
    (move(parts), ...);
  }

 private:
  template <class Item>
  void move(std::vector<Item>& items) {
    for (Item& item : items) move(item);
  }

  void move(ir::Stmt& stmt) {
    std::visit([this](auto& node) { this->move(node); }, stmt.node);
  }
  void move(ir::Param& param) { move_all(param.variable, param.buffer); }
  void move(ir::Let& let) { move_all(let.value, let.variable); }
  void move(ir::Store& store) { move_all(store.buffer, store.offset, store.value); }
  void move(ir::Check& check) { move_all(check.condition, check.value, check.limit); }
  void move(ir::Local& local) { move(local.buffer); }
  void move(ir::For& loop) { move_all(loop.variable, loop.begin, loop.end, loop.body); }
  void move(ir::Reduction& reduction) { move(reduction.results); }
  void move(ir::Fold& fold) { move_all(fold.reductions, fold.body); }
  void move(ir::Accumulate& accumulate) { move_all(accumulate.target, accumulate.operands); }
  void move(ir::If& branch) {
    move_all(branch.condition, branch.then_body, branch.then_value, branch.else_body, branch.else_value, branch.result);
  }

  void move(const ir::Buffer*& buffer) {
    if (buffer == nullptr) return;
    if (!buffers_.contains(buffer)) {
      ir::Buffer copy = *buffer;
      move(copy.extents);
      buffers_[buffer] = context_.buffer(std::move(copy));
    }
    buffer = buffers_[buffer];
  }

  void move(ir::Expr& expr) {
    if (expr == nullptr) return;
    if (!exprs_.contains(expr)) {
      const ir::Expr copy = copy_of(expr);
      copy->name = expr->name;
      copy->line = expr->line;
      exprs_[expr] = copy;
    }
    expr = exprs_[expr];
  }

  ir::Expr copy_of(ir::Expr expr) {
    if (expr->op == ir::Op::Constant) return context_.constant(expr->type, expr->bits);
    if (expr->op == ir::Op::Variable) return context_.variable(expr->name, expr->type, expr->role);
    std::vector<ir::Expr> operands(expr->operands().begin(), expr->operands().end());
    const ir::Buffer* buffer = expr->buffer;
    move_all(operands, buffer);
    return expr->op == ir::Op::Load ? context_.load(buffer, operands[0]) : context_.rebuild(expr, operands);
  }

  ir::Context& context_;
  std::unordered_map<ir::Expr, ir::Expr> exprs_;
  std::unordered_map<const ir::Buffer*, const ir::Buffer*> buffers_;
};

}  // namespace

ir::Kernel clone(const ir::Kernel& kernel) {
  ir::Kernel copy = kernel;
  copy.context = std::make_shared<ir::Context>();
  Mover(*copy.context).move_all(copy.params, copy.body, copy.assumptions);
  return copy;
}

}  // namespace lanewise::api
