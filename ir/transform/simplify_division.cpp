// `//` and `%` of indices.

#include <algorithm>
#include <numeric>

#include "ir/transform/simplifier.h"

namespace lanewise::ir {
namespace {

/// Or each link in a chain of hashes, `(3 * h + c) % p`, would be written out as a sum of all the links before it.
constexpr std::size_t kMostTermsGained = 2;

bool is_division(Expr atom) { return atom->op == Op::FloorDiv || atom->op == Op::FloorMod; }

std::size_t division_count(const Polynomial& polynomial) {
  return polynomial.partition(is_division).first.terms().size();
}

std::unordered_set<Expr> quotients_in(const Polynomial& polynomial) {
  std::unordered_set<Expr> quotients;
  for (const Term& term : polynomial.terms()) {
    for (Expr atom : term.atoms()) {
      if (atom->op == Op::FloorDiv) quotients.insert(atom);
    }
  }
  return quotients;
}

/// The proper factors of `divisor` that some term of `dividend` shares.
std::vector<Polynomial> shared_factors(const Polynomial& dividend, const Polynomial& divisor) {
  std::vector<Polynomial> factors;
  const auto add = [&](const Polynomial& factor) {
    if (factor != Polynomial(1) && factor != divisor && std::ranges::find(factors, factor) == factors.end())
      factors.push_back(factor);
  };
  for (const Term& term : dividend.terms()) {
    add(std::gcd(term.coefficient, std::gcd(divisor.content(), divisor.constant())));
    for (Expr atom : term.atoms()) {
      if (divisor.split(atom).second.is_zero()) add(Polynomial::of_atom(atom));
    }
  }
  return factors;
}

}  // namespace

Expr Simplifier::reduce_division(Expr expr) {
  Expr zero = context_.integer(0);
  if (!facts_.proves_at_most(zero, expr->operand(1), 1)) return expr;
  if (expr->op == Op::TruncDiv || expr->op == Op::TruncRem) {
    if (!facts_.proves_at_most(zero, expr->operand(0))) return expr;
    return make(expr->op == Op::TruncDiv ? Op::FloorDiv : Op::FloorMod, {expr->operand(0), expr->operand(1)});
  }
  const Polynomial& dividend = facts_.polynomial(expr->operand(0));
  const Polynomial& divisor = facts_.polynomial(expr->operand(1));
  if (!facts_.is_small(dividend) || !facts_.is_small(divisor)) return expr;
  if (expr->op == Op::FloorDiv) return facts_.algebra().expr(divide(dividend, divisor).quotient);
  // A remainder that is known to be in range is better than the remainder of its dividend.
  Polynomial remainder = divide(dividend, divisor).remainder;
  const Polynomial plain = without_inner_remainders(dividend, divisor);
  if (plain != dividend && plain.terms().size() <= dividend.terms().size() + kMostTermsGained) {
    if (Polynomial other = divide(plain, divisor).remainder; Expr atom = other.as_atom()) {
      if (remainder.as_atom() != nullptr && atom->depth < remainder.as_atom()->depth) remainder = std::move(other);
    }
  }
  return facts_.algebra().expr(remainder);
}

/// For a small dividend and a small, positive divisor.
Simplifier::Division Simplifier::divide(const Polynomial& dividend, const Polynomial& divisor) {
  auto [quotient, rest] = dividend.divide(divisor);
  if (divisor.is_constant()) {
    const std::int64_t whole = floor_div(rest.constant(), divisor.constant());
    quotient = quotient + whole;
    rest = rest - (divisor * whole);
  }
  if (!facts_.is_small(rest)) std::tie(quotient, rest) = std::pair(Polynomial(), dividend);
  if (const auto whole = constant_quotient(rest, divisor)) return {quotient + *whole, rest - (divisor * *whole)};
  if (const auto factored = divide_by_factor(rest, divisor))
    return {quotient + factored->quotient, factored->remainder};
  return {quotient + quotient_atom(rest, divisor),
          Polynomial::of_atom(facts_.algebra().apply(Op::FloorMod, rest, divisor))};
}

std::optional<std::int64_t> Simplifier::constant_quotient(const Polynomial& dividend, const Polynomial& divisor) {
  if (divisor.is_constant()) {
    const Interval bounds = facts_.tight_range(dividend);
    const std::int64_t least = floor_div(bounds.low, divisor.constant());
    return bounds.is_bounded() && least == floor_div(bounds.high, divisor.constant()) ? std::optional(least)
                                                                                      : std::nullopt;
  }
  for (const std::int64_t whole : {0, -1, 1}) {
    const Polynomial remainder = dividend - (divisor * whole);
    if (facts_.proves_nonnegative(divisor - 1 - remainder) && facts_.proves_nonnegative(remainder)) return whole;
  }
  return std::nullopt;
}

/// `(g * a + b) // (g * d)` is `a // d` where `0 <= b < g`.
std::optional<Simplifier::Division> Simplifier::divide_by_factor(const Polynomial& dividend,
                                                                 const Polynomial& divisor) {
  for (const Polynomial& factor : shared_factors(dividend, divisor)) {
    if (!facts_.proves_nonnegative(factor - 1)) continue;
    auto [high, low] = dividend.divide(factor);
    const auto carry = constant_quotient(low, factor);
    if (!carry) continue;
    const Division inner = divide(high + *carry, divisor.divide(factor).first);
    const Polynomial remainder = (inner.remainder * factor) + low - (factor * *carry);
    if (!remainder.overflowed()) return Division{inner.quotient, remainder};
  }
  return std::nullopt;
}

/// `(x // a + y) // d` is `(x + a * y) // (a * d)`.
Polynomial Simplifier::quotient_atom(const Polynomial& dividend, const Polynomial& divisor) {
  const bool varies = !dividend.partition([](Expr atom) { return !is_fixed_at_entry(atom); }).first.is_zero();
  for (const Term& term : dividend.terms()) {
    Expr inner = term.factors[0];
    if (term.degree != 1 || term.coefficient != 1 || inner->op != Op::FloorDiv ||
        facts_.range(inner->operand(1)).low <= 0)
      continue;
    // A quotient of sizes costs nothing, and merging it would scale the loops' variables.
    if (varies && is_fixed_at_entry(inner)) continue;
    const Polynomial& inner_dividend = facts_.polynomial(inner->operand(0));
    const Polynomial& inner_divisor = facts_.polynomial(inner->operand(1));
    const Polynomial merged = inner_dividend + (inner_divisor * (dividend - Polynomial(term)));
    const Polynomial product = inner_divisor * divisor;
    const auto is_small = [&](const Polynomial& each) { return facts_.is_small(each); };
    if (is_small(inner_dividend) && is_small(inner_divisor) && is_small(merged) && is_small(product))
      return divide(merged, product).quotient;
  }
  return Polynomial::of_atom(facts_.algebra().apply(Op::FloorDiv, dividend, divisor));
}

/// `(x % m) % d` is `x % d` where `d` divides `m`.
Polynomial Simplifier::without_inner_remainders(const Polynomial& dividend, const Polynomial& divisor) {
  Polynomial result = dividend;
  for (const Term& term : dividend.terms()) {
    Expr inner = term.factors[0];
    if (term.degree != 1 || inner->op != Op::FloorMod || facts_.range(inner->operand(1)).low <= 0) continue;
    const Polynomial& inner_dividend = facts_.polynomial(inner->operand(0));
    const Polynomial modulus = facts_.polynomial(inner->operand(1)) * term.coefficient;
    if (facts_.is_small(modulus) && modulus.divide(divisor).second.is_zero() && facts_.is_small(inner_dividend)) {
      result = result - Polynomial(term) + (inner_dividend * term.coefficient);
    }
  }
  return facts_.is_small(result) ? result : dividend;
}

/// `d * (x // d) + x % d` is `x`. Remainders are written out as `x - d * (x // d)`, to see whether that cancels any.
Polynomial Simplifier::recombine(const Polynomial& sum) {
  if (division_count(sum) < 2) return sum;
  Polynomial best = sum;
  Polynomial all_written_out = sum;
  std::unordered_set<Expr> quotients = quotients_in(sum);
  for (const Term& term : sum.terms()) {
    const auto found = std::ranges::find(term.atoms(), Op::FloorMod, &Node::op);
    if (found == term.atoms().end() || facts_.range((*found)->operand(1)).low <= 0) continue;
    const Polynomial& dividend = facts_.polynomial((*found)->operand(0));
    const Polynomial& divisor = facts_.polynomial((*found)->operand(1));
    if (!facts_.is_small(dividend) || !facts_.is_small(divisor)) continue;
    const Polynomial written_out = dividend - (divisor * divide(dividend, divisor).quotient);
    const Polynomial change = (Polynomial(term).split(*found).first * written_out) - Polynomial(term);
    if (change.overflowed()) continue;
    quotients.merge(quotients_in(change));
    all_written_out = all_written_out + change;
    if (quotients_in(best + change).size() < quotients_in(best).size()) best = best + change;
  }
  const bool cancels = quotients_in(all_written_out).size() < quotients.size();
  return cancels && division_count(all_written_out) < division_count(best) ? all_written_out : best;
}

}  // namespace lanewise::ir
