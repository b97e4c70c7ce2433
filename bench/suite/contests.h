#pragma once

#include "bench/timing.h"

namespace lanewise::bench {

/// The nanoseconds that each contender took on one kernel.
using Times = std::vector<double>;

/// A comparison of several ways to run or compile a kernel.
struct Contest {
  std::string name;
  std::string description;
  /// Each ratio is another's time over the first's: above 1, the first is faster.
  std::vector<std::string> contenders;
  /// Throws if the contenders' outputs differ.
  std::function<Times(const Source& source, const Kernel& kernel)> measure;
};

/// The first is the default.
std::vector<Contest> all_contests();

}  // namespace lanewise::bench
