#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "ir/type.h"

namespace lanewise::ir {

constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
/// A few numbers up to this can be added without wrapping.
constexpr std::int64_t kSmall = std::int64_t{1} << 60;

constexpr std::int64_t floor_div(std::int64_t a, std::int64_t positive) {
  return (a / positive) - (a % positive < 0 ? 1 : 0);
}
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t positive) {
  return (a / positive) + (a % positive > 0 ? 1 : 0);
}
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t positive) {
  return (a % positive) + (a % positive < 0 ? positive : 0);
}

/// Inclusive. In arithmetic, `kLowest` and `kHighest` stand for no bound.
struct Interval {
  std::int64_t low = kLowest;
  std::int64_t high = kHighest;

  bool is_bounded() const { return low != kLowest && high != kHighest; }
  bool is_point() const { return low == high && is_bounded(); }
  bool within(Interval outer) const { return outer.low <= low && high <= outer.high; }
  std::int64_t magnitude() const { return is_bounded() ? std::max(-low, high) : kHighest; }
};

inline Interval intersect(Interval a, Interval b) {
  const Interval both{std::max(a.low, b.low), std::min(a.high, b.high)};
  // An empty interval belongs to code that never runs, where any answer is right.
  return both.low <= both.high ? both : a;
}
inline Interval unite(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval operator-(Interval a);

/// The values of an integer type or `bool`. A `u64` is described by the `i64` of the same bits.
Interval range_of(Type type);

/// Bounds on a float's values other than NaN.
struct FloatInterval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool may_be_nan = true;
};

}  // namespace lanewise::ir
