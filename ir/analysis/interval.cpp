#include "ir/analysis/interval.h"

namespace lanewise::ir {
namespace {

bool is_infinite(std::int64_t bound) { return bound == kLowest || bound == kHighest; }

std::int64_t saturating_product(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) return 0;
  std::int64_t product = 0;
  if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product)) {
    return (a < 0) != (b < 0) ? kLowest : kHighest;
  }
  return product;
}

/// The sum of two lower bounds, or of two upper bounds, where `unbounded` is their kind's infinity.
std::int64_t saturating_sum(std::int64_t a, std::int64_t b, std::int64_t unbounded) {
  if (a == unbounded || b == unbounded) return unbounded;
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? kLowest : kHighest;
  return sum;
}

}  // namespace

Interval operator+(Interval a, Interval b) {
  return {saturating_sum(a.low, b.low, kLowest), saturating_sum(a.high, b.high, kHighest)};
}

Interval operator*(Interval a, Interval b) {
  // As a lower bound, `kHighest` is a number like any other.
  a.low = std::min(a.low, kHighest - 1);
  b.low = std::min(b.low, kHighest - 1);
  const auto [low, high] = std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                                        saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
  return {low, high};
}

Interval operator-(Interval a) { return a * Interval{-1, -1}; }

Interval range_of(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (size_of(type) == 8) return {};
  const std::int64_t count = std::int64_t{1} << (8 * size_of(type));
  return is_signed(type) ? Interval{-count / 2, (count / 2) - 1} : Interval{0, count - 1};
}

}  // namespace lanewise::ir
