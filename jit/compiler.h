#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jit/cpu.h"

namespace lanewise::jit {

enum class Output : std::uint8_t {
  LlvmIr,    ///< Text, after optimization.
  Assembly,  ///< Text; for x86, in Intel syntax.
  /// The same instructions, under `.loc 1 LINE` directives. Code inlined from vec/ has the line that called it, and
  /// code that no single line of the source accounts for has line 0.
  AssemblyWithLines,
  /// A position-independent ELF object. Its only global symbols are the source's `extern "C"` functions.
  Object,
};

struct CompileOptions {
  /// Any, whatever the host runs.
  Isa isa = Isa::Sse42;
  /// Lets the kernel's `a * b + c` round once. The math functions' results stay the same.
  bool contract = false;
};

enum class Tuning : std::uint8_t {
  Host,     ///< For the host's CPU, if the ISA is its best.
  Generic,  ///< The same output on every machine.
};

/// Whether this build makes code for `isa`. Those of another processor than the host's are optional.
bool can_compile(Isa isa);

/// Compiles C++ that includes "vec/kernel.h" and nothing else, reading no file. Throws `Error`. Thread-safe.
std::string compile(std::string_view source, const CompileOptions& options, Output output,
                    Tuning tuning = Tuning::Host);

}  // namespace lanewise::jit
