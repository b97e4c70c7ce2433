// Kernels that were once compiled wrongly, mostly as shrinking left them. Each runs for every target.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/differential/expect_right.h"

namespace lanewise::testing {
namespace {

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

TEST(Regression, AnEmptyNestDoesNotCountThroughItsOuterLoop) {
  const auto run_empty = []() -> std::optional<Finding> {
    const Kernel kernel = parse(R"(kernel k(size n, size m, in x: f32[n, m], out y: f32[m, n]) {
      for i < n {
        for j < m { top = reduce_max(x[i, j]) }
        for j < m { y[j, i] = x[i, j] - top }
      }
    })")[0];
    constexpr std::int64_t kMany = std::int64_t{1} << 48;
    compile(kernel, {.threads = 1, .cache = false})
        .run({{"x", Array{.shape = {kMany, 0}}}, {"y", Array{.shape = {0, kMany}}}});
    return std::nullopt;
  };
  EXPECT_EQ(isolated(run_empty), std::nullopt);
}

TEST(Regression, GuardedLoadsThatFeedEachOtherPrintInLinearSpace) {
  std::string source =
      "# input x in 0 6\nkernel k(in c: i64[8], in x: i64[8], out y: i64[8]) { for i < 8 {\nv0 = x[i]\n";
  for (int link = 0; link < 12; ++link)
    source += fmt::format("v{0} = if c[i] > {0} {{ x[v{1}] }} else {{ x[v{1} + 1] }}\n", link + 1, link);
  source += "y[i] = v12 } }";
  EXPECT_LT(emit(parse(source), Format::Ir, {.bounds = Bounds::Trusted}).size(), 10 * source.size());
  EXPECT_EQ(isolated(try_passes, {source}, recipe_for(Target::Avx2, Vectorize::Auto, 1)), std::nullopt);
}

TEST(Regression, ALoopWithBoundsAtTheLimitsOfI64RunsOrFailsAsItShould) {
  for (const char* range : {"-far <= i < far", "-3 <= i < far", "5 <= i < far", "far <= i < -far", "5 <= i < -far"}) {
    const std::string source = fmt::format(R"(# input n = 1
      kernel k(size n, out y: f32[64, 64]) {{
        far = n * 9223372036854775807
        for j < 64, {} {{ y[j, i] = 1.0 }}
      }})",
                                           range);
    for (const Vectorize mode : {Vectorize::Always, Vectorize::Never}) {
      EXPECT_EQ(isolated(try_compiled, {source}, recipe_for(Target::Avx2, mode, 2)), std::nullopt) << range;
    }
  }
  expect_right(R"(# input n = 3000000000
    kernel k(size n, out y: f32[8]) { for -n * n <= i < n * n { y[i] = 1.0 } })");
}

TEST(Regression, ADivisionStaysInTheLoopThatDeclaresItsDivider) {
  expect_right(R"(# input n = 67
    kernel k(size n, in a: i32[n], in b: i32[n], out y: i32[n]) {
      for i < n {
        for j < 11 { s = reduce_sum(a[i] // i32(j + 1) + b[i] % i32(j + 1)) }
        y[i] = s
      }
    })");
}

TEST(Regression, ASharedNestWhoseCountWouldWrapStillFails) {
  expect_right(R"(# input n = 4294967296
    # input a in 5 9
    kernel k(size n, in a: i64[64], out y: f32[64]) {
      for i < n, j < n, l < 64 { y[l] = f32(index(a[l] + (i ^ j), 3)) }
    })");
}

TEST(Regression, AnEmptyLoopThatEndsNearTheLeastI64HasAnEmptyTable) {
  expect_right(R"(# input n = 2
    # input m = 37
    kernel k(size n, size m, in x: f32[m], out y: f32[m, 32]) {
      for j < m, 7 <= i < select(n > 1, -9223372036854775807, 20) { y[j, i] = exp(f32(i)) * x[j] }
    })");
}

TEST(Regression, HugeCoefficientsOfAnIndexThatIsZeroAreNotRegrouped) {
  expect_right(R"(# input n = 37
    kernel k(size n, out y: bool[n, n]) {
      for i < n, j < n { if i == 0 { y[i, j] = i * 6364136223846793005 + j < i * -4417276706812531889 + 5 } }
    })");
}

TEST(Regression, ATableOverSevenSizedLoopsKeepsItsPositions) {
  expect_right(R"(# input n = 2
    kernel k(size n, in x: f32[128], out y: f32[5, 128]) {
      two = min(n, 2)
      for r < 5, a < two, b < two, c < two, d < two, e < two, f < two, g < two {
        p = a + 2 * b + 4 * c + 8 * d + 16 * e + 32 * f + 64 * g
        y[r, p] = x[p] / sqrt(abs(x[127 - p])) + f32(r)
      }
    })");
}

TEST(Regression, AnIndexThatSumsManyMinimaDoesNotHangTheProver) {
  std::string index = "0";
  for (int term = 0; term < 28; ++term) index += fmt::format(" + min(i64(ids[i]) + {}, {})", 3 * term, term + 1);
  const std::string source =
      "# input ids in 0 9\nkernel k(in ids: i32[9], in x: f32[500], out y: f32[9]) { for i < 9 { y[i] = x[" + index +
      "] } }";
  EXPECT_EQ(isolated(try_last_pass, {source}, recipe_for(Target::Avx2, Vectorize::Auto, 1)), std::nullopt);
}

TEST(Regression, AnExtentMayDivideUnderAnIf) {
  expect_right(R"(# input n = 33
    # input m = 0
    kernel k(size n, size m, in x: f32[if m > 0 { if n // m > 2 { n % m } else { 1 } } else { n }], out y: f32[n]) {
      local t: f32[if m == 0 { n } else { n // m }]
      for i < n { t[i] = x[i] }
      for i < n { y[i] = t[i * 7 % n] }
      if m > 0 { local unreached: f32[n // m]; unreached[0] = 1.0; y[0] = unreached[i64(x[0])] }
    })");
}

TEST(Regression, AChainOfIfsThatHoldStatementsDoesNotOverflowTheStack) {
  constexpr int kLinks = 20'000;
  std::string source = "kernel k(c: bool, d: bool, v0: f32, out y: f32[1]) {\n";
  for (int link = 0; link < kLinks; ++link)
    source += fmt::format("v{} = if {} {{ t = 1.0; v{} }} else {{ v0 }}\n", link + 1, "cd"[link % 2], link);
  source += fmt::format("y[0] = v{} }}", kLinks);
  EXPECT_EQ(isolated(try_last_pass, {source}, recipe_for(Target::Avx2, Vectorize::Auto, 1)), std::nullopt);
}

TEST(Regression, ASumOverAProductOfSixSizesCanBeShared) {
  const std::string ir = emit(parse(R"(
    kernel k(size a, size b, size c, size d, size e, size f, in x: f32[200000], out y: f32[1]) {
      check a * b * c * d * e * f >= 1
      for i < 64 * a * b * c * d * e * f, j < 200000 { s = reduce_sum(x[j] * f32(i)) }
      y[0] = s
    })"),
                              Format::Ir);
  EXPECT_NE(ir.find("s_parts"), std::string::npos) << ir;
}

TEST(Regression, ASharedScatterLeavesTheBitsOfOtherElements) {
  expect_right(R"(# input n = 1000
    # input p in 0 3
    kernel k(size n, in p: i64[n], out y: f32[8], out z: i32[8]) {
      for i < 8 { y[i] = select(i < 4, 0.0, bitcast_f32(i32(0x7f800001))) }
      for i < n { y[p[i]] += 1.0 }
      for i < 8 { z[i] = bitcast_i32(y[i]) }
    })");
}

TEST(Regression, AMaskedLoadStaysAheadOfAStoreToTheSamePlace) {
  expect_right(R"(# input n = 7
    # input y in -9 -1
    kernel k(size n, inout y: f32[n], out top: f32[1]) {
      for i < n { old = y[i]; y[i] = 3.0; most = reduce_max(old) }
      top[0] = most
    })");
}

TEST(Regression, TwoIndicesThatTravelTogetherAreTakenApart) {
  expect_right(R"(kernel k(in bits: i8[48], in table: f32[2], out y: f32[48]) {
      for i < 48 { y[i] = table[i64(bits[i]) % 2] }
    })");
}

TEST(Regression, TheLastProductOfAFunctionIsNotContracted) {
  for (const char* term : {"rand(5, i)", "randn(5, i)", "ldexp(x[i], 3)"}) {
    const auto kernels =
        parse(fmt::format("kernel k(in x: f32[64], inout y: f32[64]) {{ for i < 64 {{ y[i] = y[i] + {} }} }}", term));
    for (const auto& [target, isa] : {std::pair(Target::Avx2, jit::Isa::Avx2), {Target::Neon, jit::Isa::Neon}}) {
      if (!jit::can_compile(isa)) continue;
      for (const Vectorize mode : {Vectorize::Always, Vectorize::Never}) {
        const Options exact{.target = target, .vectorize = mode};
        const Options contracting{.target = target, .vectorize = mode, .contract = true};
        EXPECT_TRUE(emit(kernels, Format::Assembly, exact) == emit(kernels, Format::Assembly, contracting)) << term;
      }
    }
  }
}

TEST(Regression, CountsThatWrapAreNotTakenForSmall) {
  expect_right("kernel k(out y: f32[100]) { for i < 4294967296, j < 4294967296 { y[i * 4294967296 + j] = 1.0 } }");
  expect_right(R"(kernel k(in x: f32[5], out y: f32[5]) {
      local t: f32[4611686018427387906, 4]
      for i < 5 { t[i] = x[i] }
      for i < 5 { y[i] = t[4 - i] }
    })");
}

TEST(Regression, ALocalWhoseLengthWrapsMakesNoRoomOnTheStack) {
  const std::string cpp = emit(parse(R"(kernel k(size n, in at: i64[2], inout y: u8[2]) {
      if n == 5 { local t: u8[4611686018427387904, 3]; t[at[0]] = y[0]; t[1] = 3; y[1] = t[at[1]] }
      local u: u8[100000000]
      u[at[0]] = y[0]; u[7] = 1; y[1] = u[at[0]]
    })"),
                               Format::Cpp);
  EXPECT_NE(cpp.find("Scratch<u8> u_memory"), std::string::npos) << cpp;
}

TEST(Regression, ASharedNestCountsPast31Bits) {
  expect_right(R"(# input n = 3
    kernel k(size n, in x: f32[n, 20, 64], out y: f32[n, 20, 64]) {
      for a < n, 2147483640 <= j < 2147483660, c < 64 {
        y[a, j - 2147483640, c] = x[a, j - 2147483640, c] + f32(a * c) + f32(j % 7)
      }
    })");
}

TEST(Regression, ANanWithAnyPayloadRoundsToANan) {
  expect_right(R"(# input bits in -9999 -1
    kernel k(in bits: i32[64], out y: f32[64]) {
      for i < 64 { y[i] = f32(bf16(sqrt(bitcast_f32(bits[i])))) }
    })");
}

TEST(Regression, ALargeLocalIsNotCopiedForEachLane) {
  const auto plan_with = [](const std::string& length) {
    return explain(parse("kernel k(size n, in at: i64[64], out y: i64[64]) { for i < 64 { local e: i64[" + length +
                         "]; e[at[i]] = i; e[0] = 7; y[i] = e[at[i]] } }"),
                   {.vectorize = Vectorize::Always});
  };
  EXPECT_NE(plan_with("n").find("loop over i, scalar"), std::string::npos);
  EXPECT_NE(plan_with("16").find(" lanes"), std::string::npos);
}

}  // namespace
}  // namespace lanewise::testing
