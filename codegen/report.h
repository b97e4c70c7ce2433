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

/// The content of `lanewise explain`.
struct Report : vectorize::Report {
  std::vector<Remark> remarks;
  /// For each line of the C++, the line of the source that it came from, or 0.
  std::vector<int> origins;
};

}  // namespace lanewise::codegen
