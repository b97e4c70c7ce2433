#include "ir/analysis/algebra.h"

#include <algorithm>

#include "ir/analysis/interval.h"
#include "ir/error.h"

namespace lanewise::ir {
namespace {

/// Keeps the work on long chains of sums linear.
constexpr std::size_t kMaxTerms = 32;

bool has_only_sizes(const Polynomial& polynomial) {
  return polynomial.partition([](Expr atom) { return !is_fixed_at_entry(atom); }).first.is_zero();
}

std::size_t data_terms(const Polynomial& polynomial) {
  return polynomial.partition([](Expr atom) { return !is_index_like(atom); }).first.terms().size();
}

/// Multiplying out lays an index's strides bare, but on data it would only add multiplications.
bool worth_multiplying_out(const Polynomial& a, const Polynomial& b) {
  const auto parts = [](const Polynomial& p) { return p.terms().size() + (p.constant() != 0 ? 1 : 0); };
  if (a.degree() + b.degree() > Term::kMaxDegree || parts(a) * parts(b) > kMaxTerms) return false;
  if (data_terms(a) > 1 || data_terms(b) > 1) return false;
  return (parts(a) <= 1 && data_terms(b) == 0) || (parts(b) <= 1 && data_terms(a) == 0) ||
         (parts(a) <= 1 && parts(b) <= 1) || has_only_sizes(a) || has_only_sizes(b);
}

bool is_nonnegative_by_form(Expr expr) {
  if (expr->op == Op::Constant) return as_integer(expr) >= 0;
  return expr->role == Role::Size;
}

}  // namespace

const Polynomial& Algebra::polynomial(Expr expr) {
  if (const auto found = polynomials_.find(expr); found != polynomials_.end()) return found->second;
  Polynomial expanded = expand(expr);
  if (expanded.terms().size() > kMaxTerms) expanded = Polynomial::of_atom(expr);
  expanded.forget_overflow();
  return polynomials_.emplace(expr, std::move(expanded)).first->second;
}

Polynomial Algebra::expand(Expr expr) {
  const auto operand = [&](std::size_t position) -> const Polynomial& { return polynomial(expr->operand(position)); };
  switch (expr->op) {
    case Op::Constant: return static_cast<std::int64_t>(expr->bits);
    case Op::Add: return operand(0) + operand(1);
    case Op::Sub: return operand(0) - operand(1);
    case Op::Neg: return -operand(0);
    case Op::Mul:
      if (worth_multiplying_out(operand(0), operand(1))) return operand(0) * operand(1);
      [[fallthrough]];
    default: return Polynomial::of_atom(expr);
  }
}

Expr Algebra::product(const Term& term, std::int64_t coefficient) {
  Expr result = coefficient == 1 ? nullptr : context_.integer(coefficient);
  for (Expr atom : term.atoms()) result = result == nullptr ? atom : context_.make(Op::Mul, {result, atom});
  return result;
}

Expr Algebra::expr(const Polynomial& polynomial) {
  if (polynomial.is_lost()) throw InternalError("a product of indices has too many factors");
  const auto is_subtracted = [](std::int64_t value) { return value < 0 && value != kLowest; };
  Expr sum = nullptr;
  const auto add = [&](Expr part) { sum = sum == nullptr ? part : context_.make(Op::Add, {sum, part}); };
  const auto subtract = [&](Expr part) {
    sum = sum == nullptr ? context_.make(Op::Neg, {part}) : context_.make(Op::Sub, {sum, part});
  };
  for (const Term& term : polynomial.terms()) {
    if (!is_subtracted(term.coefficient)) add(product(term, term.coefficient));
  }
  std::int64_t constant = polynomial.constant();
  if (sum == nullptr && (constant != 0 || polynomial.is_constant())) add(context_.integer(std::exchange(constant, 0)));
  for (const Term& term : polynomial.terms()) {
    if (is_subtracted(term.coefficient)) subtract(product(term, -term.coefficient));
  }
  if (is_subtracted(constant)) {
    subtract(context_.integer(-constant));
  } else if (constant != 0) {
    add(context_.integer(constant));
  }
  return sum;
}

Polynomial Algebra::multiply(const Polynomial& a, const Polynomial& b) {
  if (a.degree() + b.degree() <= Term::kMaxDegree) return a * b;
  return a.degree() >= b.degree() ? multiply(Polynomial::of_atom(expr(a)), b) : multiply(b, a);
}

Expr Algebra::both(Expr a, Expr b) {
  if (is_true(a)) return b;
  return is_true(b) ? a : context_.make(Op::And, {a, b});
}

Expr Algebra::inside(Expr value, Expr limit) {
  return both(context_.make(Op::Le, {context_.integer(0), value}), context_.make(Op::Lt, {value, limit}));
}

Expr Algebra::length(const Buffer& buffer) {
  Expr result = nullptr;
  for (Expr extent : buffer.extents) {
    Expr count = is_nonnegative_by_form(extent) ? extent : context_.make(Op::Max, {extent, context_.integer(0)});
    result = result == nullptr ? count : context_.make(Op::Mul, {result, count});
  }
  return result;
}

}  // namespace lanewise::ir
