#pragma once

#include <string>
#include <vector>

#include "vectorize/report.h"

namespace lanewise::codegen {

using vectorize::AccessReport;
using vectorize::CheckReport;
using vectorize::LoopReport;

struct Remark {
  std::string pass;
  int line = 0;
  std::string text;
};

/// How often the body of one `for` of the C++ runs in a call, at typical sizes.
struct LoopFrequency {
  int cpp_line = 0;
  std::string variable;
  std::string label;  ///< The loop's name in a schedule.
  int step = 1;
  double iterations = 0;
};

/// The content of `lanewise explain`.
struct Report : vectorize::Report {
  std::vector<Remark> remarks;
  /// For each line of the C++, the line of the source that it came from, or 0.
  std::vector<int> origins;
  std::vector<LoopFrequency> frequencies;
};

}  // namespace lanewise::codegen
