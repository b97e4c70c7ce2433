// Comparisons, logic and selects. An index comparison ends as `a < b`, with each term on the side where it is positive.

#include <algorithm>

#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

/// Each pair of parts costs a proof.
constexpr std::size_t kMaxPrunedParts = 12;

bool is_connective(Expr expr) { return expr->op == Op::And || expr->op == Op::Or; }

bool compares_indices(Expr expr) { return is_comparison(expr->op) && expr->operand(0)->type == Type::I64; }

}  // namespace

Expr Simplifier::reduce_select(Expr expr) {
  Expr condition = expr->operand(0);
  Expr a = expr->operand(1);
  Expr b = expr->operand(2);
  if (is_true(condition) || a == b) return a;
  if (is_false(condition)) return b;
  if (condition->op == Op::Not) return make(Op::Select, {condition->operand(0), b, a});
  if (a->op == Op::Select && a->operand(0) == condition) return make(Op::Select, {condition, a->operand(1), b});
  if (b->op == Op::Select && b->operand(0) == condition) return make(Op::Select, {condition, a, b->operand(2)});
  if (expr->type == Type::Bool)
    return make(Op::Or, {make(Op::And, {condition, a}), make(Op::And, {make(Op::Not, {condition}), b})});
  if (a->op == Op::If && a->operand(2) == b) {
    // The load already gives 0 wherever the condition is false.
    const std::vector<Expr> guards = flatten(Op::And, a->operand(0));
    const auto is_guard = [&](Expr part) { return std::ranges::find(guards, part) != guards.end(); };
    if (std::ranges::all_of(flatten(Op::And, condition), is_guard)) return a;
  }
  return expr;
}

/// Operations on `bool`s all become `&`, `|`, `^` and `~`.
Expr Simplifier::reduce_logic(Expr expr) {
  Expr a = expr->operand(0);
  Expr b = expr->operand(expr->arity - 1);
  const auto negated = [&](Expr condition) { return make(Op::Not, {condition}); };
  switch (expr->op) {
    case Op::Min: return make(Op::And, {a, b});
    case Op::Max: return make(Op::Or, {a, b});
    case Op::Lt: return make(Op::And, {negated(a), b});
    case Op::Le: return make(Op::Or, {negated(a), b});
    case Op::Gt: return make(Op::Lt, {b, a});
    case Op::Ge: return make(Op::Le, {b, a});
    case Op::Ne: return make(Op::Xor, {a, b});
    case Op::Eq: return negated(make(Op::Xor, {a, b}));
    case Op::Xor:
      if (a->op == Op::Constant) std::swap(a, b);
      if (b->op != Op::Constant) return expr;
      return is_true(b) ? negated(a) : a;
    case Op::Not:
      if (a->op == Op::Not) return a->operand(0);
      if (a->op == Op::Eq || a->op == Op::Ne)
        return make(a->op == Op::Eq ? Op::Ne : Op::Eq, {a->operand(0), a->operand(1)});
      if (uses_ranges_ && compares_indices(a))
        return make(a->op == Op::Lt ? Op::Le : Op::Lt, {a->operand(1), a->operand(0)});
      return expr;
    default: return reduce_connective(expr->op, expr);
  }
}

/// A later part of `&` matters only where the earlier ones are true, and of `|` where they are false.
Expr Simplifier::reduce_connective(Op op, Expr expr) {
  const bool neutral = op == Op::And;
  const std::vector<Expr> parts = flatten(op, expr);
  const bool worth_pruning = uses_ranges_ && parts.size() <= kMaxPrunedParts && expr->operand(0)->op != Op::Constant &&
                             expr->operand(1)->op != Op::Constant;
  const Facts::Scope scope(facts_);
  Expr result = nullptr;
  std::vector<Expr> kept;
  for (Expr part : parts) {
    if (worth_pruning && result != nullptr) part = prune(part);
    if (part->op == Op::Constant && is_true(part) != neutral) return part;
    if (part->op == Op::Constant || std::ranges::find(kept, part) != kept.end()) continue;
    if (worth_pruning && part != parts.back() &&
        (is_index_like(part) || compares_indices(part) || is_connective(part) || part->op == Op::Not)) {
      facts_.assume(part, neutral);
    }
    kept.push_back(part);
    result = result == nullptr ? part : context_.make(op, {result, part});
  }
  return result == nullptr ? context_.boolean(neutral) : result;
}

/// Drops the parts of a simplified condition that newer facts decide.
Expr Simplifier::prune(Expr condition) {
  if (!is_connective(condition)) {
    const auto truth = facts_.decide(condition);
    return truth ? context_.boolean(*truth) : condition;
  }
  const bool neutral = condition->op == Op::And;
  Expr result = nullptr;
  for (Expr part : flatten(condition->op, condition)) {
    const auto truth = facts_.decide(part);
    if (truth == !neutral) return context_.boolean(!neutral);
    if (!truth) result = result == nullptr ? part : context_.make(condition->op, {result, part});
  }
  return result == nullptr ? context_.boolean(neutral) : result;
}

Expr Simplifier::reduce_comparison(Expr expr) {
  Expr a = expr->operand(0);
  Expr b = expr->operand(1);
  if (expr->op == Op::Gt || expr->op == Op::Ge) return make(expr->op == Op::Gt ? Op::Lt : Op::Le, {b, a});
  if (!is_integer(a->type)) return expr;
  if (const auto truth = facts_.decide(expr)) return context_.boolean(*truth);
  if (a->type != Type::I64) {
    Expr wide_a = widened(a);
    Expr wide_b = widened(b);
    const bool same_values =
        wide_a != nullptr && wide_b != nullptr && facts_.fits(wide_a, a->type) && facts_.fits(wide_b, a->type);
    return same_values ? make(expr->op, {wide_a, wide_b}) : expr;
  }
  if (expr->op == Op::Eq || expr->op == Op::Ne) return expr;
  const Polynomial& left = facts_.polynomial(a);
  const Polynomial& right = facts_.polynomial(b);
  if (!is_index_like(expr) || !facts_.is_small(left) || !facts_.is_small(right)) return expr;
  return at_least_zero(right - left - (expr->op == Op::Lt ? 1 : 0));
}

/// The comparison `polynomial >= 0`, for a small polynomial.
Expr Simplifier::at_least_zero(Polynomial polynomial) {
  if (polynomial.is_constant()) return context_.boolean(polynomial.constant() >= 0);
  const std::int64_t content = polynomial.content();
  polynomial = (polynomial - polynomial.constant()).divide(content).first + floor_div(polynomial.constant(), content);

  // `x // d >= k` is `x >= d * k`, which a loop can be split at.
  const Term& term = polynomial.terms().front();
  Expr atom = term.factors[0];
  if (polynomial.terms().size() == 1 && term.degree == 1 && atom->op == Op::FloorDiv &&
      as_integer(atom->operand(1)) > 0) {
    const Polynomial& dividend = facts_.polynomial(atom->operand(0));
    const Polynomial& divisor = facts_.polynomial(atom->operand(1));
    const Polynomial linear = term.coefficient > 0 ? dividend + (divisor * polynomial.constant())
                                                   : (divisor * (polynomial.constant() + 1)) - 1 - dividend;
    if (facts_.is_small(dividend) && facts_.is_small(linear)) return at_least_zero(linear);
  }

  Polynomial lesser;
  Polynomial greater;
  for (const Term& each : polynomial.terms()) {
    if (each.coefficient > 0) greater = greater + Polynomial(each);
    if (each.coefficient < 0) lesser = lesser - Polynomial(each);
  }
  const std::int64_t constant = polynomial.constant() + 1;
  return greater.is_zero() || (constant > 0 && !lesser.is_zero()) ? facts_.algebra().less(lesser, greater + constant)
                                                                  : facts_.algebra().less(lesser - constant, greater);
}

}  // namespace lanewise::ir
