#include <fmt/format.h>

#include "tests/codegen/examine.h"
#include "tests/codegen/sources.h"

namespace lanewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

/// Each of the lengths is a number, or an expression of the size `n`.
std::string product(const std::string& rows, const std::string& columns, const std::string& terms,
                    const std::string& reduction = "reduce_sum(a[i, p] * b[p, j])", const std::string& type = "f32") {
  const bool is_transposed = reduction.find("b[j, p]") != std::string::npos;
  return kernel(
      fmt::format("size n, in a: {0}[{1}, {3}], in b: {0}[{4}, {5}], inout c: {0}[{1}, {2}]", type, rows, columns,
                  terms, is_transposed ? columns : terms, is_transposed ? terms : columns),
      fmt::format("for i < {}, j < {} {{ for p < {} {{ s = {} }}; c[i, j] += s }}", rows, columns, terms, reduction));
}

const std::string kSquare = product("n", "n", "n");
const std::string kTimesTransposed = "reduce_sum(a[i, p] * b[j, p])";
const std::string kMatrixVector = kernel("size n, in a: f32[n, n], in b: f32[n], out c: f32[n]",
                                         "for i < n { for p < n { s = reduce_sum(a[i, p] * b[p]) }; c[i] = s }");
const std::string kPaddedConvolution =
    kernel("size n, in a: f32[3, n, n], in b: f32[3, 3, n, n + 9], out c: f32[3, n, n + 9]", R"(
      for i < 3, j < n, o < n + 9 {
        for u < 3, v < 3, d < n {
          y = i + u - 1; x = j + v - 1
          pixel = if (0 <= y) & (y < 3) & (0 <= x) & (x < n) { a[y, x, d] } else { 0.0 }
          s = reduce_sum(pixel * b[u, v, d, o])
        }
        c[i, j, o] = s
      })");
const std::string kPlanarConvolution =
    kernel("size n, in a: f32[3, 4, n + 2], in b: f32[7, 3, 3, 3], out c: f32[7, 2, n]", R"(
      for o < 7, i < 2, j < n {
        for d < 3, u < 3, v < 3 { s = reduce_sum(a[d, i + u, j + v] * b[o, d, u, v]) }
        c[o, i, j] = s
      })");
const std::string kNearestCentre = kernel("size n, in a: f32[n, n], in b: f32[n, n], out c: i64[n]", R"(
      for i < n {
        for j < n {
          for p < n { s = reduce_sum(abs(a[i, p] - b[j, p])) }
          least, at = reduce_argmin(s, j)
        }
        c[i] = at
      })");

auto has_tile(int rows, int lanes, int vectors) {
  return AllOf(HasSubstr(fmt::format("jam i by {}\n", rows)),
               ContainsRegex(fmt::format("vectorize j[.1]* lanes {} unroll {}\n", lanes, vectors)));
}

TEST(RegisterTiles, FillTheRegistersOfEachTarget) {
  EXPECT_THAT(schedule_of(kSquare, {.target = Target::Avx2}), has_tile(6, 8, 2));
  EXPECT_THAT(schedule_of(product("600", "512", "256"), {.target = Target::Avx512}), has_tile(6, 16, 4));
  // An unknown number of rows is more often a multiple of 4, which is enough to keep these wide registers busy.
  EXPECT_THAT(schedule_of(kSquare, {.target = Target::Avx512}), has_tile(4, 16, 4));
  EXPECT_THAT(schedule_of(kSquare, {.target = Target::Neon}), has_tile(6, 4, 4));
  EXPECT_THAT(schedule_of(product("n", "n", "n", "reduce_sum(a[i, p] * b[p, j])", "f64")), has_tile(6, 4, 2));
}

TEST(RegisterTiles, ShrinkForAccumulatorsWithMoreState) {
  const std::string min_plus = "reduce_min(a[i, p] + b[p, j])";
  EXPECT_THAT(schedule_of(product("600", "n", "n", min_plus, "i32")), has_tile(6, 8, 2));
  EXPECT_THAT(schedule_of(product("600", "n", "n", min_plus)), has_tile(3, 8, 2));
}

TEST(RegisterTiles, LeaveRoomForValuesWithSeveralUses) {
  const std::string pulls = kernel("size n, in a: f32[n], in b: f32[n], out c: f32[2, n]", R"(
      for i < n {
        for p < n {
          u = a[p] - a[i]; v = b[p] - b[i]; w = u * u + v * v; z = w * w + 1.0
          s = reduce_sum(z * u * w); t = reduce_sum(z * v)
        }
        c[0, i] = s; c[1, i] = t
      })");
  EXPECT_THAT(schedule_of(pulls, {.target = Target::Avx512}), HasSubstr("vectorize i lanes 16 unroll 2\n"));
}

TEST(RegisterTiles, TakeInAnEpilogueButNoOtherPassOverTheirRows) {
  const auto then = [](const std::string& rest) {
    return kernel(
        "size n, in a: f32[n, n], in b: f32[n, n], out c: f32[n, n]",
        "local t: f32[n, n]\nfor i < n, j < n { for p < n { s = reduce_sum(a[i, p] * b[p, j]) }; t[i, j] = s }\n" +
            rest);
  };
  const std::string epilogue = then("for e < n * n { c[e] = max(t[e], 0.0) + a[e] }");
  const std::string second = then("for r < n, o < n { for q < n { u = reduce_sum(t[r, q] * b[q, o]) }; c[r, o] = u }");
  const std::string centred =
      then("for r < n { for q < n { u = reduce_max(t[r, q]) }; for o < n { c[r, o] = t[r, o] - u } }");
  EXPECT_THAT(text_of(epilogue, Format::Ir), Not(HasSubstr("local t:")));
  EXPECT_THAT(schedule_of(second), HasSubstr("jam r by 6"));
  for (const std::string& source : {epilogue, second, centred}) {
    EXPECT_THAT(schedule_of(source), HasSubstr("jam i by 6")) << source;
    EXPECT_TRUE(runs_right_up_to(19, source));
  }
}

TEST(RegisterTiles, KeepACostlyEpilogueInVectors) {
  const auto layer = [](const std::string& result) {
    return kernel(
        "in a: f32[128, 768], in b: f32[512, 768], out c: f32[128, 512]",
        "for i < 128, j < 512 { for p < 768 { s = reduce_dot(a[i, p], b[j, p]) }; c[i, j] = " + result + " }");
  };
  EXPECT_THAT(schedule_of(layer("s * erf(s)")), AllOf(HasSubstr("vectorize j"), HasSubstr("stage b")));
}

TEST(RegisterTiles, PrefetchDownTheColumnsOfATransposedLeftOperand) {
  const auto gram = [](int terms) {
    return kernel("size m, size n, in a: f32[n, m], in b: f32[n, m], out c: f32[m, m]",
                  "for i < m, j < m { for p < n { s = reduce_dot(a[p, i], b[p, j]) }; c[i, j] = s }") +
           fmt::format("\nschedule {{ hint m near 200; hint n near {} }}", terms);
  };
  EXPECT_THAT(schedule_of(gram(2000)), AllOf(HasSubstr("iterations 8"), Not(HasSubstr("vectorize i.rest"))));
  EXPECT_THAT(text_of(gram(2000), Format::Cpp, {.target = Target::Avx2}), ContainsRegex("prefetch.a .*p \\+ 8"));
  EXPECT_THAT(schedule_of(gram(100)), Not(HasSubstr("prefetch")));
  EXPECT_TRUE(runs_right(with(with(gram(2000), "m", 21), "n", 70)));
}

TEST(RegisterTiles, TransposeABlockOfRowsThatManyPanelsPassOver) {
  for (const char* right : {"a", "b"}) {
    const std::string source =
        kernel("size m, size n, in a: f32[n, m], in b: f32[n, m], out c: f32[m, m]",
               fmt::format("for i < m, j < m {{ for p < n {{ s = reduce_dot(a[p, i], {}[p, j]) }}; c[i, j] = s }}",
                           right)) +
        "\nschedule { hint m near 1024; hint n near 512 }";
    EXPECT_THAT(schedule_of(source), AllOf(HasSubstr("stage a before j.block over i, p"), Not(HasSubstr("prefetch"))));
    EXPECT_TRUE(runs_right(with(with(source, "m", 37), "n", 19)));
  }
}

TEST(RegisterTiles, PackRowsThatOutgrowL1) {
  EXPECT_THAT(schedule_of(product("300", "512", "4096", kTimesTransposed)), HasSubstr("stage b"));
  EXPECT_THAT(schedule_of(product("19", "4096", "2739", kTimesTransposed)), HasSubstr("jam i"));
}

TEST(RegisterTiles, TransposeTheOperandOfASumTooShortForThem) {
  const std::string source = product("16", "100", "4", kTimesTransposed);
  EXPECT_THAT(schedule_of(source), HasSubstr("stage b before i over p, j"));
  EXPECT_TRUE(runs_right(with(source, "n", 0)));
}

TEST(RegisterTiles, PackAPanelThatManyRowsShare) {
  EXPECT_THAT(schedule_of(kSquare), HasSubstr("stage b before i over p.1, j.1"));
  EXPECT_THAT(schedule_of(product("600", "512", "512", kTimesTransposed)), HasSubstr("stage b before i over p, j"));
  EXPECT_THAT(schedule_of(product("4", "512", "512")), AllOf(has_tile(4, 8, 2), Not(HasSubstr("stage b"))));
  EXPECT_THAT(schedule_of(kPaddedConvolution), AllOf(HasSubstr("stage a"), HasSubstr("stage b")));
}

TEST(RegisterTiles, PutLanesAlongTheSumForFewRows) {
  EXPECT_THAT(schedule_of(kMatrixVector), AllOf(HasSubstr("jam i by"), HasSubstr("vectorize p.1 lanes 8\n")));
  EXPECT_THAT(schedule_of(product("4", "600", "1024", kTimesTransposed), {.contract = true}),
              AllOf(HasSubstr("jam i by 4"), HasSubstr("jam j by 3"), HasSubstr("vectorize p lanes 8\n")));
}

TEST(RegisterTiles, KeepAConvolutionsWindowApart) {
  EXPECT_THAT(schedule_of(kPlanarConvolution), AllOf(HasSubstr("jam o by"), Not(HasSubstr("using division"))));
}

TEST(RegisterTiles, LeaveWhatSharesNothingOrIsScheduledOtherwise) {
  ASSERT_TRUE(remarks("register_tiles", kSquare));
  EXPECT_FALSE(remarks("register_tiles", product("n", "n", "3")));
  EXPECT_FALSE(remarks("register_tiles", kernel("size n, in a: f32[n, n], out b: f32[n]",
                                                "for i < n { for p < n { s = reduce_sum(a[i, p]) }; b[i] = s }")));
  EXPECT_FALSE(remarks("register_tiles", kSquare, {.vectorize = Vectorize::Never}));
  EXPECT_FALSE(remarks("register_tiles", kSquare, {.disable = {"register_tiles"}}));
  EXPECT_FALSE(remarks("register_tiles", kSquare + "\nschedule k { vectorize j }"));
}

TEST(RegisterTiles, KeepTheOrderOfCollidingStoresInDeterministicMode) {
  const std::string source =
      kernel("size n, in a: f32[n, n], in b: f32[n, n], out c: f32[2 * n]",
             "for i < n, j < n { for p < n { s = reduce_sum(a[i, p] * b[p, j]) }; c[i + j] = s }");
  EXPECT_TRUE(remarks("register_tiles", source));
  EXPECT_TRUE(runs_right_up_to(20, source, {.deterministic = true}));
  EXPECT_TRUE(remarks("register_tiles", kSquare, {.deterministic = true}));
}

TEST(RegisterTiles, LeaveTheLoopsToThreads) {
  const std::string total =
      kernel("size n, in a: f32[n, n], in b: f32[n], out c: f32[1]",
             "for i < n { for p < n { s = reduce_sum(a[i, p] * b[p]) }; all = reduce_max(s) }; c[0] = all");
  for (const std::string& source : {kSquare, kMatrixVector, kPlanarConvolution, kNearestCentre, total}) {
    EXPECT_TRUE(report_on(source).loops.at(0).parallel) << source;
    EXPECT_FALSE(remarks("threads", source)) << source;
  }
}

TEST(RegisterTiles, AreRightAtEverySize) {
  for (const std::string& source :
       {product("n // 2", "n", "n // 3"), product("n // 2", "n + 5", "n // 3", kTimesTransposed), kMatrixVector,
        kPlanarConvolution, kNearestCentre}) {
    ASSERT_TRUE(remarks("register_tiles", source)) << source;
    EXPECT_TRUE(runs_right_up_to(20, source));
  }
  EXPECT_TRUE(runs_right_up_to(8, kPaddedConvolution));
}

TEST(RegisterTiles, AreRightAcrossBlocksAndOnEveryTarget) {
  EXPECT_TRUE(runs_right_up_to(2, product("305 * n", "n + 1", "n + 1")));
  EXPECT_TRUE(runs_right_up_to(2, product("n + 5", "9 * n", "257 * n")));
  for (const Target target : {Target::Sse42, Target::Avx512, Target::Neon})
    EXPECT_TRUE(runs_right(with(product("8", "n", "16"), "n", 77), {.target = target}));
  EXPECT_TRUE(runs_right(with(product("7", "11", "300", kTimesTransposed), "n", 0)));
}

TEST(RegisterTiles, KeepLongSumsAccurate) {
  constexpr std::int64_t kSide = 16;
  constexpr std::int64_t kTerms = 200'000;
  const std::string source = product("16", "16", "n");
  ASSERT_TRUE(remarks("register_tiles", source));
  std::int64_t terms = kTerms;
  std::vector<float> tenths(kSide * kTerms, 0.1F);
  std::vector<float> ones(kSide * kTerms, 1);
  std::vector<float> sums(kSide * kSide);
  compile(parse(source)[0]).call(std::vector<void*>{&terms, tenths.data(), ones.data(), sums.data()}.data());
  // A running sum would be off by about 40.
  for (const float sum : sums) ASSERT_NEAR(sum, 20'000, 0.1);
}

}  // namespace
}  // namespace lanewise::testing
