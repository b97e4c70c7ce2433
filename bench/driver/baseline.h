#pragma once

#include "bench/driver/result.h"

namespace lanewise::bench {

/// Figures of earlier runs, for any number of kernels, sizes and conditions.
struct Baseline {
  std::string file_name;
  std::vector<Figure> figures;

  /// Adds `newer`, in place of the figures for the same kernels, sizes and conditions. All others stay.
  void update(const std::vector<Figure>& newer);

  /// Whether a kernel of this name has a figure. If it has only under other conditions, that is a `UsageError` which
  /// names both.
  bool covers(const std::string& kernel, const Conditions& conditions) const;

  /// The figure to compare `now` with, or null for a kernel that is not covered. Other conditions or sizes are a
  /// `UsageError`.
  const Figure* find(const Figure& now) const;
};

/// A machine's speed drifts between runs, and differently for each kind of work. So `now` may take the time of `then`,
/// scaled by the largest slowdown among the yardsticks, plus `tolerance` and three standard errors.
Verdict judge(const Figure& now, const Figure& then, double tolerance);

/// Such as "the default variant on 2 threads".
std::string describe_variant(const Conditions& conditions);
/// Such as "cols=64 rows=4".
std::string describe_sizes(const Sizes& sizes);

}  // namespace lanewise::bench
