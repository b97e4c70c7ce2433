// What the heuristics do for convolutions, and for the layers beside them.

#include <fmt/format.h>

#include "tests/codegen/examine.h"
#include "tests/codegen/sources.h"

namespace lanewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

TEST(Convolutions, TakeTilesThatSpanRowsOfPixels) {
  const auto of_side = [](const std::string& side) {
    return kernel(
        fmt::format("size n, in a: f32[2, {0} + 1, {0} + 1, 8], in b: f32[2, 2, 8, 16], out c: f32[2, {0}, {0}, 16]",
                    side),
        fmt::format(R"(for m < 2, i < {0}, j < {0}, o < 16 {{
                    for u < 2, v < 2, d < 8 {{ s = reduce_dot(a[m, i + u, j + v, d], b[u, v, d, o]) }}
                    c[m, i, j, o] = s
                  }})",
                    side));
  };
  const std::string hinted = of_side("n") + "\nschedule { hint n near 25 }";
  for (const std::string& source : {of_side("7"), hinted})
    EXPECT_THAT(schedule_of(source), AllOf(HasSubstr("collapse i, j using division"), HasSubstr("jam m_i_j by")));
  EXPECT_TRUE(runs_right(with(of_side("7"), "n", 0)));
  EXPECT_TRUE(runs_right_up_to(5, hinted));
}

std::string by_panels(int rows, int panels, int terms) {
  return kernel(
      fmt::format("in a: f32[{0}, {2}], in b: f32[{1}, {2}, 16], out c: f32[{0}, {1}, 16]", rows, panels, terms),
      fmt::format(
          "for i < {}, j < {}, o < 16 {{ for p < {} {{ s = reduce_dot(a[i, p], b[j, p, o]) }}; c[i, j, o] = s }}", rows,
          panels, terms));
}

TEST(Panels, ThatAreSmallAllPassOverEachBlockOfRows) {
  EXPECT_THAT(schedule_of(by_panels(3000, 6, 16)), HasSubstr("parallel i.block"));
  EXPECT_THAT(schedule_of(by_panels(48, 60, 512)), HasSubstr("parallel j"));
}

TEST(Panels, EndWithOneTileOfTheRowsThatAreLeft) {
  const std::string source = by_panels(62, 2, 8);
  EXPECT_THAT(schedule_of(source), AllOf(HasSubstr("split i by"), HasSubstr("jam i.rest by 2")));
  EXPECT_TRUE(runs_right(source));
}

TEST(Panels, AreFetchedWhileAFewTilesPassOverTheOneBefore) {
  const std::string source = by_panels(24, 64, 128);
  EXPECT_THAT(schedule_of(source), HasSubstr("prefetch b at p ahead 2048 during i passes 4"));
  EXPECT_THAT(schedule_of(by_panels(24, 8, 128)), Not(HasSubstr("prefetch")));
  // A step loads 16 elements, and fetches 4. A pass fetches a quarter of the panel.
  EXPECT_THAT(text_of(source, Format::Cpp, {.target = Target::Avx2}),
              ContainsRegex("prefetch.b .*i \\* 512.*p \\* -12"));
  const std::string small = by_panels(4, 2, 9);
  EXPECT_TRUE(runs_right(small + "\nschedule { prefetch b at p ahead 9000 during i passes 3 }"));
  EXPECT_THROW(schedule_of(small + "\nschedule { prefetch b at i ahead 9 during p }"), Error);
}

TEST(Convolutions, LeaveATranspositionOfTheirResultsToItsOwnPass) {
  const std::string source = kernel("in a: f32[20, 8], in b: f32[8, 16], out c: f32[16, 20]", R"(
      local t: f32[20, 16]
      for i < 20, o < 16 { for d < 8 { s = reduce_dot(a[i, d], b[d, o]) }; t[i, o] = s }
      for r < 20, q < 16 { c[q, r] = max(t[r, q], 0.0) })");
  EXPECT_THAT(schedule_of(source), AllOf(HasSubstr("transpose"), Not(HasSubstr("fuse"))));
  EXPECT_TRUE(runs_right(source));
}

TEST(Convolutions, KeepADepthwiseTileAheadOfAPassOverEachPixel) {
  const std::string source = kernel("in a: f32[24, 16], in b: f32[9, 16], out c: f32[16, 16]", R"(
      local t: f32[16, 16]
      for i < 16, o < 16 { for u < 9 { s = reduce_dot(a[i + u, o], b[u, o]) }; t[i, o] = s }
      for r < 16 { for q < 16 { top = reduce_max(t[r, q]) }; for q < 16 { c[r, q] = t[r, q] - top } })");
  EXPECT_THAT(schedule_of(source), HasSubstr("jam i by"));
  EXPECT_TRUE(runs_right(source));
}

TEST(Convolutions, OfAFewImagesHaveThreadsShareEachPass) {
  const auto of_images = [](int images) {
    return kernel(fmt::format("in a: i32[{0}, 600000], out c: i32[{0}, 600000]", images), fmt::format(R"(
        for m < {} {{
          local t: i32[600000]
          for i < 600000 {{ t[i] = a[m, i] * 3 }}
          for j < 600000 {{ c[m, j] = t[j] + t[599999 - j] }}
        }})",
                                                                                                      images));
  };
  const auto kept = [](const std::string& source) {
    return text_of(source, Format::Schedule, {.disable = {"inline"}});
  };
  EXPECT_THAT(kept(of_images(3)), AllOf(HasSubstr("parallel i"), HasSubstr("parallel j")));
  EXPECT_THAT(kept(of_images(30)), HasSubstr("parallel m"));
  EXPECT_TRUE(runs_right(kernel("size n, in a: i32[3, n], out c: i32[3, n]", R"(
      for m < 3 {
        local t: i32[n]
        for i < n { t[i] = a[m, i] * 3 }
        for j < n { c[m, j] = t[j] + t[n - 1 - j] }
      })") + "\nschedule k exactly { parallel i grain 1; parallel j grain 1 }",
                         {.threads = 2}));
}

}  // namespace
}  // namespace lanewise::testing
