// The services of a running kernel, tried with entry points that are written by hand.

#include <gmock/gmock.h>

#include <malloc.h>

#include <algorithm>
#include <cfenv>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/invoke.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"

namespace lanewise::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StrEq;
using testing::ThrowsMessage;

template <class Body>
void for_pieces(int threads, std::int64_t begin, std::int64_t end, std::int64_t grain, Body body) {
  const auto piece = [](void* context, std::int64_t from, std::int64_t to) {
    (*static_cast<Body*>(context))(from, to);
  };
  built_in_pool(threads).parallel_for(begin, end, grain, piece, &body);
}

auto pieces_of(int threads, std::int64_t begin, std::int64_t end, std::int64_t grain) {
  std::mutex mutex;
  std::multiset<std::pair<std::int64_t, std::int64_t>> pieces;
  for_pieces(threads, begin, end, grain, [&](std::int64_t from, std::int64_t to) {
    const std::scoped_lock lock(mutex);
    pieces.emplace(from, to);
  });
  return pieces;
}

TEST(Threads, SplitARangeEvenlyAndNoFinerThanTheGrain) {
  EXPECT_THAT(pieces_of(3, -1, 10, 1), ElementsAre(Pair(-1, 3), Pair(3, 7), Pair(7, 10)));
  EXPECT_THAT(pieces_of(3, 0, 10, 4), ElementsAre(Pair(0, 5), Pair(5, 10)));
  EXPECT_THAT(pieces_of(3, 0, 10, 100), ElementsAre(Pair(0, 10)));
  EXPECT_THAT(pieces_of(3, 5, 5, 1), ElementsAre());
}

TEST(Threads, AreAsManyAsAskedEvenBeyondTheCpus) {
  const int threads = built_in_pool(0).threads() + 2;
  std::latch all_started(threads);
  std::mutex mutex;
  std::set<std::thread::id> ids;
  for_pieces(threads, 0, threads, 1, [&](std::int64_t /*from*/, std::int64_t /*to*/) {
    all_started.arrive_and_wait();
    const std::scoped_lock lock(mutex);
    ids.insert(std::this_thread::get_id());
  });
  EXPECT_EQ(std::ssize(ids), threads);
}

TEST(Scratch, IsAlignedAndReused) {
  void* small = acquire_scratch(100);
  void* large = acquire_scratch(1 << 20);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(small) % 64, 0U);
  EXPECT_EQ(release_scratch(small), 100U);
  release_scratch(large);
  EXPECT_EQ(acquire_scratch(1 << 19), large);
  EXPECT_EQ(acquire_scratch(100), small);
  release_scratch(small);
  EXPECT_EQ(release_scratch(large), 1U << 19);
}

TEST(Scratch, BlocksInUseAreDistinct) {
  for (int round = 0; round < 2; ++round) {
    std::set<void*> blocks;
    for (std::size_t bytes = 0; bytes < 100; ++bytes) blocks.insert(acquire_scratch(bytes));
    EXPECT_EQ(blocks.size(), 100U);
    std::ranges::for_each(blocks, release_scratch);
  }
}

std::size_t bytes_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST(Scratch, ThatIsKeptDoesNotAddToThePeak) {
  constexpr std::size_t kLarge = 16 << 20;
  std::jthread([] {
    const std::size_t most = bytes_in_use() + kLarge + (1 << 20);
    for (std::size_t bytes = kLarge / 4; bytes <= kLarge; bytes += kLarge / 4) release_scratch(acquire_scratch(bytes));
    EXPECT_LT(bytes_in_use(), most);
    void* small = acquire_scratch(100);
    void* large = acquire_scratch(kLarge);
    EXPECT_LT(bytes_in_use(), most);
    release_scratch(small);
    release_scratch(large);
  }).join();
}

TEST(Scratch, IsNotKeptByAThreadThatIsEnding) {
  constexpr std::size_t kBytes = kMaxKeptScratchBytes / 2;
  struct LastWords {
    ~LastWords() { release_scratch(acquire_scratch(kBytes)); }
  };
  const std::size_t before = bytes_in_use();
  std::jthread([] {
    // Made before the thread's first scratch memory, and so destroyed after it.
    thread_local const LastWords last_words;
    release_scratch(acquire_scratch(1));
  }).join();
  EXPECT_LT(bytes_in_use(), before + kBytes);
}

auto invoking(vec::Entry entry, ThreadPool& pool = built_in_pool(2)) {
  return [entry, &pool] { return invoke(entry, nullptr, pool, "k"); };
}

vec::Status fail_in_a_task(void* const* /*arguments*/, vec::Runtime* runtime) {
  const vec::Task task = [](void* context, long /*begin*/, long end) {
    static constexpr vec::Failure kFailure = {"line 3", "index {value} is not below {limit}", false};
    if (end < 10) return vec::kOk;
    static_cast<vec::Runtime*>(context)->fail(static_cast<vec::Runtime*>(context), &kFailure, -7, 4);
    return vec::kFailed;
  };
  return runtime->parallel_for(runtime, 0, 10, 1, task, runtime);
}

TEST(Invoke, FillsTheNumbersIntoAFailure) {
  EXPECT_THAT(invoking(fail_in_a_task), ThrowsMessage<RunError>(StrEq("kernel 'k', line 3: index -7 is not below 4")));
}

TEST(Invoke, LeavesAUsersMessageAsItIs) {
  const vec::Entry entry = [](void* const* /*arguments*/, vec::Runtime* runtime) {
    const vec::Failure failure = {"line 1", "{value} %s {}", true};
    runtime->fail(runtime, &failure, 1, 2);
    return vec::kFailed;
  };
  EXPECT_THAT(invoking(entry), ThrowsMessage<RunError>(StrEq("kernel 'k', line 1: {value} %s {}")));
}

TEST(Invoke, TellsUnusualSizesFromSuccess) {
  EXPECT_TRUE(invoking([](void* const*, vec::Runtime*) { return vec::kOk; })());
  EXPECT_FALSE(invoking([](void* const*, vec::Runtime*) { return vec::kUnusualSizes; })());
}

TEST(Invoke, LimitsTheScratchMemoryOfACall) {
  const vec::Entry entry = [](void* const* /*arguments*/, vec::Runtime* runtime) {
    void* first = runtime->allocate(runtime, 1024);
    EXPECT_NE(first, nullptr);
    EXPECT_EQ(runtime->allocate(runtime, kMaxScratchBytes - 1000), nullptr);
    EXPECT_EQ(runtime->allocate(runtime, -1), nullptr);
    runtime->release(runtime, first);
    return vec::kOutOfMemory;
  };
  EXPECT_THAT(invoking(entry), ThrowsMessage<RunError>(HasSubstr("limit of 4 GiB")));
}

TEST(Invoke, CanLeaveTheLimitToTheSystem) {
  const vec::Entry entry = [](void* const* /*arguments*/, vec::Runtime* runtime) {
    // Never touched, and in parts that the system does not refuse outright.
    std::vector<void*> blocks(20);
    for (void*& block : blocks) EXPECT_NE(block = runtime->allocate(runtime, kMaxScratchBytes / 16), nullptr);
    for (void* block : blocks) runtime->release(runtime, block);
    EXPECT_EQ(runtime->allocate(runtime, -1), nullptr);
    return vec::kOutOfMemory;
  };
  EXPECT_THAT([&] { return invoke(entry, nullptr, built_in_pool(1), "k", kNoScratchLimit); },
              ThrowsMessage<RunError>(HasSubstr("than the system has")));
}

/// Fails unless every task, each on a thread of its own, rounds as the caller does.
vec::Status compare_rounding(void* const* /*arguments*/, vec::Runtime* runtime) {
  struct Shared {
    static std::pair<float, float> thirds() {
      const volatile float three = 3;
      return {1 / three, -1 / three};
    }
    std::latch all_started;
    std::pair<float, float> expected = thirds();
  } shared{std::latch(runtime->threads)};
  const vec::Task task = [](void* context, long /*begin*/, long /*end*/) {
    static_cast<Shared*>(context)->all_started.arrive_and_wait();
    EXPECT_EQ(Shared::thirds(), static_cast<Shared*>(context)->expected);
    return vec::kOk;
  };
  return runtime->parallel_for(runtime, 0, runtime->threads, 1, task, &shared);
}

TEST(Invoke, RunsTasksInTheCallersFloatMode) {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    EXPECT_TRUE(invoking(compare_rounding, built_in_pool(3))());
  }
}

TEST(Invoke, RestoresTheFloatModeOfAHostsThreads) {
  struct RoundingDown : ThreadPool {
    int threads() const override { return 2; }
    void parallel_for(std::int64_t, std::int64_t, std::int64_t, Function function, void* context) override {
      const std::jthread worker([&] {
        std::fesetround(FE_DOWNWARD);
        function(context, 0, 1);
        const volatile float three = 3;
        EXPECT_EQ(1 / three, 0x1.555554p-2F);
      });
      function(context, 1, 2);
    }
  } pool;
  EXPECT_TRUE(invoking(compare_rounding, pool)());
}

TEST(Invoke, HandsOnWhatAHostsPoolThrows) {
  struct BrokenPool : ThreadPool {
    int threads() const override { return 2; }
    void parallel_for(std::int64_t, std::int64_t, std::int64_t, Function, void*) override {
      throw std::length_error("no threads left");
    }
  } pool;
  EXPECT_THROW(invoking(fail_in_a_task, pool)(), std::length_error);
}

}  // namespace
}  // namespace lanewise::runtime
