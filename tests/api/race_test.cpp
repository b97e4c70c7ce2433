// Loops that lack `in order`: those that are proved to race, and those that a checked run finds.

#include <gmock/gmock.h>

#include <lanewise/builder.hpp>
#include "api/check.h"

namespace lanewise {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// The body starts on line 2.
Kernel with_body(const std::string& body) {
  return parse(
      "kernel k(size n, size m, s: i64, in x: f32[n], in ids: i64[n + 1], inout y: f32[n], inout z: f32[n], "
      "inout a: f32[n, m], inout narrow: f32[n, 1], inout pair: f32[128]) {\n" +
      body + "\n}")[0];
}

/// The names of the loops that it warns of, joined.
std::string racing_loops(const std::string& body) {
  const Kernel kernel = with_body(body);
  std::string names;
  for (const std::string& warning : kernel.warnings()) names += warning.at(warning.find("loop over '") + 11);
  return names;
}

TEST(ProvedRaces, NameJustTheLoopsThatCarryThem) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"for 1 <= i < n { y[i] = y[i - 1] + y[i] }", "i"},
      {"for i < n { y[0] = y[0] + x[i] }", "i"},
      {"for i < n - 1 { y[i] = y[i + 1] }", "i"},
      {"for i < n - 1 { y[n - 2 - i] = y[n - 1 - i] }", "i"},
      {"for 17 <= i < n { y[i] = y[i - 17] }", "i"},
      {"for i < n { if i >= 5 { y[i] = y[i - 5] } }", "i"},
      {"for i < n { before = max(i - 1, 0); y[i] = x[i] + (if i > 0 { y[before] } else { 0.0 }) }", "i"},
      {"for i < n { y[i] = y[n - 1 - i] }", "i"},
      {"for i < n { y[i] = y[(i + 1) % n] }", "i"},
      {"for i < n { y[i // 2] = y[i // 2] + x[i] }", "i"},
      {"for i < n { y[s] = max(y[s], x[i]) }", "i"},
      {"for i < n { y[0] += x[i]; z[i] = y[0] }", "i"},
      {"for i < n - 1 { y[i] = 1.0; y[i + 1] = 2.0 }", "i"},
      {"for 1 <= i < m { pair[i] = pair[i - 1] }", "i"},
      {"local t: f32[1]; for i < n { t[0] = x[i]; y[i] = t[0] }", "i"},
      {"for i < n, 1 <= j < m { a[i, j] = a[i, j - 1] }", "j"},
      {"for 1 <= i < n, j < m { a[i, j] = a[i - 1, j] }", "i"},
      {"for 1 <= i < n, 1 <= j < m { a[i, j] = a[i - 1, j] + a[i, j - 1] }", "ij"},
      {"for i < n { for j < m { y[i] = y[i] + a[i, j] } }", "j"},
      {"for i < n { for j < i { t = reduce_sum(a[i, j] * y[j]) }; y[i] = x[i] - t }", "i"},
      {"for r < n { for ids[r] <= k < ids[r + 1] { y[r] = y[r] + x[k] } }", "k"},
      {"for t < m { for 1 <= i < n - 1 { z[i] = y[i - 1] + y[i + 1] }; for 1 <= i < n - 1 { y[i] = z[i] } }", "t"},
      {"for t < s { for j < m { a[(t + 1) % 2, j] = a[t % 2, j] * 0.5 } }", "t"},
      {"for m <= t < n { for k < m { p = reduce_sum(y[t - 1 - k]) }; y[t] = y[t] + p }", "t"},
      {"for 1 <= i < n - m { y[i] = y[i - 1] + y[i] }", "i"},
      {"for t < 9 { for m <= i < n - m { z[i] = y[i - m] + y[i] }; for m <= i < n - m { y[i] = z[i] } }", "t"},
      {"for 1 <= i < n { y[i] = if x[i] > 0.0 { y[i - 1] + x[i] } else { y[i - 1] } }", "i"},
      {"for 1 <= i < n { if x[i] > 0.0 { y[i] = y[i - 1] + x[i] } else { y[i] = y[i - 1] } }", "i"},
      {"for 2 <= i < s { y[i] = y[i - 2] + 1.0 }", "i"},
      {"if s > 0 { for 1 <= i < n { y[i] = y[i - 1] } }", "i"},
      {"for t < m in order while y[0] < 9.0 { for 1 <= i < n { y[i] = y[i - 1] } }", "i"},
  };
  for (const auto& [body, loops] : cases) EXPECT_EQ(racing_loops(body), loops) << body;
}

TEST(ProvedRaces, LeaveOutWhatSomeDataOrSizesMakeRight) {
  for (const char* body : {
           "for 1 <= i < n in order { y[i] = y[i - 1] }",
           "for i < n { y[i] = y[i] * 2.0 }",
           "for i < n { y[0] += x[i]; y[i] += 1.0 }",
           "for i < n { y[0] = x[i] }; z[0] = y[0]",
           "for i < 1 { y[0] = y[0] + 1.0 }",
           "for i < n { if i == 0 { y[0] = y[0] + 1.0 } }",
           "for i < n { if ids[i] == s { y[0] = y[0] + 1.0 } }",
           "for i < n { y[ids[i]] = y[ids[i]] + 1.0 }",
           "for 1 <= i < n { if x[i] > 0.0 { y[i] = y[i - 1] } else { z[i] = 0.0 } }",
           "for i < s { y[i + 64] = y[i] }",
           "for i < n { y[i * s] = y[i * s] + 1.0 }",
           "for i < m { y[i + n - m] = y[i] }",
           "for i < m { y[min(i + m, n - 1)] = y[min(i + m, n - 1)] + 1.0 }",
           "for i < m { pair[i + 64] = pair[i] }",
           "for i < 64 { pair[i + 64] = pair[i] }",
           "for i < n // 2 { t = y[i]; y[i] = y[n - 1 - i]; y[n - 1 - i] = t }",
           "for i < n // 2 { y[2 * i] = y[2 * i + 1] }",
           "for i < n, j < m { narrow[i, j] = narrow[i, j] + 1.0 }",
           "for i < n // 2, j < m { y[2 * i + j] = y[2 * i + j] + 1.0 }",
           "for i < n, j < ids[i] { narrow[i, j + s] = narrow[i, j + s] + 1.0 }",
           "for i < n, j < i { a[i, j] = a[j, i] }",
           "for i < n { local t: f32[1]; t[0] = x[i]; y[i] = t[0] }",
       })
    EXPECT_EQ(racing_loops(body), "") << body;
}

TEST(ProvedRaces, RunInOrderAndNameTheLines) {
  const Kernel kernel =
      parse("kernel k(size n, inout y: f32[n]) {\n for 1 <= i < n {\n t = y[i - 1]\n y[i] = t + y[i]\n }\n}")[0];
  EXPECT_THAT(kernel.warnings(),
              ElementsAre("kernel 'k', line 2: the loop over 'i' needs 'in order', and runs as if it had that: line 3 "
                          "reads an element of 'y', which line 4 writes in an earlier iteration"));
  std::vector<float> y(100'000, 1);
  compile(kernel, {.threads = 3, .vectorize = Vectorize::Always, .cache = false})
      .run({{"y", Array{y.data(), Type::F32, {std::ssize(y)}}}});
  EXPECT_EQ(y.back(), 100'000);
  EXPECT_THAT(to_text(kernel), HasSubstr("in order"));
  EXPECT_THAT(to_text(split_constants(kernel, {}).run), HasSubstr("in order"));
}

/// With `n` = `m` = 4.
void check(const std::string& body, std::vector<std::int64_t> ids = {0, 1, 2, 3, 4}) {
  std::vector<float> memory(6 * std::size_t{128});
  const auto array = [&](std::size_t part, Shape shape) {
    return Array{&memory[part * 128], Type::F32, std::move(shape)};
  };
  api::run_checked(with_body(body), {{"s", std::int64_t{1}},
                                     {"ids", Array{ids.data(), Type::I64, {5}}},
                                     {"x", array(0, {4})},
                                     {"y", array(1, {4})},
                                     {"z", array(2, {4})},
                                     {"a", array(3, {4, 4})},
                                     {"narrow", array(4, {4, 1})},
                                     {"pair", array(5, {128})}});
}

TEST(CheckedRuns, FindRacesThatDependOnData) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"t = y[ids[i]]\ny[ids[i]] = t + 1.0", "line 3 reads element 1 of 'y', which line 4 writes"},
      {"if i == 1 { z[0] = y[ids[i]] }\nif i > 1 { y[ids[i]] = 1.0 }",
       "line 4 writes element 1 of 'y', which line 3 reads"},
      {"if i == 1 { y[ids[i]] = 0.0 }\ny[ids[i]] = 1.0", "line 4 writes element 1 of 'y', which line 3 writes"},
      {"y[ids[i]] += 1.0\nif i == 3 { z[0] = y[ids[i]] }", "line 4 reads element 1 of 'y', which line 3 adds to"},
      {"for j < m in order {\ny[ids[i]] = y[ids[i]] + 1.0 }", "line 4 reads element 1 of 'y', which line 4 writes"},
  };
  for (const auto& [inner, cause] : cases) {
    const std::string body = "for i < n {\n" + inner + "\n}";
    EXPECT_NO_THROW(check(body)) << body;
    EXPECT_THAT([&] { check(body, {0, 1, 2, 1, 0}); },
                ThrowsMessage<RunError>(AllOf(HasSubstr("line 2: the loop over 'i' has a race"), HasSubstr(cause))));
  }
}

TEST(CheckedRuns, FindAProvedRaceToo) {
  EXPECT_THAT([] { check("for i < n { y[0] = y[0] + x[i] }"); }, ThrowsMessage<RunError>(HasSubstr("has a race")));
}

TEST(CheckedRuns, AllowWhatIterationsMayShare) {
  EXPECT_NO_THROW(check("for i < n { y[ids[i]] += 1.0; y[0] += 1.0; z[ids[i]] = x[i] }", {0, 0, 0, 0, 0}));
  EXPECT_NO_THROW(check("for t < m in order { for i < n { z[i] = y[ids[i]] }; for i < n { y[i] = z[i] } }"));
}

TEST(CheckedRuns, FindReadsOfUninitialisedScratch) {
  EXPECT_THAT([] { check("for i < n {\nlocal t: f32[n]\nt[0] = 1.0; if i == 0 { t[1] = 2.0 }\ny[i] = t[i]\n}"); },
              ThrowsMessage<RunError>(
                  "kernel 'k', line 5: element 1 of 't' is read, but nothing has written it since line 3 declared it"));
  EXPECT_THAT([] { check("local t: f32[1]; t[0] += 1.0"); }, ThrowsMessage<RunError>(HasSubstr("nothing has written")));
}

}  // namespace
}  // namespace lanewise
