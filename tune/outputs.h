#pragma once

#include <set>

#include "bench/inputs.h"

namespace lanewise::tuning {

/// The buffers whose rounding the plan may change: those that a float sum, product or scatter-add flows into.
std::set<std::string> buffers_with_open_rounding(const Kernel& kernel);

/// What a kernel wrote under its default plan, which every other plan must write too.
class ExpectedOutputs {
 public:
  /// With `contract`, any float may be rounded differently.
  ExpectedOutputs(const Kernel& kernel, const bench::Inputs& results, bool contract);

  /// The bits must be equal, except in a NaN and where the IR leaves the rounding open.
  bool match(const bench::Inputs& results) const;

 private:
  struct Output {
    std::string name;
    bench::Tensor content;
    bool is_exact;
  };

  std::vector<Output> outputs_;
};

}  // namespace lanewise::tuning
