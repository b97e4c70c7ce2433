#pragma once

// Division by a divisor that is used many times, by multiplying with its reciprocal.

#include "reciprocal.h"

namespace lanewise::vec {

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
      const auto divisor = static_cast<u64>(d.divisor_);
      if (divisor <= detail::kLargestFractionDivisor) return detail::modulo_by_fraction(x, divisor);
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

  T divisor_;
  Unsigned magnitude_;
  Unsigned shift_;
  // These first values make the multiplication give `x` back, as a power of two needs.
  Unsigned factor_ = kHighest<Unsigned>;
  Unsigned addend_ = kHighest<Unsigned>;
};

}  // namespace lanewise::vec
