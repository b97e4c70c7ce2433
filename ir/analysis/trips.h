// How long a loop is, and how its iterations fill vectors.
#pragma once

#include <cstdint>

#include "ir/analysis/facts.h"

namespace lanewise::ir {

/// A guess at an `i64` expression's value: sizes are at their hints or of a usual size, and the loops around are
/// halfway.
std::int64_t typical_value(const Facts& facts, Expr expr);
/// Whether each size in it has a hint.
bool is_hinted(Expr expr);
double typical_trips(const Facts& facts, const For& loop);
/// Whether usual sizes skip this block of a statement: it is one of two ways, chosen by size, to run a recurrence.
bool is_unusual_side(const Facts& facts, const Stmt& stmt, const Block& side);
/// Proved bounds on `end - begin`.
Interval trip_range(Facts& facts, const For& loop);

/// The lanes that fill a register with the narrowest type that the loop computes in.
int natural_lanes(const For& loop, int register_bytes);
/// After how many iterations the patterns of the loop's loads repeat, of those that repeat within a few vectors.
int loop_period(Facts& facts, const For& loop, int lanes);

}  // namespace lanewise::ir
