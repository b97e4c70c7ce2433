#include <array>

#include "tests/support/generator/generator.h"

namespace lanewise::testing {
namespace {

using ir::Type;

// In a pattern, V is a value of its type T, N one named value throughout, L a literal, K a small positive literal,
// B a condition, C a coordinate, S a positive size, E an `i32`, and U the unsigned type as wide as T.
// clang-format off
constexpr auto kIntegerPatterns = std::to_array<std::string_view>({
    "(V + V)", "(V + V)", "(V - V)", "(V * V)", "(V * L + L)", "(-V)", "(~V)", "(V & V)", "(V | V)", "(V ^ V)", "(V & L)",
    "(V // K)", "(V % K)", "(V // T(S))", "(V % T(S))", "((V * K + V) // K)", "(N // 4 * 4 + N % 4)", "(V // (L | 1))",
    "(V % (L | 1))", "(V // (V | 1))", "truncdiv(V, K)", "truncrem(V, V | 1)", "(if N != 0 { V % N } else { V })",
    "(V << K)", "(V >> K)", "(V << V)", "(V >> V)", "min(V, V)", "max(V, V)", "min(max(V, L), L)", "abs(V)", "sign(V)",
    "pow(V, K)", "pow(V, V % 5)", "(T(C) - T(C))", "(T(C) * L)", "bitcast_T(U(V))", "T(randint(S, C, -3, S))"});
// Adding 0.0 settles which zero `min` and `max` give, and the sign and payload of a NaN are never looked at.
constexpr auto kFloatPatterns = std::to_array<std::string_view>({
    "(V + V)", "(V + V)", "(V - V)", "(V * V)", "(V * V + V)", "(V * L)", "(V + L)", "(V / V)", "(V / L)", "(-V)", "abs(V)",
    "(min(V, V) + 0.0)", "(max(V, L) + 0.0)", "fma(V, V, V)", "sqrt(V)", "sign(V)", "floor(V)", "ceil(V)", "trunc(V)",
    "round(V)", "copysign(V, select(isnan(N), 1.0, N))", "fmod(V, V)", "nextafter(V, V)", "ldexp(V, E)",
    "frexp_mantissa(V)", "T(frexp_exponent(V))", "bitcast_T(U(C) * 2654435761)", "T(bitcast_U(select(isnan(N), 0.0, N)) >> 9)",
    "T(rand(S, C))", "(T(C) * L)", "(N - N)"});
// These products are exact, so fusing them changes nothing.
constexpr auto kExactProducts = std::to_array<std::string_view>({
    "(T(i8(E)) * T(i16(E)) + V)", "(V - T(i16(E)) * 0.25)", "(T(u8(C)) * T(i8(E)) - V)", "(T(i8(E)) * T(i8(E)))"});
constexpr auto kBoolPatterns = std::to_array<std::string_view>({
    "(B & B)", "(B & B)", "(B | B)", "(B ^ B)", "(~B)", "(B == B)", "(B < B)", "min(B, B)", "max(B, B)"});
constexpr auto kComparisons = std::to_array<std::string_view>({
    "(V < V)", "(V > L)", "(V <= L)", "(V >= V)", "(V == V)", "(V != L)", "(~(V < V))", "(N + L > N)"});
constexpr auto kFloatTests = std::to_array<std::string_view>({"isnan(V)", "isinf(V)", "(signbit(N) & (N == N))"});

constexpr auto kAccurateFunctions = std::to_array<std::string_view>({
    "exp", "log", "tanh", "sigmoid", "rsqrt", "erf", "sin", "cos", "exp2", "expm1", "log2", "log10", "log1p"});
constexpr auto kOtherFunctions = std::to_array<std::string_view>({
    "tan(%1)", "asin(%1)", "acos(%1)", "atan(%1)", "sinh(%1)", "cosh(%1)", "asinh(%1)", "acosh(%1)", "atanh(%1)", "erfc(%1)",
    "erfinv(%1)", "lgamma(%1)", "pow(%1, %2)", "atan2(%1, %2)", "hypot(%1, %2)", "(exp(%1) * %2)",
    "(tanh(%1) * 0.3 + %2)", "(%2 / (1.0 + exp(%1)))"});
// clang-format on

std::string text_of(Type type) { return std::string(name_of(type)); }

}  // namespace

Type Generator::any_type() { return choose_.chance(35) ? static_cast<Type>(choose_.below(13)) : usual_type_; }

Type Generator::arithmetic_type() {
  const Type type = any_type();
  return is_integer(type) || is_float(type) ? type : Type::F32;
}

std::string Generator::cast(const Value& value, Type type) {
  if (value.type == type) return value.text;
  // From a float, a `u64` of 2^63 or more is not defined.
  const bool through_i64 = type == Type::U64 && is_real(value.type);
  return fill(through_i64 ? "%1(i64(%2))" : "%1(%2)", {text_of(type), value.text});
}

std::string Generator::value(Type type, int depth) {
  return choose_.part([&] {
    switch (depth <= 0 ? 0 : choose_.weighted({25, is_half(type) ? 3 : 50, 12, 6, 7})) {
      case 0: return leaf(type);
      case 1:
        if (type == Type::Bool) return condition(depth);
        if (is_half(type)) return expand("bitcast_T(u16(C) * 97)", type, depth);
        return expand(is_float(type) ? float_pattern() : choose_.pick(kIntegerPatterns), type, depth);
      case 2: {
        const Type from = static_cast<Type>(choose_.below(13));
        return cast({value(from, depth - 1), from}, type);
      }
      case 3: return expand("select(B, V, V)", type, depth);
      default: return expand("(if B { V } else { V })", type, depth);
    }
  });
}

std::string_view Generator::float_pattern() {
  const std::string_view pattern = choose_.pick(kFloatPatterns);
  // A division by a constant may become a product.
  const bool rounds_a_product = pattern.find_first_of("*/") != std::string_view::npos;
  return allows_contraction_ && rounds_a_product ? choose_.pick(kExactProducts) : pattern;
}

std::string Generator::expand(std::string_view pattern, Type type, int depth) {
  const std::string shared = pattern.find('N') != std::string_view::npos ? named(value(type, depth - 1)) : "";
  std::string text;
  for (const char c : pattern) {
    switch (c) {
      case 'V': text += value(type, depth - 1); break;
      case 'N': text += shared; break;
      case 'T': text += name_of(type); break;
      case 'U': text += "u" + std::to_string(8 * size_of(type)); break;
      case 'L': text += literal(type); break;
      case 'K': text += std::to_string(choose_.pick({2, 3, 1, 4, 5, 7, 8, 10, 16, 31, 100})); break;
      case 'B': text += condition(depth - 1); break;
      case 'C': text += coordinate(2).text; break;
      case 'S': text += positive_extent().text; break;
      case 'E': text += value(Type::I32, depth - 1); break;
      default: text += c;
    }
  }
  return text;
}

std::string Generator::leaf(Type type) {
  switch (choose_.weighted({8, 42, values_.empty() ? 0 : 30, 12, 8, 3, loops_.size() < 2 ? 0 : 8})) {
    case 0: return literal(type);
    case 1: return load(type);
    case 2: return cast(choose_.chance(50) ? choose_.pick(values_) : values_.back(), type);
    case 3: return cast({fill("i64(%1)", {coordinate(2).text}), Type::I64}, type);
    case 4: return padded_load(type);
    case 6: return diagonal_value(type);
    default: return new_scalar(type);
  }
}

std::string Generator::literal(Type type) {
  std::string number = std::to_string(choose_.between(0, 9));
  if (type == Type::Bool) return choose_.chance(50) ? "true" : "false";
  if (!is_integer(type)) {
    number = choose_.pick(
        {"1.0", "0.0", "0.5", "2.0", "-1.0", "-0.0", "0.1", "3.0", "-7.25", "1e-3", "255.0", "1e30", "-inf", "nan"});
  } else if (choose_.chance(20)) {
    const ir::Bits top_bit = ir::Bits{1} << (8 * size_of(type) - 1);
    const ir::Bits bits =
        wrap_to(type, choose_.pick({top_bit - 1, top_bit, ~ir::Bits{0}, top_bit / 2, ir::Bits{0x9E3779B97F4A7C15}}));
    number = is_signed(type) ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
  } else if (is_signed(type) && choose_.chance(30)) {
    number = "-" + number;
  }
  return fill("%1(%2)", {text_of(type), number});
}

std::string Generator::load(Type type) {
  const std::size_t source = choose_.weighted({40, inputs_.empty() ? 0 : 25, views_.empty() ? 0 : 60});
  if (source != 0) {
    const View view = choose_.pick(source == 1 ? inputs_ : views_);
    if (!view.hidden && has_elements(view)) {
      Coordinates at = view.prefix;
      for (const Extent& extent : view.extents) at.push_back(within(extent));
      return cast({element(view.name, at), view.type}, type);
    }
  }
  const Type stored = choose_.chance(15) ? any_type() : type;
  return cast({new_input(stored, read_coordinates()), stored}, type);
}

/// A load that is in bounds only where its guard holds.
std::string Generator::padded_load(Type type) {
  Coordinates at;
  std::string guard;
  for (const Coordinate& whole : read_coordinates()) {
    if (choose_.chance(30)) {
      at.push_back(whole);
      continue;
    }
    const Extent before = choose_.between(0, 3);
    const Extent core = whole.extent - (before + choose_.between(0, 3));
    at.push_back({fill("(%1 - %2)", {whole.text, before.text}), core});
    guard += fill("(%1 >= 0) & (%1 < %2) & ", {at.back().text, core.text});
  }
  return fill("(if %1true { %2 } else { %3 })", {guard, new_input(type, at), literal(type)});
}

/// A costly function of the sum or difference of two loop variables, as a relative position's bias is.
std::string Generator::diagonal_value(Type type) {
  const std::string distance =
      fill("abs(%1 %2 %3)", {loops_.back().text, choose_.pick({"-", "+"}), loops_[loops_.size() - 2].text});
  const Extent buckets = positive_extent();
  const Coordinate bucket{fill("min(i64(sqrt(f32(%1) / 3.0) * 2.5), %2 - 1)", {distance, buckets.text}), buckets};
  return choose_.chance(50) ? new_input(type, {bucket}) : cast({bucket.text, Type::I64}, type);
}

std::string Generator::condition(int depth) {
  return choose_.part([&] {
    switch (choose_.weighted({40, 8, depth >= 0 ? 30 : 0, depth > 0 ? 25 : 0, depth > 0 ? 4 : 0})) {
      case 0: return index_condition();
      case 1: return leaf(Type::Bool);
      case 2: {
        const Type type = arithmetic_type();
        return expand(choose_.pick(kComparisons), type, depth);
      }
      case 3: return expand(choose_.pick(kBoolPatterns), Type::Bool, depth);
      default: return expand(choose_.pick(kFloatTests), usual_type_ == Type::F64 ? Type::F64 : Type::F32, depth);
    }
  });
}

/// For a float, a small multiple of 1/4: their sum is the same in any order.
std::string Generator::summand(Type type) {
  if (is_integer(type)) return value(type, 2);
  if (has_rounding_sums_) return new_input(type, read_coordinates(), "-4.1 4.1");
  switch (choose_.weighted({5, 3, 2})) {
    case 0: return new_input(type, read_coordinates(), "-4 4");
    case 1: return fill("(%1(%2 % 17 - 8) * 0.25)", {text_of(type), value(Type::I32, 2)});
    default: return fill("(if %1 { %2 } else { 0.5 })", {condition(1), new_input(type, read_coordinates(), "-4 4")});
  }
}

std::string Generator::rounded_value(Type type) {
  switch (choose_.weighted({10, 6, type == Type::F32 ? 1 : 0})) {
    case 0: return fill("%1(%2)", {std::string(choose_.pick(kAccurateFunctions)), value(type, 2)});
    case 1: {
      const std::string_view pattern = choose_.pick(kOtherFunctions);
      return fill(pattern, {summand(type), summand(type)});
    }
    default: return expand("randn(S, C)", type, 1);
  }
}

}  // namespace lanewise::testing
