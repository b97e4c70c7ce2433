#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::runtime {

constexpr int kMaxThreads = 1024;

/// The process's pool of exactly `threads` threads, or at 0 one for each CPU that its affinity mask and its quota
/// allow. No thread starts before it is needed. It also works in the child of a `fork()`.
ThreadPool& built_in_pool(int threads);

}  // namespace lanewise::runtime
