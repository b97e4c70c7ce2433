#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "ir/op.h"

// What the parser and the printer must agree on.

namespace lanewise::ir::text {

/// How tightly an operator binds, loosest first. Everything that is no operator is an `Atom`.
enum class Level : std::uint8_t { Any, Comparison, Or, Xor, And, Shift, Sum, Product, Unary, Atom };

constexpr Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

constexpr Level level_of(Op op) {
  switch (op) {
    case Op::If: return Level::Any;
    case Op::Or: return Level::Or;
    case Op::Xor: return Level::Xor;
    case Op::And: return Level::And;
    case Op::Shl:
    case Op::Shr: return Level::Shift;
    case Op::Add:
    case Op::Sub: return Level::Sum;
    case Op::Mul:
    case Op::Div:
    case Op::FloorDiv:
    case Op::FloorMod: return Level::Product;
    case Op::Neg:
    case Op::Not: return Level::Unary;
    default: return is_comparison(op) ? Level::Comparison : Level::Atom;
  }
}

constexpr bool is_infix(Op op) { return level_of(op) >= Level::Comparison && level_of(op) <= Level::Product; }

constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"kernel", "size", "in", "out", "inout", "for", "if", "else", "local", "check", "true", "false", "inf", "nan"});
/// In the order of `BufferKind`.
constexpr auto kBufferKinds = std::to_array<std::string_view>({"in", "out", "inout", "local"});
/// In the order of `CheckKind`.
constexpr auto kCheckKinds =
    std::to_array<std::string_view>({"user", "bounds", "index", "division", "random_range", "size", "length"});
/// May wrap a loop bound, and means nothing. Printed IR of the first release has it.
constexpr std::string_view kComputedBound = "computed";

constexpr bool is_reserved(std::string_view word) {
  return std::ranges::find(kReservedWords, word) != kReservedWords.end();
}
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

}  // namespace lanewise::ir::text
