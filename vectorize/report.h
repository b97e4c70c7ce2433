#pragma once

#include <string>
#include <vector>

namespace lanewise::vectorize {

struct AccessReport {
  int line = 0;
  std::string buffer;
  std::string action;  ///< "load", "store" or "add".
  std::string kind;    ///< "scalar", "uniform", "contiguous", "shuffled", "permuted", "gather" or "scatter".
  bool masked = false;
  std::string reason;  ///< Why it is no cheaper kind; may be empty.
};

struct CheckReport {
  int line = 0;
  std::string what;
};

/// What became of one innermost loop of the result.
struct LoopReport {
  int line = 0;
  std::string variable;
  std::string vector_variable;  ///< This loop's variable or an outer one; empty when scalar.
  int lanes = 1;
  int unroll = 1;
  std::string rule;  ///< Empty, "non_contiguous", "short_dimension" or "disabled".
  std::string reason;
  std::string tail;  ///< "none", "masked" or "overlapped".
  bool parallel = false;
  std::vector<AccessReport> accesses;
  std::vector<CheckReport> checks;
};

/// What the vectorizer chose.
struct Report {
  std::vector<LoopReport> loops;
  std::vector<CheckReport> checks_outside_loops;
  std::vector<std::string> assumptions;
};

}  // namespace lanewise::vectorize
