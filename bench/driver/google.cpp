#include "bench/driver/google.h"

#include <benchmark/benchmark.h>

#include <array>
#include <exception>

namespace lanewise::bench {
namespace {

/// Keeps the time of each repetition, and prints nothing.
class Collector : public benchmark::BenchmarkReporter {
 public:
  explicit Collector(std::vector<double>& samples) : samples_(samples) {}

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration) samples_.push_back(run.GetAdjustedRealTime());
    }
  }

 private:
  std::vector<double>& samples_;
};

/// The library takes its defaults from `BENCHMARK_*` variables, which are meant for the user's own programs.
bool override_environment() {
  static std::array<std::string, 5> words = {"lanewise", "--benchmark_out=", "--benchmark_list_tests=false",
                                             "--benchmark_display_aggregates_only=false",
                                             "--benchmark_report_aggregates_only=false"};
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  int count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data());
  return true;
}

}  // namespace

std::vector<double> sample_with_google_benchmark(const TimeSlice& slice) {
  [[maybe_unused]] static const bool initialized = override_environment();
  // It must not unwind through the library.
  std::exception_ptr failure;
  const auto repetition = [&](benchmark::State& state) {
    while (state.KeepRunningBatch(slice.runs_per_sample)) {
      try {
        if (!failure) state.SetIterationTime(slice.time_sample().count() / 1e9);
      } catch (...) {
        failure = std::current_exception();
      }
    }
  };
  // Manual time leaves out the restoring of in-place arguments.
  benchmark::RegisterBenchmark("turn", repetition)
      ->Iterations(slice.runs_per_sample)
      ->Repetitions(slice.samples)
      ->UseManualTime()
      ->Unit(benchmark::kNanosecond);
  std::vector<double> samples;
  Collector collector(samples);
  benchmark::RunSpecifiedBenchmarks(&collector, "all");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  if (std::ssize(samples) != slice.samples) throw Error("Google Benchmark did not report every repetition");
  return samples;
}

}  // namespace lanewise::bench
