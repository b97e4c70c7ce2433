#pragma once

// The x86 instructions that Clang does not reach from portable code, for vectors of any length. Callers test
// `kSse42`, `kAvx2` or `kAvx512` first, so these templates are never instantiated elsewhere.

#include "shuffle.h"

namespace lanewise::vec::x86 {

/// As a rounding operand: whatever the control register says.
inline constexpr int kCurrentRounding = 4;
inline constexpr int kRoundToNearest = 0;

/// Hides from the optimizer where `x` comes from.
LANEWISE_INLINE i64 opaque(i64 x) {
  asm("" : "+r"(x));
  return x;
}

/// Truncates a float to `i32` or `i64`, giving the minimum for NaN or out of range.
template <class To, class T>
LANEWISE_INLINE To truncate(T x) {
  const detail::RawVector<T, 16 / sizeof(T)> lanes = {x};
  if constexpr (sizeof(T) == 4 && sizeof(To) == 4) {
    return __builtin_ia32_cvttss2si(lanes);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_ia32_cvttss2si64(lanes);
  } else if constexpr (sizeof(To) == 4) {
    return __builtin_ia32_cvttsd2si(lanes);
  } else {
    return __builtin_ia32_cvttsd2si64(lanes);
  }
}

/// The same for each lane. To `i64` it needs AVX-512.
template <class To, class T, int N>
LANEWISE_INLINE Vec<To, N> truncate(Vec<T, N> x) {
  using Result = Vec<To, N>;
  constexpr int kBytes = N * (sizeof(To) > sizeof(T) ? sizeof(To) : sizeof(T));
  if constexpr (kBytes > kRegisterBytes) {
    return concat(truncate<To>(low_half(x)), truncate<To>(high_half(x)));
  } else if constexpr (kBytes < (sizeof(To) == 8 ? 32 : 16)) {
    return low_half(truncate<To>(concat(x, x)));
  } else if constexpr (sizeof(To) == 8) {
    using Longs = detail::RawVector<long long, N>;
    Longs lanes = {};
    if constexpr (sizeof(T) == 4 && N == 4) lanes = __builtin_ia32_cvttps2qq256_mask(x.raw, lanes, 0xFF);
    if constexpr (sizeof(T) == 8 && N == 4) lanes = __builtin_ia32_cvttpd2qq256_mask(x.raw, lanes, 0xFF);
    if constexpr (sizeof(T) == 4 && N == 8)
      lanes = __builtin_ia32_cvttps2qq512_mask(x.raw, lanes, 0xFF, kCurrentRounding);
    if constexpr (sizeof(T) == 8 && N == 8)
      lanes = __builtin_ia32_cvttpd2qq512_mask(x.raw, lanes, 0xFF, kCurrentRounding);
    return Result(__builtin_bit_cast(typename Result::Raw, lanes));
  } else if constexpr (sizeof(T) == 4) {
    if constexpr (N == 4) return Result(__builtin_ia32_cvttps2dq(x.raw));
    if constexpr (N == 8) return Result(__builtin_ia32_cvttps2dq256(x.raw));
    if constexpr (N == 16)
      return Result(__builtin_ia32_cvttps2dq512_mask(x.raw, Result(0).raw, 0xFFFF, kCurrentRounding));
  } else {
    if constexpr (N == 2) return low_half(Vec<To, 4>(__builtin_ia32_cvttpd2dq(x.raw)));
    if constexpr (N == 4) return Result(__builtin_ia32_cvttpd2dq256(x.raw));
    if constexpr (N == 8) return Result(__builtin_ia32_cvttpd2dq512_mask(x.raw, Result(0).raw, 0xFF, kCurrentRounding));
  }
}

/// The greater or the lesser of two raw vectors of floats, and `b` where they are unordered. Clang finds these
/// instructions in a plain `select` only while it has not merged that with another.
template <bool Greater, class Raw, int... I>
LANEWISE_INLINE Raw extreme(Raw a, Raw b, detail::Indices<I...> /*half*/) {
  constexpr int kHalf = sizeof...(I);
  constexpr bool kSingle = sizeof(a[0]) == 4;
  if constexpr (sizeof(Raw) > kRegisterBytes) {
    const auto low = extreme<Greater>(__builtin_shufflevector(a, a, I...), __builtin_shufflevector(b, b, I...),
                                      detail::Iota<kHalf / 2>{});
    const auto high = extreme<Greater>(__builtin_shufflevector(a, a, (kHalf + I)...),
                                       __builtin_shufflevector(b, b, (kHalf + I)...), detail::Iota<kHalf / 2>{});
    return __builtin_shufflevector(low, high, I..., (kHalf + I)...);
  } else if constexpr (sizeof(Raw) == 64 && kSingle) {
    return Greater ? __builtin_ia32_maxps512(a, b, kCurrentRounding) : __builtin_ia32_minps512(a, b, kCurrentRounding);
  } else if constexpr (sizeof(Raw) == 64) {
    return Greater ? __builtin_ia32_maxpd512(a, b, kCurrentRounding) : __builtin_ia32_minpd512(a, b, kCurrentRounding);
  } else if constexpr (sizeof(Raw) == 32 && kSingle) {
    return Greater ? __builtin_ia32_maxps256(a, b) : __builtin_ia32_minps256(a, b);
  } else if constexpr (sizeof(Raw) == 32) {
    return Greater ? __builtin_ia32_maxpd256(a, b) : __builtin_ia32_minpd256(a, b);
  } else if constexpr (sizeof(Raw) == 16 && kSingle) {
    return Greater ? __builtin_ia32_maxps(a, b) : __builtin_ia32_minps(a, b);
  } else if constexpr (sizeof(Raw) == 16) {
    return Greater ? __builtin_ia32_maxpd(a, b) : __builtin_ia32_minpd(a, b);
  } else {
    return (Greater ? a > b : a < b) ? a : b;
  }
}

/// Rounds `f32` to the bits of `f16`. Needs AVX2.
template <class V>
LANEWISE_INLINE Rebind<i16, V> narrow_to_f16(V x) {
  constexpr int kLanes = kLanesOf<V>;
  if constexpr (kLanes > kRegisterLanes<f32>) {
    return concat(narrow_to_f16(low_half(x)), narrow_to_f16(high_half(x)));
  } else if constexpr (kLanes == 16) {
    return Rebind<i16, V>(__builtin_ia32_vcvtps2ph512_mask(x.raw, kRoundToNearest, Rebind<i16, V>(0).raw, 0xFFFF));
  } else if constexpr (kLanes == 8) {
    return Rebind<i16, V>(__builtin_ia32_vcvtps2ph256(x.raw, kRoundToNearest));
  } else {
    return resize<kLanes>(Vec<i16, 8>(__builtin_ia32_vcvtps2ph(resize<4>(x).raw, kRoundToNearest)));
  }
}

/// The most lanes of `i32` or `u8` that one instruction can look up in.
template <class T>
inline constexpr int kTableLanes = sizeof(T) == 1 ? 16 : (kAvx512 ? 32 : 8);

/// `table[index % M]` for at most one register of `i32` (needs AVX2), or of `u8` below 128.
template <class T, int M, int N>
LANEWISE_INLINE Vec<T, N> look_up(Vec<T, M> table, Vec<T, N> index) {
  if constexpr (sizeof(T) == 1) {
    constexpr int kWidth = N < 16 ? 16 : N;
    const auto bytes = bitcast<char>(resize<kWidth>(table)).raw;
    const auto places = bitcast<char>(resize<kWidth>(index)).raw;
    Vec<char, kWidth> found;
    if constexpr (kWidth == 16) found.raw = __builtin_ia32_pshufb128(bytes, places);
    if constexpr (kWidth == 32) found.raw = __builtin_ia32_pshufb256(bytes, places);
    if constexpr (kWidth == 64) found.raw = __builtin_ia32_pshufb512(bytes, places);
    return resize<N>(bitcast<T>(found));
  } else if constexpr (M <= 8 && N <= 8) {
    return resize<N>(Vec<T, 8>(__builtin_ia32_permvarsi256(resize<8>(table).raw, resize<8>(index).raw)));
  } else if constexpr (M <= 16) {
    return resize<N>(Vec<T, 16>(__builtin_ia32_permvarsi512(resize<16>(table).raw, resize<16>(index).raw)));
  } else {
    return resize<N>(
        Vec<T, 16>(__builtin_ia32_vpermi2vard512(low_half(table).raw, resize<16>(index).raw, high_half(table).raw)));
  }
}

/// Whether `gather` takes `N` elements of `T` by indices of type `I`.
template <class T, class I, int N>
inline constexpr bool kCanGather = kAvx2 && sizeof(T) >= 4 && (N * sizeof(T) >= 32 || N * sizeof(I) >= 32);

/// The gather instruction. Clang's portable builtin would become scalar loads unless tuned for a recent Intel CPU.
template <class T, class I, int N>
LANEWISE_INLINE Vec<T, N> gather(const T* base, Vec<I, N> index, Mask<N> active) {
  if constexpr (kAvx512) {
    const auto bits = __builtin_convertvector(active.raw < 0, detail::ClangVector<bool, N>);
    const auto places = __builtin_bit_cast(detail::ClangVector<I, N>, index.raw);
    return __builtin_bit_cast(Vec<T, N>, __builtin_masked_gather(bits, places, base, detail::ClangVector<T, N>{}));
  } else if constexpr (N * sizeof(T) > 32 || N * sizeof(I) > 32) {
    return concat(x86::gather(base, low_half(index), low_half(active)),
                  x86::gather(base, high_half(index), high_half(active)));
  } else {
    using Word = Conditional<sizeof(T) == 4, int, long long>;
    using Words = detail::RawVector<Word, N>;
    const auto* from = reinterpret_cast<const Word*>(base);
    const auto places = bitcast<Conditional<sizeof(I) == 4, int, long long>>(index).raw;
    const Words mask = __builtin_convertvector(active.raw, Words);
    Words got = {};
    if constexpr (sizeof(I) == 4 && sizeof(T) == 4) got = __builtin_ia32_gatherd_d256(got, from, places, mask, 4);
    if constexpr (sizeof(I) == 4 && sizeof(T) == 8) got = __builtin_ia32_gatherd_q256(got, from, places, mask, 8);
    if constexpr (sizeof(I) == 8 && sizeof(T) == 4) got = __builtin_ia32_gatherq_d256(got, from, places, mask, 4);
    if constexpr (sizeof(I) == 8 && sizeof(T) == 8) got = __builtin_ia32_gatherq_q256(got, from, places, mask, 8);
    return Vec<T, N>(__builtin_bit_cast(typename Vec<T, N>::Raw, got));
  }
}

/// Clang 22's builtin scales an index by the size of its own type and not by the element's. So the two must be made
/// equal, which a wider index cannot be.
template <class T, class I, int N>
inline constexpr bool kCanScatter = kAvx512 && kCanGather<T, I, N> && sizeof(I) <= sizeof(T);

/// The scatter instruction, which stores the lanes in order.
template <class T, class I, int N>
LANEWISE_INLINE void scatter(T* base, Vec<I, N> index, Vec<T, N> x, Mask<N> active) {
  const auto bits = __builtin_convertvector(active.raw < 0, detail::ClangVector<bool, N>);
  const auto places = __builtin_convertvector(index.raw, detail::ClangVector<SignedOf<T>, N>);
  __builtin_masked_scatter(bits, places, __builtin_bit_cast(detail::ClangVector<T, N>, x.raw), base);
}

/// Whether there are masked loads and stores of `T`.
template <class T>
inline constexpr bool kCanMask = kAvx512 || (kAvx2 && sizeof(T) >= 4);

/// Clang turns a store of `select(mask, x, what was there)` into a masked store, which is microcode on AMD before
/// Zen 4, and lacks the care that `masked_store` takes. It does not when the store is to another address space, and on
/// x86 this one is ordinary memory.
template <class T, int N>
LANEWISE_INLINE void unmasked_store(T* to, Vec<T, N> x) {
#if defined(__clang__)
  struct [[gnu::packed]] Unaligned {
    typename Vec<T, N>::Raw raw;
  };
  using Elsewhere = Unaligned [[clang::address_space(1)]];
  ((Elsewhere*)to)->raw = x.raw;  // No C++ cast changes the address space.
#endif
}

template <class T, int N>
LANEWISE_INLINE Vec<T, N> masked_load(const T* from, Mask<N> active) {
  using Lane = typename Vec<T, N>::Lane;
#if !defined(LANEWISE_PINS_MASKED_LOADS)
  // LLVM 22 moves the load down to a `select` by the same mask, even past a store. Lanewise's own backend stops that at
  // no cost; any other must not see that the masks are the same.
  active.raw |= static_cast<i32>(opaque(0));
#endif
  const auto bits = __builtin_convertvector(active.raw < 0, detail::ClangVector<bool, N>);
  const auto lanes = __builtin_masked_load(bits, reinterpret_cast<const Lane*>(from), detail::ClangVector<Lane, N>{});
  return Vec<T, N>(__builtin_bit_cast(typename Vec<T, N>::Raw, lanes));
}

template <class T, int N>
LANEWISE_INLINE void masked_store(T* to, Vec<T, N> x, Mask<N> active) {
  using Lane = typename Vec<T, N>::Lane;
  // LLVM 22 would merge a truncation into the store. Under a constant mask of one lane, it then stores that lane in its
  // former width, over its neighbours.
  if constexpr (kAvx512 && !kIsFloat<T> && sizeof(T) < 8) x.raw |= static_cast<Lane>(opaque(0));
  const auto bits = __builtin_convertvector(active.raw < 0, detail::ClangVector<bool, N>);
  __builtin_masked_store(bits, __builtin_bit_cast(detail::ClangVector<Lane, N>, x.raw), reinterpret_cast<Lane*>(to));
}

}  // namespace lanewise::vec::x86
