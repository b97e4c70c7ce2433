#include "codegen/cpp_text.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

namespace lanewise::codegen {
namespace {

using ir::Type;

/// From here on, a power of two is written by its exponent.
constexpr ir::Bits kLargePower = ir::Bits{1} << 30;

std::string at_least(Binding binding, const Text& operand) {
  return operand.binding >= binding ? operand.text : "(" + operand.text + ")";
}

template <class Float, class Word>
Text float_literal(Type type, Word word, std::string_view suffix) {
  const auto value = std::bit_cast<Float>(word);
  if (std::isinf(value)) return {fmt::format("{}kInf<{}>", value < 0 ? "-" : "", name_of(type)), Binding::Prefix};
  if (word == std::bit_cast<Word>(std::numeric_limits<Float>::quiet_NaN()))
    return {fmt::format("kNan<{}>", name_of(type))};
  if (std::isnan(value)) return {fmt::format("bitcast<{}>(u{}({:#x}))", name_of(type), 8 * sizeof(Word), word)};
  if (int exponent = 0; value >= static_cast<Float>(kLargePower) && std::frexp(value, &exponent) == Float{0.5})
    return {fmt::format("0x1p{}{}", exponent - 1, suffix)};
  std::string digits = fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return {digits.append(suffix), std::signbit(value) ? Binding::Prefix : Binding::Tight};
}

}  // namespace

Text call(std::string_view function, const std::vector<Text>& arguments) {
  std::string text = std::string(function) + "(";
  for (const Text& argument : arguments) text.append(&argument == arguments.data() ? "" : ", ").append(argument.text);
  return {text + ")"};
}

Text member(const Text& object, std::string_view method, const std::vector<Text>& arguments) {
  return call(at_least(Binding::Tight, object).append(".").append(method), arguments);
}

Text subscript(const Text& object, const Text& position) {
  return {at_least(Binding::Tight, object) + "[" + position.text + "]"};
}

Text infix(const Text& left, std::string_view symbol, const Text& right) {
  // Outside plain arithmetic every compound operand gets parentheses, as compilers' warnings ask.
  Binding binding = Binding::Loose;
  Binding left_needs = Binding::Prefix;
  Binding right_needs = Binding::Prefix;
  if (symbol == "+" || symbol == "-")
    std::tie(binding, left_needs, right_needs) = std::tuple(Binding::Sum, Binding::Sum, Binding::Product);
  if (symbol == "*" || symbol == "/" || symbol == "%") binding = left_needs = Binding::Product;
  if (symbol.find_first_of("<>=") != std::string_view::npos && symbol != "<<" && symbol != ">>")
    left_needs = right_needs = Binding::Sum;
  return {fmt::format("{} {} {}", at_least(left_needs, left), symbol, at_least(right_needs, right)), binding};
}

Text prefix(std::string_view symbol, const Text& operand) {
  return {std::string(symbol) + at_least(Binding::Tight, operand), Binding::Prefix};
}

Text conditional(const Text& condition, const Text& chosen, const Text& otherwise) {
  return {fmt::format("{} ? {} : {}", at_least(Binding::Prefix, condition), at_least(Binding::Sum, chosen),
                      at_least(Binding::Sum, otherwise)),
          Binding::Loose};
}

Text number(std::int64_t value) {
  if (value == std::numeric_limits<std::int64_t>::min()) return {fmt::format("{} - 1", value + 1), Binding::Sum};
  return {std::to_string(value), value < 0 ? Binding::Prefix : Binding::Tight};
}

Text plain_literal(Type type, ir::Bits bits) {
  if (type == Type::Bool) return {bits != 0 ? "true" : "false"};
  if (type == Type::F32) return float_literal<float>(type, static_cast<std::uint32_t>(bits), "f");
  if (type == Type::F64) return float_literal<double>(type, bits, "");
  if (is_half(type)) return {fmt::format("bitcast<{}>({}({:#x}))", name_of(type), name_of(unsigned_twin(type)), bits)};
  if (type == Type::I64 && static_cast<std::int64_t>(bits) > 0 && bits >= kLargePower && std::has_single_bit(bits))
    return {fmt::format("i64(1) << {}", std::countr_zero(bits)), Binding::Loose};
  if (type == Type::U32 || type == Type::U64) return {fmt::format("{}u", bits)};
  if (type == Type::I32 && static_cast<std::int32_t>(bits) == std::numeric_limits<std::int32_t>::min())
    return {"-2147483647 - 1", Binding::Sum};
  return number(static_cast<std::int64_t>(bits));
}

Text typed_literal(Type type, ir::Bits bits) {
  const Text plain = plain_literal(type, bits);
  const bool needs_type = is_integer(type) && type != Type::I32 && type != Type::U32 && plain.binding != Binding::Loose;
  return needs_type ? call(name_of(type), {plain}) : plain;
}

Text quoted(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    text += is_plain ? std::string(1, byte) : fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return {text + "\""};
}

std::string commented(std::string_view bytes) {
  std::string text(bytes);
  for (char& byte : text) {
    if (byte < ' ' || byte > '~' || byte == '\\' || byte == '?') byte = '.';
  }
  return text;
}

std::string type_name(Type type, int lanes) {
  if (lanes == 1) return std::string(name_of(type));
  return type == Type::Bool ? fmt::format("Mask<{}>", lanes) : fmt::format("Vec<{}, {}>", name_of(type), lanes);
}

}  // namespace lanewise::codegen
