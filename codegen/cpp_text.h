#pragma once

// The pieces that C++ text is put together from. Nothing here decides anything.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace lanewise::codegen {

/// How tightly a piece of text holds together.
enum class Binding : std::uint8_t { Loose, Sum, Product, Prefix, Tight };

struct Text {
  std::string text;
  Binding binding = Binding::Tight;
};

Text call(std::string_view function, const std::vector<Text>& arguments);
Text member(const Text& object, std::string_view method, const std::vector<Text>& arguments);
Text subscript(const Text& object, const Text& position);
Text infix(const Text& left, std::string_view symbol, const Text& right);
Text prefix(std::string_view symbol, const Text& operand);
Text conditional(const Text& condition, const Text& chosen, const Text& otherwise);
Text number(std::int64_t value);
/// A constant of exactly its type.
Text typed_literal(ir::Type type, ir::Bits bits);
/// A constant that only has to convert to its type, as beside an operand of that type.
Text plain_literal(ir::Type type, ir::Bits bits);
/// A string literal with exactly these bytes.
Text quoted(std::string_view bytes);
/// Any text, made harmless inside a `//` comment.
std::string commented(std::string_view bytes);

/// `f32`, `Vec<f32, 8>` or `Mask<8>`.
std::string type_name(ir::Type type, int lanes);

}  // namespace lanewise::codegen
