// Very long kernels and reductions, and offsets that 32 bits cannot hold. Those buffers are mapped sparsely, so only
// the pages that are touched cost memory.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <memory>

#include "api/compile.h"
#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

constexpr std::int64_t kCount = 40;
/// A few of these pass 2^31, and `kCount` of them pass 2^32.
constexpr std::int64_t kStride = 120'000'001;
constexpr std::int64_t kLength = kCount * kStride;

/// It reaches far by a gather, a stride, a run of neighbours, a quotient, a scatter and a scatter-add.
constexpr std::string_view kFar = R"(
kernel far(size n, size stride, in ids: i64[40], in x: i32[n], out sums: i32[40], out y: i32[n], inout z: i32[n]) {
  for i < 40 {
    sums[i] = x[ids[i]] + x[i * stride] + x[n - 40 + i] + x[(3 * i * stride + 2) // 3]
    y[i * stride + 1] = i32(i)
    z[ids[i]] += i32(i)
  }
  for n - 40 <= i < n { y[i] = i32(i % 1000) }
})";

auto sparse_buffer() {
  constexpr std::size_t kBytes = kLength * sizeof(std::int32_t);
  void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ::madvise(memory, kBytes, MADV_NOHUGEPAGE);
  const auto unmap = [](std::int32_t* start) { ::munmap(start, kBytes); };
  return std::unique_ptr<std::int32_t[], decltype(unmap)>(static_cast<std::int32_t*>(memory), unmap);
}

void expect_right_far_out(const api::Recipe& recipe) {
  const auto x = sparse_buffer();
  const auto y = sparse_buffer();
  const auto z = sparse_buffer();
  std::array<std::int64_t, kCount> ids{};
  std::array<std::int32_t, kCount> sums{};
  for (std::int32_t i = 0; i < kCount; ++i) {
    ids[i] = (kCount - i) * kStride - 100;
    x[ids[i]] = i;
    x[i * kStride] = 100 * i;
    x[kLength - kCount + i] = 100'000 * i;
  }
  std::int64_t length = kLength;
  std::int64_t stride = kStride;
  const std::array<void*, 7> arguments{&length, &stride, ids.data(), x.get(), sums.data(), y.get(), z.get()};
  api::compile(parse(kFar)[0], recipe).call(arguments.data());
  for (std::int32_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(sums[i], 100'201 * i);
    ASSERT_EQ(y[i * kStride + 1], i);
    ASSERT_EQ(y[kLength - kCount + i], (kLength - kCount + i) % 1000);
    ASSERT_EQ(z[ids[i]], i);
  }
}

TEST(LargeBuffers, AreAddressedPast32Bits) {
  for (const Target target : {Target::Sse42, Target::Avx2, Target::Avx512}) {
    api::Recipe recipe = recipe_for(target, Vectorize::Always, 2);
    recipe.settings.fast_gather = true;
    SCOPED_TRACE(describe(recipe));
    expect_right_far_out(recipe);
  }
}

TEST(LargeBuffers, ALoopGivesItsScratchMemoryBack) {
  const Kernel kernel = parse(R"(kernel k(in at: i64[3], inout y: f32[3]) {
    for i < 3 { local t: f32[700000000]; t[at[i]] = y[i] + 1.0; t[9] = 0.0; y[i] = t[at[i]] }
    for i < 2 { local u: f32[700000000]; u[at[i]] = y[2] * 2.0; u[9] = 0.0; y[i] = u[at[i]] }
  })")[0];
  std::array<std::int64_t, 3> at{0, 1, 2};
  std::array<float, 3> y{1, 2, 3};
  const std::array<void*, 2> arguments{at.data(), y.data()};
  compile(kernel, {.threads = 1, .cache = false}).call(arguments.data());
  EXPECT_EQ(y, (std::array<float, 3>{8, 8, 4}));
}

TEST(LongReductions, WelfordCountsPastTheWholeNumbersOfF32) {
  const Kernel kernel = parse(R"(kernel k(out y: f32[1]) {
    for i < 40 { mean, m2, count = reduce_welford(f32(i % 2), 0.0, select(i == 0, f32(16777216.0), 1.0)) }
    y[0] = count
  })")[0];
  std::array<float, 1> y{};
  const std::array<void*, 1> arguments{y.data()};
  compile(kernel, {.threads = 1, .vectorize = Vectorize::Never, .cache = false}).call(arguments.data());
  EXPECT_NEAR(y[0], 16777216.0 + 39, 2);
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// One target is enough for a kernel that takes seconds to compile.
void expect_right_once(const std::string& source) {
  const auto trial = [&] { return try_compiled({source}, recipe_for(Target::Avx2, Vectorize::Always, 1)); };
  EXPECT_EQ(isolated(trial, 120), std::nullopt);
}

TEST(LongKernels, ManyNestsGetAFunctionEach) {
  constexpr int kSteps = 20;
  std::string source = "# input x in -4 4\nkernel k(in x: f32[20, 8], out y: f32[20, 24]) {\n";
  for (int step = 0; step < kSteps; ++step) {
    source += fmt::format("for i < {1} {{ s{0} = reduce_sum(x[i]) }}\nfor i < 24 {{ y[{0}, i] = x[i] - s{0} }}\n", step,
                          (8 * step) + 5);
  }
  source += "}";
  EXPECT_NE(emit(parse(source), Format::Cpp).find("run_apart(part_39)"), std::string::npos);
  expect_right_once(source);
}

TEST(LongKernels, HundredsOfParametersAreReadFromTheStack) {
  constexpr int kBuffers = 150;
  std::string hints;
  std::string parameters;
  std::string body;
  for (int buffer = 0; buffer < kBuffers; ++buffer) {
    hints += fmt::format("# input n{} = {}\n", buffer, 1 + buffer % 7);
    parameters += fmt::format("size n{0}, inout x{0}: i32[n{0}], ", buffer);
    body += fmt::format("y[{0}] = x{0}[n{0} - 1]; x{0}[0] = {0}\n", buffer);
  }
  const std::string source = fmt::format("{}kernel k({}out y: i32[{}]) {{\n{}}}", hints, parameters, kBuffers, body);
  EXPECT_GE(occurrences(emit(parse(source), Format::Llvm), " = alloca "), 2 * (kBuffers - 1));
  expect_right_once(source);
}

/// It is over the size from which LLVM's quadratic passes are left out.
TEST(LongKernels, AHugeLoopComputesWhatTheInterpreterDoes) {
  constexpr int kSteps = 800;
  std::string source = "# input n = 21\nkernel k(size n, in x: i32[n], out y: i32[n]) { for i < n {\nv0 = x[i]\n";
  for (int step = 1; step <= kSteps; ++step)
    source += fmt::format("v{0} = select(x[i] > {0}, v{1}, 3 - v{1}) + x[min(i + {0}, n - 1)]\n", step, step - 1);
  source += fmt::format("y[i] = v{} }} }}", kSteps);
  constexpr int kHugeFunction = 30'000;
  EXPECT_GT(occurrences(emit(parse(source), Format::Llvm, {.vectorize = Vectorize::Always}), " = "), kHugeFunction);
  expect_right_once(source);
}

}  // namespace
}  // namespace lanewise::testing
