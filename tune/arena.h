#pragma once

// Where the plans of one kernel are checked and timed, on copies of the caller's arguments.

#include "bench/timing.h"
#include "tune/outputs.h"

namespace lanewise::tuning {

/// Of the default and a winner, each against the other.
struct Confirmation {
  double default_ns = 0;
  /// The winner's time over the default's, in each session.
  std::vector<double> ratios;

  /// Whether it won every session, and by a margin that is worth a record.
  bool holds() const;
  double tuned_ns() const { return default_ns * bench::summarize(ratios).median_ns; }
};

class Arena {
 public:
  /// Runs `standard`, the default plan, for the outputs to expect. `kernel` and `arguments` must outlive this.
  Arena(const Kernel& kernel, const Arguments& arguments, bench::Variant standard, bool contract);

  bool is_right(const bench::Variant& candidate) const;
  /// The candidate's time over the incumbent's, if it is clearly less. A loser is given up after a round or two.
  std::optional<double> duel(const bench::Variant& candidate, const bench::Variant& incumbent) const;
  /// The best of many noisy timings is biased, so the winner is timed against the default again, each time in new
  /// memory.
  Confirmation confirm(const bench::Variant& winner, bench::Nanoseconds time) const;

  double default_ns() const { return default_ns_; }
  bench::Nanoseconds shortest_confirmation() const;

 private:
  const bench::Inputs& results_of(const bench::Variant& variant) const;

  const Kernel& kernel_;
  const Arguments& arguments_;
  bench::Variant standard_;
  std::shared_ptr<const bench::Workspace> workspace_;
  ExpectedOutputs expected_;
  bench::Sampler sampler_;
  double default_ns_ = 0;
};

}  // namespace lanewise::tuning
