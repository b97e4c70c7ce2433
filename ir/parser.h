#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

namespace lanewise::ir {

/// The kernels of a `.loop` file: at least one, each verified and with a `Context` of its own.
/// Throws `SourceError`, whose message names `file_name`.
std::vector<Kernel> parse(std::string_view text, std::string_view file_name);

/// A schedule apart from its kernel: bare steps, or one `schedule` block, whose kernel name is not looked at.
Schedule parse_schedule(std::string_view text, std::string_view file_name);

/// The line of the brace that closes a kernel of `text`.
int last_line_of(std::string_view text, std::string_view kernel_name);

/// A comment `# input NAME = VALUE`, or `# input NAME in LOW HIGH`. The numbers are as written, and not checked.
struct InputHint {
  std::string name;
  std::string value;  ///< Empty for a range.
  std::string low;
  std::string high;
  int line = 0;
};

/// The hints for a kernel of `text`, at most one for a name. A comment belongs to the kernel that it stands in or
/// before; for names that have no such comment, the nearest earlier one in the file counts, or else the first later.
std::vector<InputHint> input_hints(std::string_view text, std::string_view kernel_name);

}  // namespace lanewise::ir
