#pragma once

#include <span>
#include <utility>

#include "heuristics/settings.h"
#include "ir/kernel.h"

namespace lanewise::codegen {

/// Two verified kernels that do the work of one in turn. The first takes, of the buffers, only the parameters at the
/// positions `constants`. The kernel's schedule may hold only hints.
std::pair<ir::Kernel, ir::Kernel> split_constants(const ir::Kernel& kernel, std::span<const std::size_t> constants,
                                                  const heuristics::Settings& settings);

}  // namespace lanewise::codegen
