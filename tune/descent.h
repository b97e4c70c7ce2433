#pragma once

// Coordinate descent over a kernel's plan. It decides what to try, and leaves the timing to a `Referee`.

#include "api/recipe.h"

namespace lanewise::tuning {

class Referee {
 public:
  virtual ~Referee() = default;
  virtual bool has_time() const = 0;
  /// Whether `plan` is right, and faster than the last that was accepted.
  virtual bool accepts(const heuristics::Overrides& plan) = 0;
};

/// Changes one choice of `start` at a time, until no change helps or the time is up, and gives the last plan accepted.
/// No two plans that `referee` sees have the same code, nor that of `start` or of the default.
heuristics::Overrides descend(const Kernel& kernel, const api::Recipe& recipe, int threads, heuristics::Overrides start,
                              Referee& referee);

/// The C++ of a plan, without the comments that say how it was chosen.
std::string code_of(const Kernel& kernel, const api::Recipe& recipe, const heuristics::Overrides& plan);

/// How a plan differs from the default, for people. Empty for the default.
std::string describe_change(const Kernel& kernel, const api::Recipe& recipe, heuristics::Overrides plan);

}  // namespace lanewise::tuning
