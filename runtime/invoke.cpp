#include "runtime/invoke.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "runtime/threads.h"
#include "vec/standalone/float_mode.h"

namespace lanewise::runtime {
namespace {

/// One call of a kernel.
struct Call : vec::Runtime {
  ThreadPool* pool;
  std::size_t scratch_limit;
  std::atomic<std::size_t> scratch_bytes = 0;
  std::atomic<bool> over_scratch_limit = false;
  // The first thread to set `failed` writes the rest.
  std::atomic<bool> failed = false;
  vec::Failure failure{};
  long value = 0;
  long limit = 0;
  /// What a host's pool threw. It must not unwind through the kernel's code, which would leak its scratch memory.
  std::exception_ptr pool_error;
};

Call& call_of(vec::Runtime* runtime) { return *static_cast<Call*>(runtime); }

vec::Status share_among_threads(vec::Runtime* runtime, long begin, long end, long grain, vec::Task task,
                                void* context) noexcept {
  struct Job {
    vec::Task task;
    void* context;
    standalone::FloatMode mode;
    std::atomic<vec::Status> status = vec::kOk;
  } job{task, context, standalone::float_mode()};
  const ThreadPool::Function run_piece = [](void* shared, std::int64_t from, std::int64_t to) {
    Job& own = *static_cast<Job*>(shared);
    const vec::Status status = standalone::run_in_float_mode(own.mode, own.task, own.context, from, to);
    if (status != vec::kOk) own.status = status;
  };
  if (begin >= end) return vec::kOk;
  Call& call = call_of(runtime);
  try {
    call.pool->parallel_for(begin, end, std::max(grain, 1L), run_piece, &job);
  } catch (...) {
    if (!call.failed.exchange(true)) call.pool_error = std::current_exception();
    return vec::kFailed;
  }
  return job.status;
}

void* allocate_scratch(vec::Runtime* runtime, long bytes) noexcept {
  Call& call = call_of(runtime);
  // A negative number is an overflow, and is refused as the huge number that it is unsigned.
  const std::size_t wanted = std::min(static_cast<std::size_t>(bytes), call.scratch_limit + 1);
  const bool allowed = call.scratch_bytes.fetch_add(wanted) + wanted <= call.scratch_limit;
  if (!allowed) call.over_scratch_limit = true;
  void* memory = allowed ? acquire_scratch(wanted) : nullptr;
  if (memory == nullptr) call.scratch_bytes -= wanted;
  return memory;
}

void free_scratch(vec::Runtime* runtime, void* memory) noexcept {
  if (memory != nullptr) call_of(runtime).scratch_bytes -= release_scratch(memory);
}

void record_failure(vec::Runtime* runtime, const vec::Failure* failure, long value, long limit) noexcept {
  Call& call = call_of(runtime);
  if (call.failed.exchange(true)) return;
  call.failure = *failure;
  call.value = value;
  call.limit = limit;
}

std::string cause_of(const Call& call) {
  if (call.failure.verbatim) return call.failure.cause;
  return fmt::format(fmt::runtime(call.failure.cause), fmt::arg("value", call.value), fmt::arg("limit", call.limit));
}

[[noreturn, gnu::cold]] void throw_failure(const Call& call, std::string_view kernel_name) {
  if (call.pool_error) std::rethrow_exception(call.pool_error);
  if (call.failed) throw RunError(fmt::format("kernel '{}', {}: {}", kernel_name, call.failure.place, cause_of(call)));
  if (call.over_scratch_limit && call.scratch_limit != kNoScratchLimit) {
    throw ScratchError(fmt::format("kernel '{}' needs more scratch memory than the limit of {} GiB", kernel_name,
                                   call.scratch_limit >> 30));
  }
  throw ScratchError(fmt::format("kernel '{}' needs more scratch memory than the system has", kernel_name));
}

}  // namespace

bool invoke(vec::Entry entry, void* const* arguments, ThreadPool& pool, std::string_view kernel_name,
            std::size_t scratch_limit) {
  const long threads = std::clamp(pool.threads(), 1, kMaxThreads);
  Call call{{threads, share_among_threads, allocate_scratch, free_scratch, record_failure}, &pool, scratch_limit};
  const vec::Status status = entry(arguments, &call);
  if (status != vec::kOk && status != vec::kUnusualSizes) throw_failure(call, kernel_name);
  return status == vec::kOk;
}

}  // namespace lanewise::runtime
