#pragma once

#include <span>
#include <unordered_map>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// Simplifies expressions under the facts of one scope, which it must not outlive.
/// Implemented in simplifier.cpp, simplify_conditions.cpp and simplify_division.cpp.
class Simplifier {
 public:
  using Aliases = std::unordered_map<Expr, Expr>;

  /// `aliases` gives the variables that stand for other values. Without `uses_ranges`, it only folds constants and
  /// brings operations on `bool`s into the form that the emitter takes.
  explicit Simplifier(Facts& facts, const Aliases* aliases = nullptr, bool uses_ranges = true)
      : facts_(facts), context_(facts.context()), aliases_(aliases), uses_ranges_(uses_ranges) {}

  Expr operator()(Expr expr);
  Expr operator()(const Polynomial& polynomial) { return (*this)(facts_.algebra().expr(polynomial)); }

 private:
  struct Division {
    Polynomial quotient;
    Polynomial remainder;
  };

  /// `numerator / denominator`, where that is a power of two.
  struct Fraction {
    Polynomial numerator;
    std::int64_t denominator = 1;
  };

  // Each takes an expression whose operands are already simplified.
  Expr reduce(Expr expr);
  Expr make(Op op, std::initializer_list<Expr> operands) { return reduce(context_.make(op, operands)); }
  Expr cast(Type type, Expr operand) { return reduce(context_.cast(type, operand)); }
  Expr reduce_integer(Expr expr);
  Expr reduce_narrow_arithmetic(Expr expr);
  Expr reduce_float(Expr expr);
  Expr reduce_float_extremum(Expr expr);
  Expr reduce_cast(Expr expr);
  Expr fit_quotient(Expr cast);
  Expr exact_quotient(Expr cast);
  std::optional<Fraction> as_fraction(Expr real, std::vector<Polynomial>& numerators);
  Expr reduce_guarded_load(Expr expr);
  Expr reduce_select(Expr expr);
  Expr reduce_logic(Expr expr);
  Expr reduce_connective(Op op, Expr expr);
  Expr reduce_comparison(Expr expr);
  Expr at_least_zero(Polynomial polynomial);
  Expr prune(Expr condition);
  Expr widened(Expr expr);

  Expr reduce_division(Expr expr);
  Division divide(const Polynomial& dividend, const Polynomial& divisor);
  std::optional<std::int64_t> constant_quotient(const Polynomial& dividend, const Polynomial& divisor);
  std::optional<Division> divide_by_factor(const Polynomial& dividend, const Polynomial& divisor);
  Polynomial quotient_atom(const Polynomial& dividend, const Polynomial& divisor);
  Polynomial without_inner_remainders(const Polynomial& dividend, const Polynomial& divisor);
  Polynomial recombine(const Polynomial& sum);

  Facts& facts_;
  Context& context_;
  const Aliases* aliases_;
  bool uses_ranges_;
  bool offsets_only_ = false;  ///< Set under a load's guard, where loads and floats are left as they are.
  std::unordered_map<Expr, Expr> known_;
};

}  // namespace lanewise::ir
