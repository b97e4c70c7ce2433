#pragma once

// Small kernels to schedule, and their schedules as bare steps.

#include <fmt/format.h>

#include <regex>
#include <string>

#include "tests/codegen/examine.h"

namespace lanewise::testing {

/// Small inputs `a` and `b` keep every order of summation exact.
inline std::string kernel(const std::string& parameters, const std::string& body) {
  return fmt::format("# input a in -4 4\n# input b in -4 4\nkernel k({}) {{\n{}\n}}", parameters, body);
}

/// Without the comments that give the reasons.
inline std::string schedule_of(const std::string& source, const Options& options = {}) {
  return std::regex_replace(text_of(source, Format::Schedule, options), std::regex(" *#.*"), "");
}

}  // namespace lanewise::testing
