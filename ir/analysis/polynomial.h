#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/expr.h"

namespace lanewise::ir {

/// A coefficient times a product of atoms: `i64` expressions that are not themselves taken apart.
struct Term {
  static constexpr std::size_t kMaxDegree = 6;

  std::int64_t coefficient = 1;
  std::size_t degree = 0;
  std::array<Expr, kMaxDegree> factors{};  ///< Ordered by id.

  std::span<const Expr> atoms() const { return {factors.data(), degree}; }
  /// The term with one occurrence of `atom` taken out, if it has one.
  std::optional<Term> without(Expr atom) const;
  bool operator==(const Term&) const = default;
};

/// The normal form of index arithmetic. Coefficients wrap as `i64` does, so a polynomial always equals its expression
/// modulo 2^64; `Facts::is_exact` tells whether they are equal as integers.
class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(std::int64_t constant)
      : constant_(constant) {}  // NOLINT(google-explicit-constructor): numbers are polynomials
  explicit Polynomial(const Term& term);
  static Polynomial of_atom(Expr atom) { return Polynomial(Term{.degree = 1, .factors = {atom}}); }

  const std::vector<Term>& terms() const { return terms_; }
  std::int64_t constant() const { return constant_; }
  bool is_constant() const { return terms_.empty(); }
  bool is_zero() const { return terms_.empty() && constant_ == 0; }
  /// The atom, if this is nothing more.
  Expr as_atom() const;
  /// Whether a coefficient wrapped, or a product's degree was too high, on the way here. No proof may use it then.
  bool overflowed() const { return overflowed_; }
  /// Whether it was the degree, so that this no longer equals its expression at all.
  bool is_lost() const { return lost_; }
  void forget_overflow() { overflowed_ = false; }
  std::size_t degree() const;
  /// The greatest common divisor of the coefficients, without the constant; 0 if there are none.
  std::int64_t content() const;

  /// `{c, r}` such that this is `c * atom + r`, and `r` does not hold `atom`.
  std::pair<Polynomial, Polynomial> split(Expr atom) const;
  /// `{q, r}` such that this is `q * divisor + r`, where `q` takes all that divides evenly.
  std::pair<Polynomial, Polynomial> divide(const Polynomial& divisor) const;
  /// `{the terms with an atom that satisfies the predicate, the others and the constant}`.
  template <class Predicate>
  std::pair<Polynomial, Polynomial> partition(Predicate&& predicate) const {
    std::pair<Polynomial, Polynomial> parts{0, constant_};
    for (const Term& term : terms_) {
      bool chosen = false;
      for (Expr atom : term.atoms()) chosen = chosen || predicate(atom);
      (chosen ? parts.first : parts.second).terms_.push_back(term);
    }
    return parts;
  }

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a) { return a * -1; }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }
  friend bool operator==(const Polynomial& a, const Polynomial& b) {
    return a.constant_ == b.constant_ && a.terms_ == b.terms_;
  }

 private:
  void add_term(const Term& term);

  std::vector<Term> terms_;  ///< Ordered by their atoms, with no zero coefficient.
  std::int64_t constant_ = 0;
  bool overflowed_ = false;
  bool lost_ = false;
};

}  // namespace lanewise::ir
