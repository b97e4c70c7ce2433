// Kernels in the child of a process that was busy with them.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>

#include "runtime/threads.h"
#include "tests/jit/child.h"

namespace lanewise::api {
namespace {

using jit::testing::in_child;
using jit::testing::status_of;

/// Hangs unless that many pieces run at the same time.
bool runs_at_once(int threads) {
  std::latch all_started(threads);
  const auto meet = [](void* latch, std::int64_t, std::int64_t) { static_cast<std::latch*>(latch)->arrive_and_wait(); };
  runtime::built_in_pool(threads).parallel_for(0, threads, 1, meet, &all_started);
  return all_started.try_wait();
}

bool covers_a_range_once(int threads) {
  std::vector<int> visits(100);
  const auto visit = [](void* counts, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) ++static_cast<int*>(counts)[i];
  };
  runtime::built_in_pool(threads).parallel_for(0, std::ssize(visits), 1, visit, visits.data());
  return std::ranges::count(visits, 1) == std::ssize(visits);
}

bool descendants_have_their_threads(int generations) {
  std::atomic<bool> right = covers_a_range_once(3);
  {
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && right) right = covers_a_range_once(3);
    });
    for (int i = 0; i < 4 && generations > 0; ++i) {
      const auto child = [&] {
        return runs_at_once(3) && runs_at_once(4 + generations) && descendants_have_their_threads(generations - 1);
      };
      if (status_of(in_child(child)) != 0) return false;
    }
  }
  return right;
}

TEST(Fork, ChildrenAndGrandchildrenHaveAllTheirThreads) { EXPECT_TRUE(descendants_have_their_threads(2)); }

TEST(Fork, AChildsPoolServesManyCallersAtOnce) {
  const auto child = [] {
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < 500; ++i) wrong += covers_a_range_once(3) ? 0 : 1;
      });
    }
    callers.clear();
    return wrong == 0;
  };
  EXPECT_EQ(status_of(in_child(child)), 0);
}

TEST(Fork, AChildBuildsTheGeneralVersionThatItsParentWasBuilding) {
  const Kernel kernel =
      parse("kernel k(size n, size m, out y: i64[2]) { for i < 2 { y[i] = min(n * m + i, n * m) } }")[0];
  const CompiledKernel compiled = compile(kernel, {.cache = false});
  const auto wraps = [&] {
    // The product of these is the largest i64.
    std::int64_t n = 153'092'023;
    std::int64_t m = 60'247'241'209;
    std::array<std::int64_t, 2> y{};
    compiled.call(std::array<void*, 3>{&n, &m, y.data()}.data());
    return y[1] == INT64_MIN;
  };
  const std::jthread building([&] { EXPECT_TRUE(wraps()); });
  for (int i = 0; i < 3; ++i) EXPECT_EQ(status_of(in_child(wraps)), 0);
}

}  // namespace
}  // namespace lanewise::api
