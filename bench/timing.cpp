#include "bench/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lanewise::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// Short runs are timed in batches of this length, beside which reading the clock costs nothing.
constexpr Nanoseconds kBatch = std::chrono::microseconds(20);

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * (sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], position - below);
}

}  // namespace

Timing summarize(std::vector<double> samples_ns) {
  std::ranges::sort(samples_ns);
  const double median = quantile(samples_ns, 0.5);
  const double distance = quantile(samples_ns, 0.75) - quantile(samples_ns, 0.25);
  return {median, samples_ns.front(), median > 0 ? distance / median : 0, samples_ns.size()};
}

Variant variant_of(const CompiledKernel& compiled) {
  return [compiled](void* const* arguments) { compiled.call(arguments); };
}

Race::Race(const Kernel& kernel, Inputs inputs, std::vector<Variant> variants)
    : inputs_(std::move(inputs)),
      arguments_(kernel, inputs_.arguments()),
      variants_(std::move(variants)),
      samples_(variants_.size()) {
  for (const Parameter& parameter : kernel.parameters()) {
    if (!parameter.is_buffer()) continue;
    const Tensor& tensor = inputs_.arrays.at(parameter.name);
    const bool in_place = parameter.kind == ParameterKind::InOut;
    if (in_place) originals_.push_back({tensor.copy(), tensor.data()});
    bytes_moved_ += tensor.byte_count() * (in_place ? 2 : 1);
  }
}

Nanoseconds Race::time(const Variant& variant, int runs) {
  for (const auto& [content, place] : originals_) std::memcpy(place, content.data(), content.byte_count());
  void* const* arguments = arguments_.pointers().data();
  const auto start = Clock::now();
  for (int run = 0; run < runs; ++run) variant(arguments);
  return Nanoseconds(Clock::now() - start) / runs;
}

void Race::run_round(Nanoseconds turn) {
  for (std::size_t step = 0; step < variants_.size(); ++step) {
    const std::size_t which = (rounds_ + step) % variants_.size();
    // The first run warms the caches and wakes the threads, and does not count.
    Nanoseconds last = time(variants_[which], 1);
    const auto deadline = Clock::now() + turn;
    do {
      const int runs = originals_.empty() ? static_cast<int>(kBatch / std::max(last, Nanoseconds(1))) + 1 : 1;
      last = time(variants_[which], runs);
      samples_[which].push_back(last.count());
    } while (Clock::now() < deadline);
  }
  ++rounds_;
}

TimedCompile timed_compile(const Kernel& kernel, const Options& options) {
  const auto compile_once = [&] {
    const auto start = Clock::now();
    CompiledKernel compiled = compile(kernel, options);
    return TimedCompile{std::move(compiled), Nanoseconds(Clock::now() - start).count() / 1e6};
  };
  const TimedCompile first = compile_once();
  return options.cache && !first.compiled.from_cache() ? compile_once() : first;
}

std::string format_time(double nanoseconds) {
  for (const char* unit : {"ns", "us", "ms"}) {
    if (nanoseconds < 999.5) return fmt::format("{:.3g} {}", nanoseconds, unit);
    nanoseconds /= 1000;
  }
  return fmt::format("{:.2f} s", nanoseconds);
}

}  // namespace lanewise::bench
