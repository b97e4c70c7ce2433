#pragma once

// `Vec<T, N>`, its operators, `bitcast` and `select`.

#include "mask.h"

namespace lanewise::vec {

/// `N` lanes of `T`, where `N` is a power of two from 2 to 64, whatever the width of a register.
template <class T, int N>
struct Vec {
  /// What the compiler's vector holds: the bits of a storage type, and any other type as it is.
  using Lane = Conditional<kIsHalf<T>, Conditional<sizeof(T) == 1, u8, u16>, T>;
  using Raw = detail::RawVector<Lane, N>;

  Raw raw;

  Vec() = default;
  LANEWISE_INLINE explicit Vec(const Raw& lanes) : raw(lanes) {}
  /// Broadcasts. Subtracting zero keeps the sign of a zero, which adding would not.
  // NOLINTNEXTLINE(google-explicit-constructor)
  LANEWISE_INLINE Vec(T value) : raw(__builtin_bit_cast(Lane, value) - Raw{}) {}

  template <class... Values>
  LANEWISE_INLINE static Vec of(Values... lanes) {
    static_assert(sizeof...(lanes) == N);
    return Vec(Raw{__builtin_bit_cast(Lane, static_cast<T>(lanes))...});
  }

  /// Lane `i` is `base + i * step`.
  LANEWISE_INLINE static Vec arange(T base, T step) {
    return Vec(base + detail::LaneNumbers<T, detail::Iota<N>>::kRaw * step);
  }

  // Defined in memory.h. An inactive lane touches no memory and loads as 0; `count` is from 0 to `N`.
  LANEWISE_INLINE static Vec loadu(const T* from);
  LANEWISE_INLINE static Vec loadu(const T* from, i64 count);
  LANEWISE_INLINE static Vec loadu(const T* from, Mask<N> active);
  LANEWISE_INLINE void store(T* to) const;
  LANEWISE_INLINE void store(T* to, i64 count) const;
  LANEWISE_INLINE void store(T* to, Mask<N> active) const;

  LANEWISE_INLINE T operator[](i64 lane) const { return T{raw[lane]}; }

  LANEWISE_INLINE friend Vec operator+(Vec a, Vec b) { return Vec(a.raw + b.raw); }
  LANEWISE_INLINE friend Vec operator-(Vec a, Vec b) { return Vec(a.raw - b.raw); }
  LANEWISE_INLINE friend Vec operator*(Vec a, Vec b) { return Vec(a.raw * b.raw); }
  LANEWISE_INLINE friend Vec operator/(Vec a, Vec b) {
    static_assert(kIsFloat<T>, "integers are divided by floordiv or truncdiv");
    return Vec(a.raw / b.raw);
  }
  LANEWISE_INLINE friend Vec operator-(Vec a) { return Vec(-a.raw); }

  LANEWISE_INLINE friend Vec operator&(Vec a, Vec b) { return Vec(a.raw & b.raw); }
  LANEWISE_INLINE friend Vec operator|(Vec a, Vec b) { return Vec(a.raw | b.raw); }
  LANEWISE_INLINE friend Vec operator^(Vec a, Vec b) { return Vec(a.raw ^ b.raw); }
  LANEWISE_INLINE friend Vec operator~(Vec a) { return Vec(~a.raw); }
  // As in C++, the count must be less than the width. `shift_left` and `shift_right` take any count.
  LANEWISE_INLINE friend Vec operator<<(Vec a, Vec count) { return Vec(a.raw << count.raw); }
  LANEWISE_INLINE friend Vec operator>>(Vec a, Vec count) { return Vec(a.raw >> count.raw); }

// Clang compares bytes to lanes of `char`, which is unsigned on AArch64.
#define LANEWISE_MASK_OF(comparison) \
  Mask<N>(__builtin_convertvector((detail::RawVector<SignedOf<T>, N>(comparison)), typename Mask<N>::Raw))
  LANEWISE_INLINE friend Mask<N> operator<(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw < b.raw); }
  LANEWISE_INLINE friend Mask<N> operator<=(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw <= b.raw); }
  LANEWISE_INLINE friend Mask<N> operator>(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw > b.raw); }
  LANEWISE_INLINE friend Mask<N> operator>=(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw >= b.raw); }
  LANEWISE_INLINE friend Mask<N> operator==(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw == b.raw); }
  LANEWISE_INLINE friend Mask<N> operator!=(Vec a, Vec b) { return LANEWISE_MASK_OF(a.raw != b.raw); }
#undef LANEWISE_MASK_OF
};

/// The same bits in each lane, as another type of the same width.
template <class To, class V>
LANEWISE_INLINE Rebind<To, V> bitcast(V x) {
  if constexpr (!kIsBool<V> && !kIsBool<To> && kIsVector<V>) {
    return Rebind<To, V>(__builtin_bit_cast(typename Rebind<To, V>::Raw, x.raw));
  } else {
    return __builtin_bit_cast(Rebind<To, V>, x);
  }
}

/// `a` in the lanes where `mask` is set, and `b` in the others.
template <class T, int N>
LANEWISE_INLINE Vec<T, N> select(Mask<N> mask, Vec<T, N> a, Same<Vec<T, N>> b) {
  return Vec<T, N>(__builtin_convertvector(mask.raw, detail::RawVector<SignedOf<T>, N>) < 0 ? a.raw : b.raw);
}

template <class T, int N>
LANEWISE_INLINE Vec<T, N> select(Mask<N> mask, Same<T> a, Vec<T, N> b) {
  return select(mask, Vec<T, N>(a), b);
}

template <int N>
LANEWISE_INLINE Mask<N> select(Mask<N> mask, Mask<N> a, Mask<N> b) {
  return (mask & a) | (~mask & b);
}

template <class V>
LANEWISE_INLINE V select(bool condition, V a, Same<V> b) {
  if constexpr (kIsVector<V>) {
    return V(condition ? a.raw : b.raw);
  } else {
    return condition ? V(a) : V(b);
  }
}

}  // namespace lanewise::vec
