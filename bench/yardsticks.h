#pragma once

// Fixed work to time beside a kernel. None of it comes from lanewise's compiler, and baselines hold its times, so what
// a yardstick does must never change.

#include "bench/timing.h"

namespace lanewise::bench {

/// Reads `bytes / 2` and writes as many, with the widest vectors and ordinary stores at every size. `memcpy` would
/// change its method with the size.
Contender plain_copy(std::size_t bytes);
/// What `plain_copy` runs.
void copy_plainly(const Tensor& from, const Tensor& to);

/// Independent vector operations, which slow down when the core is shared.
Contender busy_arithmetic();
/// A chain of operations that wait for each other, whose time follows the clock rate alone.
Contender serial_arithmetic();
/// `busy_arithmetic` on each of the built-in pool's threads at once.
Contender threaded_arithmetic(int threads);

}  // namespace lanewise::bench
