#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cpu.h"

namespace lanewise::jit {

/// What LLVM's machine-code analyzer finds for one iteration of a loop, with all data in the first-level cache.
struct LoopAnalysis {
  std::string cpu;  ///< Whose model it is.
  double cycles = 0;
  // Three lower bounds on `cycles`.
  std::string busiest_port;
  double port_cycles = 0;
  double chain_cycles = 0;  ///< The longest chain of dependent instructions from one iteration to the next.
  double issue_cycles = 0;  ///< The micro-operations, over the number that can be issued in a cycle.
};

/// `body` is assembly as `compile` writes it, and its calls are left out. The model is the host's if `isa` is its best,
/// or else a common CPU's. Nothing if the model lacks an instruction.
std::optional<LoopAnalysis> analyze_loop(std::string_view body, Isa isa);

}  // namespace lanewise::jit
