#pragma once

// All that the stages know of each ISA.

#include <vector>

#include "jit/cpu.h"

namespace lanewise::jit::backend {

/// An ISA, in the words of Clang and LLVM.
struct Target {
  const char* triple;
  const char* cpu;
  const char* features;
  /// One that runs the ISA, and whose timings stand in for all that do.
  const char* common_cpu;
  /// Further flags of `clang -cc1`.
  std::vector<const char*> flags;
  /// In bytes; 0 leaves it to LLVM.
  unsigned loop_alignment = 0;
  /// In bytes, if a vector register is wider than the stack is aligned.
  unsigned spill_alignment = 0;
  bool intel_syntax = false;
  bool has_mask_registers = false;
  bool has_structure_accesses = false;  ///< NEON's `ld2` to `st4`.
};

/// Also sets up LLVM's code generator for `isa`, so that a process pays only for those that it uses.
Target prepare_target(Isa isa);

}  // namespace lanewise::jit::backend
