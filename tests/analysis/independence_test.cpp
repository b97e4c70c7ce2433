// Proofs that a loop's iterations share no element, beyond plain rows and columns.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "ir/analysis/independence.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "tests/support/choices.h"

namespace lanewise::ir {
namespace {

Kernel kernel_of(const std::string& body) {
  return parse("kernel k(size n, size m, size p, in ids: i64[n], inout y: i64[4000]) {" + body + "}", "test.loop")[0];
}

/// "true", a condition on the sizes, or "" if the first loop's iterations may always collide.
std::string when_apart(const std::string& body) {
  const Kernel kernel = kernel_of(body);
  Algebra algebra(*kernel.context);
  Assumptions assumptions(true, false);
  Facts facts(algebra, assumptions);
  Expr condition = condition_for_independence(facts, *kernel.body[0].as<For>(), true);
  return condition != nullptr ? print(condition) : "";
}

TEST(Collisions, AreRuledOutForSeveralRowsPlanesAndInterleavedElements) {
  for (const char* body : {
           "for i < n { y[i] += 1; y[n + i] += 1 }",
           "for i < 1000 { y[2000 + i] += 1; y[i] += 1; y[1000 + i] += 1 }",
           "for i < n { y[i] += 1; y[n + 3 + i] += 1; y[2 * n + m + 3 + i] += 1 }",
           "for i < n { y[i] += 1; y[2 * n - 1 - i] += 1 }",
           "for i < n { y[i] += 1; y[n + 2 * i] += 1; y[n + 2 * i + 1] += 1 }",
           "for i < n { y[2 * i] += 1; y[2 * i + 3] += 1 }",
           "for i < n { y[4 * i + 2] += 1; y[4 * i - 1] += 1; y[4 * i] += 1 }",
           "for i < n, j < m { y[i * m + j] += 1; y[n * m + i * m + j] += 1 }",
           "for i < n, k < p, j < m { y[(k * n + i) * m + j] += 1 }",
           "for i < n, k < p { y[2 * k * n + i] += 1; y[(2 * k + 1) * n + i] += 1 }",
           "for 1 <= i < n { y[i - 1] += 1; y[n - 2 + i] += 1 }",
           "for b < n, 64 * b <= i < min(64 * b + 64, m) { y[i] += 1; y[m + i] += 1 }",
           "for i < n { check (0 <= ids[i]) & (ids[i] < m); y[i * m + ids[i]] += 1 }",
       }) {
    EXPECT_EQ(when_apart(body), "true") << body;
  }
}

TEST(Collisions, AreRuledOutForManyRows) {
  const auto rows = [](const std::string& length, const std::string& step) {
    std::string body = "for i < " + length + " {\n";
    for (int row = 0; row < 200; ++row) body += fmt::format("y[{} * {} + i] += 1\n", row * 7 % 200, step);
    return body + "}";
  };
  EXPECT_EQ(when_apart(rows("n", "n")), "true");
  EXPECT_EQ(when_apart(rows("20", "20")), "true");
  EXPECT_EQ(when_apart(rows("21", "20")), "");
}

TEST(Collisions, MayHangOnTheSizes) {
  EXPECT_EQ(when_apart("for i < n { y[i] += 1; y[m + i] += 1 }"), "0 <= m - n");
  EXPECT_EQ(when_apart("for i < n { y[i] += 1; y[1000 + i] += 1 }"), "0 <= 1000 - n");
  EXPECT_EQ(when_apart("for i < n, j < p { y[i * m + j] += 1 }"), "0 <= m - p");
}

TEST(Collisions, RemainWhereIterationsMeet) {
  for (const char* body : {
           "for i < n { y[i] += 1; y[i + 1] += 1 }",
           "for i < n { y[i] += 1; y[n - 1 + i] += 1 }",
           "for i < n { y[i] += 1; y[n - 1 - i] += 1 }",
           "for i < n, j < n { y[i] += 1; y[j] += 1 }",
           "for i < n, j < m { y[i + j] += 1 }",
           "for i < n { y[i * m + ids[i]] += 1 }",
           "for i < n { k = y[i]; y[n + i + k] += 1 }",
       }) {
    EXPECT_EQ(when_apart(body), "") << body;
  }
}

TEST(Collisions, NeverHappenWhereTheyAreRuledOut) {
  int proved = 0;
  int conditional = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    testing::Choices choose(seed);
    const char* const outer = choose.pick({"i < n", "i < n", "1 <= i < n", "i < 4", "m <= i < n + 1"});
    const char* const inner = choose.pick({"j < 1", "j < m", "j < 2", "j < p", "j < i", "i * m <= j < i * m + m"});
    const auto changing_part = [&] {
      return fmt::format("{} + {}",
                         choose.pick({"i", "2 * i", "3 * i", "m * i", "(m + 1) * i", "-i", "2 * m * i", "0"}),
                         choose.pick({"0", "j", "j", "n * j", "2 * j", "4 * j", "-j", "j // 2"}));
    };
    std::string changing = changing_part();
    std::string additions;
    std::string claims;
    for (std::int64_t count = choose.between(1, 3); count > 0; --count) {
      if (choose.chance(20)) changing = changing_part();
      const char* const plane = choose.pick({"0", "n", "2 * n", "n * m", "m", "p", "4", "8"});
      const std::string element =
          fmt::format("y[2000 + {} + {} + {}]", changing, plane, choose.pick({0, 0, 0, 1, -1, 3}));
      additions += element + " += 1\n";
      claims += fmt::format("check ({0} == 0) | ({0} == i + 1); {0} = i + 1\n", element);
    }
    const auto loop = [&](const std::string& body) { return fmt::format("for {}, {} {{ {} }}", outer, inner, body); };
    const std::string condition = when_apart(loop(additions));
    if (condition.empty()) continue;
    ++(condition == "true" ? proved : conditional);
    // The interpreter runs in loop order, so an iteration sees the marks of the earlier ones.
    const Kernel marking = kernel_of(fmt::format("if {} {{ {} }}", condition, loop(claims)));
    for (std::int64_t sizes = 0; sizes < 125; ++sizes) {
      std::int64_t n = sizes % 5;
      std::int64_t m = sizes / 5 % 5;
      std::int64_t p = sizes / 25 * 2;
      std::vector<std::int64_t> y(4000);
      ASSERT_FALSE(interpret(marking, std::vector<void*>{&n, &m, &p, nullptr, y.data()}))
          << loop(additions) << "\nif " << condition << ", with " << n << ", " << m << ", " << p;
    }
  }
  EXPECT_GE(proved, 50);
  EXPECT_GE(conditional, 20);
}

}  // namespace
}  // namespace lanewise::ir
