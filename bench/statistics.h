#pragma once

#include <span>
#include <string>
#include <vector>

namespace lanewise::bench {

struct Timing {
  double median_ns = 0;
  double min_ns = 0;
  /// The distance between the quartiles, as a share of the median.
  double spread = 0;
  std::size_t samples = 0;
};

/// Of at least one sample.
Timing summarize(std::vector<double> samples_ns);

/// One time over another.
struct Ratio {
  double value = 1;
  /// The standard error, as a share of the value.
  double uncertainty = 0;
};

/// The median of the ratios of times that were taken side by side, at least one pair. Drift in the machine's speed
/// cancels in each pair, and a pair that something disturbed counts for little.
Ratio paired_ratio(std::span<const double> times, std::span<const double> references);

double geometric_mean(const std::vector<double>& values);

/// Such as "12.3 us".
std::string format_time(double nanoseconds);

}  // namespace lanewise::bench
