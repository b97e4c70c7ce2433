// Long chains must not become deep recursions, since a host may compile on a thread with a small stack.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

#if defined(NDEBUG)
constexpr std::size_t kStackBytes = 512 << 10;
#else
constexpr std::size_t kStackBytes = 8 << 20;  // Debug and sanitizer builds have much larger frames.
#endif

void expect_emits_on_a_small_stack(const std::string& source, Format format = Format::Cpp) {
  std::function<void()> job = [&] { emit(parse(source), format, {.target = Target::Avx2}); };
  const auto run_job = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  const auto trial = [&]() -> std::optional<Finding> {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_t thread{};
    if (pthread_create(&thread, &attributes, run_job, &job) != 0) return Finding{"no thread", ""};
    pthread_join(thread, nullptr);
    return std::nullopt;
  };
  EXPECT_EQ(isolated(trial, 120), std::nullopt);
}

/// `line` once for each link, where {0} is the link's number from 1, and {1} that of the one before.
std::string chain(int links, std::string_view line) {
  std::string text;
  for (int link = 1; link <= links; ++link) text += fmt::format(fmt::runtime(line), link, link - 1) + "\n";
  return text;
}

TEST(LongChains, OfMasks) {
  std::string source = "kernel k(in x: f32[8], out y: f32[8]) { for i < 8 {\nm0 = x[i] > 0.5\n";
  for (int link = 1; link <= 3000; ++link)
    source += fmt::format("m{0} = m{1} {2} (x[i] * {0}.5 > 7.0)\n", link, link - 1, "&|^"[link % 3]);
  expect_emits_on_a_small_stack(source + "y[i] = select(m3000, x[i], 1.0) } }", Format::Llvm);
}

TEST(LongChains, OfValuesInAnIndex) {
  expect_emits_on_a_small_stack("kernel k(size n, a: f32, in x: f32[n], out y: f32[n]) { for i < n { t0 = f32(i)\n" +
                                chain(8000, "t{0} = t{1} * a") + "y[i] = x[i64(t8000)] } }");
}

TEST(LongChains, OfChecksThatSizesExcuse) {
  expect_emits_on_a_small_stack("kernel k(size m, size n, in x: f32[m]) { for i < m {\n" +
                                chain(2000, "check (n != {0}) | (x[i] > {0}.0)") +
                                "for j < n { check x[i] != f32(j) } } }");
}

TEST(LongChains, OfLoopsThatBeginAtEachOther) {
  constexpr int kLoops = 40;
  std::string begin = std::string(100, '(') + "i{1}";
  for (int step = 1; step <= 50; ++step) begin += fmt::format(" ^ {}) * n)", step);
  for (const int trips : {1, 2}) {
    const std::string loop = fmt::format("b{{0}} = {}; for b{{0}} <= i{{0}} < b{{0}} + {} {{{{", begin, trips);
    expect_emits_on_a_small_stack("kernel k(size n, inout y: i64[1]) { i0 = n\n" + chain(kLoops, loop) +
                                  fmt::format("y[0] += i{}", kLoops) + std::string(kLoops + 1, '}'));
  }
}

}  // namespace
}  // namespace lanewise::testing
