#pragma once

#include <algorithm>

#include <lanewise/lanewise.hpp>

#include "bench/statistics.h"

namespace lanewise::bench {

/// What must agree for two times to be comparable. Other options, such as `vectorize`, are changes to be judged.
struct Conditions {
  std::string cpu;
  bool deterministic = false;
  int threads = 1;

  bool operator==(const Conditions&) const = default;
};

/// A yardstick's time in the rounds of one kernel, with the uncertainty of the ratio between the two.
struct YardstickTime {
  double ns = 0;
  double uncertainty = 0;
};

inline constexpr const char* kCopyYardstick = "copy";

/// As much of a result as a baseline keeps.
struct Figure {
  std::string name;
  std::string file;
  Conditions conditions;
  Sizes sizes;
  std::size_t bytes = 0;
  double median_ns = 0;
  std::map<std::string, YardstickTime> yardsticks;
  /// In a baseline, the way to `file` from the baseline's folder. Without it, `file` is sought from the working folder.
  std::string path;
};

/// How a figure stands to its baseline.
struct Verdict {
  double baseline_ns = 0;
  /// The time now over the baseline's, corrected for drift in the machine's speed.
  double slowdown = 1;
  /// The largest slowdown that passes as noise.
  double limit = 1;

  bool regressed() const { return slowdown > limit; }
};

/// The least times in which this machine could do a kernel's arithmetic, and move its bytes.
struct Roofline {
  double flops = 0;
  double compute_ns = 0;
  double memory_ns = 0;

  const char* bound() const { return compute_ns > memory_ns ? "compute" : "memory"; }
  double limit_ns() const { return std::max(compute_ns, memory_ns); }
};

/// Of one variant of one kernel, at one set of sizes.
struct Result {
  Figure figure;
  std::string variant;
  Timing timing;
  /// Of the longest buffer.
  std::int64_t elements = 0;
  Ratio over_copy;
  /// Unset for the first variant itself.
  std::optional<Ratio> over_first;
  /// Where the outputs differ from the first variant's, if they do.
  std::optional<std::string> difference;
  double compile_ms = 0;
  bool cached = false;
  std::optional<Verdict> verdict;
  /// Unset if the kernel's operations cannot be counted.
  std::optional<Roofline> roofline;

  double share_of(const Roofline& roofs) const { return roofs.limit_ns() / timing.median_ns; }
  double gflops_of(const Roofline& roofs) const { return roofs.flops / timing.median_ns; }
  double gb_per_second() const { return static_cast<double>(figure.bytes) / timing.median_ns; }
  double elements_per_second() const { return static_cast<double>(elements) / timing.median_ns * 1e9; }
};

}  // namespace lanewise::bench
