#include "ir/analysis/polynomial.h"

#include <algorithm>
#include <numeric>

#include "ir/analysis/interval.h"

namespace lanewise::ir {
namespace {

bool by_id(Expr a, Expr b) { return a->id < b->id; }

bool comes_before(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.atoms(), b.atoms(), by_id);
}

/// `term / divisor`, if that leaves no remainder.
std::optional<Term> quotient_of(const Term& term, const Term& divisor) {
  if (term.coefficient == kLowest || term.coefficient % divisor.coefficient != 0) return std::nullopt;
  std::optional<Term> quotient = term;
  quotient->coefficient /= divisor.coefficient;
  for (Expr atom : divisor.atoms()) {
    if (quotient) quotient = quotient->without(atom);
  }
  return quotient;
}

}  // namespace

std::optional<Term> Term::without(Expr atom) const {
  const auto found = std::ranges::find(atoms(), atom);
  if (found == atoms().end()) return std::nullopt;
  Term rest{.coefficient = coefficient};
  for (auto factor = atoms().begin(); factor != atoms().end(); ++factor) {
    if (factor != found) rest.factors[rest.degree++] = *factor;
  }
  return rest;
}

Polynomial::Polynomial(const Term& term) { add_term(term); }

void Polynomial::add_term(const Term& term) {
  if (term.coefficient == 0) return;
  if (term.degree == 0) {
    overflowed_ |= __builtin_add_overflow(constant_, term.coefficient, &constant_);
    return;
  }
  const auto at = std::ranges::lower_bound(terms_, term, comes_before);
  if (at == terms_.end() || at->factors != term.factors) {
    terms_.insert(at, term);
    return;
  }
  overflowed_ |= __builtin_add_overflow(at->coefficient, term.coefficient, &at->coefficient);
  if (at->coefficient == 0) terms_.erase(at);
}

Expr Polynomial::as_atom() const {
  const bool is_atom = constant_ == 0 && terms_.size() == 1 && terms_[0].degree == 1 && terms_[0].coefficient == 1;
  return is_atom ? terms_[0].factors[0] : nullptr;
}

std::size_t Polynomial::degree() const {
  std::size_t highest = 0;
  for (const Term& term : terms_) highest = std::max(highest, term.degree);
  return highest;
}

std::int64_t Polynomial::content() const {
  std::int64_t divisor = 0;
  for (const Term& term : terms_) divisor = term.coefficient == kLowest ? 1 : std::gcd(divisor, term.coefficient);
  return divisor;
}

std::pair<Polynomial, Polynomial> Polynomial::split(Expr atom) const {
  std::pair<Polynomial, Polynomial> parts{0, constant_};
  for (const Term& term : terms_) {
    if (const auto rest = term.without(atom)) {
      parts.first.add_term(*rest);
    } else {
      parts.second.terms_.push_back(term);
    }
  }
  return parts;
}

std::pair<Polynomial, Polynomial> Polynomial::divide(const Polynomial& divisor) const {
  if (divisor.is_zero()) return {0, *this};
  const Term lead = divisor.is_constant() ? Term{.coefficient = divisor.constant_}
                                          : *std::ranges::max_element(divisor.terms_, {}, &Term::degree);
  Polynomial quotient;
  Polynomial remainder = *this;
  std::vector<Term> candidates = terms_;
  candidates.push_back({.coefficient = constant_});
  for (const Term& term : candidates) {
    const auto part = quotient_of(term, lead);
    if (!part) continue;
    // With a divisor of several terms, only a part that cancels them all is a step forward.
    Polynomial rest = remainder - (Polynomial(*part) * divisor);
    if (rest.overflowed_ || rest.terms_.size() + divisor.terms_.size() > remainder.terms_.size()) continue;
    quotient.add_term(*part);
    remainder = std::move(rest);
  }
  return {quotient, remainder};
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  Polynomial sum = a;
  sum.overflowed_ |= b.overflowed_;
  sum.lost_ |= b.lost_;
  sum.add_term({.coefficient = b.constant_});
  for (const Term& term : b.terms_) sum.add_term(term);
  return sum;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  product.lost_ = a.lost_ || b.lost_ || a.degree() + b.degree() > Term::kMaxDegree;
  product.overflowed_ = a.overflowed_ || b.overflowed_ || product.lost_;
  if (product.lost_) return product;
  product.terms_.reserve(a.terms_.size() + b.terms_.size());
  const auto add_product = [&](const Term& left, const Term& right) {
    Term term{.degree = left.degree + right.degree};
    product.overflowed_ |= __builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient);
    std::ranges::merge(left.atoms(), right.atoms(), term.factors.begin(), by_id);
    product.add_term(term);
  };
  const auto add_multiple_of_b = [&](const Term& left) {
    for (const Term& right : b.terms_) add_product(left, right);
    add_product(left, {.coefficient = b.constant_});
  };
  for (const Term& left : a.terms_) add_multiple_of_b(left);
  add_multiple_of_b({.coefficient = a.constant_});
  return product;
}

}  // namespace lanewise::ir
