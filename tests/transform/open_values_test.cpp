// A zero's sign and a NaN's bits may differ between two copies of an expression, so a check must not hold its own copy.

#include <fmt/core.h>

#include "api/kernel.h"
#include "codegen/generate.h"
#include "ir/analysis/walk.h"
#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

ir::Kernel optimize(const std::vector<Kernel>& kernels) {
  return codegen::optimize_through(kernels[0].state().ir, {}, codegen::pass_names().back());
}

template <class Kind>
std::vector<Kind> statements_of(const ir::Kernel& optimized) {
  std::vector<Kind> found;
  for_each_stmt(optimized.body, [&](const ir::Stmt& stmt) {
    if (const auto* node = stmt.as<Kind>()) found.push_back(*node);
  });
  return found;
}

TEST(OpenValues, ACheckDoesNotComputeThemAgain) {
  for (const char* body :
       {"at = signbit(min(v[j], w[j]))", "at = 1.0 / min(v[j], w[j]) > 0.0", "at = rsqrt(min(v[j], 0.0)) > 0.0",
        "at = atan2(min(v[j], w[j]), -1.0) > 0.0", "at = pow(min(v[j], w[j]), v[0]) > 0.0",
        "t[j] = min(v[j], w[j]); at = signbit(t[j])", "t[j] = 1.0 / min(v[j], w[j]); at = t[j] > 0.0"}) {
    const std::vector<Kernel> kernels =
        parse(fmt::format(R"(kernel k(in v: f32[64], in w: f32[64], in x: f32[4], out y: f32[64]) {{
          local t: f32[64]
          for j < 64 {{ {}; y[j] = x[i64(at) * 1000] }}
        }})",
                          body));
    const ir::Kernel optimized = optimize(kernels);
    const std::vector<ir::Check> checks = statements_of<ir::Check>(optimized);
    ASSERT_EQ(checks.size(), 1U) << body;
    std::unordered_set<ir::Expr> seen;
    for_each_node(checks[0].condition, seen, [&](ir::Expr node) { EXPECT_NE(node->op, ir::Op::Min) << body; });
  }
}

TEST(OpenValues, StayFreeToMoveWhereNoControlDependsOnThem) {
  const std::vector<Kernel> kernels = parse(R"(kernel k(in v: f32[64], in w: f32[64], out y: f32[64]) {
      for j < 64 { y[j] = 1.0 / min(v[j], w[j]) }
    })");
  EXPECT_THAT(statements_of<ir::Let>(optimize(kernels)), IsEmpty());
}

}  // namespace
}  // namespace lanewise::testing
