#pragma once

#include <functional>

#include "ir/analysis/liveness.h"

namespace lanewise::ir {

/// Makes each load and store of `block` access the element that `redirect` gives for its own. Unlike `Substitution`,
/// it also takes IR that is not normalized.
void redirect_accesses(Context& context, Block& block, const std::function<Element(Element)>& redirect);

}  // namespace lanewise::ir
