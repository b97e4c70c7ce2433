#pragma once

#include "heuristics/plan.h"
#include "heuristics/settings.h"
#include "ir/analysis/facts.h"
#include "ir/kernel.h"
#include "vectorize/report.h"
#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {

/// Applies a plan to a normalized kernel. It may add to the assumptions of `facts`, and then forbids more.
Function vectorize(const ir::Kernel& kernel, const heuristics::Plan& plan, const heuristics::Settings& settings,
                   ir::Facts& facts, Report& report);

}  // namespace lanewise::vectorize
