#pragma once

// Ways to look at what becomes of a kernel. Options without a target mean AVX2, whatever this CPU is.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include <lanewise/lanewise.hpp>
#include "codegen/report.h"

namespace lanewise::testing {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

codegen::Report report_on(const std::string& source, const Options& options = {});
/// Of a kernel that must end with exactly one innermost loop.
codegen::LoopReport only_loop(const std::string& source, const Options& options = {});
std::string text_of(const std::string& source, Format format, const Options& options = {});
std::string ir_after(const std::string& source, std::string_view pass, const Options& options = {});
/// Whether `pass` says that it changed something.
bool remarks(std::string_view pass, const std::string& source, const Options& options = {});

/// `source` with a comment that sets a size or scalar for `runs_right`.
std::string with(const std::string& source, std::string_view name, std::int64_t value);
/// Whether each pass and the machine code give the interpreter's outcome, with guard pages at either end of the
/// buffers.
::testing::AssertionResult runs_right(const std::string& source, const Options& options = {});
/// The same for the machine code alone, compiled once, for every value of the size `n` up to `most`.
::testing::AssertionResult runs_right_up_to(std::int64_t most, const std::string& source, const Options& options = {});
/// The message of the error that the machine code ends with, or "".
std::string failure_of(const std::string& source, const Options& options = {});

}  // namespace lanewise::testing
