#pragma once

#include <vector>

#include "ir/schedule.h"
#include "ir/stmt.h"

namespace lanewise::heuristics {

/// `specialize` steps for the sizes whose hints are short, where a normalized kernel would gain from a constant.
std::vector<ir::Step> fix_short_sizes(const ir::Block& body);

}  // namespace lanewise::heuristics
