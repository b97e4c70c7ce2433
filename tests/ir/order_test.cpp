// Ordered loops, variables, scans and bounds from data: their text, and their meaning in the interpreter.

#include <array>
#include <limits>

#include "ir/builder.h"
#include "ir/limits.h"
#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

using ::testing::ElementsAre;
using Row = std::array<std::int64_t, 6>;

std::string with_body(const std::string& body) { return "kernel k(in x: i64[6], inout y: i64[6]) {\n" + body + "\n}"; }

/// `y` after `body`, which must mean the same, and print the same, when it is printed and read back.
Row result_of(const std::string& body, Row x = {3, 1, 4, 1, 5, 9}) {
  const Kernel kernel = parse_one(with_body(body));
  const std::string text = print(kernel);
  const Kernel again = parse_one(text);
  EXPECT_EQ(print(again), text);
  Row y{};
  Row y_again{};
  EXPECT_EQ(run(kernel, x, y), "");
  EXPECT_EQ(run(again, x, y_again), "");
  EXPECT_EQ(y_again, y) << text;
  return y;
}

TEST(Order, AnIterationReadsWhatEarlierOnesWrote) {
  EXPECT_THAT(result_of("for 1 <= i < 6 in order { y[i] = y[i - 1] + x[i] }"), ElementsAre(0, 1, 5, 6, 11, 20));
  EXPECT_THAT(result_of("var s = 0; for i < 2, j < 3 in order { s := s * 2 + 1; y[i * 3 + j] = s }"),
              ElementsAre(1, 3, 7, 15, 31, 63));
}

TEST(Order, AVariableChangesUnderAnIfAndEarlierReadsKeepTheirValue) {
  EXPECT_THAT(
      result_of("var top = 0; for i < 6 in order { old = top; if x[i] > top { top := x[i] }; y[i] = top - old }"),
      ElementsAre(3, 0, 1, 0, 1, 4));
  EXPECT_EQ(result_of("var s = 1; y[0] = s + if x[0] > 0 { s := 10; s } else { 0 }")[0], 11);
  EXPECT_THAT(result_of("for i < 6 { var s = i; for j < 2 in order { s := s * s }; y[i] = s }"),
              ElementsAre(0, 1, 16, 81, 256, 625));
}

TEST(Order, WhileAndBreakEndTheWholeFor) {
  EXPECT_THAT(result_of("for i < 6 in order while x[i] != 4 { y[i] = 1 }"), ElementsAre(1, 1, 0, 0, 0, 0));
  EXPECT_THAT(result_of("for i < 3 in order while true { y[i] = 1 }"), ElementsAre(1, 1, 1, 0, 0, 0));
  EXPECT_THAT(result_of("for i < 6 in order { y[i] = 1; break if x[i] == 4; y[i] = 2 }"),
              ElementsAre(2, 2, 1, 0, 0, 0));
  EXPECT_THAT(result_of("for i < 3, j < 2 in order while x[2 * i + j] != 4 { y[2 * i + j] = 1 }"),
              ElementsAre(1, 1, 0, 0, 0, 0));
  EXPECT_THAT(result_of("for i < 3 in order { for j < 2 in order while x[2 * i + j] != 4 { y[2 * i + j] = 1 } }"),
              ElementsAre(1, 1, 0, 0, 1, 1));
  EXPECT_EQ(result_of("for i < 3, j < 2 in order while x[2 * i + j] < 5 { s = reduce_sum(x[2 * i + j]) }; y[0] = s")[0],
            9);
}

TEST(Order, ScansFoldOverTheIterationsSoFar) {
  EXPECT_THAT(result_of("for i < 6 { s = scan_sum(x[i]); y[i] = s }"), ElementsAre(3, 4, 8, 9, 14, 23));
  EXPECT_THAT(result_of("for i < 6 { s = scan_prod(x[i]); y[i] = s }"), ElementsAre(3, 3, 12, 12, 60, 540));
  EXPECT_THAT(result_of("for i < 6 { s = scan_min(x[i]); t = scan_max(x[i]); y[i] = 10 * t + s }"),
              ElementsAre(33, 31, 41, 41, 51, 91));
  EXPECT_THAT(result_of("for i < 6 { if x[i] > 1 { s = scan_sum(x[i]); y[i] = s } }"), ElementsAre(3, 0, 7, 0, 12, 21));
  EXPECT_THAT(result_of("for i < 2 { for j < 3 { s = scan_sum(x[3 * i + j]); y[3 * i + j] = s } }"),
              ElementsAre(3, 4, 8, 1, 6, 15));
}

TEST(Order, AGeneralScanKeepsTheOrderOfItsOperands) {
  EXPECT_THAT(result_of(R"(for i < 6 {
                             scale, digits = scan(10, x[i]) from (1, 0)
                               with (a1, b1, a2, b2) { shifted = b1 * a2; a1 * a2, shifted + b2 }
                             y[i] = digits
                           })"),
              ElementsAre(3, 31, 314, 3141, 31415, 314159));
  EXPECT_THAT(result_of(R"(for i < 6 {
                             top, at = scan(f32(x[i]), i) from (-inf, 0) with (a, p, b, q) { max(a, b), select(b > a, q, p) }
                             y[i] = at
                           })"),
              ElementsAre(0, 0, 2, 2, 4, 5));
}

TEST(Order, BoundsComeFromDataAndAreEvaluatedOnce) {
  EXPECT_THAT(result_of("for i < 5 { for x[i] <= j < x[i + 1] { s = reduce_sum(j) }; y[i] = s }"),
              ElementsAre(0, 6, 0, 10, 26, 0));
  EXPECT_THAT(result_of("y[0] = 3; for i < y[0] in order { y[0] = 6; y[i + 1] = 1 }"), ElementsAre(6, 1, 1, 1, 0, 0));
  EXPECT_THAT(result_of("for i < computed(x[0]) { y[i] = 1 }"), ElementsAre(1, 1, 1, 0, 0, 0));
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_EQ(result_of("for x[0] <= i < x[1] { y[0] = 1 }", {Limits::max(), Limits::min()})[0], 0);
  EXPECT_THAT(run(parse_one(with_body("for i < x[0] in order { y[i] = 1 }")), Row{Limits::max()}, Row{}),
              HasSubstr("offset 6 is outside 'y'"));
}

TEST(Order, NoNewWordIsReserved) {
  for (const std::string word : {"order", "while", "break", "var", "scan", "scan_sum", "from", "with", "sort", "count",
                                 "descending", "keep", "search_left"}) {
    for (const char* body :
         {"$ = x[0]; y[0] = if x[1] > 0 { $ } else { 0 }", "var $ = 1; for i < 2 in order { $ := $ + 1 }; y[0] = $",
          "local $: i64[2]; $[0] = 3; $[1] = 2; sort $; y[0] = $[1]"}) {
      std::string text;
      for (const char c : std::string_view(body)) text += c == '$' ? word : std::string(1, c);
      EXPECT_EQ(result_of(text)[0], 3) << text;
    }
  }
  EXPECT_EQ(result_of("y[0] = (if x[0] > 0 { sort y\n count = 3\n count } else { 0 })")[0], 3);
}

TEST(Order, ErrorsNameThePlaceAndTheCause) {
  struct Case {
    std::string body;
    std::string blamed;  ///< The error points at the last place where the body has this.
    std::string cause;
  };
  const std::vector<Case> cases{
      {"for i < 6 while true { }", "while", "'while' needs 'in order'"},
      {"for i < 6 in turn { }", "turn", "expected 'order'"},
      {"for i < 6 in order while x[i] { }", "x[i]", "a condition must be bool"},
      {"for i < 6 { break if true }", "break", "only a loop 'in order' can end early"},
      {"for i < 6 in order { break }", "break", "write 'break if CONDITION'"},
      {"for i < 6 in order { if true { break if true } }", "break", "directly in the body"},
      {"var s: i32 = 0", ":", "a first value, which gives the type"},
      {"var s = 0; s = 1", "s = 1", "to change a 'var', write ':='"},
      {"var s = 0; s += 1", "+=", "write 's := s + ...'"},
      {"var s = 0; s := 0.5", ":=", "0.5 is not an integer"},
      {"var s = 0; t = s[0]", "s[0]", "takes no subscript"},
      {"var s = 0; release s", "release", "holds no memory"},
      {"var s = 2; local e: i64[s]", "e:", "may use only constants and 'size' parameters"},
      {"s = 0; s := 1", "s :=", "':=' changes a 'var', and 's' is none"},
      {"y := 1", ":=", "'y' is a buffer, not a 'var'"},
      {"var s = 0; for i < 6 { for j < 6 in order { s := j } }", ":=", "changed in the loop over 'i'"},
      {"s = scan_sum(1)", "scan_sum", "a scan needs a 'for' around it"},
      {"for i < 2, j < 3 { s = scan_sum(j) }", "scan_sum", "a scan runs along one variable"},
      {"for i < 6 { y[i] = scan_sum(i) }", "scan_sum", "a scan is a statement"},
      {"for i < 6 { s = scan_sum(i < 2) }", "scan_sum", "does not take bool"},
      {"for i < 6 { s, t = scan_max(i) }", "scan_max", "write 'so_far = scan_max(value)'"},
      {"for i < 6 { s = scan(i, i) }", "scan", "a scan of 2 values has 2 results, not 1"},
      {"for i < 6 { s = scan(i) with (a, b) { a } }", "with", "'from' and the identities"},
      {"for i < 6 { s = scan(i) from (i) with (a, b) { a } }", "scan", "identities must be literals"},
      {"for i < 6 { s = scan(i) from (0) with (a) { a } }", "(a)", "the combination takes 2 names"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { a + i } }", "a + i", "only its own operands, not 'i'"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { t = x[a]; t } }", "x[a]", "cannot read memory"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { a // b } }", "a //", "anything that can fail"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { if a < b { a } else { b } } }", "a < b", "write select"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { a < b } }", "a < b", "must be i64, not bool"},
      {"for i < 6 { s = scan(i) from (0) with (a, b) { a, b } }", "a, b }", "but 2 combined values"},
      {"sort x", "sort", "'x' is an 'in' buffer"},
      {"sort y, y", "sort", "'y' is in this sort twice"},
      {"sort y[0]", "y[", "copy a row to a 'local'"},
      {"sort(y)", "sort", "a sort is a statement"},
      {"t = 1; sort t", "t", "'t' is not a buffer"},
      {"var s = 1; sort s", "sort", "'s' is a 'var'"},
      {"sort y keep 2 count 3", "count", "in that order"},
      {"sort y count i32(3)", "sort", "a sort's count must be i64"},
      {"t = search(x, 1)", "search", "write 'search_left(buffer, value)'"},
      {"t = search_left(x, 1, 2)", "search_left", "'search_left(buffer, first, count, value)'"},
      {"t = search_right(x[0], 1)", "search_right", "write 'search_right(buffer, value)'"},
      {"t = search_left(x, f32(1))", "search_left", "a value sought in 'x' must be i64"},
  };
  for (const Case& each : cases) {
    const std::string message = refusal([&] { parse_one(with_body(each.body)); });
    EXPECT_THAT(message, HasSubstr("test.loop:2:" + std::to_string(each.body.rfind(each.blamed) + 1) + ": error"));
    EXPECT_THAT(message, HasSubstr(each.cause));
  }
}

TEST(Order, ASortThatPassesALimitLeavesTheKernelAsItWas) {
  Builder b("k");
  const Buffer* y = b.buffer("y", Type::I64, BufferKind::InOut, {40});
  for (std::size_t depth = 1; depth < kMaxNesting; ++depth) b.begin_if(true);
  EXPECT_THAT(refusal([&] { b.sort(y, {}, 40, false); }), HasSubstr("blocks are nested more than"));
  for (std::size_t depth = 1; depth < kMaxNesting; ++depth) b.end_if();
  EXPECT_THAT(print(b.finish()), Not(HasSubstr("sort")));
}

}  // namespace
}  // namespace lanewise::ir
