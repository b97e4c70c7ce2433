#pragma once

// Probes of the operations that treat each lane alone.

#include "tests/vec/probes/lanes.h"

namespace lanewise::vec::test {

/// A probe of `expression` over the operands `a`, `b` and `c`, which are lanes of `T`.
#define PROBE(name, Out, expression)                                                 \
  sink({Family::kElementwise, name, kTypeOf<T>, kTypeOf<Out>, [](const Call& call) { \
          [[maybe_unused]] const Value<T> a = get<T>(call.a);                        \
          [[maybe_unused]] const Value<T> b = get<T>(call.b);                        \
          [[maybe_unused]] const Value<T> c = get<T>(call.c);                        \
          put(Value<Out>(expression), call.out);                                     \
        }})

template <class T, class... To>
void list_casts(Sink sink) {
  (sink({Family::kElementwise, "cast", kTypeOf<T>, kTypeOf<To>,
         [](const Call& call) { put(cast<To>(get<T>(call.a)), call.out); }}),
   ...);
}

template <class T>
void list_numeric(Sink sink) {
  PROBE("+", T, a + b);
  PROBE("-", T, a - b);
  PROBE("*", T, a * b);
  PROBE("negate", T, -a);
  PROBE("<", bool, a < b);
  PROBE("<=", bool, a <= b);
  PROBE(">", bool, a > b);
  PROBE(">=", bool, a >= b);
  PROBE("==", bool, a == b);
  PROBE("!=", bool, a != b);
  PROBE("abs", T, abs(a));
  PROBE("sign", T, sign(a));
}

template <class T>
void list_integer(Sink sink) {
  PROBE("~", T, ~a);
  PROBE("shift_left", T, shift_left(a, b));
  PROBE("shift_right", T, shift_right(a, b));
  PROBE("pow", T, pow(a, b));
  PROBE("floordiv", T, floordiv(a, b));
  PROBE("floormod", T, floormod(a, b));
  PROBE("truncdiv", T, truncdiv(a, b));
  PROBE("truncrem", T, truncrem(a, b));
}

template <class T>
void list_float(Sink sink) {
  PROBE("/", T, a / b);
  PROBE("fma", T, fma(a, b, c));
  PROBE("unfused_sum", T, unfused_sum(a, b));
  PROBE("sqrt", T, sqrt(a));
  PROBE("floor", T, floor(a));
  PROBE("ceil", T, ceil(a));
  PROBE("trunc", T, trunc(a));
  PROBE("round", T, round(a));
  PROBE("copysign", T, copysign(a, b));
  PROBE("isnan", bool, isnan(a));
  PROBE("isinf", bool, isinf(a));
  PROBE("isfinite", bool, isfinite(a));
  PROBE("signbit", bool, signbit(a));
}

/// Divides by `Constant`, or if that is 0 by the first element of `b`. The four results follow each other.
template <class T, i64 Constant>
void list_divider(Sink sink) {
  sink({Family::kDivider, "Divider", kTypeOf<T>, kTypeOf<T>,
        [](const Call& call) {
          constexpr Divider<T> kDivider(static_cast<T>(Constant));
          const Divider<T> divider = Constant != 0 ? kDivider : Divider<T>(get<T, 1>(call.b));
          const Value<T> a = get<T>(call.a);
          put(floordiv(a, divider), call.out, 0);
          put(floormod(a, divider), call.out, 1);
          put(truncdiv(a, divider), call.out, 2);
          put(truncrem(a, divider), call.out, 3);
        },
        Constant});
}

template <class T>
void list_elementwise(Sink sink) {
  list_casts<T, bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64>(sink);
  PROBE("select", T, select(cast<bool>(c), a, b));
  if constexpr (!kIsBool<T>) PROBE("bitcast", UnsignedOf<T>, bitcast<UnsignedOf<T>>(a));
  if constexpr (!kIsBool<T>) PROBE("bitcast", T, bitcast<T>(bitcast<SignedOf<T>>(a)));
  if constexpr (!kIsHalf<T>) {
    PROBE("minimum", T, minimum(a, b));
    PROBE("maximum", T, maximum(a, b));
  }
  if constexpr (kIsBool<T> || kIsInteger<T>) {
    PROBE("&", T, a & b);
    PROBE("|", T, a | b);
    PROBE("^", T, a ^ b);
  }
  if constexpr (kIsBool<T>) PROBE("~", T, !a);
  if constexpr (kIsBool<T> && kLanes > 1) PROBE("~", T, ~a);
  if constexpr (kIsInteger<T> || kIsFloat<T>) list_numeric<T>(sink);
  if constexpr (kIsFloat<T>) list_float<T>(sink);
  if constexpr (kIsInteger<T>) {
    list_integer<T>(sink);
    list_divider<T, 0>(sink);
    list_divider<T, 16>(sink);
    if constexpr (sizeof(T) >= 4) list_divider<T, 7>(sink);
  }
  if constexpr (kIsSame<T, i64>) {
    PROBE("rand", f32, rand(cast<u32>(a), cast<u32>(b)));
    PROBE("randint", T, randint(a, b, -5, c));
  }
}

#undef PROBE

}  // namespace lanewise::vec::test
