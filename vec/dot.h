#pragma once

// Sums of products of narrow numbers. Each 32-bit lane holds a group of them: four bytes, or two 16-bit values.

#include "memory.h"
#include "reduce.h"
#include "shuffle.h"

namespace lanewise::vec {

/// The bits of the group at `from`, which needs no alignment.
template <class T>
LANEWISE_INLINE u32 load_group(const T* from) {
  u32 group = 0;
  __builtin_memcpy(&group, from, sizeof(group));
  return group;
}

/// `N` consecutive groups.
template <int N, class T>
LANEWISE_INLINE Vec<u32, N> load_groups(const T* from) {
  Vec<u32, N> groups;
  __builtin_memcpy(&groups.raw, from, sizeof(groups.raw));
  return groups;
}

/// The first `count` of them, and zeros.
template <int N, class T>
LANEWISE_INLINE Vec<u32, N> load_groups(const T* from, i64 count) {
  if constexpr (kAvx2) {
    return Vec<u32, N>::loadu(reinterpret_cast<const u32*>(from), count);
  } else {
    Vec<u32, N> groups(0U);
    for (int lane = 0; lane < count; ++lane) groups.raw[lane] = load_group(from + (lane * (4 / sizeof(T))));
    return groups;
  }
}

namespace detail {

// The built-in compiler is told by the kernel which instructions the CPU has. Any other goes by its flags.
#if defined(__AVX2__) && \
    (!defined(LANEWISE_OWN_COMPILER) || (defined(__AVX512F__) ? defined(__AVX512VNNI__) : defined(__AVXVNNI__)))
inline constexpr bool kMayUseVnni = kAvx2;
#else
inline constexpr bool kMayUseVnni = false;
#endif
#if !defined(LANEWISE_OWN_COMPILER) || defined(__AVX512BF16__)
inline constexpr bool kMayUseBf16 = kAvx512;
#else
inline constexpr bool kMayUseBf16 = false;
#endif
#if !defined(LANEWISE_OWN_COMPILER) || defined(__ARM_FEATURE_DOTPROD)
inline constexpr bool kMayUseDotProd = kNeon;
#else
inline constexpr bool kMayUseDotProd = false;
#endif

/// Element `Which` of each group, in the type of the sum.
template <class T, int Which, int N>
LANEWISE_INLINE auto member(Vec<u32, N> groups) {
  const Vec<u32, N> at_top = groups << (32 - ((Which + 1) * kBitsOf<T>));
  if constexpr (kIsSame<T, bf16>) {
    return bitcast<f32>(at_top & 0xFFFF0000U);
  } else if constexpr (kIsSigned<T>) {
    return bitcast<i32>(at_top) >> (32 - kBitsOf<T>);
  } else {
    return bitcast<i32>(at_top >> (32 - kBitsOf<T>));
  }
}

/// x86's `pmaddwd`, on one register.
template <int N>
LANEWISE_INLINE Vec<i32, N> multiply_pairs(Vec<i16, 2 * N> a, Vec<i16, 2 * N> b) {
  if constexpr (N == 4) return Vec<i32, N>(__builtin_ia32_pmaddwd128(a.raw, b.raw));
  if constexpr (N == 8) return Vec<i32, N>(__builtin_ia32_pmaddwd256(a.raw, b.raw));
  if constexpr (N == 16) return Vec<i32, N>(__builtin_ia32_pmaddwd512(a.raw, b.raw));
}

/// The even or the odd bytes, as 16-bit values.
template <class T, bool Odd, int N>
LANEWISE_INLINE Vec<i16, 2 * N> alternate_bytes(Vec<u32, N> groups) {
  const auto pairs = reinterpret<Conditional<kIsSigned<T>, i16, u16>>(groups);
  return bitcast<i16>((Odd ? pairs : pairs << 8) >> 8);
}

template <class A, class B, bool ByInstruction, class T, int N>
LANEWISE_INLINE Vec<T, N> with_groups(Vec<T, N> sum, Vec<u32, N> a, Vec<u32, N> b) {
  constexpr bool kTakesInstruction = ByInstruction && N >= 4;
  if constexpr (N > kRegisterLanes<T>) {
    return concat(with_groups<A, B, ByInstruction>(low_half(sum), low_half(a), low_half(b)),
                  with_groups<A, B, ByInstruction>(high_half(sum), high_half(a), high_half(b)));
#if defined(__x86_64__)
  } else if constexpr (kTakesInstruction && kMayUseBf16 && kIsSame<A, bf16>) {
    asm("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  } else if constexpr (kTakesInstruction && kMayUseVnni && kAvx512 && kIsSame<A, u8> && kIsSame<B, i8>) {
    asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  } else if constexpr (kTakesInstruction && kMayUseVnni && kIsSame<A, u8> && kIsSame<B, i8>) {
    asm("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
    return sum;
#elif defined(__aarch64__)
  } else if constexpr (kTakesInstruction && kMayUseDotProd && kIsSame<A, i8> && kIsSame<B, i8>) {
    asm(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
    return sum;
  } else if constexpr (kTakesInstruction && kMayUseDotProd && kIsSame<A, u8> && kIsSame<B, u8>) {
    asm(".arch_extension dotprod\n\tudot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
    return sum;
#endif
  } else if constexpr (kSse42 && N >= 4 && kIsSame<A, i16>) {
    return sum + multiply_pairs<N>(reinterpret<i16>(a), reinterpret<i16>(b));
  } else if constexpr (kSse42 && N >= 4 && sizeof(A) == 1) {
    // `pmaddubsw` would save the widening, but it saturates.
    return sum + multiply_pairs<N>(alternate_bytes<A, false>(a), alternate_bytes<B, false>(b)) +
           multiply_pairs<N>(alternate_bytes<A, true>(a), alternate_bytes<B, true>(b));
  } else {
    sum = sum + (member<A, 0>(a) * member<B, 0>(b)) + (member<A, 1>(a) * member<B, 1>(b));
    if constexpr (sizeof(A) == 1) sum = sum + (member<A, 2>(a) * member<B, 2>(b)) + (member<A, 3>(a) * member<B, 3>(b));
    return sum;
  }
}

}  // namespace detail

/// Adds to each lane the products of its group of `A` and its group of `B`: both bytes, both `i16`, or both `bf16`.
/// `ByInstruction` says that the CPU has a dot-product instruction for these types. That of `bf16` flushes denormals.
template <class A, class B, bool ByInstruction = false, class V>
LANEWISE_INLINE void add_groups(detail::Folding<detail::Add, V>& sum, Rebind<u32, V> a, Rebind<u32, V> b) {
  sum = Sum<V>(detail::with_groups<A, B, ByInstruction>(sum.value(), a, b));
}

}  // namespace lanewise::vec
