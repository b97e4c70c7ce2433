#pragma once

#include "bench/inputs.h"

namespace lanewise::bench {

/// One of a kernel's outermost loop nests, as a kernel named `KERNEL:LINE`.
struct Nest {
  Kernel kernel;
  /// As the earlier nests leave them. Locals and values that pass between nests are among the arrays.
  Inputs inputs;
};

/// Visits each nest in order, unless the kernel has only one. Of the schedule, the nests keep the hints.
void for_each_nest(const Kernel& kernel, Inputs inputs, const Options& options, const std::function<void(Nest)>& visit);

}  // namespace lanewise::bench
