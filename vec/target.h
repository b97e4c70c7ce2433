#pragma once

// What the compiler and the instruction set offer.

#include "types.h"

// Wide vectors never cross a call, so their calling convention does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace lanewise::vec {

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
inline constexpr int kRegisterBytes = 64;
#elif defined(__AVX2__) && defined(__F16C__)
inline constexpr int kRegisterBytes = 32;
#else
inline constexpr int kRegisterBytes = 16;
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

#if defined(__clang__)
inline constexpr bool kClang = true;
#else
inline constexpr bool kClang = false;
#endif

// Whether x86.h may be used. Other compilers and processors take portable paths, which give the same results.
#if defined(__SSE4_2__)
inline constexpr bool kSse42 = kClang;
#else
inline constexpr bool kSse42 = false;
#endif
inline constexpr bool kAvx2 = kSse42 && kRegisterBytes >= 32;
inline constexpr bool kAvx512 = kSse42 && kRegisterBytes == 64;

// Whether arm.h may be used.
#if defined(__aarch64__) && defined(__ARM_NEON)
inline constexpr bool kNeon = kClang;
#else
inline constexpr bool kNeon = false;
#endif

/// The lanes of `T` in one register.
template <class T>
inline constexpr int kRegisterLanes = kRegisterBytes / sizeof(T);

namespace detail {

template <class T, int N>
struct Builtin {
  using Type [[gnu::vector_size(N * sizeof(T))]] = T;
};

/// The compiler's own vector of `N` lanes of `T`. Common recursions over halves work on these, because each `Vec` and
/// each of its operators that a kernel instantiates adds to its compile time.
template <class T, int N>
using RawVector = typename Builtin<T, N>::Type;

/// Clang's other kind of vector, which its masked builtins take. It packs `bool` lanes into bits.
#if defined(__clang__)
template <class T, int N>
using ClangVector [[clang::ext_vector_type(N)]] = T;
#else
template <class T, int N>
struct ClangVector;
#endif

template <class T, T... I>
struct Sequence {};

/// A pack of lane numbers. Work for each lane is a pack expansion, which needs no unroller.
template <int... I>
using Indices = Sequence<int, I...>;

/// `Indices<0, ..., N - 1>`.
template <int N>
#if defined(__clang__)
using Iota = __make_integer_seq<Sequence, int, N>;
#else
using Iota = Sequence<int, __integer_pack(N)...>;
#endif

template <class T, class Seq>
struct LaneNumbers;

template <class T, int... I>
struct LaneNumbers<T, Indices<I...>> {
  static constexpr RawVector<T, sizeof...(I)> kRaw = {static_cast<T>(I)...};
};

}  // namespace detail
}  // namespace lanewise::vec
