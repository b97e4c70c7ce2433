#pragma once

#include "bench/driver/baseline.h"
#include "cli/bench_plan.h"
#include "cli/flags.h"

namespace lanewise::cli {

/// `--baseline`, `--save-baseline` and `--tolerance`.
struct BaselineOptions {
  std::optional<std::string> to_check;
  std::optional<std::string> to_save;
  std::optional<double> tolerance;

  void declare(Flags& flags);
};

/// The baseline files of one run of `lanewise bench`.
class Baselines {
 public:
  /// Checks the files and options now, so that no time is spent on `jobs` in vain.
  Baselines(BaselineOptions options, const std::vector<Job>& jobs);

  bool in_use() const { return options_.to_check || options_.to_save; }
  /// Gives a verdict to each result that has a baseline, and tells whether all of them pass.
  bool judge(std::vector<bench::Result>& results) const;
  /// Adds the results to the file, but for those that regressed.
  void save(const std::vector<bench::Result>& results) const;

 private:
  BaselineOptions options_;
  double tolerance_;
  bench::Baseline held_;
};

std::string describe_regression(const bench::Result& result);

}  // namespace lanewise::cli
