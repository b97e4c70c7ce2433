#include "vectorize/narrow.h"

#include <algorithm>

#include "ir/transform/rewrite.h"

namespace lanewise::vectorize {

using ir::Expr;
using ir::Op;
using ir::Type;

bool Narrower::operands_fit(Expr expr) {
  return std::ranges::all_of(expr->operands(), [&](Expr operand) { return facts_.fits_32_bits(operand); });
}

Expr Narrower::low_bits(Expr expr) {
  if (expr->op == Op::Constant) return context_.integer(static_cast<std::int64_t>(expr->bits), Type::I32);
  if (const auto found = known_.find(expr); found != known_.end()) return found->second;
  Expr narrowed = shapes_.varies(expr) ? narrow_operation(expr) : nullptr;
  return known_[expr] = narrowed != nullptr ? inherit(narrowed, expr) : context_.cast(Type::I32, expr);
}

Expr Narrower::narrow_operation(Expr expr) {
  const auto on_low_bits = [&] {
    std::vector<Expr> operands;
    for (Expr operand : expr->operands()) operands.push_back(low_bits(operand));
    return context_.make(expr->op, operands);
  };
  switch (expr->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg: return facts_.polynomial(expr).as_atom() == expr ? on_low_bits() : narrow_sum(expr);
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not: return on_low_bits();
    case Op::Min:
    case Op::Max:
    case Op::Abs:
    case Op::Sign:
    case Op::Shr:
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::TruncDiv:
    case Op::TruncRem: return operands_fit(expr) ? on_low_bits() : nullptr;
    case Op::Select:
      return context_.make(Op::Select, {expr->operand(0), narrow_side(expr, true), narrow_side(expr, false)});
    case Op::Cast: {
      Expr source = expr->operand(0);
      if (source->type == Type::I32) return source;
      const bool is_exact =
          is_float(source->type) ? facts_.fits(expr, Type::I32) : !is_half(source->type) && size_of(source->type) < 8;
      return is_exact ? context_.cast(Type::I32, source) : nullptr;
    }
    default: return nullptr;
  }
}

/// Uniform terms and factors are combined as scalars, and each meets a vector once.
Expr Narrower::narrow_sum(Expr expr) {
  auto [varying, uniform] = shapes_.split(expr);
  std::vector<std::pair<ir::Term, ir::Polynomial>> scaled;
  for (const ir::Term& term : varying.terms()) {
    ir::Term product;
    ir::Term scale = term;
    for (Expr atom : term.atoms()) {
      if (!shapes_.varies(atom)) continue;
      scale = scale.without(atom).value_or(scale);
      product.factors[product.degree++] = atom;
    }
    auto same = std::ranges::find(scaled, product, &std::pair<ir::Term, ir::Polynomial>::first);
    if (same == scaled.end()) same = scaled.emplace(same, product, 0);
    same->second = same->second + ir::Polynomial(scale);
  }
  Expr sum = uniform.is_zero() && !varying.is_zero() ? nullptr : low_bits(facts_.algebra().expr(uniform));
  for (const auto& [term, scale] : scaled) {
    Expr product = low_bits(term.factors[0]);
    for (Expr atom : term.atoms().subspan(1)) product = context_.make(Op::Mul, {product, low_bits(atom)});
    const bool subtracts = sum != nullptr && scale == ir::Polynomial(-1);
    if (!subtracts && scale != ir::Polynomial(1))
      product = context_.make(Op::Mul, {product, low_bits(facts_.algebra().expr(scale))});
    sum = sum == nullptr ? product
          : subtracts    ? context_.make(Op::Sub, {sum, product})
                         : context_.make(Op::Add, {product, sum});
  }
  return sum;
}

/// A float that the select's own condition keeps in range can be converted to `i32` directly.
Expr Narrower::narrow_side(Expr select, bool truth) {
  Expr side = select->operand(truth ? 1 : 2);
  if (side->op == Op::Cast && is_float(side->operand(0)->type)) {
    const ir::Facts::Scope scope(facts_, select->operand(0), truth);
    if (facts_.fits(side, Type::I32)) return context_.cast(Type::I32, side->operand(0));
  }
  return low_bits(side);
}

Expr Narrower::rewrite(Expr expr) {
  if (expr->arity == 0 || expr->op == Op::Load || expr->op == Op::If) return nullptr;
  Expr first = expr->operand(0);
  Expr result = nullptr;
  if (first->type == Type::I64 && is_comparison(expr->op) && operands_fit(expr)) {
    result = context_.make(expr->op, {low_bits(first), low_bits(expr->operand(1))});
  } else if (first->type == Type::I64 && expr->op == Op::Cast &&
             size_of(expr->type) + (is_float(expr->type) ? 0 : 1) <= 8) {
    if ((is_integer(expr->type) && size_of(expr->type) <= 4) || facts_.fits_32_bits(first)) {
      result = expr->type == Type::I32 ? low_bits(first) : context_.cast(expr->type, low_bits(first));
    }
  } else if (expr->type == Type::I64 && facts_.fits(expr, Type::I32)) {
    // Narrowing pays only if it reaches the operands; a plain truncation would just be widened again.
    Expr narrowed = low_bits(expr);
    const bool only_truncates = narrowed->op == Op::Cast && narrowed->operand(0) == expr;
    if (!only_truncates && (is_index_like(expr) || expr->op == Op::Cast || is_integer_division(expr->op)))
      result = context_.cast(Type::I64, narrowed);
    if (expr->op == Op::Cast && !is_float(first->type)) result = nullptr;
  }
  return result == expr ? nullptr : result;
}

}  // namespace lanewise::vectorize
