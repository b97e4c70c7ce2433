#pragma once

#include <string>

#include "ir/kernel.h"

namespace lanewise::ir {

/// `.loop` text that parses to a kernel with the same meaning and labels, and that prints as the same text again.
/// Shared and large subexpressions get names, and names are made valid and unique.
std::string print(const Kernel& kernel);

/// The same with comments that give all else that can reach a message: source lines, and names that were changed.
/// It ends with the schedule. Kernels with the same text here can share their compiled code, so this is the key for a
/// cache.
std::string print_with_places(const Kernel& kernel);

/// One line for a message. A very large expression is cut short with "...".
std::string print(Expr expr);

}  // namespace lanewise::ir
