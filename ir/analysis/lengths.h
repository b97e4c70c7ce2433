#pragma once

#include <vector>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// The checks that a buffer's extents divide by no zero and that its length is at most `kMaxSize`, unless proved.
std::vector<Check> length_checks(Facts& facts, const Buffer& buffer);

}  // namespace lanewise::ir
