// The verbs behind register tiles, under schedules written by hand.

#include <fmt/format.h>

#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

std::string scheduled(const std::string& body, const std::string& steps) {
  return fmt::format(R"(# input x in -4 4
# input n = 11
kernel k(size n, in x: f32[64, 64], inout y: f32[64, 64], inout z: i32[64]) {{
{}
}}
schedule k {{
{}
}})",
                     body, steps);
}

std::string refusal_of(const std::string& source, const Options& options = {}) {
  try {
    report_on(source, options);
  } catch (const SourceError& error) {
    return error.what();
  }
  return "";
}

int count(const std::string& text, const std::string& part) {
  int found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

const char* const kRows = "for i < n { for p < n { s = reduce_sum(x[i, p] * x[63, p]) }\n y[0, i] += s }";

TEST(Jam, RunsTheCopiesThroughOneInnerLoop) {
  const std::string ir = ir_after(scheduled(kRows, "jam i by 3\nscalar p"), "register_tiles");
  EXPECT_EQ(count(ir, "reduce_sum"), 3 + 1) << ir;
  EXPECT_EQ(count(ir, "for p"), 2) << ir;
}

TEST(Jam, LeavesNoRemainderWhereItDividesTheLength) {
  const std::string body = "for i < 12 { for p < n { s = reduce_sum(x[i, p]) }\n y[0, i] = s }";
  EXPECT_EQ(count(ir_after(scheduled(body, "jam i by 4"), "register_tiles"), "reduce_sum"), 4);
}

TEST(Jam, IsRightAtEveryLength) {
  EXPECT_TRUE(runs_right_up_to(13, scheduled(kRows, "jam i by 4")));
  EXPECT_TRUE(runs_right_up_to(13, scheduled(kRows, "jam i by 5\njam i.rest by 2")));
  EXPECT_TRUE(runs_right_up_to(9, scheduled("for 3 <= i < n, j < 5 { y[i, j] += x[j, i] }", "jam i by 2")));
}

TEST(Jam, KeepsTheLocalsBranchesAndResultsOfTheCopiesApart) {
  const std::string body = R"(for i < n {
    local row: f32[8]
    for p < 8 { row[p] = x[i, p] + y[i, p] }
    if n > 4 { for q < 8 { top, at = reduce_argmax(row[7 - q], q) }; z[i] = i32(at) }
    if x[i, 0] > 0.0 { for r < 8 { y[i, r] = row[r] } }
    all = reduce_sum(row[3])
  }
  y[63, 63] = all)";
  EXPECT_TRUE(runs_right(scheduled(body, "jam i by 3")));
  EXPECT_TRUE(runs_right_up_to(7, scheduled(body, "jam i by 3")));
}

TEST(Jam, KeepsTheCheckOfEveryCopy) {
  const std::string body = R"(for i < n { for p < n { check i != 6, "six"; s = reduce_sum(x[i, p]) }; y[0, i] = s })";
  EXPECT_THAT(failure_of(scheduled(body, "jam i by 4")), HasSubstr("six"));
}

TEST(Jam, RefusesWhatWouldChangeTheMeaning) {
  EXPECT_THAT(refusal_of(scheduled("for i < n, j < i { y[i, j] = 1.0 }", "jam i by 2")),
              HasSubstr("the bounds of j depend on i"));
  const std::string colliding = scheduled("for i < n, j < n { y[0, i + j] = x[i, j] }", "jam i by 2");
  EXPECT_EQ(refusal_of(colliding), "");
  EXPECT_THAT(refusal_of(colliding, {.deterministic = true}), HasSubstr("the last must win"));
  EXPECT_THAT(refusal_of(scheduled(kRows, "jam i by 1")), HasSubstr("from 2 to 32"));
}

TEST(SplitSum, IsRightAtEveryLength) {
  const std::string body = R"(for 2 <= p < n {
    if x[1, p] > 0.0 { s = reduce_sum(x[0, p]) }
    top = reduce_max(x[2, p])
  }
  y[0, 0] = s; y[0, 1] = top)";
  EXPECT_TRUE(runs_right_up_to(20, scheduled(body, "split_sum p by 6")));
}

TEST(SplitSum, RefusesALoopWithoutASumOfFloats) {
  EXPECT_THAT(refusal_of(scheduled(kRows, "split_sum i by 4")), HasSubstr("i feeds no sum of floats"));
}

}  // namespace
}  // namespace lanewise::testing
