#pragma once

#include "heuristics/target.h"
#include "ir/transform/workspace.h"

namespace lanewise::heuristics {

/// Has the contractions of a normalized kernel read `constants` from locals in panels, which loops at its start fill.
void pack_constants(ir::Workspace& workspace, const Target& target, ir::Kernel& kernel, const ir::BufferSet& constants);

}  // namespace lanewise::heuristics
