#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "codegen/report.h"
#include "heuristics/scheduler.h"

namespace lanewise::codegen {

/// What may add steps to a kernel's own schedule.
enum class Advice : std::uint8_t { None, Record, RecordAndHeuristics };

Advice advice_for(const ir::Kernel& kernel, const heuristics::Settings& settings);

/// A copy of a kernel, taken through the passes and a schedule's steps. It stops after the stage called `last`.
struct Lowering {
  Lowering(const ir::Kernel& source, const heuristics::Settings& settings, Advice advice, std::string_view last = {});

  ir::Kernel kernel;
  ir::Workspace workspace;
  heuristics::Scheduler scheduler;
  std::vector<Remark> remarks;
};

}  // namespace lanewise::codegen
