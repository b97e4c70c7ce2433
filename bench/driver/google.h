#pragma once

#include "bench/timing.h"

namespace lanewise::bench {

/// A `Sampler` that has Google Benchmark run the slice, with a repetition for each sample. It uses that library's
/// global registry, so it is for one thread at a time, and not for use inside another benchmark.
std::vector<double> sample_with_google_benchmark(const TimeSlice& slice);

}  // namespace lanewise::bench
