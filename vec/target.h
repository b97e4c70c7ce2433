#pragma once

// What the compiler and the instruction set offer.

#include "types.h"

// Wide vectors never cross a call, so their calling convention does not matter.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace lanewise::vec {

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define LANEWISE_AVX512 1
inline constexpr int kRegisterBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kRegisterBytes = 32;
#else
inline constexpr int kRegisterBytes = 16;
#endif

/// The lanes of `T` in one register.
template <class T>
inline constexpr int kRegisterLanes = kRegisterBytes / sizeof(T);

namespace detail {

template <class T, int N>
struct Builtin {
  using Type [[gnu::vector_size(N * sizeof(T))]] = T;
};

/// The compiler's own vector of `N` lanes of `T`.
template <class T, int N>
using RawVector = typename Builtin<T, N>::Type;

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
