#pragma once

// `cast` between any two of the IR's types.

#include "half.h"

namespace lanewise::vec {

/// Integers wrap, and floats round to nearest even. A float truncates to `i32`, or to `i64` for the types that `i32`
/// does not cover, giving that type's minimum for NaN or out of range. The storage types go through `f32`.
template <class To, class V>
LANEWISE_INLINE Rebind<To, V> cast(V x) {
  using From = ElementOf<V>;
  if constexpr (kIsSame<From, To>) {
    return x;
  } else if constexpr (kIsSame<From, f16>) {
    return cast<To>(detail::f16_to_f32(x));
  } else if constexpr (kIsSame<From, bf16>) {
    return cast<To>(detail::bf16_to_f32(x));
  } else if constexpr (kIsHalf<From>) {
    return cast<To>(detail::f8_to_f32(x));
  } else if constexpr (kIsSame<To, f16>) {
    return detail::f32_to_f16(cast<f32>(x));
  } else if constexpr (kIsSame<To, bf16>) {
    return detail::f32_to_bf16(cast<f32>(x));
  } else if constexpr (kIsHalf<To>) {
    return detail::f32_to_f8<To>(cast<f32>(x));
  } else if constexpr (kIsBool<To>) {
    return x != V(0);
  } else if constexpr (kIsBool<From>) {
    return select(x, Rebind<To, V>(1), Rebind<To, V>(0));
  } else if constexpr (kIsFloat<From> && kIsInteger<To>) {
    return detail::convert<To>(detail::truncate<Conditional<sizeof(To) == 8 || kIsSame<To, u32>, i64, i32>>(x));
  } else if constexpr (kIsInteger<From> && kIsFloat<To>) {
    return detail::integer_to_float<To>(x);
  } else {
    return detail::convert<To>(x);
  }
}

}  // namespace lanewise::vec
