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

/// Each word is the low half of a 64-bit lane, whose high half is ignored. So products need no packing.
template <class V>
struct PhiloxState {
  V c0, c1, c2, c3;

  LANEWISE_INLINE void advance(V seed, u64 round) {
    const V p0 = multiply_low_halves(c0, 0xD2511F53);
    const V p1 = multiply_low_halves(c2, 0xCD9E8D57);
    c0 = (p1 >> 32) ^ (c1 ^ (seed + round * 0x9E3779B9));
    c2 = (p0 >> 32) ^ (c3 ^ (round * 0xBB67AE85));
    c1 = p1;
    c3 = p0;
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
  using Wide = Rebind<u64, V>;
  detail::PhiloxState<Wide> state = {cast<u64>(offset), Wide(0), Wide(0), Wide(0)};
  state.run(Wide(cast<u64>(seed)), detail::Iota<10>{});
  return {cast<u32>(state.c0), cast<u32>(state.c1)};
}

/// Maps a random word to [0, 1).
template <Integers V>
LANEWISE_INLINE Rebind<f32, V> unit_interval(V word) {
  return cast<f32>(cast<i32>(word) & 0x7FFFFFFF) * 4.6566127342e-10f;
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
