#pragma once

// Choices that replace the heuristics' own. Each is a request: the planner follows it only as far as that is legal.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/schedule.h"

namespace lanewise::heuristics {

/// The most lanes of a vector, after unrolling.
constexpr int kMaxLanes = 64;
constexpr int kMaxUnroll = 8;
/// The grain changes by at most this factor, either way.
constexpr double kMaxGrainFactor = 1024;

/// Which loops of a nest run as vectors. The value is how deeply loops nest in them, themselves included.
enum class Dimension : std::uint8_t { Scalar, Inner, Outer, SecondOuter };
/// How to load from offsets that follow no pattern.
enum class Gather : std::uint8_t { Lanes, Hardware };

struct NestOverrides {
  std::optional<Dimension> dimension;
  std::optional<int> lanes;
  std::optional<int> unroll;
  std::optional<double> grain;  ///< A factor on the least work of a thread's task.

  bool operator==(const NestOverrides&) const = default;
};

struct Overrides {
  std::vector<std::string> disabled;  ///< Passes and techniques.
  std::optional<Gather> gather;
  std::map<std::string, NestOverrides, std::less<>> nests;  ///< By `Nest::name`.
  std::vector<ir::Step> steps;                              ///< They stand in for the heuristics that reshape loops.

  bool operator==(const Overrides&) const = default;
};

std::string_view name_of(Dimension dimension);
std::string_view name_of(Gather gather);

/// Such as "without tile; gather by lanes; nest i,j: lanes 16, unroll 2". Empty if nothing is overridden.
std::string describe(const Overrides& overrides);

}  // namespace lanewise::heuristics
