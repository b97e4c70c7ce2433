#pragma once

#include "bench/driver/result.h"

namespace lanewise::bench {

/// Results for people. The columns are settled first, so that each row can be printed as soon as it is measured.
struct Table {
  /// The first column's entries.
  std::vector<std::string> kernels;
  std::vector<std::string> variants;
  /// The size that is swept, if one is.
  std::optional<std::string> swept;
  bool with_baseline = false;
  /// Whether a kernel's name needs its file's to tell it from another.
  bool with_files = false;

  std::string title(const std::string& file, const std::string& kernel) const {
    return with_files ? file + ":" + kernel : kernel;
  }
  std::string heading() const;
  std::string row(const Result& result) const;
  /// The geometric mean of each variant's ratios to the first, where there are several.
  std::string footing(const std::vector<Result>& results) const;
};

/// A heading, and a line for each result. Text is quoted, and an apostrophe disarms any that a spreadsheet would take
/// for a formula.
std::string to_csv(const std::vector<Result>& results, const std::optional<std::string>& swept);

}  // namespace lanewise::bench
