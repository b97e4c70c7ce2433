#pragma once

#include <lanewise/tune.hpp>

namespace lanewise::python {

/// `tune` without the GIL, which Ctrl-C can interrupt between two candidates.
TuneResult tune_interruptibly(const Kernel& kernel, const Arguments& arguments, const Options& options, double budget,
                              ThreadPool* pool, std::size_t scratch_limit);

}  // namespace lanewise::python
