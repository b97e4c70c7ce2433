#pragma once

// The element types, and the few type traits that the library needs. It includes no system header.

/// Every function of the library dissolves into its caller, also where no optimizer runs.
#define LANEWISE_INLINE [[gnu::always_inline]] inline

namespace lanewise::vec {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using f32 = float;
using f64 = double;

/// IEEE half precision, for storage only.
struct f16 {  // NOLINT(readability-identifier-naming)
  u16 bits;
};

/// The upper half of an `f32`, for storage only.
struct bf16 {  // NOLINT(readability-identifier-naming)
  u16 bits;
};

/// PyTorch's `float8_e4m3fn`, for storage only. It has no infinity.
struct f8e4m3 {  // NOLINT(readability-identifier-naming)
  u8 bits;
};

/// The upper half of an `f16`, for storage only.
struct f8e5m2 {  // NOLINT(readability-identifier-naming)
  u8 bits;
};

template <class T>
inline constexpr T kInf = static_cast<T>(__builtin_inff());
template <>
inline constexpr f16 kInf<f16> = {0x7C00};
template <>
inline constexpr bf16 kInf<bf16> = {0x7F80};

template <class T>
inline constexpr T kNan = static_cast<T>(__builtin_nanf(""));
template <>
inline constexpr f16 kNan<f16> = {0x7E00};
template <>
inline constexpr bf16 kNan<bf16> = {0x7FC0};

template <class T, int N>
struct Vec;
template <int N>
struct Mask;

namespace detail {

enum class Kind { kOther, kBool, kSigned, kUnsigned, kFloat, kHalf };

template <Kind K, class S, class U>
struct ScalarTraits {
  static constexpr Kind kKind = K;
  using Signed = S;
  using Unsigned = U;
};

// clang-format off
template <class T> struct Traits { static constexpr Kind kKind = Kind::kOther; };
template <> struct Traits<bool> : ScalarTraits<Kind::kBool, i8, u8> {};
template <> struct Traits<i8> : ScalarTraits<Kind::kSigned, i8, u8> {};
template <> struct Traits<i16> : ScalarTraits<Kind::kSigned, i16, u16> {};
template <> struct Traits<i32> : ScalarTraits<Kind::kSigned, i32, u32> {};
template <> struct Traits<i64> : ScalarTraits<Kind::kSigned, i64, u64> {};
template <> struct Traits<u8> : ScalarTraits<Kind::kUnsigned, i8, u8> {};
template <> struct Traits<u16> : ScalarTraits<Kind::kUnsigned, i16, u16> {};
template <> struct Traits<u32> : ScalarTraits<Kind::kUnsigned, i32, u32> {};
template <> struct Traits<u64> : ScalarTraits<Kind::kUnsigned, i64, u64> {};
template <> struct Traits<f16> : ScalarTraits<Kind::kHalf, i16, u16> {};
template <> struct Traits<bf16> : ScalarTraits<Kind::kHalf, i16, u16> {};
template <> struct Traits<f8e4m3> : ScalarTraits<Kind::kHalf, i8, u8> {};
template <> struct Traits<f8e5m2> : ScalarTraits<Kind::kHalf, i8, u8> {};
template <> struct Traits<f32> : ScalarTraits<Kind::kFloat, i32, u32> {};
template <> struct Traits<f64> : ScalarTraits<Kind::kFloat, i64, u64> {};

template <class T, int N> struct Pack { using Type = Vec<T, N>; };
template <int N> struct Pack<bool, N> { using Type = Mask<N>; };
template <class T> struct Pack<T, 1> { using Type = T; };
template <> struct Pack<bool, 1> { using Type = bool; };

template <class V> struct Shape { using Element = V; static constexpr int kLanes = 1; };
template <class T, int N> struct Shape<Vec<T, N>> { using Element = T; static constexpr int kLanes = N; };
template <int N> struct Shape<Mask<N>> { using Element = bool; static constexpr int kLanes = N; };

template <bool Condition, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
// clang-format on

}  // namespace detail

template <bool Condition, class A, class B>
using Conditional = typename detail::Choice<Condition, A, B>::Type;

/// `T`, for a parameter that takes its type from another one, and so also accepts a scalar to broadcast.
template <class T>
using Same = Conditional<true, T, void>;

// A value `V` is a scalar, a `Vec` or a `Mask`. With these, one definition of an operation serves all three.

template <class V>
using ElementOf = typename detail::Shape<V>::Element;
template <class V>
inline constexpr int kLanesOf = detail::Shape<V>::kLanes;
/// `N` lanes of `T`: `T` itself for one lane, and a `Mask` for more lanes of `bool`.
template <class T, int N>
using Lanes = typename detail::Pack<T, N>::Type;
/// As many lanes of `T` as `V` has.
template <class T, class V>
using Rebind = Lanes<T, kLanesOf<V>>;
template <class V>
using MaskOf = Rebind<bool, V>;

/// The integer types that are as wide as the element of `V`.
template <class V>
using SignedOf = typename detail::Traits<ElementOf<V>>::Signed;
template <class V>
using UnsignedOf = typename detail::Traits<ElementOf<V>>::Unsigned;

template <class A, class B>
inline constexpr bool kIsSame = __is_same(A, B);
template <class V>
inline constexpr detail::Kind kKindOf = detail::Traits<ElementOf<V>>::kKind;
template <class V>
inline constexpr bool kIsVector = kLanesOf<V> > 1;
template <class V>
inline constexpr bool kIsBool = kKindOf<V> == detail::Kind::kBool;
template <class V>
inline constexpr bool kIsSigned = kKindOf<V> == detail::Kind::kSigned;
template <class V>
inline constexpr bool kIsUnsigned = kKindOf<V> == detail::Kind::kUnsigned;
template <class V>
inline constexpr bool kIsInteger = kIsSigned<V> || kIsUnsigned<V>;
template <class V>
inline constexpr bool kIsFloat = kKindOf<V> == detail::Kind::kFloat;
template <class V>
inline constexpr bool kIsHalf = kKindOf<V> == detail::Kind::kHalf;
template <class V>
inline constexpr int kBitsOf = 8 * sizeof(ElementOf<V>);

/// A scalar or vector of an integer type.
template <class V>
concept Integers = kIsInteger<V>;
/// A scalar or vector of `f32` or `f64`.
template <class V>
concept Floats = kIsFloat<V>;

/// The ends of a type's range: infinities for a float.
template <class T>
inline constexpr T kHighest = static_cast<T>(~0UL >> (64 - kBitsOf<T> + (kIsSigned<T> ? 1 : 0)));
template <Floats T>
inline constexpr T kHighest<T> = kInf<T>;
template <class T>
inline constexpr T kLowest = static_cast<T>(kIsSigned<T> ? ~0UL << (kBitsOf<T> - 1) : 0);
template <Floats T>
inline constexpr T kLowest<T> = -kInf<T>;

}  // namespace lanewise::vec
