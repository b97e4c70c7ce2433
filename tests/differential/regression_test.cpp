// Kernels that were once compiled wrongly, mostly as shrinking left them. Each runs for every target.

#include <gtest/gtest.h>

#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

void expect_right(const std::string& source) {
  for (const Target target : {Target::Sse42, Target::Avx2, Target::Avx512}) {
    const api::Recipe recipe = recipe_for(target, Vectorize::Always, 2);
    for (const Trial trial : {try_passes, try_compiled}) {
      const std::optional<Finding> finding = isolated(trial, {source}, recipe);
      ASSERT_FALSE(finding) << describe(recipe) << "\n" << finding->kind << ": " << finding->detail;
    }
  }
}

TEST(Regression, ADivisionAheadOfItsGuardDoesNotFailInPrintedIr) {
  expect_right(R"(# input d in 0 2
    kernel k(in d: i64[40], out y: i64[40]) {
      for i < 40 { y[i] = if d[i] != 0 { i % d[i] + randint(1, i, 0, d[i]) } else { 7 } }
    })");
}

TEST(Regression, ADividerOfACastSizeIsNotAFunctionDeclaration) {
  expect_right(R"(# input n = 6
    kernel k(size n, in x: u32[40], out y: u32[40]) { for i < 40 { y[i] = x[i] % u32(n) } })");
}

TEST(Regression, AnAccumulatorIsNotDeclaredBetweenIfAndElse) {
  expect_right(R"(kernel k(c: bool, in x: i32[1], out y: i32[2]) {
      for i < 1 { if c { a = reduce_sum(x[i]) } else { b = reduce_max(x[i]) } }
      y[0] = a; y[1] = b
    })");
}

}  // namespace
}  // namespace lanewise::testing
