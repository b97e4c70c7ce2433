#pragma once

// Where a kernel's time goes, estimated without running it: LLVM's model of each loop's cycles, times how often the
// loop runs at typical sizes.

#include "api/compile.h"
#include "explain/machine_loops.h"
#include "jit/analysis.h"

namespace lanewise::explanation {

struct HotLoop {
  int line = 0;  ///< Of the source.
  codegen::LoopFrequency frequency;
  double share = 0;  ///< Of the cycles in all loops.
  MachineLoop code;
  jit::LoopAnalysis analysis;
  double share_of_peak = 0;  ///< Its float arithmetic, over the most that the model does in as many cycles.

  /// "latency", "port" or "issue".
  std::string_view bottleneck() const;
};

struct Advice {
  std::string_view kind;  ///< "option", "schedule", "layout" or "source".
  int line = 0;           ///< Of the source; 0 for the whole kernel.
  std::string text;
  std::optional<double> speedup;  ///< Of the whole kernel, if the change was compiled and analyzed.
};

struct Profile {
  codegen::Generated generated;
  /// With line directives. Empty if this build makes no machine code for the target.
  std::string assembly;
  /// In all loops. 0 if the model lacks an instruction of a busy one.
  double cycles = 0;
  std::vector<HotLoop> hot_loops;  ///< The hottest first.
  std::vector<Advice> advice;
};

/// Without advice.
Profile profile_of(const Kernel& kernel, const api::Recipe& recipe);

}  // namespace lanewise::explanation
