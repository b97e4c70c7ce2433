#pragma once

// Values as C++, for a generated program that calls the entry points.

#include <lanewise/lanewise.hpp>

namespace lanewise::aot {

/// `number`, which must fit `type`, as an entry point takes it.
std::string literal(Type type, const Argument& number);

std::string string_literal(std::string_view text);

}  // namespace lanewise::aot
