#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "heuristics/overrides.h"
#include "ir/schedule.h"

namespace lanewise::heuristics {

enum class Isa : std::uint8_t { Sse42, Avx2, Avx512, Neon };
enum class Vectorize : std::uint8_t { Auto, Always, Never };

/// Everything, besides the kernel, that decides what C++ is emitted.
struct Settings {
  Isa isa = Isa::Avx2;
  /// Whether the CPU's gather instructions beat a load for each lane.
  bool fast_gather = false;
  /// Whether it has dot-product instructions: for bytes (VNNI, or NEON's), and for `bf16`.
  bool dots_bytes = false;
  bool dots_bf16 = false;
  Vectorize vectorize = Vectorize::Auto;
  /// The thresholds of the non-contiguous rule; unset means the target's own.
  std::optional<int> non_contiguous_limit;
  std::optional<double> non_contiguous_share;
  bool trust_bounds = false;
  bool deterministic = false;
  bool contract = false;
  /// Whether the code may rest on assumptions about run-time sizes, and return `kUnusualSizes` when one is false.
  bool assume_usual_sizes = true;
  /// A block with more loops gives each of its nests a C++ function.
  int most_loops_in_function = 32;
  std::vector<std::string> disabled_passes;
  /// By `Nest::name`. The options above outrank them.
  std::map<std::string, NestOverrides, std::less<>> nests;
  /// From a tuning record. They follow the kernel's own steps, and one that does not apply is left out.
  std::vector<ir::Step> steps;
};

}  // namespace lanewise::heuristics
