#pragma once

// Counter-based random numbers: Philox-4x32-10, with the key (seed, 0) and the counter (offset, 0, 0, 0).

#include "divide.h"
#include "reciprocal.h"

namespace lanewise::vec {

/// The first two of the generator's four words.
template <class V>
struct RandomWords {
  V first;
  V second;
};

namespace detail {

/// On x86 each word is the low half of a 64-bit lane, whose high half is ignored, so products need no packing. NEON
/// multiplies packed words, and packs the products cheaply.
template <class V>
using PhiloxWord = Conditional<kNeon && kIsVector<V>, u32, u64>;

template <class V>
struct Product {
  V low, high;
};

template <class V>
LANEWISE_INLINE Product<V> multiply_words(V word, u32 factor) {
  if constexpr (kBitsOf<V> == 32) {
    const auto product = arm::multiply_long(word, factor);
    return {convert<u32>(product), convert<u32>(product >> 32)};
  } else {
    const V product = multiply_low_halves(word, factor);
    return {product, product >> 32};
  }
}

template <class V>
struct PhiloxState {
  V c0, c1, c2, c3;

  LANEWISE_INLINE void advance(V seed, ElementOf<V> round) {
    const Product<V> p0 = multiply_words(c0, 0xD2511F53);
    const Product<V> p1 = multiply_words(c2, 0xCD9E8D57);
    c0 = p1.high ^ (c1 ^ (seed + round * 0x9E3779B9));
    c2 = p0.high ^ (c3 ^ (round * 0xBB67AE85));
    c1 = p1.low;
    c3 = p0.low;
  }

  template <int... Round>
  LANEWISE_INLINE void run(V seed, Indices<Round...> /*rounds*/) {
    (advance(seed, Round), ...);
  }
};

}  // namespace detail

/// Only the low 32 bits of `seed` and `offset` count.
template <Integers S, Integers V>
LANEWISE_INLINE RandomWords<Rebind<u32, V>> philox(S seed, V offset) {
  using Word = detail::PhiloxWord<V>;
  using Words = Rebind<Word, V>;
  detail::PhiloxState<Words> state = {cast<Word>(offset), Words(0), Words(0), Words(0)};
  state.run(Words(cast<Word>(seed)), detail::Iota<10>{});
  return {cast<u32>(state.c0), cast<u32>(state.c1)};
}

/// Maps a random word to [0, 1).
template <Integers V>
LANEWISE_INLINE Rebind<f32, V> unit_interval(V word) {
  // The product is part of the number's definition, so it is rounded even under `contract`.
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
  constexpr f32 kScale = 4.6566127342e-10f;
  const auto whole = cast<f32>(cast<i32>(word) & 0x7FFFFFFF);
  if constexpr (kIsVector<V>) {
    return Rebind<f32, V>(whole.raw * kScale);
  } else {
    return whole * kScale;
  }
}

/// Uniform in [0, 1).
template <Integers S, Integers V>
LANEWISE_INLINE Rebind<f32, V> rand(S seed, V offset) {
  return unit_interval(philox(seed, offset).first);
}

/// Uniform in [low, high), and some value if that is empty.
template <Integers S, Integers V>
LANEWISE_INLINE Rebind<i64, V> randint(S seed, V offset, Rebind<i64, V> low, Rebind<i64, V> high) {
  const auto words = philox(seed, offset);
  const auto bits = cast<u64>(words.first) | (cast<u64>(words.second) << 32);
  return bitcast<i64>(floormod(bits, bitcast<u64>(high) - bitcast<u64>(low))) + low;
}

}  // namespace lanewise::vec
