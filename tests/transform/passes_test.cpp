// For each pass: kernels that it must change, and kernels that it must leave. All are held against the interpreter.

#include <fmt/format.h>

#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

/// Inputs and outputs are large enough for every body here.
std::string kernel(const std::string& body) {
  return "# input ids in 0 63\n# input m = 37\n"
         "kernel k(size n, size m, in x: i32[8192], in ids: i64[8192], out t: i32[8192], inout y: i32[8192]) {\n" +
         body + "\n}";
}

void expect_right(const std::string& body, const Options& options = {}) {
  EXPECT_TRUE(runs_right(with(kernel(body), "n", 41), options));
}

void expect_fires(const std::string& pass, const std::string& body) {
  EXPECT_TRUE(remarks(pass, kernel(body))) << body;
  EXPECT_FALSE(remarks(pass, kernel(body), {.disable = {pass}})) << body;
  expect_right(body);
}

void expect_leaves(const std::string& pass, const std::string& body, const Options& options = {}) {
  EXPECT_FALSE(remarks(pass, kernel(body), options)) << body;
  expect_right(body, options);
}

std::string after(std::string_view pass, const std::string& body, const Options& options = {}) {
  expect_right(body, options);
  return ir_after(kernel(body), pass, options);
}

TEST(Normalize, TurnsEveryFailureIntoACheck) {
  const std::string body = "for i < n { y[i] = x[index(ids[i], 64)] // i32(m) }";
  const std::string checked = after("normalize", body);
  for (const char* kind : {"kind = bounds", "kind = index", "kind = division"}) EXPECT_THAT(checked, HasSubstr(kind));
  const std::string trusted = after("normalize", body, {.bounds = Bounds::Trusted});
  EXPECT_THAT(trusted, Not(HasSubstr("kind = bounds")));
  EXPECT_THAT(trusted, HasSubstr("kind = index"));
}

TEST(Normalize, KeepsTheSideNotTakenFromFailing) {
  expect_right("for i < n { y[i] = if ids[i] > 9 { x[ids[i] - 10] // i32(ids[i] - 9) } else { x[9 - ids[i]] } }");
}

TEST(Simplify, RemovesIndexArithmeticThatRangesDecide) {
  for (const char* offset :
       {"(8 * i + j) // 8", "(8 * i + j) % 8", "m * (i // m) + i % m", "min(j, 7)", "abs(j - 7)"}) {
    const std::string text =
        after("simplify", "for i < n, j < 8 { check m > 0; y[8 * i + j] = x[" + std::string(offset) + "] }");
    EXPECT_THAT(text, Not(::testing::ContainsRegex("//|%|min\\(|abs\\("))) << offset;
  }
  EXPECT_THAT(after("simplify", "for i < n, j < 9 { y[9 * i + j] = x[(8 * i + j) // 8] }"), HasSubstr("//"));
}

TEST(Simplify, RecognisesOnlyExactFloatRoundTrips) {
  EXPECT_THAT(after("simplify", "for i < 99 { y[i] = x[i64(f32(i) * 0.5)] }"), Not(HasSubstr("f32")));
  EXPECT_THAT(after("simplify", "for i < 99 { y[i] = x[i64(f32(i) * 0.37)] }"), HasSubstr("f32"));
}

TEST(Simplify, CountsLoopsAtTheLimitsOfI64FromZero) {
  expect_right("for 9223372036854775807 - n <= i < 9223372036854775807 { t[9223372036854775807 - i] = 1 }");
  expect_right("for 9223372036854775807 - n <= i < 9223372036854775807 { s = reduce_sum(i % 7) }\ny[0] = i32(s)");
  expect_right("for 9223372036854775807 - n <= i < -9223372036854775807 { t[0] = 1 }");
}

TEST(Simplify, DropsOnlyTheChecksThatItProves) {
  EXPECT_THAT(after("simplify", "for i < 8192 { y[i] = x[ids[i] % 8192] }"), Not(HasSubstr("check")));
  EXPECT_THAT(after("simplify", "for i < 8192 { y[i] = x[i + 1] }"), HasSubstr("check"));
  EXPECT_THAT(after("simplify", "for i < n { unused = index(ids[i], 60) }"), HasSubstr("check"));
}

TEST(Simplify, FollowsASharedConditionOnce) {
  std::string body = "for i < n { a0 = i < m; b0 = i > 3\n";
  for (int level = 0; level < 24; ++level) {
    body += fmt::format("c{0} = ~a{0} | ~b{0}; d{0} = c{0} | (x[i] == {0})\n", level);
    body += fmt::format("a{1} = ~c{0} & ~d{0}; b{1} = a{1} & (ids[i] != {0})\n", level, level + 1);
  }
  expect_right(body + "if a24 { y[i] = 1 } }");
}

TEST(Checks, OutsideAllLoopsDoNotProveThemselves) {
  for (const std::string failing : {"check n < 5\n", "y[8000] = x[n * 1000]\n", "unused = index(ids[0] + 64, 64)\n"}) {
    for (const std::string loops : {"for i < 99 { t[i] = x[i] * 3 }; for i < 99 { y[i] = t[i] + 1 }\n",
                                    "for i < 40, j < 99 { t[99 * i + j] = x[i] + x[j * j % 97] }\n"}) {
      EXPECT_NE(failure_of(with(kernel(failing + loops), "n", 41)), "") << failing << loops;
    }
  }
}

TEST(Checks, InAnInnerBlockGuardTheTrustedAccessesAfterIt) {
  const std::string guard = "if x[i] != 12345 { check n < 5 }\n";
  const std::string far = "n * 10000000000";
  const std::vector<std::string> bodies{
      "for i < 99 { t[i] = 1; check i < 98 }\nfor i < 99 { y[i] = t[i] + x[i + " + far + "] }",
      "t[0] = 1\nfor i < 99 { " + guard + "y[i] = x[i] // (t[" + far + "] | 1) }",
      "for i < 40 { " + guard + "for j < 99 { y[99 * i + j] = x[i] + x[j * j % 97 + " + far + "] } }",
      "for i < 40 { " + guard + "for j < 99 { y[99 * i + j] = x[" + far + "] } }",
      "for i < 40 { for j < 9 { check x[j] + i32(n) == 12345 }; y[i] = x[" + far + "] }",
      "for i < 50, j < 37 { " + guard + "y[37 * i + j] = x[50 * j + i + " + far + "] }",
  };
  for (const std::string& body : bodies) {
    EXPECT_THAT(failure_of(with(kernel(body), "n", 41), {.bounds = Bounds::Trusted}), HasSubstr("check failed"))
        << body;
  }
}

TEST(Checks, OfIndicesGuardTheTrustedAccessesAfterThem) {
  const std::string far = "n * 10000000000";
  const std::vector<std::string> bodies{
      "for i < 99 { t[i] = i32(index(select(x[i] == x[98], " + far + ", 0), 99)) }\nfor i < 99 { y[i] = t[i] + x[" +
          far + "] }",
      "for i < 40 { for j < 9 { s = reduce_sum(x[index(" + far + " + i64(x[j] & 1), 99)]) }; y[i] = s + x[" + far +
          "] }",
  };
  for (const std::string& body : bodies) {
    EXPECT_THAT(failure_of(with(kernel(body), "n", 41), {.bounds = Bounds::Trusted}), HasSubstr("out of range"))
        << body;
  }
}

TEST(Fuse, JoinsLoopsOnlyWhereValuesStayInTheirIteration) {
  expect_fires("fuse", "for i < 99 { t[i] = x[i] * 3 }; for i < 99 { y[i] = t[i] + 1 }");
  expect_fires("fuse",
               "for i < n, j < m { t[i * m + j] = x[j] }; for i < n, j < m { y[i * m + j] = t[i * m + m - 1 - j] }");
  expect_fires("fuse", "for i < n { t[i] = x[i] * 3 }; for i < n { s = reduce_sum(t[i]) }; y[0] = s");
  expect_leaves("fuse", "for i < n { t[i] = x[i] * 3 }; for i < n { y[i] = t[n - 1 - i] }");
  expect_leaves("fuse", "for i < n { t[i] = y[i + 1] }; for i < n { y[i + 2] = x[i] }");
  expect_leaves("fuse", "for i < n { t[i] = x[i] * 3 }; for i < m { y[i] = t[i] }");
  expect_leaves("fuse", "for i < n { t[i] = x[i]; s = reduce_sum(x[i]) }; for i < n { y[i] = t[i] + s }");
}

TEST(Fuse, CutsAFlatLoopIntoTheRowsOfItsNeighbour) {
  const auto sums = [](const std::string& rows, const std::string& length, const std::string& offset) {
    return fmt::format("for i < {0} {{ for j < {1} {{ s = reduce_sum(y[{2}]) }}; t[i] = s }}\n", rows, length, offset);
  };
  const std::string rows = sums("n", "m", "i * m + j");
  expect_fires("fuse", rows + "for k < n * m { y[k] = y[k] - t[k // m] }");
  expect_fires("fuse", "for k < n * m { y[k] = x[k] * 3 }\n" + rows);
  expect_fires("fuse", "for a < 2, b < 8, c < 32 { y[a * 256 + b * 32 + c] = x[a * 999 + b * 33 + c] }\n" +
                           sums("16", "32", "i * 32 + j"));
  expect_leaves("fuse", rows + "for k < n * m { y[k] = y[k] - t[k % n] }");
  expect_leaves("fuse", rows + "for k < n * m + 1 { y[k] = y[k] - t[k // m] }");
  // Too few rows for the threads, rows that are too short, and sums down columns.
  expect_leaves("fuse", "for k < 4 * 64 { y[k] = x[k] * 3 }\n" + sums("4", "64", "i * 64 + j"));
  expect_leaves("fuse", "for k < 64 * 4 { y[k] = x[k] * 3 }\n" + sums("64", "4", "i * 4 + j"));
  expect_leaves("fuse", sums("32", "32", "j * 32 + i") + "for k < 1024 { t[1024 + k] = x[k] }");
}

TEST(Fuse, RefusesAStepAndSaysWhy) {
  const std::string loops = kernel(
      "for i < n { t[i] = x[i] }; for j < n { y[j] = t[n - 1 - j] }; for k < m { y[k] = 1 }; for p < n { t[p] = 2 }");
  for (const auto& [step, cause] : {std::pair{"fuse i, j", "one element of t"},
                                    {"fuse j, k", "a multiple of the other"},
                                    {"fuse i, p", "p must come right after i"},
                                    {"fuse j, i", "i must come right after j"}}) {
    const std::string source = fmt::format("{}\nschedule {{ {} }}", loops, step);
    EXPECT_THAT([&] { text_of(source, Format::Cpp); }, ::testing::ThrowsMessage<SourceError>(HasSubstr(cause)));
  }
}

TEST(Rows, GivesEachIterationItsOwnRowOfALocal) {
  const auto mirror = [](const std::string& length, const std::string& row) {
    return fmt::format(R"(local a: i32[n, {0}]
      for k < n * {0} {{ a[k] = x[k] * 3 }}
      for i < n {{
        for j < {0} {{ s = reduce_sum(a[i, j]) }}
        for j < {0} {{ y[i * {0} + j] = a[{1}, {0} - 1 - j] - s }}
      }})",
                       length, row);
  };
  expect_fires("rows", mirror("m", "i"));
  EXPECT_THAT(after("rows", mirror("m", "i")), HasSubstr("local a: i32[m]"));
  expect_leaves("rows", mirror("m", "n - 1 - i"));
  expect_leaves("rows", mirror("3", "i"));
}

TEST(ForwardStores, ReadsAgainOnlyWhatMayHaveChanged) {
  const auto reads_t = ::testing::ContainsRegex("= t\\[");
  const std::string plain = "for i < n { t[i] = x[i] * 3; y[i] = t[i] + 1 }";
  EXPECT_THAT(after("forward_stores", plain), Not(reads_t));
  EXPECT_THAT(after("forward_stores", plain, {.disable = {"forward_stores"}}), reads_t);
  EXPECT_THAT(after("forward_stores", "for i < n { t[2 * i] = 1; t[2 * i + ids[i] % 2] = 2; y[i] = t[2 * i] }"),
              reads_t);
  EXPECT_THAT(after("forward_stores", "for i < n { t[i] = 1; if x[i] > 0 { t[i] = 2 }; y[i] = t[i] }"), reads_t);
}

TEST(ForwardStores, DropsOnlyAStoreThatNothingCanRead) {
  EXPECT_THAT(after("forward_stores", "for i < n { y[i] = 777; y[i] = x[i] }"), Not(HasSubstr("777")));
  EXPECT_THAT(after("forward_stores", "for i < n { y[2 * i] = 777; t[i] = y[2 * i + ids[i] % 2]; y[2 * i] = 1 }"),
              HasSubstr("777"));
}

TEST(Hoist, MovesOnlyChecksThatTheLoopDoesNotChange) {
  expect_fires("hoist", "for i < 9, j < 99 { y[99 * i + j] = x[index(ids[i], 64) + j] }");
  expect_fires("hoist", "for i < n, j < m { y[m * i + j] = x[index(ids[i % 99], 64)] }");
  expect_leaves("hoist", "for i < 99 { y[i] = x[index(ids[i], 64)] }");
  expect_leaves("hoist", "for i < 99 { if x[i] == 12345 { check ids[0] < 0 } }");
}

TEST(Hoist, ALoopThatDoesNotRunFailsNothing) {
  EXPECT_EQ(failure_of(with(kernel("for i < n { y[i] = x[ids[0] - 1000000] + y[ids[1] + 1000000] }"), "n", 0)), "");
}

TEST(Collapse, JoinsLoopsWhoseOffsetsRunOn) {
  expect_fires("collapse", "for i < 50, j < 37 { y[37 * i + j] = x[37 * i + j] }");
  expect_fires("collapse", "for i < n, j < m { y[m * i + j] = x[m * i + j] }");
  expect_leaves("collapse", "for i < n, j < m { y[(m + 1) * i + j] = x[m * i + j] }");
  expect_leaves("collapse", "for i < n, j < m { y[m * i + j] = x[m * i + j] + i32(i) }");
}

TEST(Collapse, TwoNegativeLengthsMakeNoIterations) {
  expect_right("for i < n - 50, j < m - 50 { y[(m - 50) * i + j] = 1 }");
}

TEST(Interchange, MovesTheContiguousLoopInside) {
  expect_fires("interchange", "for j < 64, i < 50 { y[64 * i + j] = x[65 * i + j] }");
  expect_fires("interchange", "for j < m, i < n { y[m * i + j] = x[m * i + j] + i32(i) }");
  expect_leaves("interchange", "for i < n, j < m { y[m * i + j] = x[n * j + i] }");
  expect_leaves("interchange", "for j < m, i < j { y[m * i + j] = x[m * i + j] }");
}

TEST(Unroll, CopiesOnlyShortInnerLoopsOfKnownLength) {
  expect_fires("unroll", "for i < 99 { for j < 3 { s = reduce_sum(x[i + j]) }; y[i] = s }");
  expect_fires("unroll", "for i < n { for j < 3, l < 2 { s = reduce_max(x[i + j + m * l]) }; y[i] = s }");
  expect_leaves("unroll", "for i < n { for j < 64 { s = reduce_sum(x[i + j]) }; y[i] = s }");
  expect_leaves("unroll", "for i < n { for j < m { s = reduce_sum(x[i + j]) }; y[i] = s }");
}

TEST(Deterministic, NoPassChangesWhichStoreIsLast) {
  for (const char* body : {
           "for i < 99, j < 3 { y[i + j] = x[i + 100 * j] }",
           "for i < 99, j < 2 { y[ids[i + 100 * j]] = x[i + 100 * j] }",
           "for j < 64, i < 50 { y[8 * i + j] = x[65 * i + j] }",
           "for i < 99, j < 3 { if j != 1 { y[i + j] = x[i + 100 * j] } }",
           "for i < 99, j < 2 { y[i + j] = if j == 0 { x[i] // 7 } else { x[i + 100] % 9 } }",
           "for i < 999, j < 12 { if (j < 1) | (j > 10) { y[i + j] = x[i + 100 * j] } }",
           "for i < 999, j < 40 { if (j < 1) | (j == 5) { y[i + j] = x[i + 100 * j] } }",
           "for i < 99, j < min(m, 2) { y[i + j] = select(j == 0, x[i], x[i + 100]) }",
           "for i < 99, i <= j < i + 2 { y[j] = select(j == i, x[i], x[i + 100]) }",
       }) {
    expect_right(body, {.deterministic = true});
    expect_right(body, {.vectorize = Vectorize::Always, .deterministic = true, .disable = {"unroll"}});
  }
}

TEST(TabulateDiagonals, TakesCostlyValuesOfASumOrDifference) {
  expect_fires("tabulate_diagonals", "for i < 40, j < 40 { y[40 * i + j] = x[i64(sqrt(f32(abs(j - i))) * 9.0)] }");
  expect_fires("tabulate_diagonals", "for i < n, j < m { y[m * i + j] = x[i64(sqrt(f32(j + i)) * 9.0) % 99] }");
  expect_leaves("tabulate_diagonals", "for i < 40, j < 40 { y[40 * i + j] = x[i64(sqrt(f32(j + 2 * i)) * 9.0)] }");
}

TEST(Partition, SplitsWhereAnIndexChangesRegime) {
  const std::string reflection = "for i < 206 { y[i] = x[199 - abs(199 - abs(i - 3))] }";
  expect_fires("partition", reflection);
  EXPECT_THAT(text_of(kernel(reflection), Format::Cpp), HasSubstr("loadu"));
  expect_fires("partition", "for i < n + 4 { y[i] = x[min(max(i - 2, 0), n)] }");
  expect_fires("partition", "for i < 80, j < 80 { y[80 * i + j] = x[abs(j - i)] }");
  expect_leaves("partition", "for i < 999 { y[i] = if i < ids[i] { x[i] } else { 0 } }");
}

TEST(Partition, PartsMayBeEmptyOrCross) {
  EXPECT_TRUE(runs_right_up_to(50, kernel("for i < n { y[i] = x[min(max(i - 9, 0), m - 20)] + x[abs(n - 5 - i)] }")));
}

TEST(SplitQuotients, MakesRunsOfALongDivisor) {
  expect_fires("split_quotients", "for 5 <= i < 999 { y[i] = x[(i + 3) % 70] + x[(i + 3) // 70] }");
  expect_fires("split_quotients", "for i < n * m { y[i] = x[i % m] + x[i // m] }");
  expect_leaves("split_quotients", "for i < 999 { y[i] = x[i // 2] }");
  expect_leaves("split_quotients", "for i < 999 { y[i] = x[i % (ids[i] + 1)] }");
}

TEST(PartitionRuns, SplitsAtAConditionOnTheRemainder) {
  expect_fires("partition_runs", "for i < 4000 { y[i] = x[abs(i % 200 - 100)] }");
}

TEST(Tabulate, TakesCostlyValuesThatAnOuterLoopRepeats) {
  expect_fires("tabulate", "for i < 40, j < 99 { y[99 * i + j] = x[99 * i + j] + x[j * j % 97] }");
  expect_fires("tabulate", "for i < n, j < m { y[m * i + j] = x[i] + x[index(ids[j], 64)] }");
  expect_leaves("tabulate", "for i < 40, j < 99 { y[99 * i + j] = x[i] + x[j] }");
  expect_leaves("tabulate", "for i < 40, j < 99 { y[99 * i + j] = x[i * j % 97] }");
}

TEST(Tabulate, ReadsWhatAnEarlierNestWroteButNotWhatItsOwnDoes) {
  const std::string earlier = "for j < 99 { t[j] = x[j] }\n";
  expect_fires("tabulate", earlier + "for i < 40, j < 99 { y[99 * i + j] = x[99 * i + j] + t[j] // 7 % 5 }");
  expect_leaves("tabulate",
                "for i < 40 { local row: i32[99]\n for j < 99 { row[j] = x[i + j] }\n"
                "for j < 99 { y[99 * i + j] = row[98 - j] // 7 % 5 } }");
  expect_right(earlier + "for i < n - 41, j < m { y[m * i + j] = x[i] + t[j * 1000000] // 7 % 5 }");
}

TEST(TabulateDiagonals, LeavesTheResultOfAnUnrolledReduction) {
  expect_right(R"(for i < 12, j < 12 {
    for k < 3 { total = reduce_sum(x[k]) }
    y[12 * i + j] = x[min(i64(sqrt(f32(abs(i + j)) / 3.0) * 2.5), 31)] * total })");
}

TEST(TabulateDiagonals, LeavesTheLoadsOfALocalOfTheInnerLoop) {
  expect_fires("tabulate_diagonals", R"(for i < 40, j < 40 {
    local pair: i32[2]
    pair[0] = x[i]; pair[1] = x[j]
    y[40 * i + j] = pair[ids[0] & 1] * x[i64(sqrt(f32(i + j)) * 9.0)] })");
}

TEST(Tabulate, TakesNoSizeToBeSmallThatIsSoOnlyWhereTheTableIsRead) {
  for (const char* body : {
           "if n < 100 { for i < 40, j < n { y[n * i + j] = x[i] + x[j * j % 97] } }",
           "for i < 100 - n, j < n { y[n * i + j] = x[i] + x[j * j % 97] }",
           "for i < 60 - n, l < 2, j < n { y[n * (2 * i + l) + j] = x[i] + x[(j * j + l) % 97] }",
       }) {
    expect_right(body);
    EXPECT_TRUE(runs_right(with(kernel(body), "n", std::int64_t{1} << 40))) << body;
  }
}

TEST(TabulateRows, ResamplesEachSourceRowOnce) {
  const auto resampler = [](int height, const std::string& upper, const std::string& lower) {
    return fmt::format(R"(for i < {0}, j < 45 {{
      left = j * 3 // 7
      above = x[20 * ({1}) + left] * i32(j % 5) + x[20 * ({1}) + min(left + 1, 19)]
      below = x[20 * ({2}) + left] * i32(j % 5) + x[20 * ({2}) + min(left + 1, 19)]
      y[45 * i + j] = above + (below - above) * i32(i) }})",
                       height, upper, lower);
  };
  expect_fires("tabulate_rows", resampler(70, "i * 2 // 5", "min(i * 2 // 5 + 1, 27)"));
  expect_fires("tabulate_rows", resampler(70, "max(i // 3 - 1, 0) + 5", "i // 3 + 5"));
  // What it reads is written by the loop itself.
  expect_leaves("tabulate_rows",
                "for i < 70, j < 45 { t[j + 45 * i] = i32(j); y[45 * i + j] = t[4000 + i // 9 * 20 + j * 3 // 7] }");
  // Most of its rows are passed over.
  expect_leaves("tabulate_rows", resampler(30, "i * 11 // 2", "i * 11 // 2 + 1"));
  // It would take too many tables.
  const auto taps = [](int count) {
    std::string sum = "0";
    for (int tap = 0; tap < count; ++tap) sum += fmt::format(" ^ x[i // 9 * 20 + j * 3 // 7 + {}] * i32(i)", tap);
    return "for i < 70, j < 45 { y[45 * i + j] = " + sum + " }";
  };
  EXPECT_TRUE(remarks("tabulate_rows", kernel(taps(32))));
  EXPECT_FALSE(remarks("tabulate_rows", kernel(taps(33))));
  // Rows that it never reads would lie outside the buffer.
  expect_leaves("tabulate_rows", resampler(70, "400 + i * i % 4 * 9", "400 + i * i % 4 * 9"));
}

TEST(TabulateRows, ReplacesALoadThatIsAlsoMadeUnderAGuard) {
  expect_fires("tabulate_rows", R"(for i < 70, j < 45 {
    at = i // 9 * 20 + j * 3 // 7
    y[45 * i + j] = (if x[i + j] > 0 { x[at] } else { 0 }) + x[at] * i32(i) })");
}

TEST(Stagger, TakesShortRowsWhosePassesWaitOnEachOther) {
  const auto rows = [](const std::string& count, int length) {
    return fmt::format(R"(for i < {0} {{
      before = y[8191 - i]
      for j < {1} {{ top, where = reduce_argmax(x[{1} * i + j], j) }}
      y[8191 - i] = top
      for j < {1} {{ total = reduce_sum(x[{1} * i + j] - top) }}
      for j < {1} {{ t[{1} * i + j] = before + i32(where) + i32(f32(x[{1} * i + j]) * (1.0 / f32(total))) }} }})",
                       count, length);
  };
  expect_fires("stagger", rows("45", 19));
  expect_fires("stagger", rows("min(n, 99)", 48));
  expect_leaves("stagger", rows("20", 400));
  expect_leaves("stagger", rows("9", 19));
  expect_leaves("stagger", "for i < 45 { for j < 19 { total = reduce_sum(x[19 * i + j]) }\n y[i] = total }");
}

TEST(Stagger, LeavesRowsOfVeryManyReductions) {
  const auto chain = [](int folds) {
    std::string body = "for i < 45 { v0 = i32(i)\n";
    for (int fold = 0; fold < folds; ++fold)
      body += fmt::format("for j < 32 {{ v{} = reduce_max(x[32 * i + j] ^ v{}) }}\n", fold + 1, fold);
    return kernel(body + fmt::format("y[i] = v{} }}", folds));
  };
  EXPECT_TRUE(remarks("stagger", chain(16)));
  EXPECT_FALSE(remarks("stagger", chain(17)));
}

TEST(Tabulate, FillsNothingThatTheLoopWouldNotRead) {
  expect_right("for i < n - 41, j < m { y[m * i + j] = x[i] + x[ids[j] * 1000000] }");
  expect_right("for i < n, j < m { y[m * i + j] = if i > 99 { x[ids[j] * 1000000] } else { x[j * j % 97] } }");
}

TEST(Tile, TransposesWhatIsReadDownItsColumns) {
  expect_fires("tile", "for i < 50, j < 37 { y[37 * i + j] = x[50 * j + i] + 1 }");
  expect_fires("tile", "for i < n, j < m { y[m * i + j] += x[n * j + i] }");
  expect_leaves("tile", "for i < 50, j < 37 { y[40 * i + j] = x[50 * i + j] + 1 }");
  EXPECT_TRUE(runs_right_up_to(40, kernel("for i < n, j < m { y[m * i + j] = x[8191 - n * m + n * j + i + 1] }")));
}

TEST(Tile, ReplacesALoadThatIsAlsoMadeUnderAGuard) {
  const std::string nest = "for i < 50, j < 37 {{ y[37 * i + j] = (if x[i + j] > 0 {{ {0} }} else {{ 0 }}) + {0} }}";
  expect_fires("tile", fmt::format(fmt::runtime(nest), "x[50 * j + i]"));
  expect_fires("tile", "for i < 2000 { t[i] = x[i] * 3 }\n" + fmt::format(fmt::runtime(nest), "t[50 * j + i]"));
}

TEST(SplitForThreads, CutsOnlyLongReductionsAndScatterAdds) {
  expect_fires("split_for_threads", "for i < 300, j < 999 { s = reduce_sum(x[i + j] * x[j]) }; y[0] = s");
  expect_fires("split_for_threads", "for i < n { s, at = reduce_argmax(x[i], i) }; y[at] = s");
  expect_fires("split_for_threads", "for i < 300, j < 999 { y[ids[i + j]] += 1 }");
  expect_leaves("split_for_threads", "for i < 99 { s = reduce_sum(x[i]) }; y[0] = s");
  expect_leaves("split_for_threads", "for i < n { y[i] += x[i] }");
}

TEST(SplitForThreads, CopiesNoBufferThatWouldUseUpTheScratchMemory) {
  const auto histogram = [](int bins) {
    return fmt::format("kernel k(inout y: f32[{0}]) {{ for i < 99999999999 {{ y[i * i % {0}] += 1.0 }} }}", bins);
  };
  EXPECT_TRUE(remarks("split_for_threads", histogram(30'000'000)));
  EXPECT_FALSE(remarks("split_for_threads", histogram(200'000'000)));
}

TEST(Inline, MakesATableOfDiagonalsOnceAndOnlyIfThatPassIsOn) {
  const std::string source = R"(kernel k(out y: f32[40000]) {
    local s: f32[90000]
    for d < 90000 { s[d] = exp(sin(sqrt(f32(d)))) }
    for i < 40000 { for j < 40000 { total = reduce_sum(s[i + j]) }; y[i] = total } })";
  EXPECT_THAT(ir_after(source, "inline"), HasSubstr("diagonal"));
  EXPECT_THAT(ir_after(source, "inline", {.disable = {"tabulate_diagonals"}}), Not(HasSubstr("diagonal")));
}

TEST(Inline, ComputesALargeTemporaryWhereItIsRead) {
  const auto with_rows = [](int rows, const std::string& between) {
    return fmt::format(
        "local s: i32[{0} * 8]\nfor i < {0}, c < 8 {{ s[8 * i + c] = x[index(ids[i % 99], 64) + c] }}\n{1}"
        "for c < 8, i < n {{ y[c * n + i] = s[8 * (i + 7) + c] }}",
        rows, between);
  };
  expect_fires("inline", with_rows(9000, ""));
  expect_leaves("inline", with_rows(90, ""));
  expect_leaves("inline", with_rows(9000, "s[60] = 1\n"));
  const std::string failing =
      kernel("local s: i32[90000]\nfor i < 90000 { s[i] = x[index(i // 100, 899)] }\ny[0] = s[0]");
  EXPECT_TRUE(remarks("inline", failing));
  EXPECT_THAT(failure_of(with(failing, "n", 1)), HasSubstr("index 899"));
}

TEST(Tile, ReadsScratchMemoryAcrossAMiddleLoop) {
  expect_fires("tile",
               "local s: i32[8192]\nfor i < 8192 { s[i] = x[i] + 1 }\n"
               "for c < 9, h < 3, w < n { y[(3 * c + h) * n + w] = s[(h * n + w) * 9 + c] * 2 }");
}

TEST(MemoryOrder, SumsTheColumnsOfAWideMatrix) {
  const std::string source =
      "kernel k(size n, size m, in x: f32[m, n], in k: i32[m, n], out y: f32[n], out z: i32[n]) {\n"
      "for c < n { for r < m { s = reduce_sum(abs(x[r, c])); t = reduce_sum(k[r, c]) }\ny[c] = s; z[c] = t + i32(c) } "
      "}";
  EXPECT_TRUE(remarks("memory_order", source));
  for (const auto& [columns, rows] : {std::pair{1301, 13}, {3, 70}, {40, 0}}) {
    EXPECT_TRUE(runs_right(with(with(source, "n", columns), "m", rows))) << columns << " by " << rows;
  }
  expect_leaves("memory_order", "for c < 90 { for r < 90 { s = reduce_sum(x[90 * r + c]) }\ny[c] = s }");
  expect_leaves("memory_order", "for c < n { for r < m { s = reduce_max(x[n * r + c]) }\ny[c] = s }");
}

TEST(StoreGroups, InterleaveOnlyStoresThatFillARun) {
  const auto last_access = [](const std::string& body) {
    expect_right(body);
    return only_loop(kernel(body), {.vectorize = Vectorize::Always}).accesses.back().kind;
  };
  EXPECT_EQ(last_access("for i < n { t[3 * i + 2] = x[i]; t[3 * i] = -x[i]; t[3 * i + 1] = i32(i) }"), "shuffled");
  EXPECT_EQ(last_access("for i < n { t[3 * i + 2] = x[i]; t[3 * i] = -x[i] }"), "scatter");
}

TEST(Ranges, CanBeSwitchedOff) {
  const std::string body = "for i < n, j < 8 { y[8 * i + j] = x[(8 * i + j) // 8] + i32((j < 3) > (i < 9)) }";
  EXPECT_THAT(after("simplify", body, {.disable = {"ranges"}}), HasSubstr("//"));
}

}  // namespace
}  // namespace lanewise::testing
