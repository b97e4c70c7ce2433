// The verb `stage`, and the heuristics that choose it for locals.

#include <fmt/format.h>

#include <regex>

#include "tests/codegen/examine.h"
#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

using ::testing::ContainsRegex;

std::string scheduled(const std::string& source, const std::string& steps) {
  return source + "\nschedule exactly {\n" + steps + "\n}\n";
}

std::string schedule_of(const std::string& source, const Options& options = {}) {
  return text_of(source, Format::Schedule, options);
}

/// Why the steps are refused, or "".
std::string refusal(const std::string& source, const std::string& steps) {
  try {
    text_of(scheduled(source, steps), Format::Cpp);
  } catch (const SourceError& error) {
    return error.what();
  }
  return "";
}

Options without_inlining() {
  Options options;
  options.disable = {"inline"};
  return options;
}

/// Two passes over rows of 11 elements, whose number is known only at run time.
std::string two_passes(const std::string& read, const std::string& rows = "n + 2", const std::string& more = "") {
  return fmt::format(R"(# input m = 11
    kernel k(size n, size m, inout z: i32[n, m], in x: i32[{1}, m + 1], out y: i32[n, m]) {{
      local t: i32[{1}, m]
      for r < {1}, c < m {{ t[r, c] = x[r, c] * 3 + x[r, c + 1]; {2} }}
      for i < n, j < m {{ y[i, j] = {0} }}
    }})",
                     read, rows, more);
}

constexpr const char* kThreeRows = "t[i, j] + 5 * t[i + 1, j] + 7 * t[i + 2, m - 1 - j]";

TEST(StageAt, KeepsJustTheRowsThatAnIterationReads) {
  const std::string source = two_passes(kThreeRows);
  for (const auto& [steps, local] : {std::pair{"stage t at i", "t: i32[3, m]"},
                                     {"stage t at i window 4", "t: i32[4, m]"},
                                     {"split i by 8; stage t at i.block", "t: i32[10, m]"},
                                     {"split i by 8; stage t at i window 3; parallel i.block grain 1", "t: i32[3, m]"},
                                     {"stage t at i window 3; split i by 4; unroll i by 2", "t: i32[3, m]"}}) {
    EXPECT_THAT(ir_after(scheduled(source, steps), "fuse"), HasSubstr(local)) << steps;
    EXPECT_TRUE(runs_right_up_to(19, scheduled(source, steps)));
  }
}

TEST(StageAt, StillChecksRowsThatAreNeverRead) {
  const std::string source = two_passes("t[i, j] + t[i + 1, j]", "n + 2", "check r <= n, \"last row\"");
  EXPECT_THAT(failure_of(with(scheduled(source, "stage t at i window 2"), "n", 5)), HasSubstr("last row"));
}

TEST(StageAt, AWindowOrdersItsLoop) {
  for (const char* step : {"parallel i", "vectorize i"})
    EXPECT_THAT(refusal(two_passes(kThreeRows), fmt::format("stage t at i window 3; {}", step)),
                HasSubstr("slides a window over t"));
}

TEST(StageAt, RefusesWhatItCannotProve) {
  EXPECT_THAT(refusal(two_passes(kThreeRows), "stage t at i window 2"), HasSubstr("reads 3 rows of t"));
  EXPECT_THAT(refusal(two_passes(kThreeRows), "stage u at i"), HasSubstr("no local 'u'"));
  EXPECT_THAT(refusal(two_passes(kThreeRows), "stage t at r"), HasSubstr("one loop ahead of r"));
  EXPECT_THAT(refusal(two_passes(kThreeRows), "stage t window 3"), HasSubstr("write this step as one of"));
  EXPECT_THAT(refusal(two_passes("t[n - i, j]"), "stage t at i window 2"), HasSubstr("slides forward"));
  EXPECT_THAT(refusal(two_passes("t[i, j] + t[0, j]"), "stage t at i"), HasSubstr("no constant bound"));
  EXPECT_THAT(refusal(two_passes("t[i, j + 1]"), "stage t at i"), HasSubstr("may cross the rows"));
  EXPECT_THAT(refusal(two_passes("t[i, j]", "n", "z[r, c] = 1"), "stage t at i"), HasSubstr("also writes z"));
  const std::string in_place = R"(kernel k(size n, inout x: i32[n + 1, 8]) {
    local t: i32[n + 1, 8]
    for r < n + 1, c < 8 { t[r, c] = x[r, c] }
    for i < n, j < 8 { x[i + 1, j] = t[i, j] + t[i + 1, j] } })";
  EXPECT_THAT(refusal(in_place, "stage t at i"), HasSubstr("uses x, which is written after it"));
}

TEST(Window, FollowsStridesClampsAndGuards) {
  for (const auto& [read, rows, window] : {std::tuple{kThreeRows, "n + 2", 3},
                                           {"t[2 * i, j] + 3 * t[2 * i + 2, j]", "2 * n + 1", 3},
                                           {"t[i // 2, j] + 3 * t[(i + 1) // 2, j]", "n + 1", 2},
                                           {"t[max(i - 2, 0), j] + 3 * t[min(i + 2, n - 1), j]", "n", 5},
                                           {"t[i, j] + if i > 0 { 3 * t[i - 1, j] } else { i32(1) }", "n", 2}}) {
    const std::string source = two_passes(read, rows);
    const std::string schedule = schedule_of(source, without_inlining());
    EXPECT_THAT(schedule, HasSubstr(fmt::format("stage t at i window {}", window))) << read;
    EXPECT_THAT(schedule, HasSubstr("parallel i.block"));
    EXPECT_TRUE(runs_right_up_to(35, source, without_inlining()));
    EXPECT_TRUE(runs_right(with(with(source, "n", 33), "m", 0), without_inlining()));
  }
}

TEST(Window, TakesAWholePipelineIntoOneLoop) {
  const std::string source = R"(# input m = 11
    kernel k(size n, size m, in x: i32[2, n + 4, m], out y: i32[2, n, m]) {
      local a: i32[2, n + 4, m]; local b: i32[2, n + 2, m]; local c: i32[2, n + 2, m]
      for p < 2, r < n + 4, j < m { a[p, r, j] = x[p, r, j] * 3 }
      for p < 2, s < n + 2, j < m { b[p, s, j] = a[p, s, j] - a[p, s + 2, j]; c[p, s, j] = a[p, s + 1, j] * 5 }
      for p < 2, i < n, j < m {
        for k < 3 { total = reduce_sum(b[p, i + k, j] * c[p, i + 2 - k, j]) }
        y[p, i, j] = total + a[p, i + 1, j] } })";
  const std::string after = ir_after(source, "window", without_inlining());
  for (const char* local : {"a", "b", "c"})
    EXPECT_THAT(after, ContainsRegex(fmt::format("local {}: i32.[0-9], m.", local)));
  EXPECT_TRUE(runs_right_up_to(35, source, without_inlining()));
}

TEST(Window, LeavesSmallLocalsAndDistantRows) {
  const std::string small = two_passes(kThreeRows) + "\nschedule { hint n near 20; hint m near 100 }";
  for (const std::string& source : {small, two_passes("t[i, j] + t[i + 100, j]", "n + 100")})
    EXPECT_FALSE(remarks("window", source, without_inlining())) << source;
}

TEST(StagePerRead, WorksAtRunTimeSizes) {
  const std::string source = two_passes(kThreeRows);
  EXPECT_THAT(schedule_of(source), HasSubstr("stage t per read"));
  EXPECT_THAT(ir_after(source, "inline"), Not(HasSubstr("local")));
  EXPECT_TRUE(runs_right_up_to(5, source));
  EXPECT_THAT(refusal(two_passes("t[i, j + 1]"), "stage t per read"), HasSubstr("may cross the rows"));
  EXPECT_THAT(refusal(two_passes("t[i, j]", "n", "z[r, c] = 1"), "stage t per read"), HasSubstr("do nothing else"));
}

/// The local has its last two axes the other way round than the loops, and the second reader takes two as one.
std::string scattered(const std::string& n, const std::string& m) {
  return fmt::format(R"(# input m = 19
    kernel k(size n, size m, in x: i32[3, {0}, {1}], out y: i32[3, {0}, {1}]) {{
      local t: i32[3, {1}, {0}]
      for p < 3, r < {0}, c < {1} {{ t[p, c, r] = x[p, r, c] * 3 }}
      for q < 3, i < {0}, j < {1} {{ y[q, i, j] = t[2 - q, j, i] + t[q, {1} - 1 - j, i] }} }})",
                     n, m);
}

TEST(Layout, FollowsTheLoopsThatWriteAndRead) {
  for (const std::string& source : {scattered("n", "m"), scattered("20", "24")}) {
    EXPECT_THAT(schedule_of(source, without_inlining()), HasSubstr("stage t over p, r, c"));
    EXPECT_TRUE(runs_right_up_to(9, source, without_inlining()));
    EXPECT_TRUE(runs_right_up_to(3, scheduled(source, "stage t over c, p, r")));
    EXPECT_THAT(refusal(source, "stage t over r, c"), HasSubstr("no access visits each element of t once"));
  }
}

std::string product(const std::string& term = "a[i, p] * b[j, p]") {
  return fmt::format(R"(# input m = 7
    kernel k(size n, size m, in a: i32[5, m], in b: i32[n, m], inout y: i32[5, n]) {{
      for i < 5, j < n {{ for p < m {{ s = reduce_sum({}) }}; y[i, j] = s }} }})",
                     term);
}

TEST(StageCopy, PacksAnOperand) {
  for (const auto& [steps, local] :
       {std::pair{"stage b before i over p, j", "b_copy: i32[m, n]"},
        {"split j by 8; reorder j.block, i; stage b at j.block over p, j", "b_copy: i32[m, 8]"},
        {"split j by 6; stage b before i over j.block, p, j align 8", ", m, 8]"}}) {
    EXPECT_THAT(ir_after(scheduled(product(), steps), "fuse"), HasSubstr(local)) << steps;
    EXPECT_TRUE(runs_right_up_to(19, scheduled(product(), steps)));
    EXPECT_TRUE(runs_right(with(with(scheduled(product(), steps), "n", 3), "m", 0)));
  }
}

TEST(StageCopy, CopiesPaddingWithItsZeros) {
  const std::string source =
      scheduled(product("a[i, p] * if p > 0 { b[j, p - 1] } else { i32(0) }"), "stage b before i over p, j");
  EXPECT_THAT(ir_after(source, "fuse"), HasSubstr("b_copy"));
  EXPECT_TRUE(runs_right_up_to(9, source));
}

TEST(StageCopy, RefusesWhatItCannotReadEarly) {
  EXPECT_THAT(refusal(product(), "stage a before i over p, j"), HasSubstr("found no load of a"));
  EXPECT_THAT(refusal(product("b[j, i64(a[0, p])]"), "stage b before i over p, j"), HasSubstr("found no load of b"));
  EXPECT_THAT(refusal(product("y[i, j] * a[i, p]"), "stage y before i over i, j"), HasSubstr("y is written"));
  EXPECT_THAT(refusal(product(), "stage b before i over p, p"), HasSubstr("names p twice"));
  EXPECT_THAT(refusal(product(), "split j by 8; stage b before i over j, j.block, p"),
              HasSubstr("bounds of j are not known"));
}

TEST(StageValues, TakesWhatCostsAsMuchAsAsked) {
  const std::string source = R"(kernel k(size n, in x: i64[9, n], out y: i64[9, n]) {
    for i < 9, j < n { y[i, j] = x[i, j] * (j * j // 7) + (j - i) // 3 * ((j - i) % 5) } })";
  for (const char* steps : {"stage values_in j before i over j", "stage values_in j before i per difference"}) {
    EXPECT_THAT(ir_after(scheduled(source, steps), "fuse"), HasSubstr("_table"));
    EXPECT_TRUE(runs_right_up_to(19, scheduled(source, steps)));
  }
  EXPECT_THAT(refusal(source, "stage values_in j before i over j cost 1000"), HasSubstr("no such value"));
  EXPECT_THAT(refusal(source, "stage values_in j before i over i"), HasSubstr("ends with j"));
  EXPECT_THAT(refusal(source, "stage values_in i before j over i"), HasSubstr("must be an innermost loop"));
  EXPECT_THAT(refusal(source, "stage values_in j before i per row"), HasSubstr("from no row irregularly"));
  EXPECT_THAT(refusal(source, "stage values_in j from j"), HasSubstr("must come before"));
}

std::vector<std::string> names_in(const std::string& source, const std::regex& pattern) {
  std::vector<std::string> names;
  for (std::sregex_iterator match(source.begin(), source.end(), pattern), end; match != end; ++match)
    names.push_back((*match)[1]);
  return names;
}

/// Steps that no heuristic would choose: any local or input, at any loop.
TEST(Stage, RandomStepsKeepTheMeaningOrAreRefused) {
  const std::regex locals(R"(local (\w+):)");
  const std::regex inputs(R"(in (\w+):)");
  const std::regex loops(R"((?:for|,|<=) (\w+) < )");
  std::array<int, 6> legal{};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Choices choose(seed);
    const RandomKernel kernel = random_kernel(choose, 3'000, {.most_statements = 3, .has_memory_motif = true});
    const auto local = names_in(kernel.source, locals);
    const auto input = names_in(kernel.source, inputs);
    const auto loop = names_in(kernel.source, loops);
    if (local.empty() || input.empty() || loop.size() < 3) continue;
    for (std::size_t form = 0; form < 2 * legal.size(); ++form) {
      const std::size_t outer = choose.below(loop.size() - 1);
      const std::string& reader = loop[loop.size() - 1 - choose.below(3)];
      const std::array<std::string, 6> steps{
          fmt::format("stage {} at {}", local.back(), reader),
          fmt::format("split {1} by 3; stage {0} at {1} window {2}", local.back(), reader, choose.between(3, 6)),
          fmt::format("stage {} per read", local[choose.below(local.size())]),
          fmt::format("stage {} over {}, {}", local[0], loop[choose.chance(70) ? 1 : 2], loop[0]),
          fmt::format("stage {0} before {1} over {2}, {1}", input[0], loop[outer], loop[outer + 1]),
          fmt::format("stage {0} at {1} over {2}", local[0], loop[outer], loop[outer + 1])};
      RandomKernel staged = kernel;
      staged.source += "\nschedule { " + steps.at(form % legal.size()) + " }\n";
      if (!refusal(kernel.source, steps.at(form % legal.size())).empty()) continue;
      ++legal.at(form % legal.size());
      ASSERT_EQ(try_last_pass(staged, recipe_for(Target::Avx2, Vectorize::Auto, 1)), std::nullopt) << staged.source;
    }
  }
  for (const int count : legal) EXPECT_GE(count, 2);
}

}  // namespace
}  // namespace lanewise::testing
