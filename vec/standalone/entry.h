#pragma once

// What stands behind a kernel's C entry point: the services that the library gives a kernel, on malloc and free alone.
// Every function is static, so an object shows no symbol but its entry points.

#include "../runtime.h"
#include "float_mode.h"
#include "message.h"
#include "processor.h"

namespace lanewise::standalone {

/// `lw_status` of the emitted header.
enum Outcome : int { kSuccess = 0, kRunError = 1, kOutOfMemory = 2, kUsageError = 3, kUnsupportedCpu = 6 };

/// `lw_thread_pool` of the emitted header.
struct Pool {
  using Function = void (*)(void* context, long begin, long end);

  int threads;
  void (*parallel_for)(void* user, long begin, long end, long grain, Function function, void* context);
  void* user;
};

/// A kernel, as it is compiled into an object.
struct Versions {
  const char* name;
  vec::Entry usual;
  vec::Entry general;  ///< Null if `usual` assumes nothing.
};

constexpr int kMaxThreads = 1024;
/// The most that one call may hold at a time, over all its threads.
constexpr unsigned long kMaxScratchBytes = 4UL << 30;
constexpr unsigned long kScratchAlignment = 64;

/// One call of a kernel.
struct Call : vec::Runtime {
  const Pool* pool;
  unsigned long scratch_bytes;
  bool over_scratch_limit;
  // The first thread to set `failure` writes the rest.
  const vec::Failure* failure;
  long value;
  long limit;
};

struct Job {
  vec::Task task;
  void* context;
  FloatMode mode;
  int status;
};

static inline void run_piece(void* shared, long begin, long end) {
  Job& job = *static_cast<Job*>(shared);
  const int status = run_in_float_mode(job.mode, job.task, job.context, begin, end);
  if (status != vec::kOk) __atomic_store_n(&job.status, status, __ATOMIC_RELAXED);
}

static inline vec::Status share_among_threads(vec::Runtime* runtime, long begin, long end, long grain, vec::Task task,
                                              void* context) {
  const Pool& pool = *static_cast<Call*>(runtime)->pool;
  Job job{task, context, float_mode(), vec::kOk};
  if (begin < end) pool.parallel_for(pool.user, begin, end, grain < 1 ? 1 : grain, run_piece, &job);
  return static_cast<vec::Status>(job.status);
}

/// Stands just before the scratch memory that is handed out.
struct ScratchHeader {
  void* block;
  unsigned long bytes;
};

static inline void* allocate_scratch(vec::Runtime* runtime, long wanted) {
  Call& call = *static_cast<Call*>(runtime);
  // A negative number is an overflow, and is refused as the huge number that it is unsigned.
  const unsigned long bytes = static_cast<unsigned long>(wanted) > kMaxScratchBytes ? kMaxScratchBytes + 1 : wanted;
  const bool allowed = __atomic_add_fetch(&call.scratch_bytes, bytes, __ATOMIC_RELAXED) <= kMaxScratchBytes;
  if (!allowed) __atomic_store_n(&call.over_scratch_limit, true, __ATOMIC_RELAXED);
  // Unlike aligned_alloc, malloc serves a repeated request from the thread's own cache.
  void* block = allowed ? __builtin_malloc(sizeof(ScratchHeader) + kScratchAlignment + bytes) : nullptr;
  if (block == nullptr) {
    __atomic_sub_fetch(&call.scratch_bytes, bytes, __ATOMIC_RELAXED);
    return nullptr;
  }
  char* earliest = static_cast<char*>(block) + sizeof(ScratchHeader);
  void* memory = earliest + -reinterpret_cast<unsigned long>(earliest) % kScratchAlignment;
  static_cast<ScratchHeader*>(memory)[-1] = {block, bytes};
  return memory;
}

static inline void free_scratch(vec::Runtime* runtime, void* memory) {
  const ScratchHeader header = static_cast<ScratchHeader*>(memory)[-1];
  __atomic_sub_fetch(&static_cast<Call*>(runtime)->scratch_bytes, header.bytes, __ATOMIC_RELAXED);
  __builtin_free(header.block);
}

static inline void record_failure(vec::Runtime* runtime, const vec::Failure* failure, long value, long limit) {
  Call& call = *static_cast<Call*>(runtime);
  const vec::Failure* none = nullptr;
  if (!__atomic_compare_exchange_n(&call.failure, &none, failure, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return;
  call.value = value;
  call.limit = limit;
}

[[gnu::noinline, gnu::cold]] static inline void describe(const Call& call, const char* kernel_name, Error& error) {
  Message message = message_about(kernel_name, error);
  if (call.failure != nullptr) {
    append_failure(message, *call.failure, call.value, call.limit);
  } else if (call.over_scratch_limit) {
    append(message, " needs more scratch memory than the limit of ");
    append_number(message, kMaxScratchBytes >> 30);
    append(message, " GiB");
  } else {
    append(message, " needs more scratch memory than the system has");
  }
}

/// Never inlined: it and all that it calls may use the target's instructions.
[[gnu::noinline]] static inline Outcome run(const Versions& kernel, void* const* arguments, const Pool* pool,
                                            Error* error) {
  const long wanted = pool != nullptr ? pool->threads : 1;
  if (wanted < 1 || (wanted > 1 && pool->parallel_for == nullptr)) {
    report(kernel.name, " needs a pool of 1 thread, or of more and with a parallel_for", error);
    return kUsageError;
  }
  const long threads = wanted < kMaxThreads ? wanted : kMaxThreads;
  Call call{
      {threads, share_among_threads, allocate_scratch, free_scratch, record_failure}, pool, 0, false, nullptr, 0, 0};
  vec::Status status = kernel.usual(arguments, &call);
  if (status == vec::kUnusualSizes) status = kernel.general(arguments, &call);
  if (status == vec::kOk) return kSuccess;
  if (error != nullptr) describe(call, kernel.name, *error);
  return call.failure != nullptr ? kRunError : kOutOfMemory;
}

/// All that an entry point does. `pool` and `error` may be null.
LANEWISE_ANY_CPU static inline Outcome enter(const Versions& kernel, void* const* arguments, const Pool* pool,
                                             Error* error) {
  if (cpu_is_enough()) return run(kernel, arguments, pool, error);
  report(kernel.name, kCpuComplaint, error);
  return kUnsupportedCpu;
}

}  // namespace lanewise::standalone
