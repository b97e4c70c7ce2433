#pragma once

// Conversions of the storage types from and to `f32`. They round to nearest even.

#include "convert.h"

namespace lanewise::vec::detail {

/// The difference of the exponent biases of `f32` and `f16`, in the place of an `f32`'s exponent.
inline constexpr i32 kF16Rebias = (127 - 15) << 23;

/// The compiler's own type, which it converts by instructions. It is used only where there are some.
#if defined(__clang__)
using NativeF16 = _Float16;
#else
using NativeF16 = f16;
#endif

template <class V>
LANEWISE_INLINE Rebind<f32, V> f16_to_f32(V x) {
  if constexpr (kAvx2 || kNeon) {
    return convert<f32>(bitcast<NativeF16>(x));
  } else {
    const auto bits = convert<i32>(bitcast<u16>(x));
    const auto magnitude = bits & 0x7FFF;
    auto wide = (magnitude << 13) + kF16Rebias;
    wide = select(magnitude >= 0x7C00, wide + kF16Rebias, wide);
    wide = select(magnitude > 0x7C00, wide | 0x400000, wide);  // A NaN becomes quiet, as in hardware.
    wide = select(magnitude < 0x400, bitcast<i32>(convert<f32>(magnitude) * 0x1p-24f), wide);
    return bitcast<f32>(wide | ((bits & 0x8000) << 16));
  }
}

template <class V>
LANEWISE_INLINE Rebind<f16, V> f32_to_f16(V x) {
  if constexpr (kAvx2) {
    return bitcast<f16>(x86::narrow_to_f16(x));
  } else if constexpr (kNeon) {
    return bitcast<f16>(convert<NativeF16>(x));
  } else {
    const auto magnitude = bitcast<i32>(abs(x));
    const auto normal = (magnitude + (0xFFF - kF16Rebias) + ((magnitude >> 13) & 1)) >> 13;
    // The last place of 0.5 is that of a denormal `f16`, so the addition does the rounding.
    const auto denormal = bitcast<i32>(abs(x) + 0.5f) - __builtin_bit_cast(i32, 0.5f);
    auto narrow = select(abs(x) < 0x1p-14f, denormal, minimum(normal, 0x7C00));
    narrow = select(isnan(x), ((magnitude >> 13) & 0x3FF) | 0x7E00, narrow);
    return bitcast<f16>(convert<u16>(narrow | ((bitcast<i32>(x) >> 16) & 0x8000)));
  }
}

template <class V>
LANEWISE_INLINE Rebind<f32, V> bf16_to_f32(V x) {
  return bitcast<f32>(convert<u32>(bitcast<u16>(x)) << 16);
}

template <class V>
LANEWISE_INLINE Rebind<bf16, V> f32_to_bf16(V x) {
  // Rounding could carry out of a NaN. It is replaced as an integer, since a compiler may take one NaN for any other.
  const auto bits = bitcast<u32>(x);
  const auto rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return bitcast<bf16>(convert<u16>(select(isnan(x), Rebind<u32, V>(0x7FC0), rounded)));
}

template <class V>
LANEWISE_INLINE Rebind<f32, V> f8_to_f32(V x) {
  using Bits = Rebind<i16, V>;
  const Bits bits = convert<i16>(bitcast<i8>(x));
  if constexpr (kIsSame<ElementOf<V>, f8e5m2>) {
    return f16_to_f32(bitcast<f16>(Bits(bits << 8)));
  } else {
    // As an `f16` it is 256 times too small. The exponent's free bit holds a copy of the sign, which cancels with that
    // of the sum unless a NaN's ones carry into it.
    const Bits small = Bits(bits << 7);
    return f16_to_f32(bitcast<f16>(Bits(small ^ ((small + 0x80) & 0x4000)))) * 256.0f;
  }
}

/// Too large a value becomes infinite, or in `f8e4m3` the largest.
template <class To, class V>
LANEWISE_INLINE Rebind<To, V> f32_to_f8(V x) {
  constexpr bool kIsE4M3 = kIsSame<To, f8e4m3>;
  constexpr i32 kDropped = kIsE4M3 ? 20 : 21;
  constexpr i32 kRebias = (127 - (kIsE4M3 ? 7 : 15)) << 23;
  constexpr f32 kLeastNormal = kIsE4M3 ? 0x1p-6f : 0x1p-14f;
  // Its last place is that of a denormal, so adding it does the rounding.
  constexpr f32 kRounder = kLeastNormal * (1 << kDropped);
  const auto magnitude = bitcast<i32>(abs(x));
  const auto normal = (magnitude + ((1 << (kDropped - 1)) - 1 - kRebias) + ((magnitude >> kDropped) & 1)) >> kDropped;
  const auto denormal = bitcast<i32>(abs(x) + kRounder) - __builtin_bit_cast(i32, kRounder);
  auto narrow = select(abs(x) < kLeastNormal, denormal, minimum(normal, kIsE4M3 ? 0x7E : 0x7C));
  narrow = select(isnan(x), Rebind<i32, V>(0x7F), narrow);
  return bitcast<To>(convert<u8>(narrow | ((bitcast<i32>(x) >> 24) & 0x80)));
}

}  // namespace lanewise::vec::detail
