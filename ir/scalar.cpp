#include "ir/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace lanewise::ir {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Bits kBf16Nan = 0x7FC0;

/// A float with fewer exponents than `f32`. The bit patterns are those of positive values.
struct SmallFloat {
  Bits sign;
  int fraction_bits;
  int least_exponent;
  Bits greatest;  ///< What too large a value becomes. Every pattern above it is NaN.
  Bits nan;
  bool has_infinity;
};
constexpr SmallFloat kF16{0x8000, 10, -14, 0x7C00, 0x7E00, true};
constexpr SmallFloat kF8E5M2{0x80, 2, -14, 0x7C, 0x7F, true};
constexpr SmallFloat kF8E4M3{0x80, 3, -6, 0x7E, 0x7F, false};

float as_f32(Bits bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
Bits bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

double decode(const SmallFloat& format, Bits bits) {
  const Bits unsigned_bits = bits & ~format.sign;
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (unsigned_bits > format.greatest) return std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
  if (unsigned_bits == format.greatest && format.has_infinity) return sign * std::numeric_limits<double>::infinity();
  const int binade = std::max(static_cast<int>(unsigned_bits >> format.fraction_bits) - 1, 0);
  const auto steps = static_cast<double>(unsigned_bits - (static_cast<Bits>(binade) << format.fraction_bits));
  return sign * std::ldexp(steps, binade + format.least_exponent - format.fraction_bits);
}

Bits encode(const SmallFloat& format, float value) {
  const Bits sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return sign | format.nan;
  if (std::isinf(value)) return sign | format.greatest;
  const int exponent = std::max(std::ilogb(value), format.least_exponent);
  const auto steps = static_cast<Bits>(std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  return sign | std::min((static_cast<Bits>(exponent - format.least_exponent) << format.fraction_bits) + steps,
                         format.greatest);
}

Bits encode_bf16(float value) {
  if (std::isnan(value)) return kBf16Nan;
  const Bits bits = bits_of(value);
  return (bits + 0x7FFF + ((bits >> 16U) & 1U)) >> 16U;
}

Bits truncate_to_integer(Type type, double value) {
  const bool through_i64 = size_of(type) == 8 || type == Type::U32;
  const double least = through_i64 ? -0x1p63 : -0x1p31;
  const double whole = std::trunc(value);
  return wrap_to(type, static_cast<Bits>(static_cast<std::int64_t>(whole >= least && whole < -least ? whole : least)));
}

template <class Integer>
Bits round_to_float(Type type, Integer value) {
  // Going through `double` would round twice.
  return encode_float(type, type == Type::F64 ? static_cast<double>(value) : static_cast<float>(value));
}

}  // namespace

double decode_float(Type type, Bits bits) {
  switch (type) {
    case Type::F16: return decode(kF16, bits);
    case Type::F8E4M3: return decode(kF8E4M3, bits);
    case Type::F8E5M2: return decode(kF8E5M2, bits);
    case Type::BF16: return as_f32(bits << 16U);
    case Type::F32: return as_f32(bits);
    default: return std::bit_cast<double>(bits);
  }
}

Bits encode_float(Type type, double value) {
  switch (type) {
    case Type::F16: return encode(kF16, static_cast<float>(value));
    case Type::F8E4M3: return encode(kF8E4M3, static_cast<float>(value));
    case Type::F8E5M2: return encode(kF8E5M2, static_cast<float>(value));
    case Type::BF16: return encode_bf16(static_cast<float>(value));
    case Type::F32: return bits_of(static_cast<float>(value));
    default: return std::bit_cast<Bits>(value);
  }
}

Bits convert(Type from, Type to, Bits bits) {
  if (from == to) return bits;
  if (is_real(from)) {
    const double value = decode_float(from, bits);
    if (to == Type::Bool) return value != 0 ? 1 : 0;
    return is_integer(to) ? truncate_to_integer(to, value) : encode_float(to, value);
  }
  if (to == Type::Bool) return bits != 0 ? 1 : 0;
  if (is_integer(to)) return wrap_to(to, bits);
  return is_signed(from) ? round_to_float(to, static_cast<std::int64_t>(bits)) : round_to_float(to, bits);
}

Bits read_scalar(Type type, const void* address) {
  Bits bits = 0;
  std::memcpy(&bits, address, static_cast<std::size_t>(size_of(type)));
  if (type == Type::Bool) return bits != 0 ? 1 : 0;
  return wrap_to(type, bits);
}

void write_scalar(Type type, void* address, Bits bits) {
  std::memcpy(address, &bits, static_cast<std::size_t>(size_of(type)));
}

}  // namespace lanewise::ir
