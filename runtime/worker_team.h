#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

namespace lanewise::runtime {

/// Threads that can be started anew in the child of a `fork()`, which TBB's cannot. They start when first needed and
/// never end, so a team must never be destroyed.
class WorkerTeam {
 public:
  using Task = std::function<void(std::int64_t)>;

  /// `threads` includes the calling thread.
  explicit WorkerTeam(int threads) : slots_(threads - 1) {}

  /// Calls `task`, which must not throw, with each number below `count`, which is at most `threads`. A number goes to
  /// the same thread in every call. The caller takes over from a worker that is late or busy with another call.
  void run(std::int64_t count, const Task& task);

  /// For a child, which has none of its parent's threads.
  void forget_workers();

 private:
  enum class State : std::uint32_t { Idle, Offered, Running };

  /// Where a task is handed to one worker.
  struct alignas(64) Slot {
    std::atomic<State> state = State::Idle;
    const Task* task = nullptr;
  };

  static void serve(Slot& slot, std::int64_t number);
  /// Gives fewer than `wanted` if the system has no more threads.
  std::int64_t start_workers(std::int64_t wanted);

  std::vector<Slot> slots_;
  std::int64_t started_ = 0;
  std::atomic<bool> busy_ = false;
};

}  // namespace lanewise::runtime
