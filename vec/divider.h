#pragma once

// Division by a divisor that is used many times, by multiplying with its reciprocal.

#include "cast.h"

namespace lanewise::vec {
namespace detail {

using u128 = __uint128_t;

/// The full product of the low halves of 64-bit lanes, which is one instruction.
template <class V>
LANEWISE_INLINE V multiply_low_halves(V a, Same<V> b) {
  return (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF);
}

/// The upper half of `x * factor + addend`, for unsigned `T`.
template <class V, class T>
LANEWISE_INLINE V multiply_add_high(V x, T factor, T addend) {
  if constexpr (kIsSame<V, u64>) {
    return static_cast<u64>((static_cast<u128>(x) * factor + addend) >> 64);
  } else if constexpr (sizeof(T) == 8) {
    const V low = multiply_low_halves(x, factor) + (addend & 0xFFFFFFFF);
    const V middle = multiply_low_halves(x >> 32, factor) + (addend >> 32) + (low >> 32);
    const V other_middle = multiply_low_halves(x, V(factor) >> 32) + (middle & 0xFFFFFFFF);
    return multiply_low_halves(x >> 32, V(factor) >> 32) + (middle >> 32) + (other_middle >> 32);
  } else if constexpr (sizeof(T) == 4 && kLanesOf<V> >= 4) {
    // Even and odd lanes are multiplied where they are, which spares widening and packing.
    const auto pairs = reinterpret<u64>(x);
    const auto factors = reinterpret<u64>(V(factor));
    const auto even = multiply_low_halves(pairs, factors) + addend;
    const auto odd = multiply_low_halves(pairs >> 32, factors) + addend;
    return alternate_blocks<1, 1>(reinterpret<T>(even), reinterpret<T>(odd), Iota<kLanesOf<V>>{});
  } else {
    using Wide = Conditional<sizeof(T) == 4, u64, Conditional<sizeof(T) == 2, u32, u16>>;
    return convert<T>((convert<Wide>(x) * factor + addend) >> kBitsOf<T>);
  }
}

/// One step of long division in base 2^32, for `rest < divisor`. A 128-bit `/` would call the compiler's run time.
LANEWISE_INLINE constexpr u64 next_digit(u64& rest, u64 divisor) {
  const int spare = __builtin_clzl(divisor);
  u64 digit = (rest << spare) / ((divisor << spare) >> 32);  // Too large by two at most.
  while (static_cast<u128>(digit) * divisor > static_cast<u128>(rest) << 32) --digit;
  rest = (rest << 32) - digit * divisor;
  return digit;
}

}  // namespace detail

/// A divisor, prepared once. Zero is taken as one. The method is Robison's, from "N-bit unsigned division via N-bit
/// multiply-add": the reciprocal is rounded up where that is exact enough, and otherwise down with `x + 1` for `x`.
template <Integers T>
class Divider {
 public:
  LANEWISE_INLINE constexpr explicit Divider(T divisor)
      : divisor_(divisor == 0 ? 1 : divisor),
        magnitude_(divisor_ < 0 ? -static_cast<Unsigned>(divisor_) : divisor_),
        shift_(63 - __builtin_clzl(magnitude_)) {
    if (is_power_of_two()) return;
    u64 rest = 1UL << shift_;
    if constexpr (sizeof(T) == 8) {
      factor_ = detail::next_digit(rest, magnitude_) << 32;
      factor_ += detail::next_digit(rest, magnitude_);
    } else {
      factor_ = (rest << kBitsOf<T>) / magnitude_;
      rest = (rest << kBitsOf<T>) % magnitude_;
    }
    // The magnitude of a signed dividend has a bit to spare.
    const bool round_up = kIsSigned<T> || magnitude_ - rest <= 1UL << shift_;
    addend_ = round_up ? 0 : factor_;
    factor_ += round_up ? 1 : 0;
  }

  template <class V>
  LANEWISE_INLINE friend V floordiv(V x, Divider d) {
    if constexpr (kIsSigned<T>) {
      if (d.is_known_shift()) return V(x >> d.shift_);
      // `y // n` is `~(~y // n)`, where `y` is `x`, negated for a negative divisor.
      const V flipped = V(x ^ d.sign());
      const V negative = select(flipped < V(d.sign()), V(-1), V(0));
      return V(d.divide_magnitude(V((flipped - d.sign()) ^ negative)) ^ negative);
    } else {
      return d.divide_magnitude(x);
    }
  }

  template <class V>
  LANEWISE_INLINE friend V floormod(V x, Divider d) {
    if (d.is_known_shift()) return V(x & V(d.divisor_ - 1));
    if constexpr (sizeof(T) == 8 && kIsVector<V>) {
      if (static_cast<u64>(d.divisor_) <= kLargestShortDivisor) return d.short_modulo(x);
    }
    return V(x - floordiv(x, d) * d.divisor_);
  }

  template <class V>
  LANEWISE_INLINE friend V truncdiv(V x, Divider d) {
    if constexpr (kIsSigned<T>) {
      const V negative = V(select(x < V(0), V(-1), V(0)) ^ d.sign());
      return V((d.divide_magnitude(abs(x)) ^ negative) - negative);
    } else {
      return d.divide_magnitude(x);
    }
  }

  template <class V>
  LANEWISE_INLINE friend V truncrem(V x, Divider d) {
    if constexpr (kIsSigned<T>) {
      return V(x - truncdiv(x, d) * d.divisor_);
    } else {
      return floormod(x, d);
    }
  }

 private:
  using Unsigned = UnsignedOf<T>;

  static constexpr u64 kLargestShortDivisor = 1 << 30;

  LANEWISE_INLINE constexpr bool is_power_of_two() const { return (magnitude_ & (magnitude_ - 1)) == 0; }
  LANEWISE_INLINE T sign() const { return divisor_ < 0 ? -1 : 0; }

  /// Only constants take this short cut, so that other divisors put no branch into the loop.
  LANEWISE_INLINE bool is_known_shift() const {
    return __builtin_constant_p(divisor_) && divisor_ > 0 && is_power_of_two();
  }

  /// Divides by the divisor's magnitude, taking the bits of `x` as unsigned.
  template <class V>
  LANEWISE_INLINE V divide_magnitude(V x) const {
    auto bits = bitcast<Unsigned>(x);
    if (!is_known_shift()) bits = detail::multiply_add_high(bits, factor_, addend_);
    return bitcast<T>(Rebind<Unsigned, V>(bits >> shift_));
  }

  /// The remainder of 64-bit lanes without their quotient: it is the fraction of `x / divisor`, times the divisor.
  /// 32 bits of the fraction are enough. They are less than 3 too low, or 0.5 too high, before 3 is added.
  template <class V>
  LANEWISE_INLINE V short_modulo(V x) const {
    using detail::multiply_low_halves;
    using Bits = Rebind<u64, V>;
    // The first digits of `1 / divisor` in base 2^32.
    const u64 first = (1UL << 32) / magnitude_;
    const u64 second = ((1UL << 32) % magnitude_ << 32) / magnitude_;
    const u64 third = ((0 - magnitude_) % magnitude_ << 32) / magnitude_;
    // The upper half of a signed `x` is signed, so the digit that multiplies it is too, and borrows from the next.
    const T signed_third = static_cast<T>(third << 32) >> 32;
    const u64 borrow = signed_third < 0 ? 1 : 0;

    const Bits low = bitcast<u64>(x);
    const Bits below = bitcast<u64>((x >> 32) * signed_third) + multiply_low_halves(low, second);
    const Bits fraction =
        (below >> 32) + multiply_low_halves(low >> 32, second + borrow) + multiply_low_halves(low, first) + 3;
    return bitcast<T>(multiply_low_halves(fraction, magnitude_) >> 32);
  }

  T divisor_;
  Unsigned magnitude_;
  Unsigned shift_;
  // These first values make the multiplication give `x` back, as a power of two needs.
  Unsigned factor_ = kHighest<Unsigned>;
  Unsigned addend_ = kHighest<Unsigned>;
};

}  // namespace lanewise::vec
