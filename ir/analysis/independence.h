#pragma once

#include "ir/analysis/facts.h"
#include "ir/analysis/walk.h"

namespace lanewise::ir {

/// Whether it is proved that no two iterations of `loop` touch one element of `buffers`, taken as one buffer. The
/// facts are those outside it.
bool touches_apart(Facts& facts, const For& loop, const BufferSet& buffers);

/// A sliding window in which one iteration of `loop` leaves values for the next, so that they run in order; or null.
const Buffer* carried_window(Facts& facts, const For& loop);

/// The buffers, declared outside `loop`, for which the order of its iterations may matter: a window, those of its
/// scatter-adds, and with `stores_too` those of its plain stores, unless they are written apart.
std::vector<const Buffer*> contended_buffers(Facts& facts, const For& loop, bool stores_too);

/// A condition on the sizes under which `loop` has no contended buffers, or null if none is found.
Expr condition_for_independence(Facts& facts, const For& loop, bool stores_too);

/// Whether the block feeds a reduction of a `Fold` outside it.
bool feeds_outer_fold(const Block& block);

/// Whether running an iteration twice gives what running it once does.
bool is_repeatable(const For& loop);

}  // namespace lanewise::ir
