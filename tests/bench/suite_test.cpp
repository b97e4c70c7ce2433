#include <gmock/gmock.h>

#include <algorithm>

#include "api/compile.h"
#include "bench/suite/contests.h"
#include "bench/suite/probes.h"
#include "bench/suite/scaling.h"
#include "bench/suite/verdicts.h"

namespace lanewise::bench {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

TEST(Verdicts, NameOnlyTheLongKernelsWhereAutoLoses) {
  EXPECT_THAT(
      judge_vectorize({{"brief", {9e3, 1e3, 1e3}}, {"close", {21e3, 20e3, 90e3}}, {"lost", {30e3, 90e3, 20e3}}}),
      AllOf(HasSubstr("1 of the 2 kernels"), HasSubstr("lost: 1.50x"), Not(HasSubstr("brief")),
            Not(HasSubstr("close"))));
}

TEST(Verdicts, GiveTheMeanAndWorstCostOfChecks) {
  EXPECT_THAT(judge_bounds({{"free", {100, 100}}, {"dear", {100, 121}}}),
              AllOf(HasSubstr("+10.0% as a geometric mean"), HasSubstr("+21.0% (dear)")));
}

TEST(Verdicts, GiveTheLossesAndBestGainOfThreads) {
  EXPECT_THAT(judge_threads({{"lost", {53e3, 50e3}}, {"close", {52e3, 50e3}}, {"won", {50e3, 95e3}}}),
              AllOf(HasSubstr("1 of the 3 kernels"), HasSubstr("lost: 1.06x"), HasSubstr("1.90x (won)")));
}

TEST(Verdicts, GiveTheMedianAndSlowestCompile) {
  EXPECT_THAT(
      judge_compiles({{"a", {1, 6, 20e6}}, {"b", {2, 5, 90e6}}, {"c", {3, 4, 30e6}}}),
      AllOf(HasSubstr("disk: median 5 ns, maximum 6 ns (a)"), HasSubstr("uncached: median 30 ms, maximum 90 ms (b)")));
}

TEST(Determinism, OneBitOnOneThreadCountIsADifference) {
  const Source source = parse_source("kernel k(out y: f32[1]) {}");
  const auto check_with_odd = [&](int odd) {
    require_same_bytes(source.kernels[0], draw_inputs(source, source.kernels[0]), [&](int threads) -> Variant {
      return [=](void* const* arguments) { *static_cast<float*>(arguments[0]) = threads == odd ? -0.0F : 0.0F; };
    });
  };
  EXPECT_NO_THROW(check_with_odd(0));
  EXPECT_THAT([&] { check_with_odd(8); }, testing::ThrowsMessage<Error>(HasSubstr("'y' has other bytes on 8 threads")));
}

/// Empty if the kernel cannot grow.
Sizes grown_sizes(const std::string& text) {
  const Source source = parse_source("# input m = 6\n# input n = 20\n" + text);
  const Kernel& kernel = source.kernels[0];
  const auto grown = grow_inputs(source, compile(kernel), draw_inputs(source, kernel));
  return grown ? kernel.infer_sizes(grown->arguments()) : Sizes();
}

TEST(Scaling, GrowsAllSizesWhereItCan) {
  EXPECT_THAT(grown_sizes("kernel k(size m, size n, out y: f32[m, n]) { for i < m * n { y[i] = 1.0 } }"),
              ElementsAre(Pair("m", 18), Pair("n", 60)));
}

TEST(Scaling, AvoidsSizesThatMakeTheKernelFail) {
  EXPECT_THAT(grown_sizes("kernel k(size m, size n, out y: f32[m, n]) { check m == 6 }"),
              ElementsAre(Pair("m", 6), Pair("n", 200)));
  EXPECT_THAT(grown_sizes("kernel k(size m, size n, out y: f32[m, n]) { check m + n == 26 }"), IsEmpty());
}

TEST(Scaling, CountsScratchThatIsHeldAtOnce) {
  const Source source = parse_source(R"(
    # input n = 1000
    kernel k(size n, in x: f32[3, n], in order: i64[n], inout y: f32[3, n]) {
      for i < 3 {
        local row: f32[n]
        for j < n { row[n - 1 - j] = x[i, j] + y[i, j] }
        for j < n { y[i, j] = row[order[j]] }
      }
    })");
  const std::size_t bytes = peak_scratch_bytes(source.kernels[0], draw_inputs(source, source.kernels[0]));
  EXPECT_GE(bytes, 4000);
  EXPECT_LT(bytes, 8000);
}

/// Of each access in the probe's vector loops.
std::vector<std::string> access_kinds(const Source& probe) {
  const api::Recipe recipe =
      api::resolve({.target = Target::Avx2, .vectorize = Vectorize::Always, .bounds = Bounds::Trusted});
  std::vector<std::string> kinds;
  for (const auto& loop : api::generate(probe.kernels[0], recipe).report.loops) {
    for (const auto& access : loop.accesses) {
      if (loop.lanes > 1) kinds.push_back((access.masked ? "masked " : "") + access.kind + " " + access.action);
    }
  }
  return kinds;
}

// A pass that optimized a probe's accesses away would make the calibration measure something else.
TEST(Probes, KeepTheAccessesThatTheyPrice) {
  EXPECT_EQ(std::ranges::count(access_kinds(gather_probe(6, 0)), "gather load"), 6);
  EXPECT_EQ(std::ranges::count(access_kinds(strided_load_probe(6)), "gather load"), 6);
  EXPECT_EQ(std::ranges::count(access_kinds(strided_store_probe(6)), "scatter store"), 6);
  EXPECT_EQ(std::ranges::count(access_kinds(scatter_probe(6)), "scatter store"), 6);
  EXPECT_EQ(std::ranges::count(access_kinds(masked_store_probe(6)), "masked contiguous store"), 6);
}

}  // namespace
}  // namespace lanewise::bench
