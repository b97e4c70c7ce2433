#pragma once

// The harness of `lanewise emit --format benchmark`, on Google Benchmark.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <tuple>

#include "buffer.h"
#include "entry.h"

namespace lanewise::standalone {

#if defined(_OPENMP)
/// The pieces are those of the library's own pool.
inline void openmp_parallel_for(void* user, long begin, long end, long grain, Pool::Function function, void* context) {
  const long count = end - begin;
  const long pieces = std::clamp<long>(count / grain, 1, static_cast<Pool*>(user)->threads);
  const auto start_of = [&](long piece) { return begin + piece * (count / pieces) + std::min(piece, count % pieces); };
#pragma omp parallel for num_threads(pieces) schedule(static, 1)
  for (long piece = 0; piece < pieces; ++piece) function(context, start_of(piece), start_of(piece + 1));
}
#endif

template <int Threads>
class Suite {
 public:
  Suite() {
#if defined(_OPENMP)
    pool_.parallel_for = openmp_parallel_for;
#else
    static_assert(Threads == 1, "a benchmark on several threads needs -fopenmp");
#endif
  }
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;

  /// The `arguments` are those of the entry point `function`, with a `BufferPlan` for each buffer.
  template <class Function, class... Arguments>
  void add(const char* name, Function function, Arguments... arguments) {
    auto* const entry = benchmark::RegisterBenchmark(name, [=, this](benchmark::State& state) {
      try {
        // Drawn here, so that only one kernel's buffers exist at a time.
        std::tuple<decltype(prepare(arguments))...> prepared{prepare(arguments)...};
        std::apply([&](auto&... each) { measure(state, function, each...); }, prepared);
      } catch (const std::bad_alloc&) {
        fail(state, "there is not enough memory for the buffers");
      }
    });
    if ((is_updated(arguments) || ...)) {
      entry->UseManualTime();
    } else {
      entry->UseRealTime();
    }
  }

  /// The program's exit status: 1 if a kernel failed, and 2 for a wrong command line.
  int run(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    return failed_ ? 1 : 0;
  }

 private:
  template <class Function, class... Prepared>
  void measure(benchmark::State& state, Function function, Prepared&... prepared) {
    using Clock = std::chrono::steady_clock;
    const bool has_updates = (is_updated(prepared) || ...);
    Error error{};
    const auto succeeds = [&] { return function(passed(prepared)..., &pool_, &error) == kSuccess; };
    // An untimed run touches every page first.
    if (!succeeds()) return fail(state, error.message);
    for ([[maybe_unused]] auto iteration : state) {
      if (has_updates) (restore(prepared), ...);
      const Clock::time_point start = has_updates ? Clock::now() : Clock::time_point();
      benchmark::ClobberMemory();
      if (!succeeds()) return fail(state, error.message);
      benchmark::ClobberMemory();
      if (has_updates) state.SetIterationTime(std::chrono::duration<double>(Clock::now() - start).count());
    }
    state.SetBytesProcessed(state.iterations() * (bytes_moved(prepared) + ... + 0));
  }

  void fail(benchmark::State& state, const char* message) {
    failed_ = true;
    state.SkipWithError(message);
  }

  Pool pool_{Threads, nullptr, &pool_};
  bool failed_ = false;
};

}  // namespace lanewise::standalone
