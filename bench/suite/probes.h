#pragma once

// Generated kernels that each stress one thing. Their data is small enough for the nearest caches.

#include "bench/source.h"

namespace lanewise::bench {

/// The iterations of every probe's outermost loop.
constexpr int kProbeTrips = 256;
/// A probe's arithmetic comes in steps of this many operations: independent multiplications and additions.
constexpr int kOperationsPerStep = 16;

/// The sum of `gathers` table look-ups and of `steps` of arithmetic. A look-up comes with a load and an addition.
Source gather_probe(int gathers, int steps);
/// Each load comes with an addition.
Source strided_load_probe(int loads);
Source strided_store_probe(int stores);
/// Each store comes with a load of its indices and an operation on them.
Source scatter_probe(int stores);
/// Each store comes with a load and a comparison.
Source masked_store_probe(int stores);
/// A little arithmetic on rows that are apart in memory, so that they cannot be joined.
Source row_probe(int length);

}  // namespace lanewise::bench
