#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jit/cpu.h"

namespace lanewise::jit {

enum class Output : std::uint8_t {
  LlvmIr,    ///< Text, after optimization.
  Assembly,  ///< Text, in Intel syntax.
  Object,    ///< A position-independent ELF object.
};

struct CompileOptions {
  /// Any, whatever the host runs. Code for the host's best is also tuned for the host.
  Isa isa = Isa::Sse42;
  /// Lets the kernel's `a * b + c` round once. The math functions' results stay the same.
  bool contract = false;
};

/// Compiles C++ that includes "vec/kernel.h" and nothing else, reading no file. Throws `Error`. Thread-safe.
std::string compile(std::string_view source, const CompileOptions& options, Output output);

}  // namespace lanewise::jit
