#pragma once

#include "heuristics/contraction.h"
#include "heuristics/scheduler.h"

namespace lanewise::heuristics {

/// Takes one of the steps that must precede a register tile, if one is due, and gives what stands for the nest.
std::optional<ir::Block> prepare_contraction(Scheduler& scheduler, const Contraction& nest,
                                             const ir::Location& location);

}  // namespace lanewise::heuristics
