#include "bench/yardsticks.h"

#include <array>
#include <cstring>

#include "runtime/threads.h"

namespace lanewise::bench {
namespace {

constexpr int kSteps = 2048;

/// Makes the compiler compute `value` here, and forget what it knew of it.
template <class Value>
void keep(Value& value) {
#ifdef __x86_64__
  asm volatile("" : "+x"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

template <std::size_t kWidth>
[[gnu::always_inline]] inline void copy_vectors(const std::byte* from, std::byte* to, std::size_t bytes) {
  constexpr std::size_t kUnroll = 4;
  std::size_t done = 0;
  for (; done + kUnroll * kWidth <= bytes; done += kUnroll * kWidth) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kUnroll; ++i) {
      __builtin_memcpy(to + done + i * kWidth, from + done + i * kWidth, kWidth);
      asm volatile("" ::: "memory");  // Or the compiler would turn the loop into a call of `memcpy`.
    }
  }
  std::memcpy(to + done, from + done, bytes - done);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void copy_with_avx2(const std::byte* from, std::byte* to, std::size_t bytes) {
  copy_vectors<32>(from, to, bytes);
}

[[gnu::target("avx512f")]] void copy_with_avx512(const std::byte* from, std::byte* to, std::size_t bytes) {
  copy_vectors<64>(from, to, bytes);
}
#endif

void run_busy_arithmetic() {
  using Floats = float __attribute__((vector_size(16)));
  std::array<Floats, 12> chains{};
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Floats& chain : chains) {
      keep(chain);
      chain = (chain + 1.0F) * 0.5F;
    }
  }
  for (Floats& chain : chains) keep(chain);
}

void run_serial_arithmetic() {
  double chain = 0;
  for (int step = 0; step < kSteps; ++step) {
    chain = (chain + 1.0) * 0.5;
    keep(chain);
  }
}

}  // namespace

void copy_plainly(const Tensor& from, const Tensor& to) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return copy_with_avx512(from.data(), to.data(), from.byte_count());
  if (__builtin_cpu_supports("avx2")) return copy_with_avx2(from.data(), to.data(), from.byte_count());
#endif
  copy_vectors<16>(from.data(), to.data(), from.byte_count());
}

Contender plain_copy(std::size_t bytes) {
  const Shape half = {static_cast<std::int64_t>(bytes / 2)};
  const auto from = std::make_shared<Tensor>(Type::U8, half);
  const auto to = std::make_shared<Tensor>(Type::U8, half);
  // Pages that were never written would all share one piece of memory.
  std::memset(from->data(), 1, from->byte_count());
  return {.run = [from, to](void* const* /*arguments*/) { copy_plainly(*from, *to); },
          .own_memory = {from.get(), to.get()}};
}

Contender busy_arithmetic() {
  return {[](void* const* /*arguments*/) { run_busy_arithmetic(); }};
}

Contender serial_arithmetic() {
  return {[](void* const* /*arguments*/) { run_serial_arithmetic(); }};
}

Contender threaded_arithmetic(int threads) {
  const ThreadPool::Function run_piece = [](void* /*context*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) run_busy_arithmetic();
  };
  return {[run_piece, &pool = runtime::built_in_pool(threads)](void* const* /*arguments*/) {
    pool.parallel_for(0, pool.threads(), 1, run_piece, nullptr);
  }};
}

}  // namespace lanewise::bench
