#include <fmt/format.h>

#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

/// Two passes over each row. The values are small integers, so that no order of summing changes them.
std::string rows(const std::string& first, const std::string& second, const std::string& second_length = "n") {
  return fmt::format(R"(kernel k(size n, in x: f32[5, n], inout y: f32[5, n]) {{
    for i < 5 {{
      for j < n {{ total = reduce_sum({}) }}
      for j < {} {{ y[i, j] = total + {} }} }} }})",
                     first, second_length, second);
}

TEST(Reuse, ComputesACostlyValueOnce) {
  const std::string value = "exp2(floor(4.0 * abs(x[i, j])))";
  const std::string source = rows(value, value);
  EXPECT_TRUE(remarks("reuse", source));
  const std::string after = ir_after(source, "reuse");
  EXPECT_THAT(after.substr(after.rfind("for j")), Not(HasSubstr("exp2(")));
  EXPECT_TRUE(runs_right(with(source, "n", 41)));
  EXPECT_TRUE(runs_right_up_to(40, source));
}

TEST(Reuse, LeavesWhatTheEarlierLoopDidNotCompute) {
  const std::string value = "exp2(floor(4.0 * abs(x[i, j])))";
  for (const std::string& source : {
           rows(value, "exp2(floor(3.0 * abs(x[i, j])))"),
           rows(value, value, "n - 1"),
           rows("exp2(floor(4.0 * abs(y[i, j])))", "exp2(floor(4.0 * abs(y[i, j])))"),
           rows("floor(x[i, j])", "floor(x[i, j])"),
       }) {
    EXPECT_FALSE(remarks("reuse", source)) << source;
    EXPECT_TRUE(runs_right(with(source, "n", 41)));
  }
}

}  // namespace
}  // namespace lanewise::testing
