#pragma once

#include <unordered_map>

#include "ir/analysis/polynomial.h"
#include "ir/stmt.h"

namespace lanewise::ir {

/// Whether `expr` is one of the operations that polynomials are made of.
inline bool is_index_arithmetic(Expr expr) {
  return expr->type == Type::I64 &&
         (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul || expr->op == Op::Neg);
}

/// Converts between `i64` expressions and polynomials, and builds common expressions without simplifying them.
class Algebra {
 public:
  explicit Algebra(Context& context) : context_(context) {}

  Context& context() const { return context_; }
  const Polynomial& polynomial(Expr expr);
  Expr expr(const Polynomial& polynomial);
  /// `a * b`, which always has an expression: a factor whose degree leaves no room for the other becomes one atom.
  Polynomial multiply(const Polynomial& a, const Polynomial& b);
  /// The loop's end less its begin, which may be negative.
  Polynomial trips(const For& loop) { return polynomial(loop.end) - polynomial(loop.begin); }

  Expr less(const Polynomial& a, const Polynomial& b) { return context_.make(Op::Lt, {expr(a), expr(b)}); }
  Expr apply(Op op, const Polynomial& a, const Polynomial& b) { return context_.make(op, {expr(a), expr(b)}); }
  /// `a & b`, or just one of them if the other is `true`.
  Expr both(Expr a, Expr b);
  /// `0 <= value & value < limit`.
  Expr inside(Expr value, Expr limit);
  /// The number of elements of `buffer`.
  Expr length(const Buffer& buffer);

 private:
  Polynomial expand(Expr expr);
  Expr product(const Term& term, std::int64_t coefficient);

  Context& context_;
  std::unordered_map<Expr, Polynomial> polynomials_;
};

}  // namespace lanewise::ir
