#include "ir/analysis/lane_shape.h"

#include <cmath>
#include <numeric>

namespace lanewise::ir {
namespace {

/// Longer periods never fit in a few vectors, and small numbers cannot overflow below.
constexpr std::int64_t kMaxPeriod = 256;
constexpr std::int64_t kMaxShift = std::int64_t{1} << 40;

std::optional<Periodicity> if_modest(std::int64_t period, std::int64_t shift) {
  if (period > kMaxPeriod || std::abs(shift) > kMaxShift) return std::nullopt;
  return Periodicity{period, shift};
}

}  // namespace

Expr load_of(const Let& let) {
  Expr value = let.value->op == Op::If ? let.value->operand(1) : let.value;
  return value->op == Op::Load ? value : nullptr;
}

LaneShapes::LaneShapes(Facts& facts, const For& loop)
    : facts_(facts), variable_(loop.variable), varies_(loop.variable) {
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* local = stmt.as<Local>()) private_.insert(local->buffer);
    if (const auto* let = stmt.as<Let>()) {
      values_[let->variable] = let->value;
      Expr load = load_of(*let);
      if (varies(let->value) || (load != nullptr && is_private(load->buffer))) varies_.add(let->variable);
    }
    if (stmt.as<Fold>() != nullptr || stmt.as<Scan>() != nullptr) {
      for (Expr result : variables_bound_by(stmt)) varies_.add(result);
    }
  });
}

std::pair<Polynomial, Polynomial> LaneShapes::split(Expr expr) const {
  return facts_.polynomial(expr).partition([&](Expr atom) { return varies(atom); });
}

std::optional<Periodicity> LaneShapes::periodicity(Expr expr) {
  if (expr == variable_) return Periodicity{1, 1};
  if (expr->op == Op::Constant) return Periodicity{};
  if (expr->sources != kFromLoops || expr->op == Op::Variable) return std::nullopt;
  if (const auto found = periodicities_.find(expr); found != periodicities_.end()) return found->second;
  const auto result = compute_periodicity(expr);
  return periodicities_[expr] = result;
}

std::optional<Periodicity> LaneShapes::compute_periodicity(Expr expr) {
  std::int64_t period = 1;
  std::vector<Periodicity> operands;
  for (Expr operand : expr->operands()) {
    const auto known = periodicity(operand);
    if (!known) return std::nullopt;
    period = std::lcm(period, known->period);
    operands.push_back(*known);
  }
  const auto shift = [&](std::size_t position) {
    return operands[position].shift * (period / operands[position].period);
  };
  if (std::ranges::all_of(operands, [](Periodicity operand) { return operand.shift == 0; }))
    return if_modest(period, 0);
  if (expr->type != Type::I64) return std::nullopt;
  if (expr->op == Op::Add) return if_modest(period, shift(0) + shift(1));
  if (expr->op == Op::Sub) return if_modest(period, shift(0) - shift(1));
  if (expr->op == Op::Neg) return if_modest(period, -shift(0));
  if (expr->arity != 2) return std::nullopt;
  const std::size_t other = expr->op == Op::Mul && expr->operand(0)->op == Op::Constant ? 1 : 0;
  const auto constant = as_integer(expr->operand(1 - other));
  constexpr std::int64_t kMaxConstant = 1 << 14;
  if (!constant || *constant < -kMaxConstant || *constant > kMaxConstant) return std::nullopt;
  if (expr->op == Op::Mul) return if_modest(period, shift(other) * *constant);
  if ((expr->op != Op::FloorDiv && expr->op != Op::FloorMod) || *constant <= 0) return std::nullopt;
  // The answer is remembered for the whole loop, so it may rest on no condition inside: hence the fixed limit.
  constexpr std::int64_t kMaxDividendShift = 1 << 10;
  const Polynomial& dividend = facts_.polynomial(expr->operand(0));
  if (std::abs(shift(0)) > kMaxDividendShift || !facts_.is_small(dividend)) return std::nullopt;
  const std::int64_t common = std::gcd(shift(0), *constant);
  return if_modest(period * (*constant / common), expr->op == Op::FloorDiv ? shift(0) / common : 0);
}

std::optional<double> LaneShapes::slope(Expr expr) {
  if (!varies(expr)) return 0.0;
  if (const auto found = slopes_.find(expr); found != slopes_.end()) return found->second;
  // Named values can make a chain of any length.
  constexpr int kMaxDepth = 300;
  if (slope_depth_ == kMaxDepth) return std::nullopt;
  ++slope_depth_;
  const auto result = compute_slope(expr);
  --slope_depth_;
  return slopes_[expr] = result;
}

std::optional<double> LaneShapes::slope(const Polynomial& polynomial) {
  double sum = 0;
  for (const Term& term : polynomial.terms()) {
    const auto part = term.degree == 1 ? slope(term.factors[0]) : std::nullopt;
    if (!part) return std::nullopt;
    sum += *part * static_cast<double>(term.coefficient);
  }
  return sum;
}

std::optional<double> LaneShapes::compute_slope(Expr expr) {
  if (expr == variable_) return 1.0;
  if (expr->op == Op::Variable) return values_.contains(expr) ? slope(values_[expr]) : std::nullopt;
  if (expr->op == Op::Load) return expr->buffer->slope;
  const std::size_t first = expr->op == Op::Select ? 1 : 0;
  // As in a search, where data choose between steps of any length.
  if (first == 1 && !is_index_like(expr->operand(0)) && !varies(expr->operand(1)) && !varies(expr->operand(2)))
    return std::nullopt;
  const auto a = slope(expr->operand(first));
  const auto b = expr->arity > 1 ? slope(expr->operand(first + 1)) : 0.0;
  if (!a || !b) return std::nullopt;
  // A scale that is known only at run time is taken to be at most 1, as in upsampling.
  const auto factor = [](Expr scale) {
    return as_float(scale).value_or(static_cast<double>(as_integer(scale).value_or(1)));
  };
  switch (expr->op) {
    case Op::Cast:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return a;
    case Op::Neg: return -*a;
    case Op::Add: return *a + *b;
    case Op::Sub: return *a - *b;
    case Op::Min:
    case Op::Max:
    case Op::Select: return std::abs(*a) > std::abs(*b) ? a : b;
    case Op::Mul:
      if (!varies(expr->operand(0))) return *b * factor(expr->operand(0));
      return varies(expr->operand(1)) ? std::nullopt : std::optional(*a * factor(expr->operand(1)));
    case Op::Div:
    case Op::FloorDiv: return varies(expr->operand(1)) ? std::nullopt : std::optional(*a / factor(expr->operand(1)));
    default: return std::nullopt;
  }
}

}  // namespace lanewise::ir
