// Which loops depend on the order of their iterations.
#pragma once

#include <vector>

#include "ir/stmt.h"

namespace lanewise::ir {

/// The scans that run along the loop whose body, or a part of it, this is.
std::vector<const Scan*> own_scans(const Block& body);
bool has_break(const For& loop);

/// Whether the loop has a state of its own, a scan's or a `Break`'s, which a copy or a part of it would not share.
inline bool is_indivisible(const For& loop) { return has_break(loop) || !own_scans(loop.body).empty(); }
/// Whether it is marked `in order`, or holds a scan.
inline bool runs_in_order(const For& loop) { return loop.variable->is_ordered || !own_scans(loop.body).empty(); }

/// Whether a statement is or holds a loop that runs in order, or a variable's declaration.
bool involves_order(const Stmt& stmt);
bool involves_order(const Block& block);

}  // namespace lanewise::ir
