// Ordered loops, scans and ragged loops: where the lanes and threads go, and which steps are refused.

#include <algorithm>

#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

/// `start` may hold any bounds. The floats are only moved and compared, so that results are exact.
std::string kernel(const std::string& body, const std::string& steps = "") {
  return "# input n = 70\n# input m = 37\n# input start in 0 36\n# input x in -9 9\n# input y in -9 9\n"
         "kernel k(size n, size m, in start: i32[m + 1], in x: i32[m, n], inout y: i32[m, n], in f: f32[m, n]) {\n" +
         body + "\n}\nschedule {\n" + steps + "\n}";
}

std::string schedule_of(const std::string& body) { return text_of(kernel(body), Format::Schedule); }

std::string refusal_of(const std::string& body, const std::string& steps) {
  try {
    report_on(kernel(body, steps));
  } catch (const SourceError& error) {
    return error.what();
  }
  return "";
}

const char* const kAlongRows =
    "for i < m { var s = i32(0)\n for t < n in order { s := 3 * s + x[i, t]; y[i, t] = s } }";
const char* const kBackwards =
    "for i < m { for 2 <= b < n in order { t = n - 1 - b; y[i, t] = y[i, t] - x[i, t] * y[i, t + 1] + y[i, t + 2] } }";
const char* const kEscape =
    "for i < m { var v = x[i, 0]; var c = i32(0)\n"
    "for t < 99999 in order while (t < n) & (v != 5) { v := x[i, t]; if v > 0 { c := c + v } else { c := c - 1 } }\n"
    "y[0, i] = c }";
const char* const kScan = "for t < n { s = scan_sum(x[0, t]); y[0, t] = s }";
const char* const kSteps =
    "for t < 3 in order { for 1 <= j < n { y[1, j] = y[0, j - 1] + y[0, j] }\n for j < n { y[0, j] = y[1, j] } }";

TEST(Order, ARecurrenceAloneStaysScalarAndOnOneThread) {
  const codegen::LoopReport loop =
      only_loop(kernel("for 1 <= t < n in order { y[0, t] = y[0, t - 1] * 3 }"), {.vectorize = Vectorize::Always});
  EXPECT_EQ(loop.lanes, 1);
  EXPECT_EQ(loop.rule, "ordered");
  EXPECT_FALSE(loop.parallel);
}

TEST(Order, LanesRunAcrossRowsThroughTransposedTiles) {
  for (const char* body : {kAlongRows, kBackwards}) {
    EXPECT_THAT(schedule_of(body), HasSubstr("vectorize i"));
    EXPECT_THAT(text_of(kernel(body), Format::Cpp), HasSubstr("transpose_copy<8>"));
    EXPECT_THAT(text_of(kernel(body), Format::Cpp), Not(HasSubstr("store_strided")));
    EXPECT_TRUE(runs_right(kernel(body), {.threads = 2}));
  }
}

TEST(Order, TilesAndCarriedValuesAreRightAtEveryLength) {
  EXPECT_THAT(schedule_of(kBackwards), HasSubstr("carry b"));
  EXPECT_TRUE(runs_right_up_to(20, kernel(kBackwards, "tile b by 8\nvectorize i")));
  EXPECT_TRUE(runs_right_up_to(20, kernel(kBackwards, "carry b\nscalar i")));
}

TEST(Order, AWhileRunsUntilItsLastLaneLeaves) {
  EXPECT_THAT(text_of(kernel(kEscape, "vectorize i"), Format::Cpp), HasSubstr("if (!any(active_1)) break;"));
  EXPECT_TRUE(runs_right(kernel(kEscape, "vectorize i")));
}

TEST(Order, ACheckBehindABreakStaysThere) {
  const std::string source = kernel("for t < n in order while y[0, t] > 99 { y[1, t] = x[m * n] }");
  EXPECT_EQ(failure_of(source), "");
}

TEST(Order, AStoreBeforeABreakIsNotHeldBack) {
  EXPECT_TRUE(runs_right(kernel(R"(for i < n // 2 { for t < m in order {
y[t, 2 * i] = x[t, i]
break if t >= i64(start[0]) % 5
y[t, 2 * i + 1] = x[t, i] * 2 } })",
                                "vectorize i")));
}

TEST(Order, ScansRunAlongTheLanes) {
  EXPECT_EQ(only_loop(kernel(kScan, "serial t")).lanes, 8);
  const std::string affine =
      "for t < n { if x[2, t] > -5 {\n"
      "a, b = scan(x[0, t], x[1, t]) from (1, 0) with (a1, b1, a2, b2) { a1 * a2, b1 * a2 + b2 }\n"
      "y[0, t] = a; y[1, t] = b } }";
  EXPECT_EQ(only_loop(kernel(affine, "vectorize t")).lanes, 8);
  EXPECT_TRUE(runs_right_up_to(20, kernel(affine, "vectorize t")));
}

TEST(Order, ThreadsShareTheLoopsInsideATimeStep) {
  const codegen::Report report = report_on(kernel(kSteps));
  ASSERT_EQ(report.loops.size(), 2);
  EXPECT_TRUE(std::ranges::all_of(report.loops, &codegen::LoopReport::parallel));
  EXPECT_TRUE(runs_right(kernel(kSteps, "parallel j grain 1"), {.threads = 3}));
}

TEST(Order, ThreadsShareALongScan) {
  EXPECT_THAT(schedule_of(kScan), HasSubstr("parallel t.scans"));
  const std::string source =
      with(kernel(kScan, "split_scan t by 3 least 5\nparallel t.sums\nparallel t.scans"), "n", 500);
  EXPECT_TRUE(runs_right(source, {.threads = 3}));
}

TEST(Order, RaggedRecurrencesRunInLockstep) {
  const auto rows = [](const std::string& update) {
    return "for i < m { var h = i32(1)\n for i64(start[i]) <= p < i64(start[i + 1]) in order { h := " + update +
           " }\n y[0, i] = h }";
  };
  EXPECT_THAT(schedule_of(rows("i32(tanh(f32(h) + f[0, p]) * exp(f32(h)))")), HasSubstr("lockstep p"));
  EXPECT_TRUE(runs_right(kernel(rows("h * 3 + x[0, p]"), "lockstep p\nvectorize i")));
}

TEST(Order, ARaggedRowIsCheckedAtItsEnds) {
  const auto sums = [](const std::string& first, const std::string& stop) {
    return kernel("for i < m { for " + first + " <= p < " + stop + " { s = reduce_sum(x[p]) }\n y[0, i] = s }");
  };
  EXPECT_THAT(only_loop(sums("i64(start[i])", "i64(start[i + 1])")).checks, IsEmpty());
  EXPECT_THAT(failure_of(sums("i64(start[i]) - 99", "i64(start[i])")), HasSubstr("is outside x"));
  EXPECT_THAT(failure_of(sums("i64(start[i])", "(i64(start[i]) + 1 << 56)")), HasSubstr("is outside x"));
  EXPECT_EQ(failure_of(sums("(i64(start[i]) + 1 << 56)", "-i64(start[i])")), "");
}

TEST(Order, ALocalThatStepsPassOnIsNotShrunk) {
  EXPECT_TRUE(runs_right(kernel(R"(local s: i32[m, n]
for i < m, j < n { s[i, j] = x[i, j] }
for t < 3 in order { for i < m { for j < n { s[i, j] = s[i, j] * 3 }
                                 for j < n { y[i, j] = s[i, n - 1 - j] } } })")));
}

TEST(Order, AScanTakesInWhatFollowsIt) {
  const std::string body = R"(local s: i32[m * n]
for i < m { for t < n { sum = scan_sum(x[i, t]); s[i * n + t] = sum } }
for k < m * n { y[k] = s[k] * 3 })";
  EXPECT_EQ(only_loop(kernel(body)).accesses.size(), 2);
  EXPECT_TRUE(runs_right(kernel(body)));
}

TEST(Order, ALoopThatJoinsAnOrderedOneIsOrdered) {
  const std::string source = kernel(R"(local s: i32[n]
for a < n { s[a] = x[0, a] * 3 }
for b < n in order { y[1, b] = s[b] + y[b + n - 1] })",
                                    "fuse a, b");
  EXPECT_EQ(only_loop(source).rule, "ordered");
  EXPECT_TRUE(runs_right(source));
}

TEST(Order, StepsThatWouldChangeItAreRefused) {
  const std::string nest = "for 1 <= t < m in order { for j < n { y[t, j] = y[t - 1, n - 1 - j] } }";
  for (const char* step : {"reorder j, t", "collapse t, j", "jam t by 2", "vectorize t", "parallel t"})
    EXPECT_THAT(refusal_of(nest, step), HasSubstr("runs in order")) << step;
  EXPECT_EQ(refusal_of(nest, "split t by 4\nunroll t by 2"), "");
  EXPECT_THAT(refusal_of(kScan, "split t by 4"), HasSubstr("holds a scan"));
  EXPECT_THAT(refusal_of(kEscape, "unroll t by 2"), HasSubstr("may end early"));
  EXPECT_THAT(refusal_of(kEscape, "jam i by 2"), HasSubstr("may end early"));
}

}  // namespace
}  // namespace lanewise::testing
