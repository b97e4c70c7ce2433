#pragma once

#include <chrono>
#include <functional>

#include "api/arguments.h"
#include "bench/inputs.h"

namespace lanewise::bench {

using Nanoseconds = std::chrono::duration<double, std::nano>;

struct Timing {
  double median_ns = 0;
  double min_ns = 0;
  /// The distance between the quartiles, as a share of the median.
  double spread = 0;
  std::size_t samples = 0;
};

/// Of at least one sample.
Timing summarize(std::vector<double> samples_ns);

/// One way to run a kernel, with the arguments of `CompiledKernel::call`.
using Variant = std::function<void(void* const* arguments)>;

Variant variant_of(const CompiledKernel& compiled);

/// Times variants of one kernel in turns, so that a change in the machine's pace touches them alike. They all work
/// on one copy of the inputs, and every run finds its in-place arguments as they were given.
class Race {
 public:
  Race(const Kernel& kernel, Inputs inputs, std::vector<Variant> variants);

  /// Gives each variant a turn of about this length, and of one run at least.
  void run_round(Nanoseconds turn);

  /// After a round or more.
  Timing timing(std::size_t variant) const { return summarize(samples_[variant]); }
  /// The size of all buffers, with those that are updated in place counted twice.
  std::size_t bytes_moved() const { return bytes_moved_; }

 private:
  struct Original {
    Tensor content;
    std::byte* place;
  };

  /// The time of one run, as the mean of `runs`.
  Nanoseconds time(const Variant& variant, int runs);

  Inputs inputs_;
  api::BoundArguments arguments_;
  std::vector<Original> originals_;
  std::vector<Variant> variants_;
  std::vector<std::vector<double>> samples_;
  std::size_t bytes_moved_ = 0;
  std::size_t rounds_ = 0;
};

struct TimedCompile {
  CompiledKernel compiled;
  double milliseconds;
};

/// With `options.cache`, the time is that of a compile which finds its code in the cache.
TimedCompile timed_compile(const Kernel& kernel, const Options& options);

/// Such as "12.3 us".
std::string format_time(double nanoseconds);

}  // namespace lanewise::bench
