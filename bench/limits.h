#pragma once

// The two roofs of the roofline, as work to time beside a kernel. Neither comes from lanewise's compiler.

#include "bench/timing.h"
#include "bench/work.h"

namespace lanewise::bench {

/// Independent multiply-adds on the widest registers, on each of `threads` threads of the built-in pool.
Contender peak_arithmetic(int threads);
/// The `f32` operations in one run of that.
double flops_of_peak_arithmetic(int threads);

/// Reads, writes and updates as many bytes as `traffic`, in order and with the widest registers.
Contender stream(const Traffic& traffic, int threads);

}  // namespace lanewise::bench
