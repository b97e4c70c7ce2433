#pragma once

// The schedules that are one change away from a given one. It knows a verb by the kinds of its arguments, so the steps
// of a new verb are tuned as soon as a heuristic chooses them.

#include <deque>
#include <string>
#include <vector>

#include "api/compile.h"
#include "ir/schedule.h"

namespace lanewise::tuning {

using Steps = std::vector<ir::Step>;

struct Variation {
  Steps steps;
  Steps changed;  ///< Those that are new. If one does not apply, the variation is pointless.
};

/// Whether `step`, of a record, did not apply.
bool leaves_out(const codegen::Generated& generated, const ir::Step& step);

/// The steps that the heuristics and the `recorded` ones added to the kernel's own, as a record that gives the same
/// code holds them.
Steps added_steps(const codegen::Generated& generated, const Steps& recorded);

class Variations {
 public:
  /// Around the schedule that `recipe` gives `kernel`. The loops that the kernel's own steps name are left alone.
  Variations(const Kernel& kernel, const api::Recipe& recipe, int threads);

  std::size_t step_count() const { return by_cost_.size(); }
  /// The changes to one step, or to its loop. Rank 0 is in the costliest nest, and a rank past the last has none.
  std::vector<Variation> of_step(std::size_t rank) const;

 private:
  struct Loop {
    std::string label;
    const Loop* parent;
    const Loop* nest;  ///< The outermost loop around it, or itself.
    double cost;       ///< Of all its runs.
  };
  class Builder;

  const Loop* find_loop(const std::string& reference) const;
  /// The costliest loop that the step names; null if none is left.
  const Loop* loop_of(const ir::Step& step) const;

  Steps own_;
  Steps steps_;
  std::deque<Loop> loops_;
  std::vector<std::size_t> by_cost_;  ///< Positions in `steps_`.
  bool has_threads_;
};

}  // namespace lanewise::tuning
