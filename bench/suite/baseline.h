#pragma once

#include "bench/timing.h"

namespace lanewise::bench {

/// What a user has without lanewise's vectorizer: the kernel's scalar C++, built by `g++ -O3 -march=native` with its
/// own vectorizer on, and run on one thread. What g++ builds is kept in the build folder, by content.
Variant build_baseline(const Kernel& kernel);

}  // namespace lanewise::bench
