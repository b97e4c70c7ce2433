#pragma once

#include <string>

#include "ir/kernel.h"

namespace lanewise::ir {

/// `.loop` text that parses to a kernel with the same meaning and labels, and that prints as the same text again.
/// Shared and large subexpressions get names, and names are made valid and unique.
std::string print(const Kernel& kernel);

/// The same, and then the kernel's schedule if it has one.
std::string print_with_schedule(const Kernel& kernel);

/// Gives loops and locals the names that `print` would, so that a schedule means the same for the kernel and its text.
/// Only a builder can give two of them one name in one scope.
void adopt_printed_names(Kernel& kernel);

/// The same as `print`, with comments that give all else that can reach a message: source lines, and names that were
/// changed. It ends with the schedule. Kernels with the same text here can share their compiled code, so this is the
/// key for a cache.
std::string print_with_locations(const Kernel& kernel);

/// One line for a message. A very large expression is cut short with "...".
std::string print(Expr expr);

}  // namespace lanewise::ir
