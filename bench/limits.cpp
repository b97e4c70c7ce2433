#include "bench/limits.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "runtime/threads.h"

namespace lanewise::bench {
namespace {

constexpr int kChains = 12;
constexpr int kSteps = 1 << 14;
constexpr std::size_t kLine = 64;
constexpr std::size_t kMostSources = 4;

template <std::size_t kWidth>
struct Register {
  using Floats [[gnu::vector_size(kWidth)]] = float;
  using Words [[gnu::vector_size(kWidth), gnu::aligned(1), gnu::may_alias]] = unsigned;
};

/// The result is returned, and `seed` unknown, so that the compiler drops nothing.
template <std::size_t kWidth>
[[gnu::always_inline]] inline float multiply_and_add(float seed) {
  using Floats = typename Register<kWidth>::Floats;
  const Floats half = Floats{} + (0.5F * seed);
  Floats chains[kChains];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute
  for (int chain = 0; chain < kChains; ++chain) chains[chain] = half + static_cast<float>(chain);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Floats& chain : chains) chain = chain * half + half;
  }
  Floats total{};
  for (const Floats& chain : chains) total += chain;
  float sum = 0;
  for (std::size_t lane = 0; lane < kWidth / sizeof(float); ++lane) sum += total[lane];
  return sum;
}

/// Part of a stream: `sources` arrays of `bytes` each are combined, and stored to `to` unless that is null.
struct Pass {
  std::array<const std::byte*, kMostSources> from{};
  std::size_t sources = 0;
  std::byte* to = nullptr;
  bool updates = false;
  std::size_t bytes = 0;
};

template <std::size_t kWidth, std::size_t kSources, bool kStores, bool kUpdates>
[[gnu::always_inline]] inline unsigned sweep(const Pass pass) {
  using Words = typename Register<kWidth>::Words;
  Words total = Words{} + 1;
#pragma GCC unroll 4
  for (std::size_t at = 0; at + kWidth <= pass.bytes; at += kWidth) {
    Words value = total;
    if constexpr (kUpdates) value ^= *reinterpret_cast<const Words*>(pass.to + at);
#pragma GCC unroll 4
    for (std::size_t source = 0; source < kSources; ++source)
      value ^= *reinterpret_cast<const Words*>(pass.from[source] + at);
    if constexpr (kStores) {
      *reinterpret_cast<Words*>(pass.to + at) = value;
    } else {
      total = value;
    }
  }
  return total[0];
}

template <std::size_t kWidth, std::size_t kSources = kMostSources>
[[gnu::always_inline]] inline unsigned run_pass(const Pass& pass) {
  if constexpr (kSources > 0) {
    if (pass.sources < kSources) return run_pass<kWidth, kSources - 1>(pass);
  }
  if (pass.to == nullptr) return sweep<kWidth, kSources, false, false>(pass);
  return pass.updates ? sweep<kWidth, kSources, true, true>(pass) : sweep<kWidth, kSources, true, false>(pass);
}

/// The loops for the widest registers that this CPU has.
struct Loops {
  std::size_t width = 16;
  float (*arithmetic)(float) = [](float seed) { return multiply_and_add<16>(seed); };
  unsigned (*run)(const Pass&) = [](const Pass& pass) { return run_pass<16>(pass); };
};

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] float arithmetic_with_avx2(float seed) { return multiply_and_add<32>(seed); }
[[gnu::target("avx2")]] unsigned move_with_avx2(const Pass& pass) { return run_pass<32>(pass); }
[[gnu::target("avx512f")]] float arithmetic_with_avx512(float seed) { return multiply_and_add<64>(seed); }
[[gnu::target("avx512f")]] unsigned move_with_avx512(const Pass& pass) { return run_pass<64>(pass); }
#endif

Loops widest_loops() {
#ifdef __x86_64__
  if (can_run(Target::Avx512)) return {64, arithmetic_with_avx512, move_with_avx512};
  if (can_run(Target::Avx2)) return {32, arithmetic_with_avx2, move_with_avx2};
#endif
  return {};
}

/// Runs `task(i)` for each `i` below `threads`, side by side.
template <class Task>
Variant on_threads(int threads, Task task) {
  if (threads == 1) return [task](void* const* /*arguments*/) { task(0); };
  const ThreadPool::Function run = [](void* context, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) (*static_cast<Task*>(context))(i);
  };
  return [run, task, threads, &pool = runtime::built_in_pool(threads)](void* const* /*arguments*/) mutable {
    pool.parallel_for(0, threads, 1, run, &task);
  };
}

/// As in a kernel, reads go along with the stores, from up to four arrays. What is left is only read.
std::vector<Pass> plan_passes(const Traffic& traffic, std::deque<Tensor>& arrays) {
  const auto add_array = [&](std::size_t bytes) {
    std::byte* data = arrays.emplace_back(Type::U8, Shape{static_cast<std::int64_t>(bytes)}).data();
    // Pages that were never written would all share one piece of memory.
    std::memset(data, 1, bytes);
    return data;
  };
  std::vector<Pass> passes;
  const auto add_pass = [&](std::size_t bytes, std::size_t sources, bool stores, bool updates) {
    if (bytes == 0) return;
    Pass& pass = passes.emplace_back(Pass{.sources = sources, .updates = updates, .bytes = bytes});
    std::generate_n(pass.from.begin(), sources, [&] { return add_array(bytes); });
    if (stores) pass.to = add_array(bytes);
  };
  const std::size_t stored = traffic.written + traffic.updated;
  const std::size_t sources = stored == 0 ? 0 : std::min(kMostSources, traffic.read / stored);
  add_pass(traffic.written, sources, /*stores=*/true, /*updates=*/false);
  add_pass(traffic.updated, sources, /*stores=*/true, /*updates=*/true);
  add_pass((traffic.read - (sources * stored)) / kMostSources, kMostSources, /*stores=*/false, /*updates=*/false);
  return passes;
}

}  // namespace

Contender peak_arithmetic(int threads) {
  return {on_threads(threads, [loops = widest_loops()](std::int64_t /*thread*/) {
    const volatile float seed = 1;
    [[maybe_unused]] const volatile float result = loops.arithmetic(seed);
  })};
}

double flops_of_peak_arithmetic(int threads) {
  return 2.0 * kChains * kSteps * static_cast<double>(widest_loops().width) / sizeof(float) * threads;
}

Contender stream(const Traffic& traffic, int threads) {
  const auto arrays = std::make_shared<std::deque<Tensor>>();
  std::vector<std::vector<Pass>> shares(threads);
  for (const Pass& whole : plan_passes(traffic, *arrays)) {
    const auto start_of = [&](std::size_t thread) { return whole.bytes / kLine * thread / threads * kLine; };
    for (int thread = 0; thread < threads; ++thread) {
      Pass& share = shares[thread].emplace_back(whole);
      for (const std::byte*& source : std::span(share.from).first(share.sources)) source += start_of(thread);
      if (share.to != nullptr) share.to += start_of(thread);
      share.bytes = start_of(thread + 1) - start_of(thread);
    }
  }
  Contender contender = {on_threads(threads, [arrays, shares, loops = widest_loops()](std::int64_t thread) {
    for (const Pass& pass : shares[thread]) [[maybe_unused]]
      const volatile unsigned result = loops.run(pass);
  })};
  for (const Tensor& array : *arrays) contender.own_memory.push_back(&array);
  return contender;
}

}  // namespace lanewise::bench
