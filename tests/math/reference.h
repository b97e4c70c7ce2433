#pragma once

// What each math function must compute, from the C library in a wider type, and how closely.

#include <span>
#include <string_view>

namespace lanewise::math_test {

struct Reference {
  std::string_view name;
  /// The promised bound in ULP, for both types. At 0, the result is the reference's, rounded.
  double bound;
  /// Where the function does most of its work: [-reach, reach].
  double reach;
  bool binary;
  double (*for_f32)(double, double);
  long double (*for_f64)(long double, long double);

  [[nodiscard]] double operator()(float a, float b) const { return for_f32(a, b); }
  [[nodiscard]] long double operator()(double a, double b) const { return for_f64(a, b); }
};

std::span<const Reference> references();

}  // namespace lanewise::math_test
