// A compile in which one allocation fails. Sanitizers have an `operator new` of their own, and go without this test.

#include <gtest/gtest.h>

#include <cstdlib>
#include <new>

#include "tests/jit/child.h"
#include "tests/jit/kernels.h"

#if !defined(LANEWISE_SANITIZED)

namespace {

/// The allocation that brings this to 0 fails.
thread_local long countdown = 0;

}  // namespace

void* operator new(std::size_t size) {
  void* memory = --countdown == 0 ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace lanewise::jit::testing {
namespace {

TEST(OutOfMemory, EndsTheCompileAndNotTheProcess) {
  const std::string source = kernel("for (int i = 0; i < x[0]; i += 8) exp(Vec<f32, 8>::loadu(x + i)).store(x + i);");
  const auto build = [&] { return compile(source, kForHost, Output::Object); };
  const std::string object = build();
  countdown = 0;
  build();
  const long allocations = -countdown;

  constexpr long kTrials = 50;
  const auto recovers = [&] {
    long failures = 0;
    for (long trial = 0; trial < kTrials; ++trial) {
      countdown = 1 + allocations * trial / kTrials;
      try {
        if (build() != object) return false;
      } catch (const std::exception&) {
        ++failures;
      }
    }
    countdown = 0;
    return failures > kTrials / 2 && build() == object;
  };
  EXPECT_EQ(status_of(in_child(recovers)), 0);
}

}  // namespace
}  // namespace lanewise::jit::testing

#endif
