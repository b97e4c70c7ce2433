#pragma once

#include "bench/driver/result.h"
#include "bench/timing.h"

namespace lanewise::bench {

/// One variant of a kernel, ready to run.
struct Entrant {
  std::string variant;
  std::string file;
  Conditions conditions;
  TimedCompile code;
  Inputs inputs;
};

/// Of code that is compiled with `options` and runs here.
Conditions conditions_of(const Options& options);

struct Method {
  Nanoseconds time;           ///< For each entrant and each yardstick.
  bool for_baseline = false;  ///< Adds the yardsticks that a baseline keeps.
  bool is_cold = false;       ///< Flushes the arrays from the caches before each run.
};

/// Times the entrants side by side, with a plain copy and the limits of the roofline. Those with equal inputs share
/// their memory, so that its placement favours none.
std::vector<Result> measure(std::vector<Entrant> entrants, const Method& method);

}  // namespace lanewise::bench
