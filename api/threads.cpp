#include "api/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>

// Null unless the process has ThreadSanitizer. NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_release(const void* address);
extern "C" [[gnu::weak]] void __tsan_acquire(const void* address);
// NOLINTEND(readability-identifier-naming)

namespace lanewise::api {
namespace {

using tbb::global_control;

/// What outlives every kernel. It is never destroyed, so that a kernel may still run while the process exits.
struct Pools {
  std::mutex mutex;
  std::map<int, std::unique_ptr<ThreadPool>> by_size;
  std::unique_ptr<global_control> raised_limit;
};

Pools& pools() {
  static auto* const instance = new Pools;
  return *instance;
}

/// Unless told otherwise, TBB starts no more threads than there are CPUs.
void allow_threads(std::size_t threads) {
  const std::scoped_lock lock(pools().mutex);
  if (threads > global_control::active_value(global_control::max_allowed_parallelism)) {
    pools().raised_limit = std::make_unique<global_control>(global_control::max_allowed_parallelism, threads);
  }
}

/// An order between threads that TBB's library keeps. ThreadSanitizer cannot see into that library, so it is told.
class HandOver {
 public:
  void give() const {
    if (__tsan_release != nullptr) __tsan_release(this);
  }
  void take() const {
    if (__tsan_acquire != nullptr) __tsan_acquire(this);
  }
};

/// A range in pieces whose lengths differ by at most 1.
struct Pieces {
  std::int64_t begin;
  std::int64_t length;
  std::int64_t count;
  ThreadPool::Function function;
  void* context;
  HandOver start;
  HandOver finish;

  std::int64_t start_of(std::int64_t piece) const {
    return begin + piece * (length / count) + std::min(piece, length % count);
  }

  void operator()(std::int64_t piece) const {
    start.take();
    function(context, start_of(piece), start_of(piece + 1));
    finish.give();
  }
};

class TbbPool final : public ThreadPool {
 public:
  explicit TbbPool(int threads) : threads_(threads), arena_(threads) {}

  int threads() const override { return threads_; }

  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    const std::int64_t count = end - begin;
    const std::int64_t pieces = std::min<std::int64_t>(count / std::max<std::int64_t>(grain, 1), threads_);
    if (pieces <= 1) {
      if (count > 0) function(context, begin, end);
      return;
    }
    std::call_once(started_, [this] { allow_threads(threads_); });
    const Pieces work{begin, count, pieces, function, context};
    work.start.give();
    // A static partition hands a piece to the same thread in every call, whose cache still holds its data.
    arena_.execute([&work] {
      work.start.take();
      tbb::parallel_for(std::int64_t{0}, work.count, work, tbb::static_partitioner());
      work.finish.give();
    });
    work.finish.take();
  }

 private:
  int threads_;
  tbb::task_arena arena_;
  std::once_flag started_;
};

}  // namespace

ThreadPool& built_in_pool(int threads) {
  static const int cpus = tbb::info::default_concurrency();
  if (threads == 0) threads = std::min(cpus, kMaxThreads);
  const std::scoped_lock lock(pools().mutex);
  auto& pool = pools().by_size[threads];
  if (!pool) pool = std::make_unique<TbbPool>(threads);
  return *pool;
}

}  // namespace lanewise::api
