#pragma once

// What the passes that save scratch memory share.

#include "ir/analysis/liveness.h"
#include "ir/transform/workspace.h"

namespace lanewise::ir {

using Buffers = std::vector<const Buffer*>;

/// Bounds on a buffer's size in bytes.
Interval bytes_of(Facts& facts, const Buffer& buffer);

/// The locals that are live only within `block`: those of `confined` that it touches, then those that it declares,
/// touches, and that may have `least_bytes`.
Buffers own_locals(Facts& facts, const Block& block, const LiveRanges& ranges, const Buffers& confined,
                   std::int64_t least_bytes);

/// For each statement of a block, those of `locals` that no other statement touches.
std::vector<Buffers> confined_to_statements(const Block& block, const LiveRanges& ranges, const Buffers& locals);

/// Gives each iteration of `loop` its own copy of those of `confined`, locals that nothing else touches, of which it
/// keeps to one row that may have `least_row` elements. Returns them. The facts are those inside the loop.
Buffers contract_to_rows(Workspace& workspace, For& loop, const Location& location, const Buffers& confined,
                         std::int64_t least_row);

/// The innermost loop that holds other loops and every access to `local`; or null.
const For* loop_confining(const Block& block, const Buffer* local);

/// What stands for a declaration that moves or goes, so that a bad length still fails there.
Block checks_of_declaration(Facts& facts, const Local& local, const Location& location);

/// Replaces the declarations of those of `replaced` that the block no longer touches by their checks.
void drop_declarations(Facts& facts, Block& block, const BufferSet& replaced);

/// Makes a statement for which `element_of` gives an element load or store another one.
void redirect(Context& context, Stmt& stmt, Element element);

/// A multiple of `multiple`, in sizes alone, that the loop's length never exceeds. Throws `IllegalStep` if none is
/// known.
Expr extent_for(Workspace& workspace, const For& loop, std::int64_t multiple = 1);

constexpr std::int64_t kMostStagedElements = 1 << 24;
/// Proves or assumes that a new local has at most so many elements, or throws `IllegalStep` about `subject`.
void require_small(Workspace& workspace, const std::vector<Expr>& extents, const std::string& subject);

}  // namespace lanewise::ir
