#include "bench/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lanewise::bench {
namespace {

/// For normal noise, the standard error of a median of n is this times the distance between the quartiles, over √n.
constexpr double kErrorOfMedian = 0.93;

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * (sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], position - below);
}

}  // namespace

Timing summarize(std::vector<double> samples_ns) {
  std::ranges::sort(samples_ns);
  const double median = quantile(samples_ns, 0.5);
  const double distance = quantile(samples_ns, 0.75) - quantile(samples_ns, 0.25);
  return {median, samples_ns.front(), median > 0 ? distance / median : 0, samples_ns.size()};
}

Ratio paired_ratio(std::span<const double> times, std::span<const double> references) {
  std::vector<double> logarithms(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) logarithms[i] = std::log(times[i] / references[i]);
  std::ranges::sort(logarithms);
  const double distance = quantile(logarithms, 0.75) - quantile(logarithms, 0.25);
  return {std::exp(quantile(logarithms, 0.5)), kErrorOfMedian * distance / std::sqrt(logarithms.size())};
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

std::string format_time(double nanoseconds) {
  for (const char* unit : {"ns", "us", "ms"}) {
    if (nanoseconds < 999.5) return fmt::format("{:.3g} {}", nanoseconds, unit);
    nanoseconds /= 1000;
  }
  return fmt::format("{:.2f} s", nanoseconds);
}

}  // namespace lanewise::bench
