#include "tests/vec/reference.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

namespace lanewise::vec::test {
namespace {

using Wide = __int128_t;

constexpr Type kF32 = kTypeOf<f32>;

Bits wrap(Type type, Wide value) {
  return static_cast<Bits>(value) & (type.kind == Kind::kBool ? 1 : ~0UL >> (64 - type.bits));
}

Wide integer_of(Type type, Bits bits) {
  const bool negative = type.kind == Kind::kSigned && (bits >> (type.bits - 1)) != 0;
  return static_cast<Wide>(bits) - (negative ? Wide{1} << type.bits : 0);
}

struct HalfFormat {
  explicit HalfFormat(Type type)
      : fraction_bits(15 - type.exponent_bits),
        least_exponent(2 - (1 << (type.exponent_bits - 1))),
        infinity(((1UL << type.exponent_bits) - 1) << fraction_bits) {}

  Real decode(Bits magnitude) const {
    if (magnitude >= infinity) return magnitude == infinity ? INFINITY : NAN;
    const int binade = std::max(static_cast<int>(magnitude >> fraction_bits) - 1, 0);
    const Bits steps = magnitude - (static_cast<Bits>(binade) << fraction_bits);
    return std::ldexp(static_cast<Real>(steps), binade + least_exponent - fraction_bits);
  }

  Bits encode(Real magnitude) const {
    if (!std::isfinite(magnitude)) return std::isnan(magnitude) ? infinity + 1 : infinity;
    const int exponent = std::max(std::ilogb(magnitude), least_exponent);
    const auto steps = static_cast<Bits>(std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent)));
    return std::min((static_cast<Bits>(exponent - least_exponent) << fraction_bits) + steps, infinity);
  }

  int fraction_bits;
  int least_exponent;
  Bits infinity;
};

Bits cast(Type in, Type out, Bits a) {
  const Real x = value_of(in, a);
  if (out.kind == Kind::kBool) return x != 0 ? 1 : 0;
  if (out.kind == Kind::kHalf) return bits_of(out, static_cast<f32>(x));
  if (!is_float(in) || is_float(out)) return bits_of(out, x);
  const Real limit = out.bits == 64 || (out.bits == 32 && out.kind == Kind::kUnsigned) ? 0x1p63L : 0x1p31L;
  return bits_of(out, std::trunc(x) >= -limit && x < limit ? std::trunc(x) : -limit);
}

std::optional<bool> predicate(std::string_view name, Real x, Real y) {
  if (name == "<") return x < y;
  if (name == "<=") return x <= y;
  if (name == ">") return x > y;
  if (name == ">=") return x >= y;
  if (name == "==") return x == y;
  if (name == "!=") return x != y;
  if (name == "isnan") return std::isnan(x);
  if (name == "isinf") return std::isinf(x);
  if (name == "isfinite") return std::isfinite(x);
  return std::nullopt;
}

template <class T>
T float_operation(std::string_view name, T x, T y, T z) {
  if (name == "+" || name == "unfused_sum") return x + y;
  if (name == "-") return x - y;
  if (name == "*") return x * y;
  if (name == "/") return x / y;
  if (name == "negate") return -x;
  if (name == "abs") return std::fabs(x);
  if (name == "sign") return static_cast<T>((x > 0 ? 1 : 0) - (x < 0 ? 1 : 0));
  if (name == "fma") return std::fma(x, y, z);
  if (name == "sqrt") return std::sqrt(x);
  if (name == "floor") return std::floor(x);
  if (name == "ceil") return std::ceil(x);
  if (name == "trunc") return std::trunc(x);
  if (name == "round") return std::nearbyint(x);
  if (name == "copysign") return std::copysign(x, y);
  if (name == "minimum") return std::isnan(y) ? y : std::min(x, y);
  if (name == "maximum") return std::isnan(y) ? y : std::max(x, y);
  throw std::invalid_argument("no reference for " + std::string(name));
}

Bits power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || (base == -1 && exponent % 2 == 0) ? 1 : (base == -1 ? ~0UL : 0);
  if (exponent == 0) return 1;
  const Bits root = power(base, exponent / 2);
  return root * root * (exponent % 2 == 1 ? static_cast<Bits>(base) : 1);
}

std::optional<Wide> division(std::string_view name, Wide x, Wide y) {
  if (y == 0) return std::nullopt;
  const Wide remainder = name.starts_with("floor") ? (x % y + y) % y : x % y;
  return name.ends_with("div") ? (x - remainder) / y : remainder;
}

std::optional<Wide> integer_operation(std::string_view name, Wide x, Wide y, int bits) {
  if (name.starts_with("floor") || name.starts_with("trunc")) return division(name, x, y);
  const int count = y < 0 || y >= bits ? bits : static_cast<int>(y);
  if (name == "+") return x + y;
  if (name == "-") return x - y;
  if (name == "*") return static_cast<Bits>(x) * static_cast<Bits>(y);
  if (name == "&") return x & y;
  if (name == "|") return x | y;
  if (name == "^") return x ^ y;
  if (name == "~") return ~x;
  if (name == "negate") return -x;
  if (name == "abs") return x < 0 ? -x : x;
  if (name == "sign") return std::clamp<Wide>(x, -1, 1);
  if (name == "minimum") return std::min(x, y);
  if (name == "maximum") return std::max(x, y);
  if (name == "shift_left") return x << count;
  if (name == "shift_right") return x >> count;
  if (name == "pow") return power(x, y);
  throw std::invalid_argument("no reference for " + std::string(name));
}

/// The first two words, with the second above the first.
Bits philox(u32 seed, u32 offset) {
  std::array<u32, 4> counter = {offset, 0, 0, 0};
  std::array<u32, 2> key = {seed, 0};
  for (int round = 0; round < 10; ++round) {
    const u64 first = u64{counter[0]} * 0xD2511F53;
    const u64 second = u64{counter[2]} * 0xCD9E8D57;
    counter = {static_cast<u32>(second >> 32) ^ counter[1] ^ key[0], static_cast<u32>(second),
               static_cast<u32>(first >> 32) ^ counter[3] ^ key[1], static_cast<u32>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter[0] | u64{counter[1]} << 32;
}

template <class T, class Word>
std::optional<Bits> on_floats(std::string_view name, Bits a, Bits b, Bits c) {
  const auto number = [](Bits bits) { return std::bit_cast<T>(static_cast<Word>(bits)); };
  return std::bit_cast<Word>(float_operation(name, number(a), number(b), number(c)));
}

}  // namespace

Real value_of(Type type, Bits bits) {
  if (type.kind == Kind::kHalf) return ((bits >> 15) != 0 ? -1 : 1) * HalfFormat(type).decode(bits & 0x7FFF);
  if (type.kind != Kind::kFloat) return static_cast<Real>(integer_of(type, bits));
  return type.bits == 32 ? std::bit_cast<f32>(static_cast<u32>(bits)) : std::bit_cast<f64>(bits);
}

Bits bits_of(Type type, Real value) {
  if (type.kind == Kind::kHalf) return (std::signbit(value) ? 0x8000 : 0) | HalfFormat(type).encode(std::fabs(value));
  if (type.kind != Kind::kFloat) return wrap(type, static_cast<Wide>(value));
  return type.bits == 32 ? std::bit_cast<u32>(static_cast<f32>(value)) : std::bit_cast<u64>(static_cast<f64>(value));
}

bool same(Type type, Bits a, Bits b) {
  return a == b || (std::isnan(value_of(type, a)) && std::isnan(value_of(type, b)));
}

std::optional<Bits> expected(std::string_view operation, Type in, Type out, Bits a, Bits b, Bits c) {
  if (operation == "cast") return cast(in, out, a);
  if (operation == "bitcast") return a;
  if (operation == "select") return value_of(in, c) != 0 ? a : b;
  if (operation == "signbit") return a >> (in.bits - 1);
  if (operation == "rand") return bits_of(kF32, static_cast<f32>(philox(a, b) & 0x7FFFFFFF) * 4.6566127342e-10f);
  if (operation == "randint") return integer_of(in, c) > -5 ? std::optional(philox(a, b) % (c + 5) - 5) : std::nullopt;
  if (out.kind == Kind::kBool && in.kind != Kind::kBool) return predicate(operation, value_of(in, a), value_of(in, b));
  if (is_float(in)) return (in.bits == 32 ? on_floats<f32, u32> : on_floats<f64, u64>)(operation, a, b, c);
  const auto result = integer_operation(operation, integer_of(in, a), integer_of(in, b), in.bits);
  return result ? std::optional(wrap(out, *result)) : std::nullopt;
}

std::vector<Bits> edge_values(Type type) {
  std::vector<Real> centres = {0, 3, 7, 1000003};
  for (const int exponent : {3, 4, 5, 6, 7, 8, 15, 16, 24, 30, 31, 32, 50, 51, 53, 63}) {
    centres.push_back(std::ldexp(1.0L, exponent));
  }
  // Ties for `f32`, which come out wrong when they are rounded to `f64` first.
  centres.insert(centres.end(), {0x1.000001p60L, 0x1.000003p62L});
  if (is_float(type)) {
    centres.insert(centres.end(), {0.5, 1, 1.5, 2.5, 65520, 0x1p-14, 0x1p-25, 0x3p-25, 0x1.002p0, 0x1.006p0, 0x1.01p0,
                                   0x1.03p0, 0x1.ffp127, 0x1p-126, 0x1p64, INFINITY});
  }
  std::vector<Bits> values;
  for (const Real centre : centres) {
    for (const int step : {-1, 0, 1}) {
      values.push_back(wrap(type, bits_of(type, centre) + step));
      values.push_back(wrap(type, bits_of(type, -centre) + step));
    }
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Bits random_value(Type type, int magnitude_bits, std::mt19937_64& random) {
  if (magnitude_bits == 64) return wrap(type, random());
  const i64 whole = static_cast<i64>(random()) >> (63 - magnitude_bits);
  if (is_float(type)) return bits_of(type, static_cast<Real>(whole) + static_cast<Real>(random() % 8) / 8);
  return wrap(type, type.kind == Kind::kUnsigned && whole < 0 ? ~whole : whole);
}

}  // namespace lanewise::vec::test
