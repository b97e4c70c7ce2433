// Blocks of rows that hold locals, contractions and ragged loops, as attention does.

#include <fmt/format.h>

#include "tests/codegen/examine.h"
#include "tests/codegen/sources.h"
#include "tests/support/choices.h"

namespace lanewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ThrowsMessage;

/// Attention without the exponential, so that every order of summation is exact.
struct Rows {
  std::string span = "j < n";
  std::string rows = "n";
  std::string keys = "n";
  int width = 8;
  std::string term = "0.0";

  std::string source(const std::string& steps = "") const {
    return fmt::format(R"(# input n = 37
# input q in -1 1
# input k in -1 1
# input v in -1 1
# input bias in -1 1
# input first in -3 20
# input last in 10 45
kernel rows(size n, in q: f32[{rows}, {width}], in k: f32[{keys}, {width}], in v: f32[{keys}, {width}],
            in bias: f32[{rows}, {keys}], in first: i32[{rows}], in last: i64[{rows}], out y: f32[{rows}, {width}]) {{
  for i < {rows} {{
    local s: f32[{keys}]
    for {span} {{ for d < {width} {{ dot = reduce_dot(q[i, d], k[j, d]) }}; s[j] = dot + {term} }}
    for {span} {{ top = reduce_max(s[j]) }}
    for {span} {{ w = max(s[j] - top + 2.0, 0.0); s[j] = w; total = reduce_sum(w) }}
    for c < {width} {{ for {span} {{ mix = reduce_dot(s[j], v[j, c]) }}; y[i, c] = mix - total }}
  }}
}}
schedule {{ {steps} }})",
                       fmt::arg("rows", rows), fmt::arg("keys", keys), fmt::arg("width", width), fmt::arg("span", span),
                       fmt::arg("term", term), fmt::arg("steps", steps));
  }
};

constexpr const char* kFromData = "max(i64(first[i]), 0) <= j < min(last[i], n)";

TEST(Distribute, GivesEachRowOfABlockItsOwnLocal) {
  for (const char* steps : {"distribute i by 4", "distribute i by 4 locals interleaved"})
    EXPECT_TRUE(runs_right_up_to(11, Rows{}.source(steps))) << steps;
  EXPECT_THAT(text_of(Rows{"j < 20", "9", "20"}.source("distribute i by 4 locals interleaved"), Format::Ir),
              HasSubstr("local s: f32[20, 4]"));
}

TEST(Distribute, WidensAndPeelsRaggedLoops) {
  for (const char* span : {"j < i + 1", "max(i - 3, 0) <= j < n - i // 2", kFromData}) {
    const std::string source = Rows{span}.source("distribute i by 5 locals interleaved widen j.1, j.2, j.3 peel j.4");
    EXPECT_TRUE(runs_right(source, {.bounds = Bounds::Trusted})) << span;
  }
}

TEST(Distribute, SaysWhyItCannotWidenOrPeel) {
  for (const auto& [steps, cause] : {std::pair{"distribute i by 4 widen j.4", "j.4 must stand right in i"},
                                     {"distribute i by 4 peel j.2", "must only add up"},
                                     {"distribute i by 4 locals apart", "locals interleaved"}}) {
    const std::string source = Rows{"j < i + 1"}.source(steps);
    EXPECT_THAT([&] { report_on(source); }, ThrowsMessage<SourceError>(HasSubstr(cause)));
  }
}

TEST(Distribute, KeepsTheFailureOfARowThatRunsPastItsBuffers) {
  const std::string source = Rows{"j < i + 2"}.source("distribute i by 4 widen j.1, j.2, j.3");
  EXPECT_THAT(failure_of(source), HasSubstr("is outside"));
}

TEST(RowBlocks, TileBothContractionsOnEveryTarget) {
  for (const Target target : {Target::Avx2, Target::Avx512, Target::Neon}) {
    for (const char* span : {"j < n", "j < i + 1", "max(i64(first[i]), 0) <= j < min(max(last[i], 0), n)"}) {
      for (const Bounds bounds : {Bounds::Trusted, Bounds::Checked}) {
        const std::string source = Rows{.span = span, .width = 64}.source("hint n near 500");
        const std::string steps = schedule_of(source, {.target = target, .bounds = bounds});
        EXPECT_THAT(steps, AllOf(ContainsRegex("distribute i by [0-9]+ locals interleaved"), HasSubstr("jam j.1"),
                                 ContainsRegex("jam (i|c)[.0-9]* by")));
      }
    }
  }
}

TEST(RowBlocks, TakeLongSumsInParts) {
  const std::string source = Rows{"j < min(i + 1200, 1300)", "20", "1300", 64}.source();
  EXPECT_THAT(schedule_of(source, {.target = Target::Avx2}), ContainsRegex("split_sum j[.0-9]* by 256 outside"));
  const char* steps = "distribute i by 8 peel j.4; split_sum j.4.3 by 4 outside i.8";
  EXPECT_TRUE(runs_right(Rows{kFromData}.source(steps)));
}

TEST(RowBlocks, LeaveRowsWhoseRangesHardlyOverlap) {
  EXPECT_TRUE(remarks("row_blocks", Rows{"i <= j < i + 40", "50", "1000"}.source()));
  for (const char* span : {"20 * i <= j < 20 * i + 20", "max(last[i], 0) <= j < min(last[min(i + 1, 49)], 1000)"})
    EXPECT_FALSE(remarks("row_blocks", Rows{span, "50", "1000"}.source())) << span;
}

TEST(RowBlocks, MatchTheInterpreterOnRandomShapes) {
  const char* wanted = std::getenv("LANEWISE_TEST_COUNT");
  for (std::uint64_t seed = 0; seed < (wanted != nullptr ? std::stoull(wanted) : 6); ++seed) {
    Choices choose(seed);
    Rows rows;
    rows.rows = choose.pick<std::string>({"n", "3", "17", "33"});
    rows.keys = choose.pick<std::string>({"n", "n + 2", "40"});
    rows.span = fmt::format("{} <= j < min({}, {})",
                            choose.pick<std::string>({"0", "i", "max(i - 9, 0)", "max(i64(first[i]), 0)"}),
                            choose.pick<std::string>({"100", "i + 1", "50 - 2 * i", "last[i]", "last[0]"}), rows.keys);
    rows.width = choose.pick<int>({8, 11, 16, 24});
    rows.term = choose.pick<std::string>({"0.0", "bias[i, j]", "f32(i - j)"});
    const std::string source = rows.source();
    EXPECT_TRUE(runs_right(source, {.bounds = seed % 2 == 0 ? Bounds::Trusted : Bounds::Checked})) << source;
  }
}

TEST(Chain, KeepsWhatLiesBetweenTwoProductsInABlockOfRows) {
  const std::string source = R"(# input q in -1 1
# input k in -1 1
kernel chain(in q: f32[2, 40, 16], in k: f32[2, 40, 16], out y: f32[2, 40, 16]) {
  local s: f32[2, 40, 40]
  local top: f32[80]
  local w: f32[2, 40, 40]
  for h < 2, i < 40, j < 40 { for d < 16 { dot = reduce_dot(q[h, i, d], k[h, j, d]) }; s[h, i, j] = dot }
  for r < 80 { for j < 40 { most = reduce_max(s[40 * r + j]) }; top[r] = most }
  for r < 80, j < 40 { w[40 * r + j] = s[40 * r + j] - top[r] }
  for h < 2, i < 40, c < 16 { for j < 40 { mix = reduce_dot(w[h, i, j], k[h, j, c]) }; y[h, i, c] = mix }
})";
  EXPECT_THAT(text_of(source, Format::Ir, {.target = Target::Avx2}), Not(HasSubstr("f32[2, 40, 40]")));
  EXPECT_TRUE(remarks("row_blocks", source));
  EXPECT_TRUE(runs_right(source));
}

}  // namespace
}  // namespace lanewise::testing
