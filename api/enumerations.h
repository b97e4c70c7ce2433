#pragma once

// A cast can put any number into a public enumeration, and tables are indexed with them.

#include <string>

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

/// `value`, or a `UsageError` if it is past the `last` of its enumeration. `kind` says what it is.
template <class Enum>
Enum valid(Enum value, Enum last, std::string_view kind) {
  if (value > last) throw UsageError(std::to_string(static_cast<int>(value)) + " is not a valid " + std::string(kind));
  return value;
}

}  // namespace lanewise::api
