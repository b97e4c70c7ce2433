#pragma once

// From what a command line names to kernels and their inputs.

#include "bench/inputs.h"
#include "cli/request.h"

namespace lanewise::cli {

/// The request's files, each with only the kernels that `--kernel` chooses. There is at least one in all.
std::vector<bench::Source> read_sources(const Request& request);

/// Such as "softmax, gelu".
std::string kernel_names(const std::vector<bench::Source>& sources);

/// The numbers and arrays that `--arg` gives to `kernel`.
bench::Inputs read_arguments(const Kernel& kernel, std::span<const Assignment> arguments);

/// Among several kernels, an `--arg` is for those that have such a parameter. This refuses one that none has.
void require_known_arguments(const std::vector<bench::Source>& sources, std::span<const Assignment> arguments);
/// `read_arguments`, of those that are for `kernel`.
bench::Inputs read_matching_arguments(const Kernel& kernel, std::vector<Assignment> arguments);

}  // namespace lanewise::cli
