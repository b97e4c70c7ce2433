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
/// is unknown, the limit is divided between the two.
std::optional<std::int64_t> limit_of_operand(Op op, std::int64_t limit, std::optional<std::int64_t> other) {
  if (!other) return (op == Op::Add ? (limit - 1) / 2 : static_cast<std::int64_t>(std::sqrt(limit - 1))) + 1;
  if (op == Op::Add) return *other >= 0 ? std::optional(limit - *other) : std::nullopt;
  return *other > 0 ? std::optional((limit - 1) / *other + 1) : std::nullopt;
}

/// `value`, if sums of such cannot overflow.
std::optional<std::int64_t> modest(std::optional<std::int64_t> value) {
  return value >= -ir::kMaxSize && value <= ir::kMaxSize ? value : std::nullopt;
}

/// The second of two operands, if it is a modest constant.
std::optional<std::int64_t> constant_operand(Expr expr) {
  if (expr->operands().size() != 2 || expr->operand(1)->op != Op::Constant) return std::nullopt;
  return modest(ir::as_integer(expr->operand(1)));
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
  void visit(const ir::Break& exit) { visit(exit.condition); }
  void visit(const ir::Scan& scan) {
    for (const Expr value : scan.values) visit(value);
  }
  void visit(const ir::Fold& fold) { visit(fold.body); }

  void visit(const ir::Check& check) {
    visit(check.condition);
    need_true(check.condition);
  }

  void visit(const ir::Let& let) {
    visit(let.value);
    sources_[let.variable] = {let.value};
    last_values_[let.variable] = last_value(let.value);
  }

  void visit(const ir::Store& store) {
    visit(store.offset);
    visit(store.value);
    need_index(store.offset, ir::evaluate_length(*store.buffer, sizes_));
    if (!store.adds) stored_[store.buffer].push_back(store.value);
  }

  void visit(const ir::For& loop) {
    if (const auto end = last_value(loop.end)) last_values_[loop.variable] = std::max<std::int64_t>(*end, 1) - 1;
    visit(loop.begin);
    visit(loop.end);
    sources_[loop.variable] = {loop.begin, loop.end};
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
    if (ir::is_integer_division(expr->op)) {
      need_positive(expr->operand(1));
      need_at_least(expr->operand(1), 1);
    }
    switch (expr->op) {
      case Op::Load: return need_index(expr->operand(0), ir::evaluate_length(*expr->buffer, sizes_));
      case Op::Index: return need_index(expr->operand(0), last_value(expr->operand(1)));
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

  /// The operands whose value can become that of `expr`.
  std::span<const Expr> sources_of(Expr expr) {
    if (expr->op == Op::Cast) return expr->operands();
    if (expr->op == Op::Load) return stored_[expr->buffer];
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
    if (const auto amount = constant_operand(expr); amount && modest(limit)) {
      if (expr->op == Op::Sub) return need_below(expr->operand(0), *limit + *amount, steps + 1);
      if (expr->op == Op::Add && *amount < 0) return need_below(expr->operand(0), *limit - *amount, steps + 1);
    }
    if (expr->op != Op::Add && expr->op != Op::Mul) return;
    for (const int side : {0, 1}) {
      const auto other = last_value(expr->operand(1 - side));
      need_below(expr->operand(side), limit_of_operand(expr->op, *limit, other), steps + 1);
    }
  }

  void need_index(Expr expr, std::optional<std::int64_t> limit) {
    need_below(expr, limit);
    need_at_least(expr, 0);
  }

  /// Drawn integers are never negative, so only what subtracts or shrinks needs following.
  void need_at_least(Expr expr, std::int64_t bound, int steps = 0) {
    if (steps > kMaxSteps || std::abs(bound) > ir::kMaxSize || last_value(expr)) return;
    const auto [known, is_new] = known_bounds_.try_emplace(expr, bound);
    if (!is_new && known->second >= bound) return;
    known->second = bound;

    if (Demand* demand = input_of(expr)) demand->least = std::max(demand->least.value_or(bound), bound);
    for (const Expr source : sources_of(expr)) need_at_least(source, bound, steps + 1);
    if (expr->operands().size() == 2) need_operands_at_least(expr, bound, steps + 1);
  }

  void need_operands_at_least(Expr expr, std::int64_t bound, int steps) {
    const Expr left = expr->operand(0);
    const Expr right = expr->operand(1);
    const std::optional<std::int64_t> amount = constant_operand(expr);
    switch (expr->op) {
      case Op::Sub: return need_apart(left, right, bound, steps);
      case Op::Add:
        if (amount) return need_at_least(left, bound - *amount, steps);
        [[fallthrough]];
      case Op::Mul:
      case Op::Min:
        for (const Expr operand : {left, right}) {
          need_at_least(operand, expr->op == Op::Min ? bound : std::clamp<std::int64_t>(bound, 0, 1), steps);
        }
        return;
      case Op::FloorDiv:
      case Op::TruncDiv:
        if (bound <= 1 && amount > 0) need_at_least(left, std::max<std::int64_t>(bound, 0) * *amount, steps);
        return;
      case Op::Shr:
        if (bound == 1 && amount >= 0 && amount < 32) need_at_least(left, std::int64_t{1} << *amount, steps);
        return;
      case Op::And:
      case Op::FloorMod:
      case Op::TruncRem:
        if (bound < 1 || !amount) return;
        need_at_least(left, bound, steps);
        return need_below(left, expr->op == Op::And ? *amount + 1 : *amount, steps);
      default: return;
    }
  }

  /// That `high - low` be `distance` or more. If both are data, they share the range that integers are drawn from.
  void need_apart(Expr high, Expr low, std::int64_t distance, int steps) {
    if (const auto top = modest(last_value(high))) return need_below(low, *top - distance + 1, steps);
    const std::int64_t parting = modest(last_value(low)).value_or(kUsualLargest / 2);
    need_below(low, parting + 1, steps);
    need_at_least(high, parting + distance, steps);
  }

  void need_true(Expr condition, int steps = 0) {
    if (steps > kMaxSteps || !known_true_.insert(condition).second) return;
    for (const Expr part : condition->op == Op::And ? condition->operands() : sources_of(condition)) {
      need_true(part, steps + 1);
    }
    if (condition->operands().size() != 2 || !ir::is_integer(condition->operand(0)->type)) return;
    const Expr left = condition->operand(0);
    const Expr right = condition->operand(1);
    switch (condition->op) {
      case Op::Lt: return need_apart(right, left, 1, steps);
      case Op::Le: return need_apart(right, left, 0, steps);
      case Op::Ne:
      case Op::Gt: return need_apart(left, right, 1, steps);
      case Op::Ge: return need_apart(left, right, 0, steps);
      default: return;
    }
  }

  ir::SizeValues sizes_;
  std::unordered_map<Expr, std::optional<std::int64_t>> last_values_;
  std::unordered_map<Expr, std::vector<Expr>> sources_;
  std::unordered_set<Expr> visited_;
  std::unordered_set<Expr> known_positive_;
  std::unordered_map<Expr, std::int64_t> known_limits_;
  std::unordered_map<Expr, std::int64_t> known_bounds_;
  std::unordered_set<Expr> known_true_;
  /// The values that each buffer has been given so far.
  std::unordered_map<const ir::Buffer*, std::vector<Expr>> stored_;
  std::map<std::string, Demand> demands_;
};

}  // namespace

std::map<std::string, Demand> find_demands(const Kernel& kernel, const Sizes& sizes) {
  return DemandFinder(api::size_values(kernel, sizes)).find(kernel.state().ir.body);
}

}  // namespace lanewise::bench
