#include "api/scalar.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "ir/scalar.h"

namespace lanewise::api {
namespace {

/// Holds every `i64` and every `u64`.
using Wide = __int128;

std::optional<Wide> whole_value(const Argument& number) {
  if (const auto* value = std::get_if<std::int64_t>(&number)) return *value;
  if (const auto* value = std::get_if<std::uint64_t>(&number)) return *value;
  const double value = to_double(number);
  if (std::abs(value) <= 0x1p64 && value == std::trunc(value)) return static_cast<Wide>(value);
  return std::nullopt;
}

/// Nothing if `type` cannot hold the number.
std::optional<ir::Bits> encode(ir::Type type, const Argument& number) {
  if (ir::is_real(type)) {
    // Not through `double`, which would round a large integer twice.
    if (const auto* value = std::get_if<std::int64_t>(&number)) return ir::convert(ir::Type::I64, type, *value);
    if (const auto* value = std::get_if<std::uint64_t>(&number)) return ir::convert(ir::Type::U64, type, *value);
    return ir::encode_float(type, to_double(number));
  }
  const std::optional<Wide> value = whole_value(number);
  const int bits = type == ir::Type::Bool ? 1 : 8 * ir::size_of(type);
  const Wide least = ir::is_signed(type) ? -(Wide{1} << (bits - 1)) : 0;
  if (!value || *value < least || *value >= least + (Wide{1} << bits)) return std::nullopt;
  return static_cast<ir::Bits>(*value);
}

template <class T, class... Base>
std::optional<T> parse_all(std::string_view text, Base... base) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

bool is_floating(Type type) { return ir::is_real(static_cast<ir::Type>(type)); }

bool store_number(Type type, const Argument& number, void* memory) {
  if (std::holds_alternative<Array>(number)) return false;
  const std::optional<ir::Bits> bits = encode(static_cast<ir::Type>(type), number);
  if (bits) ir::write_scalar(static_cast<ir::Type>(type), memory, *bits);
  return bits.has_value();
}

Argument load_number(Type type, const void* memory) {
  const ir::Bits bits = ir::read_scalar(static_cast<ir::Type>(type), memory);
  if (type == Type::Bool) return bits != 0;
  if (type == Type::U64) return bits;
  if (is_floating(type)) return ir::decode_float(static_cast<ir::Type>(type), bits);
  return static_cast<std::int64_t>(bits);
}

double to_double(const Argument& number) {
  if (const auto* value = std::get_if<bool>(&number)) return *value ? 1 : 0;
  if (const auto* value = std::get_if<std::int64_t>(&number)) return static_cast<double>(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&number)) return static_cast<double>(*value);
  return std::get<double>(number);
}

std::string to_text(const Argument& number, Type type) {
  if (const auto* value = std::get_if<bool>(&number)) return *value ? "true" : "false";
  if (const auto* value = std::get_if<std::int64_t>(&number)) return std::to_string(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&number)) return std::to_string(*value);
  if (std::holds_alternative<Array>(number)) return "an array";
  const double value = to_double(number);
  return type == Type::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::optional<Argument> parse_number(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.starts_with("0x")) return parse_all<std::uint64_t>(text.substr(2), 16);
  if (text == "-0") return -0.0;
  if (const auto value = parse_all<std::int64_t>(text)) return *value;
  if (const auto value = parse_all<std::uint64_t>(text)) return *value;
  return parse_all<double>(text);
}

}  // namespace lanewise::api
