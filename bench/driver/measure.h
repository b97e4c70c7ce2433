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

/// Times the entrants side by side, each for about `time`, and a plain copy with them. Those with equal inputs share
/// their memory, so that its placement favours none. `for_baseline` adds the other yardsticks.
std::vector<Result> measure(std::vector<Entrant> entrants, Nanoseconds time, bool for_baseline);

}  // namespace lanewise::bench
