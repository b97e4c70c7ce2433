#pragma once

// What the heuristics that place and lay out locals share.

#include <vector>

#include "heuristics/scheduler.h"

namespace lanewise::heuristics {

/// The locals that a kernel declares, in order. None for a kernel of over `most_nodes`: each attempt on a local goes
/// over all of it.
std::vector<const ir::Buffer*> locals_of(const ir::Block& body, std::size_t most_nodes);

/// The estimated number of elements.
double typical_length(const ir::Facts& facts, const ir::Buffer& buffer);

/// Whether the local is likely to leave the second cache. One with a size that has no hint counts as large.
bool is_large(Scheduler& scheduler, const ir::Buffer& local);

/// Where the local is first written.
ir::Location location_of_store(const ir::Block& body, const ir::Buffer* local);

}  // namespace lanewise::heuristics
