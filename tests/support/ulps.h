#pragma once

#include <cmath>

namespace lanewise::testing {

/// Any NaN matches any other, but a zero's sign counts.
template <class Float>
bool is_within(Float actual, Float expected, int ulps) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(expected)) return false;
  const Float spacing = std::nextafter(std::abs(expected), Float(INFINITY)) - std::abs(expected);
  return actual == expected || std::abs(actual - expected) <= ulps * spacing;
}

}  // namespace lanewise::testing
