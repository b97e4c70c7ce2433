#pragma once

#include <cstdint>
#include <string>

#include "tests/support/choices.h"

namespace lanewise::testing {

struct RandomKernel {
  /// `.loop` text, with `# input` comments for `Arguments`.
  std::string source;
  /// Whether iterations store different values to one element, so that only deterministic mode has one right answer.
  bool needs_deterministic = false;
  bool may_fail = false;
};

struct Restraints {
  /// Roughly. Compile time goes with it.
  int most_statements = 24;
  /// Whether the outcome must be the same if `a * b + c` is rounded once.
  bool allows_contraction = false;
  /// Whether it is built around a nest in the shape that some pass waits for. Such a nest may take more iterations.
  bool has_motif = false;
  /// Whether it is instead a chain of locals, or a loop that adds to several parts of its buffers.
  bool has_memory_motif = false;
  /// Whether it may have ordered loops, variables, scans and bounds from data.
  bool has_order = false;
  /// Whether its float sums round, so that it has no one right outcome.
  bool has_rounding_sums = false;
};

/// A valid kernel that is rich in what the passes look for. No statement runs more than about `most_iterations` times.
///
/// With its `Arguments` it has one right outcome. A few kernels fail at run time, and never in a way that a compiler
/// may drop. What the IR leaves open (rounding, the bits of a NaN) is only ever stored, so `find_difference` can judge
/// it.
RandomKernel random_kernel(Choices& choices, std::int64_t most_iterations = 3'000, Restraints restraints = {});

/// A valid kernel of one plain loop, dense in arithmetic idioms: joins of bits, wide products, saturation, selects.
RandomKernel random_formulas(Choices& choices, bool allows_contraction);

}  // namespace lanewise::testing
