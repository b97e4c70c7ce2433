#pragma once

#include <span>
#include <string_view>

#include "heuristics/scheduler.h"

namespace lanewise::heuristics {

struct NamedHeuristic {
  std::string_view name;  ///< For `--disable`, `--after` and remarks.
  Heuristic run;
};

/// The heuristics that reshape loops, in the order in which they get their say.
std::span<const NamedHeuristic> all_heuristics();

}  // namespace lanewise::heuristics
