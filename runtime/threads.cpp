#include "runtime/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "jit/fork_guard.h"
#include "runtime/cpu_count.h"
#include "runtime/worker_team.h"

// Null unless the process has ThreadSanitizer. NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_release(const void* address);
extern "C" [[gnu::weak]] void __tsan_acquire(const void* address);
// NOLINTEND(readability-identifier-naming)

namespace lanewise::runtime {
namespace {

using tbb::global_control;

/// Whether this process is the child of a `fork()`. TBB then still counts on its parent's workers, and on the locks
/// that they held, and it has no way to start afresh.
bool is_forked = false;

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

/// Unless told otherwise, TBB starts no more threads than there are CPUs.
void allow_threads(std::size_t threads);

class BuiltInPool final : public ThreadPool {
 public:
  explicit BuiltInPool(int threads) : threads_(threads), arena_(threads), team_(threads) {}

  int threads() const override { return threads_; }

  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    const std::int64_t count = end - begin;
    const std::int64_t pieces = std::min<std::int64_t>(count / std::max<std::int64_t>(grain, 1), threads_);
    if (pieces <= 1) {
      if (count > 0) function(context, begin, end);
      return;
    }
    const Pieces work{begin, count, pieces, function, context};
    if (is_forked) {
      team_.run(pieces, std::cref(work));
    } else {
      run_on_tbb(work);
    }
  }

  void forget_workers() { team_.forget_workers(); }

 private:
  void run_on_tbb(const Pieces& work) {
    std::call_once(started_, [this] { allow_threads(threads_); });
    work.start.give();
    // A static partition hands a piece to the same thread in every call, whose cache still holds its data.
    arena_.execute([&work] {
      work.start.take();
      tbb::parallel_for(std::int64_t{0}, work.count, work, tbb::static_partitioner());
      work.finish.give();
    });
    work.finish.take();
  }

  int threads_;
  tbb::task_arena arena_;
  std::once_flag started_;
  WorkerTeam team_;
};

/// What outlives every kernel. It is never destroyed, so that a kernel may still run while the process exits.
struct Pools {
  std::mutex mutex;
  std::map<int, BuiltInPool> by_size;
  std::unique_ptr<global_control> raised_limit;
  std::optional<int> most_by_quota;  ///< Read when first needed.
};

/// Needs a `ForkGuard`.
Pools& pools() {
  static auto* const instance = new Pools;
  return *instance;
}

void allow_threads(std::size_t threads) {
  const jit::ForkGuard guard;
  const std::scoped_lock lock(pools().mutex);
  if (threads > global_control::active_value(global_control::max_allowed_parallelism)) {
    pools().raised_limit = std::make_unique<global_control>(global_control::max_allowed_parallelism, threads);
  }
}

void in_child() {
  is_forked = true;
  for (auto& [threads, pool] : pools().by_size) pool.forget_workers();
  // A child may be moved to another control group.
  pools().most_by_quota.reset();
}

[[maybe_unused]] const int kRegistered = pthread_atfork(nullptr, nullptr, in_child);

}  // namespace

ThreadPool& built_in_pool(int threads) {
  const jit::ForkGuard guard;
  Pools& all = pools();
  const std::scoped_lock lock(all.mutex);
  if (threads == 0) {
    if (!all.most_by_quota) all.most_by_quota = cpu_quota().value_or(kMaxThreads);
    threads = std::min({cpus_in_affinity_mask(), *all.most_by_quota, kMaxThreads});
  }
  return all.by_size.try_emplace(threads, threads).first->second;
}

}  // namespace lanewise::runtime
