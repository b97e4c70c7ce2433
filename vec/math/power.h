#pragma once

// pow, rsqrt and hypot. e^(y log x) magnifies the logarithm's error up to 745 times, so that needs extra digits.

#include "exponential.h"
#include "logarithm.h"

namespace lanewise::vec::math {

/// (2^e (1 + f))^y to about 28 bits, so a result that fits an `f32` exactly is exact.
LANEWISE_INLINE Batch<f64> short_power(Batch<f64> e, Batch<f64> f, Batch<f64> y) {
  constexpr f64 kBiasingRounder = kRounder<f64> + kBias<f64>;
  const Batch<f64> s = f / (f + 2.0);
  const Batch<f64> z = clamp_magnitude(y * mul_add(polynomial(s * s, Coefficients<f64>::kShortLog2), s, e), 200);
  const Batch<f64> rounded = z + kBiasingRounder;
  const Batch<f64> r = z - (rounded - kBiasingRounder);
  return mul_add(polynomial(r, Coefficients<f64>::kShortExp2), r, 1) * exponent_field(rounded);
}

LANEWISE_INLINE Batch<f32> positive_power(LogArgument<f32> x, Batch<f32> y) {
  return in_f64([](auto... arguments) { return short_power(arguments...); }, x.e, x.f, y);
}

/// log(1 + f) = 2 atanh s, where s = f / (2 + f), to about 64 bits.
LANEWISE_INLINE Extended<f64> long_log_near_one(Batch<f64> f) {
  const Extended<f64> divisor = exact_sum<f64>(2, f);
  const Batch<f64> inverse = 1.0 / divisor.high;
  const Batch<f64> quotient = f * inverse;
  const Extended<f64> back = exact_product(quotient, divisor.high);
  const Extended<f64> s = {quotient, mul_add(-quotient, divisor.low, f - back.high - back.low) * inverse};

  const Extended<f64> square = s * s;
  Extended<f64> series = exact_sum<f64>(2.0 / 3, square.high * polynomial(square.high, Coefficients<f64>::kLongLog));
  series.low += 0x1.5555555555555p-55;  // What 2.0 / 3 lacks.
  const Extended<f64> tail = square * s * series;
  const Extended<f64> sum = exact_sum(s.high + s.high, tail.high);
  return {sum.high, sum.low + mul_add(s.low, 2, tail.low)};
}

LANEWISE_INLINE Batch<f64> positive_power(LogArgument<f64> x, Batch<f64> y) {
  const Extended<f64> fraction = long_log_near_one(x.f);
  const Extended<f64> rough = exact_sum(x.e * kLn2High<f64>, fraction.high);
  const Batch<f64> rest = choose(xsimd::isinf(x.e), 0, mul_add(x.e, kLn2Low<f64>, rough.low + fraction.low));
  const Extended<f64> logarithm = exact_sum(rough.high, rest);
  const Extended<f64> product = exact_product(logarithm.high, y);
  return exp(Extended<f64>{product.high, mul_add(logarithm.low, y, product.low)});
}

/// Turns |x|^y into x^y, with the special cases of C.
template <class T>
LANEWISE_INLINE Batch<T> signed_power(Batch<T> x, Batch<T> y, Batch<T> magnitude) {
  const Flags<T> whole = xsimd::trunc(y) == y;
  const Flags<T> odd = whole & (xsimd::trunc(y * T(0.5)) * T(2) != y);
  const Flags<T> unit = (y == T(0)) | (x == T(1)) | ((x == T(-1)) & whole);
  const Batch<T> result = choose(unit, 1, magnitude) | choose(odd, sign_bit(x), 0);
  return choose((x < T(0)) & (x > -kInf<T>)&~whole, kNan<T>, result);
}

template <class T>
LANEWISE_INLINE Batch<T> pow(Batch<T> x, Batch<T> y) {
  const Batch<T> magnitude = positive_power(reduce_for_log(xsimd::abs(x)), y);
  return LANEWISE_RARELY((x <= T(0)) | xsimd::isnan(magnitude)) ? signed_power(x, y, magnitude) : magnitude;
}

/// The estimates before AVX-512 have too few bits for one Newton step, and differ between vendors.
template <class T>
LANEWISE_INLINE Batch<T> rsqrt(Batch<T> x) {
#if defined(__AVX512F__)
  if constexpr (kIsF32<T> && kRegisterBytes == 64) {
    // For 0 and infinity the estimate is exact, and its NaN error is dropped.
    const Batch<T> estimate = _mm512_rsqrt14_ps(x);
    const Batch<T> error = mul_add(negate(x * estimate), estimate, 1);
    return mul_add(estimate * T(0.5), error.data < T(1) ? error.data : Batch<T>(1).data, estimate);
  }
#endif
  return T(1) / xsimd::sqrt(x);
}

template <class T>
LANEWISE_INLINE Batch<T> hypot(Batch<T> x, Batch<T> y) {
  constexpr int kShift = kBias<T> * 3 / 4;
  constexpr int kSafe = kBias<T> / 3;
  const Batch<T> size = xsimd::abs(x) + xsimd::abs(y);
  const Batch<T> scale =
      choose(size > kTwoTo<T, kSafe>, kTwoTo<T, -kShift>, choose(size < kTwoTo<T, -kSafe>, kTwoTo<T, kShift>, 1));
  const Batch<T> a = x * scale;
  const Batch<T> b = y * scale;
  return choose(xsimd::isinf(x) | xsimd::isinf(y), kInf<T>, xsimd::sqrt(mul_add(a, a, b * b)) / scale);
}

}  // namespace lanewise::vec::math
