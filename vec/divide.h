#pragma once

// Integer division by any divisor. It never traps: `MIN / -1` wraps, and a divisor of zero gives some value.

#include "cast.h"
#include "memory.h"

namespace lanewise::vec {
namespace detail {

enum class Toward { kZero, kFloor };

/// The compiler drops the half that is not used.
template <class V>
struct Division {
  V quotient;
  V remainder;
};

template <Toward Rounding, class T>
LANEWISE_INLINE Division<T> divide(T a, T b) {
  if (b == 0 || (kIsSigned<T> && b == T(-1))) [[unlikely]] {
    return {T(-a), 0};
  }
  const T quotient = a / b;
  const T remainder = a % b;
  if constexpr (kIsSigned<T> && Rounding == Toward::kFloor) {
    const bool rounded_up = (remainder != 0) & ((remainder ^ b) < 0);
    return {T(quotient - rounded_up), T(remainder + (rounded_up ? b : 0))};
  } else {
    return {quotient, remainder};
  }
}

/// A quotient that is not whole stays so when it is rounded, provided that the float type holds `a` exactly.
template <Toward Rounding, class V>
LANEWISE_INLINE V whole_quotient(V a, V b) {
  return Rounding == Toward::kFloor ? floor(a / b) : trunc(a / b);
}

/// Overwrites `a` with the quotients and `b` with the remainders. Static, lest a linker share it between targets.
template <Toward Rounding, class T>
[[gnu::noinline]] static void divide_each(T* a, T* b, int count) {
  for (int i = 0; i < count; ++i) {
    const Division<T> result = divide<Rounding>(a[i], b[i]);
    a[i] = result.quotient;
    b[i] = result.remainder;
  }
}

/// In `f64` when every lane is within 50 bits, and otherwise lane by lane.
template <Toward Rounding, class T, int N>
LANEWISE_INLINE Division<Vec<T, N>> divide_wide(Vec<T, N> a, Vec<T, N> b) {
  constexpr T kOffset = kIsSigned<T> ? T(1) << 50 : 0;
  if (!any((bitcast<u64>((a + kOffset) | (b + kOffset)) >> 51) != 0)) [[likely]] {
    const auto dividend = small_integer_to_f64(a);
    const auto divisor = small_integer_to_f64(b);
    const auto quotient = whole_quotient<Rounding>(dividend, divisor);
    return {bitcast<T>(small_whole_to_i64(quotient)), bitcast<T>(small_whole_to_i64(dividend - quotient * divisor))};
  }
  T quotients[N];
  T remainders[N];
  a.store(quotients);
  b.store(remainders);
  divide_each<Rounding>(quotients, remainders, N);
  return {Vec<T, N>::loadu(quotients), Vec<T, N>::loadu(remainders)};
}

template <Toward Rounding, class T, int N>
LANEWISE_INLINE Division<Vec<T, N>> divide(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (sizeof(T) == 8) {
    return divide_wide<Rounding>(a, b);
  } else {
    using Float = Conditional<sizeof(T) == 4, f64, f32>;
    const auto ratio = convert<Float>(a) / convert<Float>(b);
    Vec<T, N> quotient;
    if constexpr (kIsSame<T, u32>) {
      quotient = convert<T>(small_whole_to_i64(floor(ratio)));
    } else if constexpr (kIsSigned<T> && Rounding == Toward::kFloor) {
      quotient = cast<T>(floor(ratio));
    } else {
      quotient = cast<T>(ratio);
    }
    return {quotient, a - quotient * b};
  }
}

}  // namespace detail

/// Rounds down, as Python's `//`.
template <Integers V>
LANEWISE_INLINE V floordiv(V a, Same<V> b) {
  return detail::divide<detail::Toward::kFloor>(a, b).quotient;
}

/// Has the sign of `b`, as Python's `%`.
template <Integers V>
LANEWISE_INLINE V floormod(V a, Same<V> b) {
  return detail::divide<detail::Toward::kFloor>(a, b).remainder;
}

/// Rounds toward zero, as C's `/`.
template <Integers V>
LANEWISE_INLINE V truncdiv(V a, Same<V> b) {
  return detail::divide<detail::Toward::kZero>(a, b).quotient;
}

/// Has the sign of `a`, as C's `%`.
template <Integers V>
LANEWISE_INLINE V truncrem(V a, Same<V> b) {
  return detail::divide<detail::Toward::kZero>(a, b).remainder;
}

}  // namespace lanewise::vec
