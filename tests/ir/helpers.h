#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/printer.h"

namespace lanewise::ir {

using ::testing::HasSubstr;
using ::testing::Not;

inline Kernel parse_one(std::string_view text) { return parse(text, "test.loop").at(0); }

/// The message of the `SourceError` that `action` throws.
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const SourceError& error) {
    return error.what();
  }
  return "(accepted)";
}

/// Interprets with the addresses of `arguments`, and gives the failure's message, or "".
template <class... Arguments>
std::string run(const Kernel& kernel, Arguments&&... arguments) {
  const std::vector<void*> pointers{&arguments...};
  const std::optional<RunFailure> failure = interpret(kernel, pointers);
  return failure ? failure->message : "";
}

inline std::string repeat(std::string_view text, std::size_t count) {
  std::string result;
  for (; count > 0; --count) result += text;
  return result;
}

}  // namespace lanewise::ir
