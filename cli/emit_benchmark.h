#pragma once

#include "bench/source.h"
#include "cli/request.h"

namespace lanewise::cli {

/// A Google Benchmark program that times each kernel of `source`, on the inputs that `bench` would draw. Its first
/// comment is the command that builds it, if it is saved as `file_name`.
std::string benchmark_program(const bench::Source& source, std::span<const Assignment> arguments,
                              const Options& options, std::string_view file_name);

}  // namespace lanewise::cli
