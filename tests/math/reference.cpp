#include "tests/math/reference.h"

#include <climits>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

namespace lanewise::math_test {
namespace {

template <class Wide>
using Narrow = std::conditional_t<std::is_same_v<Wide, double>, float, double>;

/// Newton's method, on erf near 0 and on log erfc in the tail. Both converge from these starts.
template <class W>
W inverse_erf(W x) {
  const W size = std::abs(x);
  if (!(size < 1)) return size == 1 ? x * std::numeric_limits<W>::infinity() : std::numeric_limits<W>::quiet_NaN();
  W y = size < 0.5 ? size : std::sqrt(-std::log(1 - size));
  W step = y;
  while (std::abs(step) > y * 1e-11) {
    const W slope = 2 * std::numbers::inv_sqrtpi_v<W> * std::exp(-y * y);
    step = (size < 0.5 ? std::erf(y) - size : std::log((1 - size) / std::erfc(y)) * std::erfc(y)) / slope;
    y -= step;
  }
  return std::copysign(y, x);
}

template <class W>
W logistic(W x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

template <class W>
W mantissa(W x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
}

template <class W>
W exponent(W x) {
  return x != 0 && std::isfinite(x) ? std::ilogb(x) + 1 : 0;
}

/// `n` is cast as a kernel casts it.
template <class W>
W scale(W x, W n) {
  return std::ldexp(x, std::abs(n) <= INT_MAX ? static_cast<int>(n) : INT_MIN);
}

template <class W>
W next(W x, W toward) {
  return std::nextafter(static_cast<Narrow<W>>(x), static_cast<Narrow<W>>(toward));
}

template <class F>
constexpr Reference unary(std::string_view name, double bound, double reach, F /*function*/) {
  const auto both = [](auto a, auto) { return F{}(a); };
  return {name, bound, reach, false, both, both};
}

template <class F>
constexpr Reference binary(std::string_view name, double bound, double reach, F function) {
  return {name, bound, reach, true, function, function};
}

#define FROM_LIBM(name) [](auto... x) { return std::name(x...); }

constexpr Reference kReferences[] = {
    unary("rsqrt", 4, 4, [](auto x) { return 1 / std::sqrt(x); }),
    unary("exp", 4, 750, FROM_LIBM(exp)),
    unary("exp2", 4, 1080, FROM_LIBM(exp2)),
    unary("expm1", 4, 750, FROM_LIBM(expm1)),
    unary("log", 4, 4, FROM_LIBM(log)),
    unary("log2", 4, 4, FROM_LIBM(log2)),
    unary("log10", 4, 4, FROM_LIBM(log10)),
    unary("log1p", 4, 4, FROM_LIBM(log1p)),
    binary("pow", 4, 40, FROM_LIBM(pow)),
    unary("sin", 4, 1e5, FROM_LIBM(sin)),
    unary("cos", 4, 1e5, FROM_LIBM(cos)),
    unary("tanh", 4, 21, FROM_LIBM(tanh)),
    unary("sigmoid", 4, 750, [](auto x) { return logistic(x); }),
    unary("erf", 4, 7, FROM_LIBM(erf)),
    unary("tan", 8, 1e5, FROM_LIBM(tan)),
    unary("asin", 4, 1, FROM_LIBM(asin)),
    unary("acos", 4, 1, FROM_LIBM(acos)),
    unary("atan", 4, 10, FROM_LIBM(atan)),
    binary("atan2", 4, 10, FROM_LIBM(atan2)),
    unary("sinh", 4, 720, FROM_LIBM(sinh)),
    unary("cosh", 4, 720, FROM_LIBM(cosh)),
    unary("asinh", 4, 10, FROM_LIBM(asinh)),
    unary("acosh", 4, 10, FROM_LIBM(acosh)),
    unary("atanh", 4, 1, FROM_LIBM(atanh)),
    unary("erfc", 16, 28, FROM_LIBM(erfc)),
    unary("erfinv", 16, 1, [](auto x) { return inverse_erf(x); }),
    unary("lgamma", 16, 40, FROM_LIBM(lgamma)),
    binary("hypot", 2, 10, FROM_LIBM(hypot)),
    binary("fmod", 0, 1e4, FROM_LIBM(fmod)),
    binary("nextafter", 0, 4, [](auto x, auto y) { return next(x, y); }),
    binary("ldexp", 0, 2200, [](auto x, auto n) { return scale(x, n); }),
    unary("frexp_mantissa", 0, 4, [](auto x) { return mantissa(x); }),
    unary("frexp_exponent", 0, 4, [](auto x) { return exponent(x); }),
};

}  // namespace

std::span<const Reference> references() { return kReferences; }

}  // namespace lanewise::math_test
