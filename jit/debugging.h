#pragma once

// What makes kernels visible to profilers and debuggers. The environment asks for it, so that it works in any host.

#include <string>
#include <string_view>

#include "jit/compiler.h"

namespace lanewise::jit {

/// Whether `LANEWISE_PERF` is set, to anything but 0.
bool is_profiling();
/// The same for `LANEWISE_DEBUG`.
bool is_debugging();

/// A kernel's name as tools show it: with `_` for all that an identifier cannot hold.
std::string symbol_name(std::string_view kernel_name);

/// An object with the same instructions as from `compile`, and with line and frame tables. The source is saved where a
/// debugger will look for it.
std::string compile_for_debugger(std::string_view source, const CompileOptions& options, std::string_view kernel_name);

}  // namespace lanewise::jit
