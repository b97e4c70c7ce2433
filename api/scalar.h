#pragma once

// Single values in memory, of a type that is known only at run time.

#include <string>

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

/// A float of any size.
bool is_floating(Type type);

/// Writes `number` as a `type`. False, with nothing written, for an array or a number that an integer cannot hold.
[[nodiscard]] bool store_number(Type type, const Argument& number, void* memory);
Argument load_number(Type type, const void* memory);

double to_double(const Argument& number);
/// Floats have the fewest digits that tell them apart within `type`.
std::string to_text(const Argument& number, Type type = Type::F64);
/// Reads `true`, `false`, a decimal or hexadecimal integer, or a float.
std::optional<Argument> parse_number(std::string_view text);

}  // namespace lanewise::api
