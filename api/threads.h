#pragma once

#include <lanewise/lanewise.hpp>

namespace lanewise::api {

constexpr int kMaxThreads = 1024;

/// The process's pool of exactly `threads` threads, or one for each CPU at 0. No thread starts before it is needed.
ThreadPool& built_in_pool(int threads);

}  // namespace lanewise::api
