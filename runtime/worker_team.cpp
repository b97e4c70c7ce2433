#include "runtime/worker_team.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace lanewise::runtime {
namespace {

/// Polls before it sleeps, since waking a thread takes longer than many a task.
template <class Value>
void wait_while(const std::atomic<Value>& value, Value old) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(200);
  while (value == old && Clock::now() < deadline) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

void WorkerTeam::run(std::int64_t count, const Task& task) {
  if (busy_.exchange(true)) {
    for (std::int64_t number = 0; number < count; ++number) task(number);
    return;
  }
  const std::int64_t workers = start_workers(count - 1);
  for (std::int64_t i = 0; i < workers; ++i) {
    slots_[i].task = &task;
    slots_[i].state = State::Offered;
    slots_[i].state.notify_all();
  }
  for (std::int64_t number = workers; number < count; ++number) task(number);
  for (std::int64_t i = 0; i < workers; ++i) {
    if (State offered = State::Offered; slots_[i].state.compare_exchange_strong(offered, State::Idle)) task(i);
  }
  for (std::int64_t i = 0; i < workers; ++i) wait_while(slots_[i].state, State::Running);
  busy_ = false;
}

void WorkerTeam::forget_workers() {
  for (Slot& slot : slots_) slot.state = State::Idle;
  started_ = 0;
  busy_ = false;
}

void WorkerTeam::serve(Slot& slot, std::int64_t number) {
  for (;;) {
    wait_while(slot.state, State::Idle);
    if (State offered = State::Offered; !slot.state.compare_exchange_strong(offered, State::Running)) continue;
    (*slot.task)(number);
    slot.state = State::Idle;
    slot.state.notify_all();
  }
}

std::int64_t WorkerTeam::start_workers(std::int64_t wanted) {
  try {
    for (; started_ < wanted; ++started_) std::thread(serve, std::ref(slots_[started_]), started_).detach();
    return wanted;
  } catch (const std::exception&) {
    return started_;
  }
}

}  // namespace lanewise::runtime
