#pragma once

#include <chrono>

#include "bench/statistics.h"
#include "bench/workspace.h"

namespace lanewise::bench {

using Nanoseconds = std::chrono::duration<double, std::nano>;

/// A variant and where it works. A yardstick, which brings its own memory, has no workspace.
struct Contender {
  Variant run;
  std::shared_ptr<const Workspace> workspace;
  std::vector<const Tensor*> own_memory;
  bool is_cold = false;  ///< Its memory is flushed from the caches before each run.
};

/// The timed part of one contender's slice.
struct TimeSlice {
  int samples;
  int runs_per_sample;
  /// Makes the runs of one sample, and gives the time that they took together.
  std::function<Nanoseconds()> time_sample;
};

/// Takes a slice's samples, and gives the nanoseconds of one run in each.
using Sampler = std::function<std::vector<double>(const TimeSlice& slice)>;

std::vector<double> sample_in_a_loop(const TimeSlice& slice);

/// Times contenders interleaved, so that drift in the machine's speed affects all alike. Every run finds its in-place
/// arguments as they were given.
class Race {
 public:
  explicit Race(std::vector<Contender> contenders, Sampler sampler = sample_in_a_loop);

  /// Gives each contender a slice of about this length, and of one run at least. Runs that do not count come first,
  /// for up to five times as long, or ten after a contender with other memory.
  void run_round(Nanoseconds slice);
  /// Runs rounds for about this long for each contender. While the ratio of one of the first `compared` to the very
  /// first is uncertain by over 1%, it goes on for up to three times as long.
  void run_for(Nanoseconds each, std::size_t compared);

  /// After a round or more.
  Timing timing(std::size_t contender) const { return summarize(samples_[contender]); }
  /// One's time over another's, paired round by round.
  Ratio ratio(std::size_t contender, std::size_t reference) const {
    return paired_ratio(slice_medians_[contender], slice_medians_[reference]);
  }

 private:
  /// Warms up, and gives the samples.
  std::vector<double> run_slice(std::size_t which, Nanoseconds slice);

  std::vector<Contender> contenders_;
  Sampler sampler_;
  std::vector<std::vector<double>> samples_;
  std::vector<std::vector<double>> slice_medians_;
  std::size_t rounds_ = 0;
  /// Who had the last slice.
  std::size_t last_ = 0;
};

/// The order of the slices in a round. Over `2 * contenders` rounds, each comes equally often in each place and after
/// each other one: a Williams design.
std::vector<std::size_t> order_of_slices(std::size_t contenders, std::size_t round);

struct TimedCompile {
  CompiledKernel compiled;
  double milliseconds;
};

/// With `options.cache`, the time is that of a compile which finds its code in the cache.
TimedCompile timed_compile(const Kernel& kernel, const Options& options);

}  // namespace lanewise::bench
