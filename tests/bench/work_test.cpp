// Counting a kernel's operations and bytes, and cutting it into nests.

#include "bench/work.h"

#include <gmock/gmock.h>

#include <cstring>

#include "bench/limits.h"
#include "bench/nests.h"

namespace lanewise::bench {
namespace {

using testing::ElementsAre;

Work work_of(const std::string& text) {
  const Source source = parse_source(text);
  return count_work(source.kernels[0], draw_inputs(source, source.kernels[0]));
}

TEST(Work, OfAProduct) {
  const Work work = work_of(R"(kernel k(in a: f64[300, 200], in b: f64[200, 100], inout c: f64[300, 100]) {
    for i < 300, j < 100 { for p < 200 { s = reduce_dot(a[i, p], b[p, j]) }; c[i, j] += s }
  })");
  EXPECT_EQ(work.flops, 300 * 100 * 401);
  EXPECT_EQ(work.f32_flops, 2 * work.flops);
  EXPECT_EQ(work.traffic, (Traffic{.read = 8UL * 80'000, .updated = 8UL * 30'000}));
}

TEST(Work, LeavesOutIndicesAndRepeatsNothingInvariant) {
  const Work work = work_of(R"(kernel k(in x: f32[10], in q: i16[70], out y: f32[10, 70]) {
    for i < 10, j < 70 { y[i, 69 - j] = x[i] * x[i] + f32(q[j] >> 2) }
  })");
  EXPECT_EQ(work.flops, 10 + 70 + 700);
  EXPECT_EQ(work_of(R"(kernel k(in x: f32[10, 70], out y: f32[10, 70]) {
    for i < 10 { local t: f32[70]; for j < 70 { t[j] = x[i, j] }; for j < 70 { y[i, j] = t[69 - j] * 2.0 } }
  })")
                .flops,
            700);
}

TEST(Work, CountsTheGeneratorOfRandomNumbers) {
  const auto flops_per_element = [](const std::string& value) {
    return work_of("kernel k(seed: i64, out y: f32[100]) { for i < 100 { y[i] = " + value + " } }").flops / 100;
  };
  for (const char* value : {"rand(seed, i)", "randn(seed, i)", "f32(randint(seed, i, 0, 9))"})
    EXPECT_GE(flops_per_element(value), 80) << value;
}

TEST(Work, LeavesOutValuesThatNothingReads) {
  const Work work = work_of(R"(kernel k(in x: f32[100], in w: f32[100], out y: f32[100]) {
    for i < 100 { unused = exp(w[i]); twice = x[i] + x[i]; also_unused = unused * twice; y[i] = twice }
  })");
  EXPECT_EQ(work.flops, 100);
  EXPECT_EQ(work.traffic, (Traffic{.read = 400, .written = 400}));
}

TEST(Work, FollowsTrianglesAndConditions) {
  const std::string text = R"(kernel k(size n, in x: f32[n], out y: f32[n]) {
    for i < n { if i % 3 == 0 { for j < i { s = reduce_sum(x[j]) }; y[i] = s } }
  })";
  EXPECT_NEAR(work_of("# input n = 49152\n" + text).flops / (49152.0 * 49152 / 6), 1, 0.03) << "sampled";
  const Work work = work_of("# input n = 9000\n" + text);
  EXPECT_EQ(work.flops, 8997.0 * 3000 / 2);
  EXPECT_EQ(work.traffic, (Traffic{.read = 4UL * 8997, .written = 4UL * 3000}));
}

TEST(Work, CountsEachTouchedElementOnce) {
  const std::string head = "kernel k(in x: f32[1000, 1000], in ids: i64[5], out y: f32[1000, 1000]) { ";
  const auto elements_read = [&](const std::string& body) {
    return work_of("# input ids in 7 7\n" + head + body + " }").traffic.read / 4;
  };
  EXPECT_EQ(elements_read("for i < 1000, j < 99 { y[i, j] = x[i, j] + x[i, j + 1] }"), 100'000U);
  EXPECT_EQ(elements_read("for i < 10, j < 50 { y[i, j] = x[i, 4 * j] + x[i, 4 * j + 1] }"), 1000U);
  EXPECT_EQ(elements_read("for i < 5, j < 1000 { y[i, j] = x[ids[i], j] }"), 1000U + 10);
  EXPECT_EQ(elements_read("for j < 300 { y[j] = x[j // 3] }"), 100U);
  EXPECT_EQ(elements_read("for j < 1000000 { y[j] = x[j * j % 1000000] }"), 1'000'000U) << "an estimate from above";
}

TEST(Work, TakesLengthsFromInputsButNotFromResults) {
  const std::string head = "# input n in 6 6\nkernel k(in n: i64[10], in x: f32[9], out y: f32[10]) { for i < 10 { ";
  EXPECT_EQ(work_of(head + "for j < n[i] { s = reduce_sum(x[j]) }; y[i] = s } }").flops, 60);
  EXPECT_FALSE(
      work_of(head + "var v = x[0]; for j < 99 in order while v < 9.0 { v := v + 1.0 }; y[i] = v } }").has_flops);
}

TEST(Limits, AStreamStoresAsMuchAsTheKernel) {
  for (const int threads : {1, 3}) {
    const Contender contender = stream({.read = 6400, .written = 1280, .updated = 640}, threads);
    std::size_t total = 0;
    for (const Tensor* array : contender.own_memory) total += array->byte_count();
    EXPECT_EQ(total, 6400U + 1280 + 640);
    contender.run(nullptr);
    // All bytes start as 1, and no stored word keeps that.
    std::size_t stored = 0;
    for (const Tensor* array : contender.own_memory) {
      for (std::size_t at = 0; at < array->byte_count(); at += 4)
        stored += std::memcmp(array->data() + at, "\1\1\1\1", 4) != 0 ? 4 : 0;
    }
    EXPECT_EQ(stored, 1280U + 640);
  }
}

TEST(Nests, PassLocalsAndValuesOnAndGiveTheWholeKernelsResult) {
  const Source source = parse_source(R"(kernel k(size n, in x: i32[n], out y: i32[n], out z: i32[1]) {
    local t: i32[n]
    var carry = i32(5)
    last = n - 1
    for i < n { t[i] = x[i] * 3; total = reduce_sum(x[i]) }
    for i < n in order { carry := carry + t[last - i]; y[i] = carry }; for i < n { y[i] = y[i] + total }
    z[0] = carry
  })");
  const Kernel& kernel = source.kernels[0];
  const Inputs inputs = draw_inputs(source, kernel);
  std::vector<std::string> names;
  Inputs results;
  for_each_nest(kernel, inputs.copy(), {}, [&](const Nest& nest) {
    names.push_back(nest.kernel.name());
    results = results_of(variant_of(compile(nest.kernel)), nest.kernel, nest.inputs);
  });
  EXPECT_THAT(names, ElementsAre("k:5", "k:6", "k:6.2"));
  EXPECT_EQ(first_unequal_array(results, results_of(variant_of(compile(kernel)), kernel, inputs)), std::nullopt);
}

}  // namespace
}  // namespace lanewise::bench
