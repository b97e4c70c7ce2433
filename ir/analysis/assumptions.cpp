#include "ir/analysis/assumptions.h"

#include <algorithm>
#include <bit>

#include "ir/analysis/interval.h"

namespace lanewise::ir {
namespace {

/// A product of sizes is usually a count of elements. Limits between these two are rarely passed and rarely differ.
constexpr std::int64_t kLeastLimit = std::int64_t{1} << 30;
constexpr std::int64_t kUsualLimit = std::int64_t{1} << 48;

/// Sizes count as at least 1 in the test, so a limit on a product limits its factors too.
bool implies(const Term& stronger, const Term& weaker) {
  const auto by_id = [](Expr a, Expr b) { return a->id < b->id; };
  return stronger.coefficient <= weaker.coefficient && std::ranges::includes(stronger.atoms(), weaker.atoms(), by_id);
}

/// `{x, k}` for `x + k`, `x - -k`, or `x` and 0. A constant alone has a null `x`.
std::pair<Expr, std::int64_t> split_constant(Expr sum) {
  if (const auto constant = as_integer(sum)) return {nullptr, *constant};
  const auto constant = sum->op == Op::Add || sum->op == Op::Sub ? as_integer(sum->operand(1)) : std::nullopt;
  if (!constant) return {sum, 0};
  return {sum->operand(0), sum->op == Op::Add ? *constant : -*constant};
}

/// For two conditions `a <= b` on small values that differ only in their constants, such as a stencil makes.
bool implies(Expr stronger, Expr weaker) {
  if (stronger->op != Op::Le || weaker->op != Op::Le) return stronger == weaker;
  const auto [a, a_plus] = split_constant(stronger->operand(0));
  const auto [b, b_plus] = split_constant(stronger->operand(1));
  const auto [c, c_plus] = split_constant(weaker->operand(0));
  const auto [d, d_plus] = split_constant(weaker->operand(1));
  return a == c && b == d && b_plus - a_plus <= d_plus - c_plus;
}

}  // namespace

bool Assumptions::assume_small(const Polynomial& bound) {
  if (!allowed_ || bound.overflowed() || bound.constant() > kSmall / 2) return false;
  std::int64_t weight = 1;
  for (const Term& term : bound.terms()) {
    if (term.coefficient > kSmall / 2 / kLeastLimit) return false;
    weight += term.coefficient;
  }
  const auto limit =
      std::min(kUsualLimit, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(kSmall / 2 / weight))));
  if (limit < kLeastLimit) return false;
  for (Term product : bound.terms()) {
    product.coefficient = limit;
    if (product.degree == 1 && limit == kUsualLimit) continue;  // Every size is checked against that.
    if (std::ranges::any_of(products_, [&](const Term& known) { return implies(known, product); })) continue;
    std::erase_if(products_, [&](const Term& known) { return implies(product, known); });
    products_.push_back(product);
  }
  return true;
}

void Assumptions::assume(Expr condition) {
  if (std::ranges::any_of(others_, [&](Expr known) { return implies(known, condition); })) return;
  std::erase_if(others_, [&](Expr known) { return implies(condition, known); });
  others_.push_back(condition);
}

std::vector<Expr> Assumptions::conditions(Context& context) const {
  std::vector<Expr> result;
  for (const Term& product : products_) {
    Expr value = nullptr;
    for (Expr size : product.atoms()) {
      Expr factor = context.cast(Type::F64, context.make(Op::Max, {size, context.integer(1)}));
      value = value == nullptr ? factor : context.make(Op::Mul, {value, factor});
    }
    result.push_back(context.make(Op::Le, {value, context.real(static_cast<double>(product.coefficient), Type::F64)}));
  }
  result.insert(result.end(), others_.begin(), others_.end());
  return result;
}

}  // namespace lanewise::ir
