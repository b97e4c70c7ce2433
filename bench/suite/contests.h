#pragma once

#include "bench/suite/verdicts.h"
#include "bench/timing.h"

namespace lanewise::bench {

/// Throws unless several runs each on 1, 2, 3 and 8 threads all leave the same bytes.
void require_same_bytes(const Kernel& kernel, const Inputs& inputs, const std::function<Variant(int)>& on_threads);

/// The median time of the first variant, and that of each other by its ratio to the first in the same rounds.
Times time_interleaved(const Kernel& kernel, Inputs inputs, const std::vector<Variant>& variants);

/// A comparison of several ways to run or compile a kernel.
struct Contest {
  std::string name;
  std::string description;
  /// Each ratio is another's time over the first's: above 1, the first is faster.
  std::vector<std::string> contenders;
  /// Throws if the contenders' outputs differ.
  std::function<Times(const Source& source, const Kernel& kernel)> measure;
  /// The closing lines, if the table does not say it all.
  std::function<std::string(const std::vector<Row>& rows)> judge;
};

/// The first is the default.
std::vector<Contest> all_contests();

}  // namespace lanewise::bench
