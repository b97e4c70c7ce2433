#pragma once

#include <cstdint>
#include <string_view>

namespace lanewise::jit {

/// Adds a function to /tmp/perf-PID.map, where perf looks up the names of generated code. No failure is reported.
void add_to_perf_map(std::string_view name, std::uint64_t address, std::uint64_t size);

}  // namespace lanewise::jit
