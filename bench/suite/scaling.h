#pragma once

// How a kernel's time and scratch memory grow with its run-time sizes.

#include "bench/inputs.h"

namespace lanewise::bench {

/// Inputs with about ten times the elements of `given`, on which the kernel does not fail, if such are found. All sizes
/// or else one are multiplied by a whole number, which keeps them divisible by whatever divided them.
std::optional<Inputs> grow_inputs(const Source& source, const CompiledKernel& checked, const Inputs& given);

/// The most memory that a run on one thread holds from the host at a time. Small locals are on the stack instead.
std::size_t peak_scratch_bytes(const Kernel& kernel, const Inputs& inputs);

/// Prints a line for each kernel that has sizes, and gives the number of those that could not be measured.
int report_scaling(std::span<const Source> sources);

}  // namespace lanewise::bench
