#pragma once

#include "ir/analysis/work.h"

namespace lanewise::heuristics {

using ir::estimate_block;
using ir::estimate_loop;
using ir::estimate_turn;
using ir::kTaskCost;
using ir::Prices;
using ir::Work;

}  // namespace lanewise::heuristics
