#include "ir/clone.h"

#include <unordered_map>

namespace lanewise::ir {
namespace {

/// Redirects a copy of a kernel, in place, to expressions and buffers in another `Context`.
class Mover {
 public:
  Mover(Context& context, const std::unordered_map<Expr, std::int64_t>& values) : context_(context), values_(values) {}

  template <class... Parts>
  void move_all(Parts&... parts) {
    (move(parts), ...);
  }

  void bind(const Param& parameter, const Param& argument) {
    if (parameter.buffer != nullptr) {
      buffers_[parameter.buffer] = argument.buffer;
    } else {
      exprs_[parameter.variable] = argument.variable;
    }
  }

 private:
  template <class Item>
  void move(std::vector<Item>& items) {
    for (Item& item : items) move(item);
  }

  void move(Stmt& stmt) {
    std::visit([this](auto& node) { this->move(node); }, stmt.node);
  }
  void move(Param& param) {
    Expr source = param.variable;
    move_all(param.variable, param.buffer);
    if (const auto fixed = values_.find(source); fixed != values_.end())
      exprs_[source] = context_.integer(fixed->second);
  }
  void move(Let& let) { move_all(let.value, let.variable); }
  void move(Store& store) { move_all(store.buffer, store.offset, store.value); }
  void move(Check& check) { move_all(check.condition, check.value, check.limit); }
  void move(Local& local) { move(local.buffer); }
  void move(For& loop) { move_all(loop.variable, loop.begin, loop.end, loop.body); }
  void move(Break& exit) { move(exit.condition); }
  void move(Scan& scan) {
    auto& [earlier, later, steps, results] = scan.combination;
    move_all(scan.values, scan.identities, earlier, later, steps, results, scan.results);
  }
  void move(Reduction& reduction) { move(reduction.results); }
  void move(Fold& fold) { move_all(fold.reductions, fold.body); }
  void move(Accumulate& accumulate) { move_all(accumulate.target, accumulate.operands); }
  void move(If& branch) {
    move_all(branch.condition, branch.then_body, branch.then_value, branch.else_body, branch.else_value, branch.result);
  }

  void move(const Buffer*& buffer) {
    if (buffer == nullptr) return;
    if (!buffers_.contains(buffer)) {
      Buffer copy = *buffer;
      move(copy.extents);
      buffers_[buffer] = context_.buffer(std::move(copy));
    }
    buffer = buffers_[buffer];
  }

  void move(Expr& expr) {
    if (expr == nullptr) return;
    if (!exprs_.contains(expr)) {
      const Expr copy = copy_of(expr);
      copy->name = expr->name;
      copy->line = expr->line;
      copy->label = expr->label;
      copy->is_ordered = expr->is_ordered;
      exprs_[expr] = copy;
    }
    expr = exprs_[expr];
  }

  Expr copy_of(Expr expr) {
    if (expr->op == Op::Constant) return context_.constant(expr->type, expr->bits);
    if (expr->op == Op::Variable) return context_.variable(expr->name, expr->type, expr->role);
    std::vector<Expr> operands(expr->operands().begin(), expr->operands().end());
    const Buffer* buffer = expr->buffer;
    move_all(operands, buffer);
    return expr->op == Op::Load ? context_.load(buffer, operands[0]) : context_.rebuild(expr, operands);
  }

  Context& context_;
  const std::unordered_map<Expr, std::int64_t>& values_;
  std::unordered_map<Expr, Expr> exprs_;
  std::unordered_map<const Buffer*, const Buffer*> buffers_;
};

}  // namespace

Kernel clone(const Kernel& kernel, const std::unordered_map<Expr, std::int64_t>& values) {
  Kernel copy = kernel;
  copy.context = std::make_shared<Context>();
  Mover(*copy.context, values).move_all(copy.params, copy.body, copy.assumptions);
  return copy;
}

Block inlined(Context& context, const Kernel& callee, std::span<const Param> arguments) {
  const std::unordered_map<Expr, std::int64_t> no_values;
  Mover mover(context, no_values);
  for (std::size_t at = 0; at < arguments.size(); ++at) mover.bind(callee.params[at], arguments[at]);
  Block body = callee.body;
  mover.move_all(body);
  return body;
}

Expr with_sizes(Context& context, Expr extent, const std::unordered_map<Expr, Expr>& sizes) {
  if (extent->op == Op::Variable) return sizes.at(extent);
  if (extent->op == Op::Constant) return context.constant(extent->type, extent->bits);
  std::vector<Expr> operands;
  for (const Expr operand : extent->operands()) operands.push_back(with_sizes(context, operand, sizes));
  return context.rebuild(extent, operands);
}

}  // namespace lanewise::ir
