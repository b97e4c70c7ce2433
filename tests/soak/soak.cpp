// Uses lanewise as a long-lived host does.
//
//   soak_test --kernels N [--cache 1]   compiles, runs and drops N distinct kernels; fails unless memory stays flat
//   soak_test --threads T --rounds R    T threads build, compile and run at once; fails on a wrong result

#include <lanewise.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <latch>
#include <thread>

#include <lanewise/builder.hpp>
#include "jit/cache.h"

namespace {

using namespace lanewise;

void require(bool holds, const std::string& problem) {
  if (!holds) throw std::runtime_error(problem);
}

Array view(std::vector<float>& values) { return {values.data(), Type::F32, {std::ssize(values)}}; }

/// y = x * 2 + `number`. Its names, label and code all depend on the number, so that a table of any of them would grow.
Kernel numbered_kernel(int number) {
  const std::string suffix = "_" + std::to_string(number);
  Builder b("kernel" + suffix);
  b.set_label("label" + suffix);
  const Value n = b.size("n" + suffix);
  const Buffer x = b.in("x", Type::F32, {n});
  const Buffer y = b.out("y", Type::F32, {n});
  b.loop("i" + suffix, n, [&](const Value& i) { y.store({i}, x(i) * 2 + number); });
  return b.finish();
}

void run_numbered(const CompiledKernel& compiled, int number, std::size_t length, ThreadPool* pool = nullptr) {
  std::vector<float> x(length, 3);
  std::vector<float> y(length);
  compiled.run({{"x", view(x)}, {"y", view(y)}}, pool);
  require(y == std::vector<float>(length, 6.0F + number), "kernel " + std::to_string(number) + " gave a wrong result");
}

// ---- Memory ----

struct Memory {
  long heap_bytes = 0;
  long resident_bytes = 0;
  long code_bytes = 0;  ///< Executable memory that no file backs.
};

Memory measure() {
  Memory memory;
  const struct mallinfo2 heap = mallinfo2();
  memory.heap_bytes = static_cast<long>(heap.uordblks + heap.hblkhd);
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  memory.resident_bytes = pages * sysconf(_SC_PAGESIZE);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("xp ") == std::string::npos || line.find_first_of("/[") != std::string::npos) continue;
    memory.code_bytes += std::stol(line.substr(line.find('-') + 1), nullptr, 16) - std::stol(line, nullptr, 16);
  }
  return memory;
}

void soak_memory(int kernels, bool cache) {
  // The allocator's own caches fill up, and count as in use.
  constexpr int kWarmUp = 10;
  constexpr long kHeapSlack = 128 << 10;
  constexpr long kResidentSlack = 4 << 20;
  const auto use_and_drop = [&](int number) {
    const CompiledKernel compiled = compile(numbered_kernel(number), {.cache = cache});
    run_numbered(compiled, number, 20);
    require(number >= kWarmUp || measure().code_bytes > 0, "a live kernel's code is not seen");
  };
  for (int number = 0; number < kWarmUp; ++number) use_and_drop(number);

  std::printf("%8s %10s %14s %10s\n", "kernels", "heap KiB", "resident KiB", "code KiB");
  const Memory first = measure();
  Memory last;
  for (int done = 0; done <= kernels; ++done) {
    if (done > 0) use_and_drop(kWarmUp + done);
    if (done % std::max(kernels / 10, 1) != 0 && done != kernels) continue;
    last = measure();
    std::printf("%8d %10ld %14ld %10ld\n", done, last.heap_bytes >> 10, last.resident_bytes >> 10,
                last.code_bytes >> 10);
  }
  // The cache counts its entries' bytes, and not the allocator's overhead on them.
  const long cached = cache ? static_cast<long>(jit::CacheLimits().memory_bytes * 5 / 4) : 0;
  require(last.code_bytes == 0, "the code of dropped kernels is still mapped");
  require(last.heap_bytes - first.heap_bytes <= kHeapSlack + cached, "the heap grew");
  require(last.resident_bytes - first.resident_bytes <= kResidentSlack + cached, "resident memory grew");
}

// ---- Threads ----

/// A host's pool that ThreadSanitizer can see all of.
class TwoThreads final : public ThreadPool {
 public:
  int threads() const override { return 2; }

  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t, Function function, void* context) override {
    const std::int64_t middle = begin + (end - begin) / 2;
    const std::jthread helper(function, context, begin, middle);
    function(context, middle, end);
    was_used = true;
  }

  bool was_used = false;
};

/// It takes scratch memory on each thread. It can fail on any thread, and needs its general version if `m < n`.
constexpr const char* kShared = R"(kernel shared(size n, size m, in x: f32[m], out y: f32[n]) {
  for i < n {
    local t: f32[m]
    check x[i] >= 0.0, "negative"
    for j < m { t[j] = x[j] + x[i] }
    for j < m { total = reduce_sum(t[m - 1 - j]) }
    y[i] = total
  }
})";

void run_shared(const CompiledKernel& compiled, ThreadPool* pool) {
  constexpr std::size_t kLength = 1024;
  const auto fails = [&](std::vector<float> x) {
    std::vector<float> y(kLength);
    try {
      compiled.run({{"x", view(x)}, {"y", view(y)}}, pool);
    } catch (const RunError&) {
      return true;
    }
    require(y == std::vector<float>(kLength, 2.0F * kLength), "the shared kernel gave a wrong result");
    return false;
  };
  require(fails(std::vector<float>(kLength / 2, 1)), "a load outside its buffer did not fail");
  require(fails(std::vector<float>(kLength, -1)), "a false check did not fail");
  require(!fails(std::vector<float>(kLength, 1)), "the shared kernel failed");
}

void fail_in_c(int number) {
  const std::string name = "unknown_" + std::to_string(number);
  lw_kernel* kernel = nullptr;
  const lw_status status = lw_parse(("kernel k() { a = " + name + " }").c_str(), nullptr, &kernel);
  std::this_thread::yield();
  require(status == LW_SOURCE_ERROR && std::string(lw_last_error()).find("'" + name + "'") != std::string::npos,
          "the last error is not this thread's own");
}

void run_round(const CompiledKernel& shared, int round, int number) {
  TwoThreads host_pool;
  run_shared(shared, &host_pool);
  run_shared(shared, nullptr);
  require(host_pool.was_used, "the shared kernel is too small for threads");
  // Each thread has a kernel that only it compiles, and all race to put one more in the cache.
  run_numbered(compile(numbered_kernel(number), {.threads = 2 + number % 2, .cache = false}), number, 1 << 18);
  run_numbered(compile(numbered_kernel(round)), round, 100);
  require(!explain(shared.kernel()).empty() && !to_text(shared.kernel()).empty(), "a report is empty");
  fail_in_c(number);
}

void soak_threads(int threads, int rounds) {
  const CompiledKernel shared = compile(parse(kShared).front(), {.threads = 4});
  std::latch start(threads);
  std::atomic<int> failures = 0;
  const auto work = [&](int thread) {
    start.arrive_and_wait();
    try {
      for (int round = 0; round < rounds; ++round) run_round(shared, round, (round + 1) * threads + thread);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "thread %d: %s\n", thread, error.what());
      ++failures;
    }
  };
  std::vector<std::jthread> all(threads);
  for (int thread = 0; thread < threads; ++thread) all[thread] = std::jthread(work, thread);
  all.clear();
  require(failures == 0, "some threads failed");
  std::printf("%d threads ran %d rounds\n", threads, rounds);
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, int> options = {{"--kernels", 0}, {"--cache", 0}, {"--threads", 0}, {"--rounds", 1}};
  const std::string usage = "usage: soak_test [--kernels N [--cache 1]] [--threads T [--rounds R]]";
  require(argc > 1, usage);
  for (int at = 1; at < argc; at += 2) {
    require(options.contains(argv[at]) && at + 1 < argc, usage);
    options[argv[at]] = std::stoi(argv[at + 1]);
  }
  if (options["--kernels"] > 0) soak_memory(options["--kernels"], options["--cache"] != 0);
  if (options["--threads"] > 0) soak_threads(options["--threads"], options["--rounds"]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
