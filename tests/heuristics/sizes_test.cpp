// Hints for run-time sizes, and the versions that they lead to.

#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

using ::testing::Contains;
using ::testing::ThrowsMessage;

const std::string kNorms = R"(kernel norms(size n, size d, in x: f32[n, d], out y: f32[n]) {
  for i < n {
    for k < d { s = reduce_sum(x[i, k] * x[i, k]) }
    y[i] = s
  }
}
)";

std::string scheduled(const std::string& source, const std::string& steps) {
  return source + "schedule { " + steps + " }\n";
}

std::string chosen(const std::string& source, const Options& options = {}) {
  return text_of(source, Format::Schedule, options);
}

TEST(Sizes, AShortInnerExtentIsFixed) {
  const std::string source = scheduled(kNorms, "hint n near 8; hint d near 3");
  EXPECT_THAT(chosen(source), HasSubstr("specialize d at 3"));
  EXPECT_THAT(chosen(source), Not(HasSubstr("specialize n")));
  EXPECT_THAT(report_on(source).assumptions, Contains("d == 3"));
  EXPECT_EQ(only_loop(source).vector_variable, "i");
  EXPECT_THAT(chosen(source, {.disable = {"specialize"}}), Not(HasSubstr("specialize")));
}

TEST(Sizes, NoSizeOver16IsFixed) {
  EXPECT_THAT(chosen(scheduled(kNorms, "hint d near 16")), HasSubstr("specialize d at 16"));
  EXPECT_THAT(chosen(scheduled(kNorms, "hint d near 17")), Not(HasSubstr("specialize")));
  EXPECT_THAT(chosen(kNorms), Not(HasSubstr("specialize")));
  EXPECT_THAT([] { chosen(scheduled(kNorms, "specialize d at 17")); },
              ThrowsMessage<SourceError>(HasSubstr("from 1 to 16")));
}

TEST(Sizes, AUnitStrideIsContiguous) {
  const std::string source = scheduled(
      "kernel k(size n, size step, in x: f32[n * step], out y: f32[n]) { for i < n { y[i] = x[i * step] } }\n",
      "hint step near 1");
  for (const auto& access : only_loop(source).accesses) EXPECT_EQ(access.kind, "contiguous");
  for (const int step : {0, 1, 2, 9}) EXPECT_TRUE(runs_right(with(with(source, "n", 21), "step", step))) << step;
}

TEST(Sizes, ASizeIsFixedOnlyOnce) {
  EXPECT_THAT([] { chosen(scheduled(kNorms, "specialize d at 2; specialize d at 3")); },
              ThrowsMessage<SourceError>(HasSubstr("another value")));
  EXPECT_THAT([] { chosen(scheduled(kNorms, "specialize x at 2")); },
              ThrowsMessage<SourceError>(HasSubstr("there is no size 'x'")));
}

TEST(Sizes, OtherSizesThanTheHintsRunRight) {
  for (const char* steps : {"hint n near 500; hint d near 3", "specialize d at 3; unroll k"}) {
    for (const int d : {0, 1, 3, 4, 40})
      EXPECT_TRUE(runs_right(with(with(scheduled(kNorms, steps), "n", 19), "d", d))) << steps << d;
  }
}

TEST(Sizes, AFixedSizeCannotMakeALengthTooLarge) {
  const std::string source = scheduled(R"(kernel k(size n, size d, in x: u8[n, d], out y: i64[1]) { y[0] = n + d }
)",
                                       "specialize d at 16");
  EXPECT_EQ(failure_of(with(with(source, "n", std::int64_t{1} << 47), "d", 0)), "");
}

TEST(Sizes, HintsAllowATableOverSeveralSizes) {
  const std::string source =
      R"(kernel k(size n, size h, size w, in g: f32[h, w], in x: f32[n, h, w], out y: f32[n, h, w]) {
    for c < n, p < h * w { y[c * h * w + p] = x[c * h * w + p] * tanh(exp(g[p])) }
  }
  )";
  const std::string hinted = scheduled(source, "hint n near 20; hint h near 30; hint w near 30");
  EXPECT_TRUE(remarks("tabulate", hinted));
  EXPECT_FALSE(remarks("tabulate", scheduled(source, "hint n near 20; hint h near 3000; hint w near 3000")));
  for (const int side : {0, 5, 1025})
    EXPECT_TRUE(runs_right(with(with(with(hinted, "n", 1), "h", side), "w", side))) << side;
}

TEST(Sizes, AScaledIndexNeedsNoFloats) {
  const std::string source = R"(kernel k(size m, size n, in x: f32[m, n], out y: f32[m, 2 * n]) {
    for i < m, j < 2 * n { y[i, j] = x[i, i64((f32(j) + 0.5) * 0.5)] }
  })";
  EXPECT_THAT(ir_after(source, "simplify"), Not(HasSubstr("f32(j)")));
  EXPECT_TRUE(runs_right_up_to(40, with(source, "m", 3)));
}

TEST(Sizes, ASerialLoopStaysSoWhenItIsSplit) {
  const std::string source = "kernel k(size n, out y: f32[n]) { for i < n { y[i] = f32(i % 1000) } }\n";
  EXPECT_THAT(chosen(source), HasSubstr("parallel i.run"));
  EXPECT_THAT(chosen(scheduled(source, "serial i")), Not(HasSubstr("parallel")));
}

}  // namespace
}  // namespace lanewise::testing
