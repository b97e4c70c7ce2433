#pragma once

// The logarithm of the gamma function.

#include "logarithm.h"
#include "trigonometric.h"

namespace lanewise::vec::math {

LANEWISE_INLINE Batch<f64> lgamma_of_positive(Batch<f64> x) {
  using C = Coefficients<f64>;
  const Batch<f64> logarithm = log(x);

  // The zeros at 1 and 2 are factors, so the relative error stays small beside them.
  const Flags<f64> below_one = x < 1.0;
  const Batch<f64> t = choose(below_one, x, x - 1.0);
  const Batch<f64> ratio = polynomial(t, C::kLgammaP) / polynomial(t, C::kLgammaQ);
  const Batch<f64> small = mul_add(t * (t - 1.0), ratio, choose(below_one, -logarithm, 0)) + 0.0;

  constexpr f64 kStirlingConstant = 0.41893853320467274;  // (log(2 pi) - 1) / 2
  const Batch<f64> inverse = 1.0 / x;
  const Batch<f64> series = mul_add(polynomial(inverse * inverse, C::kStirling), inverse, kStirlingConstant);
  return choose(x < 8.0, small, mul_add(x - 0.5, logarithm - 1.0, series));
}

/// Out of line, since `f32` needs it twice.
[[gnu::noinline]] inline Batch<f64> lgamma(Batch<f64> x) noexcept {
  const Batch<f64> size = xsimd::abs(x);
  const Batch<f64> result = lgamma_of_positive(size);
  const Flags<f64> negative = x < 0.0;
  if (!LANEWISE_RARELY(negative)) return result;
  // gamma(x) gamma(-x) = -pi / (x sin(pi x)). For a tiny x that product would underflow, and is not needed.
  const Batch<f64> sine = sin_near_zero(kPi<f64> * xsimd::abs(x - xsimd::nearbyint(x)));
  const Batch<f64> reflected = -log(size * sine * std::numbers::inv_pi) - result;
  return choose(negative & (size > 0x1p-60), choose(sine > 0.0, reflected, kInf<f64>), result);
}

LANEWISE_INLINE Batch<f32> lgamma(Batch<f32> x) {
  return in_f64([](Batch<f64> wide) { return lgamma(wide); }, x);
}

}  // namespace lanewise::vec::math
