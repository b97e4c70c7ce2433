// The forms of `stage`, which says where a value is computed and how it is stored. stage.cpp lists them.
#pragma once

#include <string_view>
#include <vector>

#include "ir/analysis/coordinates.h"
#include "ir/transform/verb.h"

namespace lanewise::ir {

void stage_local_at(Workspace& workspace, Block& region, const Step& step);
void stage_local_per_read(Workspace& workspace, Block& region, const Step& step);
void stage_local_over(Workspace& workspace, Block& region, const Step& step);
void stage_copy(Workspace& workspace, Block& region, const Step& step);
void stage_values_over(Workspace& workspace, Block& region, const Step& step);
void stage_values_per_diagonal(Workspace& workspace, Block& region, const Step& step);
void stage_values_per_row(Workspace& workspace, Block& region, const Step& step);
void stage_values_from(Workspace& workspace, Block& region, const Step& step);

/// The one local of this name that the region declares. Throws `IllegalStep` if there is not just one.
const Buffer* local_named(const Block& region, std::string_view name);

/// The one loop that `label` names. Throws `IllegalStep` if there is not just one.
const For& loop_named(const Workspace& workspace, const Block& region, std::string_view label);

/// The loop that is all of the statement, but for a `Fold` around it; or null.
For* loop_of(Stmt& stmt);

/// Drops locals that are no longer touched, but for the checks of their lengths, and simplifies the region.
void retire_locals(Workspace& workspace, Block& region, const BufferSet& locals);

}  // namespace lanewise::ir
