#pragma once

#include <optional>
#include <string>

#include "heuristics/plan.h"
#include "heuristics/target.h"

namespace lanewise::heuristics {

/// A loop that could become the vector dimension.
struct Candidate {
  int lanes;
  std::int64_t most_trips;
  Work vector_work;
  Work scalar_work;
};

struct Objection {
  Rule rule;
  std::string reason;
};

/// The two rules that keep a loop scalar where vector code would lose.
std::optional<Objection> object_to(const Candidate& candidate, const Settings& settings, const Target& target);

}  // namespace lanewise::heuristics
