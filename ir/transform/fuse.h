#pragma once

#include <optional>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// The loop that `fuse` can join to the one before it: the statement itself, or all that its `Fold` holds; or null.
const For* fusible_loop(const Stmt& stmt);

/// How many times `shorter` goes into `longer`, if it is proved to go evenly and neither is negative.
std::optional<Polynomial> exact_ratio(Facts& facts, const Polynomial& longer, const Polynomial& shorter);

/// The buffers that both blocks touch and at least one writes.
std::vector<const Buffer*> buffers_passed(const Block& first, const Block& second);

}  // namespace lanewise::ir
