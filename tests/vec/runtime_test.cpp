// `Scratch`, `parallel_for` and `fail`, on a host that records what it is asked.

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "vec/failure.h"
#include "vec/parallel.h"
#include "vec/scratch.h"

namespace lanewise::vec {
namespace {

using Ranges = std::vector<std::pair<i64, i64>>;

/// Has 64 bytes of memory, and splits each range in two.
struct Host : Runtime {
  explicit Host(i64 thread_count) : Runtime{thread_count, &split, &lend, &take_back, nullptr} {}

  static Status split(Runtime* /*self*/, i64 begin, i64 end, i64 /*grain*/, Task task, void* context) {
    const Status status = task(context, begin, (begin + end) / 2);
    return status != kOk ? status : task(context, (begin + end) / 2, end);
  }
  static void* lend(Runtime* self, i64 bytes) {
    auto* host = static_cast<Host*>(self);
    host->requests.push_back(bytes);
    return bytes <= 64 ? host->memory : nullptr;
  }
  static void take_back(Runtime* self, void* block) { static_cast<Host*>(self)->released.push_back(block); }

  alignas(64) char memory[64] = {};
  std::vector<i64> requests;
  std::vector<void*> released;
};

Ranges ranges_of(i64 threads, i64 end, i64 grain) {
  Host host(threads);
  Ranges ranges;
  const auto body = [&](i64 from, i64 to) {
    ranges.emplace_back(from, to);
    return kOk;
  };
  EXPECT_EQ(parallel_for(&host, 0, end, grain, body), kOk);
  return ranges;
}

TEST(ParallelFor, UsesThreadsFromTwoGrainsOn) {
  EXPECT_EQ(ranges_of(2, 19, 10), (Ranges{{0, 19}}));
  EXPECT_EQ(ranges_of(2, 20, 10), (Ranges{{0, 10}, {10, 20}}));
  EXPECT_EQ(ranges_of(1, 20, 10), (Ranges{{0, 20}}));
  EXPECT_EQ(ranges_of(2, 20, kHighest<i64>), (Ranges{{0, 20}}));
}

TEST(ParallelFor, PassesOnAFailure) {
  for (const i64 threads : {1, 2}) {
    Host host(threads);
    EXPECT_EQ(parallel_for(&host, 0, 8, 1, [](i64, i64 end) { return end == 8 ? kFailed : kOk; }), kFailed);
  }
}

TEST(Fail, TellsTheHostAndGivesTheStatus) {
  static constexpr Failure kFailure = {"line 1", "cause", false};
  Host host(1);
  host.fail = [](Runtime* self, const Failure* failure, i64 value, i64 limit) {
    EXPECT_EQ(failure, &kFailure);
    static_cast<Host*>(self)->requests = {value, limit};
  };
  EXPECT_EQ(fail(&host, kFailure, kLowest<i64>, 7), kFailed);
  EXPECT_EQ(host.requests, (std::vector<i64>{kLowest<i64>, 7}));
}

TEST(Scratch, ReleasesWhatItWasGiven) {
  Host host(1);
  {
    const Scratch<f32> scratch(&host, 16);
    EXPECT_EQ(scratch.data(), static_cast<void*>(host.memory));
    EXPECT_TRUE(host.released.empty());
  }
  EXPECT_EQ(host.requests, std::vector<i64>{64});
  EXPECT_EQ(host.released, std::vector<void*>{host.memory});
}

TEST(Scratch, IsNullOnlyWhenRefusedOrTooLargeToAskFor) {
  Host host(1);
  EXPECT_EQ(Scratch<f32>(&host, 17).data(), nullptr);
  EXPECT_EQ(Scratch<f32>(&host, 1L << 62).data(), nullptr);
  EXPECT_TRUE(host.released.empty());
  EXPECT_NE(Scratch<f32>(&host, 0).data(), nullptr);
}

}  // namespace
}  // namespace lanewise::vec
