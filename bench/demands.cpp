#include "bench/demands.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "api/kernel.h"
#include "api/shapes.h"
#include "ir/evaluate.h"

namespace lanewise::bench {
namespace {

using ir::Expr;
using ir::Op;

/// How far a demand is followed. Chains of named values can be far longer than the stack is deep.
constexpr int kMaxSteps = 100;

/// What one operand of a sum or product must stay below, for the result to stay below `limit`. If the `other` operand
/// is unknown, the two share the room.
std::optional<std::int64_t> limit_of_operand(Op op, std::int64_t limit, std::optional<std::int64_t> other) {
  if (!other) return (op == Op::Add ? (limit - 1) / 2 : static_cast<std::int64_t>(std::sqrt(limit - 1))) + 1;
  if (op == Op::Add) return *other >= 0 ? std::optional(limit - *other) : std::nullopt;
  return *other > 0 ? std::optional((limit - 1) / *other + 1) : std::nullopt;
}

class DemandFinder {
 public:
  explicit DemandFinder(ir::SizeValues sizes) : sizes_(std::move(sizes)) {
    for (const auto& [size, value] : sizes_) last_values_[size] = value;
  }

  std::map<std::string, Demand> find(const ir::Block& body) {
    visit(body);
    return demands_;
  }

 private:
  void visit(const ir::Block& block) {
    for (const ir::Stmt& stmt : block) std::visit([this](const auto& node) { this->visit(node); }, stmt.node);
  }

  void visit(const ir::Local& /*local*/) {}
  void visit(const ir::Fold& fold) { visit(fold.body); }
  void visit(const ir::Check& check) { visit(check.condition); }

  void visit(const ir::Let& let) {
    visit(let.value);
    sources_[let.variable] = {let.value};
    last_values_[let.variable] = last_value(let.value);
  }

  void visit(const ir::Store& store) {
    visit(store.offset);
    visit(store.value);
    need_below(store.offset, ir::evaluate_length(*store.buffer, sizes_));
  }

  void visit(const ir::For& loop) {
    if (const auto end = last_value(loop.end)) last_values_[loop.variable] = std::max<std::int64_t>(*end, 1) - 1;
    visit(loop.body);
  }

  void visit(const ir::If& branch) {
    visit(branch.condition);
    visit(branch.then_body);
    visit(branch.else_body);
    if (branch.result == nullptr) return;
    visit(branch.then_value);
    visit(branch.else_value);
    sources_[branch.result] = {branch.then_value, branch.else_value};
  }

  void visit(const ir::Accumulate& accumulate) {
    for (const Expr operand : accumulate.operands) visit(operand);
  }

  void visit(Expr expr) {
    if (!visited_.insert(expr).second) return;
    for (const Expr operand : expr->operands()) visit(operand);
    if (ir::is_integer_division(expr->op)) need_positive(expr->operand(1));
    switch (expr->op) {
      case Op::Load: return need_below(expr->operand(0), ir::evaluate_length(*expr->buffer, sizes_));
      case Op::Index:
      case Op::WrapIndex: return need_below(expr->operand(0), last_value(expr->operand(1)));
      case Op::Div: return need_positive(expr->operand(1));
      case Op::Randint: need_below(expr->operand(2), 1); return need_positive(expr->operand(3));
      case Op::Sqrt:
      case Op::Rsqrt:
      case Op::Log:
      case Op::Log2:
      case Op::Log10: return need_positive(expr->operand(0));
      default: return;
    }
  }

  /// The value in the last iteration of every loop, if it depends on no data.
  std::optional<std::int64_t> last_value(Expr expr) {
    if (expr->op == Op::Constant) return ir::as_integer(expr);
    if (const auto found = last_values_.find(expr); found != last_values_.end()) return found->second;
    if (expr->op == Op::Variable || expr->op == Op::Load || !ir::is_integer(expr->type)) return std::nullopt;
    std::vector<ir::Bits> operands;
    for (const Expr operand : expr->operands()) {
      const auto value = last_value(operand);
      if (!value) return last_values_[expr] = std::nullopt;
      operands.push_back(*value);
    }
    return last_values_[expr] = ir::evaluate_operation(expr, operands);
  }

  /// The input that `expr` reads, if it is a scalar or a load.
  Demand* input_of(Expr expr) {
    if (expr->op == Op::Load) return &demands_[expr->buffer->name];
    return expr->role == ir::Role::Scalar ? &demands_[expr->name] : nullptr;
  }

  /// The expressions whose value `expr` hands on.
  std::span<const Expr> sources_of(Expr expr) {
    if (expr->op == Op::Cast) return expr->operands();
    if (expr->op == Op::Select || expr->op == Op::If) return expr->operands().subspan(1);
    const auto found = sources_.find(expr);
    return found != sources_.end() ? found->second : std::span<const Expr>();
  }

  void need_positive(Expr expr, int steps = 0) {
    if (steps > kMaxSteps || !known_positive_.insert(expr).second) return;
    if (Demand* demand = input_of(expr)) demand->positive = true;
    const bool keeps_sign = expr->op == Op::Add || expr->op == Op::Mul || expr->op == Op::Abs;
    for (const Expr source : keeps_sign ? expr->operands() : sources_of(expr)) need_positive(source, steps + 1);
  }

  void need_below(Expr expr, std::optional<std::int64_t> limit, int steps = 0) {
    if (steps > kMaxSteps || !limit || *limit <= 0 || last_value(expr)) return;
    const auto [known, is_new] = known_limits_.try_emplace(expr, *limit);
    if (!is_new && known->second <= *limit) return;
    known->second = *limit;

    if (Demand* demand = input_of(expr)) demand->largest = std::min(demand->largest.value_or(*limit), *limit - 1);
    for (const Expr source : sources_of(expr)) need_below(source, limit, steps + 1);
    if (expr->op != Op::Add && expr->op != Op::Mul) return;
    for (const int side : {0, 1}) {
      const auto other = last_value(expr->operand(1 - side));
      need_below(expr->operand(side), limit_of_operand(expr->op, *limit, other), steps + 1);
    }
  }

  ir::SizeValues sizes_;
  std::unordered_map<Expr, std::optional<std::int64_t>> last_values_;
  std::unordered_map<Expr, std::vector<Expr>> sources_;
  std::unordered_set<Expr> visited_;
  std::unordered_set<Expr> known_positive_;
  std::unordered_map<Expr, std::int64_t> known_limits_;
  std::map<std::string, Demand> demands_;
};

}  // namespace

std::map<std::string, Demand> find_demands(const Kernel& kernel, const Sizes& sizes) {
  return DemandFinder(api::size_values(kernel, sizes)).find(kernel.state().ir.body);
}

}  // namespace lanewise::bench
