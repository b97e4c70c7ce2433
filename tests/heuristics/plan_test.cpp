#include <fmt/format.h>

#include "bench/source.h"
#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;

const auto kIsParallel = Field(&codegen::LoopReport::parallel, true);

std::string copy(const std::string& length, const std::string& type = "f32") {
  return fmt::format("kernel k(size n, in x: {1}[{0}], out y: {1}[{0}]) {{ for i < {0} {{ y[i] = x[i] }} }}", length,
                     type);
}

/// The sum of `count` gathers.
std::string gathers(int count) {
  std::string sum = "0.0";
  for (int each = 0; each < count; ++each) sum += fmt::format(" + x[i64(ids[i]) + {}]", each);
  return "kernel k(in ids: u8[999], in x: f32[999], out y: f32[999]) { for i < 999 { y[i] = " + sum + " } }";
}

TEST(TilingFactor, FillsARegisterOfTheTarget) {
  for (const auto& [target, bytes] : {std::pair{Target::Sse42, 16}, {Target::Avx2, 32}, {Target::Avx512, 64}}) {
    for (const Type type : {Type::U8, Type::I16, Type::BF16, Type::F32, Type::I32, Type::F64, Type::I64}) {
      const std::string name(name_of(type));
      EXPECT_EQ(only_loop(copy("999", name), {.target = target}).lanes, bytes / size_of(type)) << name;
    }
  }
}

TEST(TilingFactor, IsThatOf32BitsWhereWidthsMix) {
  EXPECT_EQ(only_loop("kernel k(in x: u8[99], out y: f32[99]) { for i < 99 { y[i] = f32(x[i]) } }").lanes, 8);
  EXPECT_EQ(only_loop("kernel k(in x: i64[99], out y: f32[99]) { for i < 99 { y[i] = f32(x[i]) } }").lanes, 8);
}

TEST(ShortDimension, TheThresholdIsHalfTheTilingFactor) {
  struct Case {
    Target target;
    const char* type;
    int half;
  };
  for (const auto& [target, type, half] : {Case{Target::Avx2, "f32", 4},
                                           {Target::Avx512, "f32", 8},
                                           {Target::Avx2, "u8", 16},
                                           {Target::Avx512, "f64", 4}}) {
    const auto under = only_loop(copy(std::to_string(half - 1), type), {.target = target});
    EXPECT_EQ(under.lanes, 1);
    EXPECT_EQ(under.rule, "short_dimension");
    const auto at = only_loop(copy(std::to_string(half), type), {.target = target});
    EXPECT_EQ(at.lanes, 2 * half);
    EXPECT_EQ(at.rule, "");
  }
}

TEST(ShortDimension, AProvedBoundCountsAsALength) {
  EXPECT_EQ(only_loop(copy("min(n, 3)")).rule, "short_dimension");
  EXPECT_EQ(only_loop(copy("min(n, 4)")).rule, "");
}

TEST(ShortDimension, ASizeIsTestedAtRunTime) {
  EXPECT_EQ(only_loop(copy("n")).lanes, 8);
  EXPECT_THAT(only_loop(copy("n")).reason, HasSubstr("under 4 iterations"));
  const auto has_scalar_loop = HasSubstr("++i");
  EXPECT_THAT(text_of(copy("n"), Format::Cpp), ::testing::AllOf(HasSubstr("n >= 4"), has_scalar_loop));
  EXPECT_THAT(text_of(copy("n + 4"), Format::Cpp), Not(has_scalar_loop));
  EXPECT_THAT(text_of(copy("n"), Format::Cpp, {.vectorize = Vectorize::Always}), Not(has_scalar_loop));
  EXPECT_TRUE(runs_right_up_to(9, copy("n")));
}

TEST(NonContiguous, TakeAlongRowsHasOneGather) {
  const std::string source = bench::read_source(LANEWISE_SOURCE_DIR "/bench/kernels/take_along_rows.loop").text;
  const auto over = only_loop(source, {.non_contiguous_limit = 0});
  EXPECT_EQ(over.lanes, 1);
  EXPECT_EQ(over.rule, "non_contiguous");
  EXPECT_THAT(over.reason, HasSubstr("limit of 0"));
  EXPECT_EQ(only_loop(source, {.non_contiguous_limit = 1}).lanes, 8);
}

TEST(NonContiguous, TheLimitIsTheMostThatIsAllowed) {
  EXPECT_EQ(only_loop(gathers(5), {.non_contiguous_limit = 5, .non_contiguous_share = 1}).rule, "");
  EXPECT_EQ(only_loop(gathers(6), {.non_contiguous_limit = 5, .non_contiguous_share = 1}).rule, "non_contiguous");
  EXPECT_EQ(only_loop(gathers(300), {.non_contiguous_share = 1}).rule, "non_contiguous");
}

TEST(NonContiguous, TheShareIsOfTheOperationsThatTheReasonCounts) {
  const std::string reason = only_loop(gathers(2), {.non_contiguous_share = 1}).reason;
  ASSERT_THAT(reason, ::testing::StartsWith("2 of "));
  const double share = 2 / std::stod(reason.substr(5));
  EXPECT_EQ(only_loop(gathers(2), {.non_contiguous_share = share + 0.001}).rule, "");
  EXPECT_EQ(only_loop(gathers(2), {.non_contiguous_share = share - 0.001}).rule, "non_contiguous");
}

TEST(NonContiguous, CountsOnlyWhatThePassesAndShufflesLeave) {
  for (const std::string offset : {"i", "999 - i", "2 * i", "i // 2", "(4 * i + 1) // 4"}) {
    const std::string source =
        "kernel k(in x: f32[2000], out y: f32[992]) { for i < 992 { y[i] = x[" + offset + "] } }";
    EXPECT_EQ(only_loop(source, {.non_contiguous_limit = 0, .non_contiguous_share = 0}).lanes, 8) << offset;
  }
}

TEST(Modes, AlwaysAndNeverOverruleTheRules) {
  EXPECT_EQ(only_loop(copy("3"), {.vectorize = Vectorize::Always}).lanes, 8);
  EXPECT_EQ(only_loop(gathers(1), {.vectorize = Vectorize::Always, .non_contiguous_limit = 0}).lanes, 8);
  const auto never = only_loop(copy("999"), {.vectorize = Vectorize::Never});
  EXPECT_EQ(never.lanes, 1);
  EXPECT_EQ(never.rule, "disabled");
}

TEST(VectorDimension, IsTheLoopThatWalksMemory) {
  const auto sums = [](const std::string& element) {
    return "# input m = 19\nkernel k(size n, size m, in x: i32[n * m], out y: i32[n]) {"
           "for i < n { for j < m { s = reduce_sum(" +
           element + ") }; y[i] = s } }";
  };
  const std::string of_columns = sums("x[j * n + i]");
  EXPECT_EQ(only_loop(sums("x[i * m + j]")).vector_variable, "j");
  EXPECT_EQ(only_loop(of_columns, {.disable = {"memory_order"}}).vector_variable, "i");
  EXPECT_NE(only_loop(of_columns, {.disable = {"memory_order", "outer_dimensions"}}).vector_variable, "i");
  EXPECT_EQ(only_loop(of_columns, {.vectorize = Vectorize::Never, .disable = {"memory_order"}}).lanes, 1);
  EXPECT_TRUE(runs_right_up_to(70, of_columns));
}

TEST(VectorDimension, IsNoLoopThatAnInnerBoundDependsOn) {
  const std::string source =
      "kernel k(size n, in x: i32[n, n], out y: i32[n]) { for i < n { for j < i { s = reduce_sum(x[j, i]) }; y[i] = s "
      "} }";
  EXPECT_EQ(only_loop(source, {.vectorize = Vectorize::Always}).vector_variable, "j");
}

TEST(Tails, OverlapOnlyWhereAnIterationCanRunTwice) {
  EXPECT_EQ(only_loop(copy("64")).tail, "none");
  EXPECT_EQ(only_loop(copy("8 * n")).tail, "none");
  EXPECT_EQ(only_loop(copy("67")).tail, "overlapped");
  EXPECT_EQ(only_loop(copy("7")).tail, "masked");
  EXPECT_EQ(only_loop(copy("67"), {.disable = {"overlap_tails"}}).tail, "masked");
  EXPECT_EQ(only_loop("kernel k(inout y: f32[67]) { for i < 67 { y[i] = y[i] * 2.0 } }").tail, "masked");
}

std::string long_loop(const std::string& body) {
  return "# input ids in 0 15\n# input x in -4 4\n"
         "kernel k(in ids: i64[200000], in x: f32[200000], inout y: f32[16]) {" +
         body + "}";
}

TEST(Threads, TakeOnlyLoopsThatMayBeLong) {
  EXPECT_FALSE(only_loop(copy("999")).parallel);
  EXPECT_TRUE(only_loop(copy("9999999")).parallel);
  EXPECT_TRUE(only_loop(copy("n")).parallel);
}

TEST(Threads, ShareReductionsAndScatterAddsInParts) {
  for (const char* body :
       {"for l < 4, i < 200000 { s = reduce_sum(x[i] * f32(l)) }; y[0] = s", "for i < 200000 { y[ids[i]] += x[i] }"}) {
    EXPECT_THAT(report_on(long_loop(body)).loops, Contains(kIsParallel)) << body;
    EXPECT_THAT(report_on(long_loop(body), {.deterministic = true}).loops, Contains(kIsParallel)) << body;
    EXPECT_THAT(report_on(long_loop(body), {.disable = {"split_for_threads"}}).loops, Not(Contains(kIsParallel)))
        << body;
    EXPECT_TRUE(runs_right(long_loop(body), {.threads = 3}));
  }
}

TEST(Threads, LeaveCollidingStoresInOrderInDeterministicMode) {
  const std::string source = long_loop("for i < 200000 { y[ids[i]] = x[i] }");
  EXPECT_TRUE(only_loop(source).parallel);
  EXPECT_FALSE(only_loop(source, {.deterministic = true}).parallel);
  EXPECT_TRUE(runs_right(source, {.threads = 3, .deterministic = true}));
}

TEST(Threads, DoNotChangeTheBitsOfASumInDeterministicMode) {
  std::vector<float> x(500'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 1 / static_cast<float>(1 + (i % 997));
  const Kernel kernel = parse(R"(kernel k(size n, in x: f32[n], out y: f32[4]) {
    for i < n { s = reduce_sum(x[i]) }
    y[3] = s
    for i < n { y[i % 3] += x[i] }
  })")[0];
  const auto sums_on = [&](int threads) {
    std::vector<float> y(4);
    compile(kernel, {.threads = threads, .deterministic = true, .cache = false})
        .run({{"x", Array{x.data(), Type::F32, {std::ssize(x)}}}, {"y", Array{y.data(), Type::F32, {4}}}});
    return y;
  };
  EXPECT_EQ(sums_on(1), sums_on(3));
}

}  // namespace
}  // namespace lanewise::testing
