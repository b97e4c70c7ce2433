#include <array>
#include <cmath>
#include <limits>

#include "ir/extents.h"
#include "ir/scalar.h"
#include "tests/ir/helpers.h"

namespace lanewise::ir {
namespace {

using ::testing::ElementsAre;

/// The failure of a kernel that only runs `statements`.
std::string failure_of(const std::string& statements) {
  std::array<float, 4> x{};
  return run(parse_one("kernel k(inout x: f32[2, 2]) {\n" + statements + "\n}"), x);
}

void expect_all(const std::vector<std::string>& facts, const std::string& setup = "") {
  const std::string check = setup + "\ncheck ";
  for (const std::string& fact : facts) EXPECT_EQ(failure_of(check + fact), "") << fact;
  EXPECT_NE(failure_of(check + "~(" + facts[0] + ")"), "");
}

TEST(Evaluate, Integers) {
  expect_all({"i8(127) + 1 == -128",
              "u8(3) - 5 == 254",
              "-7 // 2 == -4",
              "-7 % 2 == 1",
              "7 % -2 == -1",
              "truncdiv(-7, 2) == -3",
              "truncrem(-7, 2) == -1",
              "i32(-2147483648) // -1 == -2147483648",
              "-9223372036854775808 % -1 == 0",
              "u64(18446744073709551615) // 2 == 9223372036854775807",
              "u64(18446744073709551615) > 1",
              "i8(1) << 8 == 0",
              "1 << -1 == 0",
              "-1 << 63 < 0",
              "-8 >> 64 == -1",
              "u8(128) >> 7 == 1",
              "abs(i8(-128)) == -128",
              "sign(-5) == -1",
              "pow(3, 4) == 81",
              "pow(2, -1) == 0",
              "pow(-1, -3) == -1",
              "pow(-1, -2) == 1",
              "pow(0, 0) == 1",
              "~u8(1) == 254",
              "~false",
              "false < true",
              "wrap_index(-1, 5) == 4",
              "index(4, 5) == 4"});
}

TEST(Evaluate, Floats) {
  expect_all({"isnan(min(1.0, nan))", "isnan(max(nan, 1.0))", "sign(nan) == 0", "round(2.5) == 2", "round(3.5) == 4",
              "signbit(-(0.0 * 1))", "nan != nan", "fmod(-7.0, 2) == -1", "ldexp(1.0, -149) > 0",
              "(m == 0.75) & (e == 4)", "fma(4097.0, 4097.0, -16785408.0) == 1", "nextafter(1.0, 2) == 1.0000001",
              "log2(1024.0) == 10", "sigmoid(-inf) == 0", "pow(nan, 0) == 1", "erfinv(1.0) == inf",
              "abs(erfinv(erf(f64(0.3))) - 0.3) < 1e-15", "abs(erfinv(f64(-0.999999)) + 3.4589107372754988) < 1e-13"},
             "m, e = frexp(12.0)");
}

TEST(Evaluate, Casts) {
  expect_all({"i32(f32(nan)) == -2147483648", "i64(f32(1e30)) == -9223372036854775808", "u8(f32(-1.9)) == 255",
              "i8(f32(3e9)) == 0", "u32(f32(3e9)) == 3000000000", "bool(f32(nan))", "~bool(f32(-0.0))",
              "u64(i8(-1)) > 255", "f32(i64(1152921573326323713)) > 1152921504606846976", "f32(f16(65519.0)) == 65504",
              "isinf(f32(f16(65520.0)))", "bitcast_u16(f16(2049.0)) == 0x6800", "bitcast_u16(f16(6e-8)) == 1",
              "bitcast_u16(bf16(1.00390625)) == 0x3F80", "bitcast_i32(-0.0) == -2147483648"});
}

TEST(Evaluate, EveryHalfSurvivesATripThroughDouble) {
  for (const Type type : {Type::F16, Type::BF16}) {
    for (Bits bits = 0; bits <= 0xFFFF; ++bits) {
      const double value = decode_float(type, bits);
      if (!std::isnan(value)) ASSERT_EQ(encode_float(type, value), bits);
    }
  }
}

TEST(Evaluate, PhiloxGivesItsPublishedAnswerForZeros) {
  // The first two words are 0x6627e8d5 and 0xe169c58d.
  expect_all({"rand(0, 0) == f32(0x6627e8d5) * 4.6566127342e-10", "randint(0, 0, 0, 0x10000000000) == 0x8d6627e8d5",
              "rand(0x100000007, 1) == rand(7, 0x100000001)"});
}

TEST(Interpreter, Reductions) {
  expect_all({"s == 12", "p == 0", "(top == 2) & (at == 2)", "isnan(low) & (low_at == 3)",
              "(mean == 2.5) & (m2 == 17.5) & (count == 6)", "any", "bits == 1"},
             R"(for i < 2, j < 3 {
                  k = 3 * i + j
                  if k > 2 { s = reduce_sum(k) }
                  p = reduce_prod(u8(16)); any = reduce_any(k == 4); bits = reduce_xor(k)
                  top, at = reduce_argmax(k % 3, k); low, low_at = reduce_argmin(select(k > 2, nan, 0.0), k)
                  mean, m2, count = reduce_welford(f32(k))
                })");
  expect_all({"least == 255", "most == -inf", "at == 9223372036854775807", "p == 1", "(mean == 0) & (count == 0)"},
             R"(for 3 <= i < 2 {
                  least = reduce_min(u8(i)); most, at = reduce_argmax(f32(i), i); p = reduce_prod(f32(i))
                  mean, m2, count = reduce_welford(f32(i))
                })");
  expect_all({"s == 16778216"}, "for i < 1001 { s = reduce_sum(select(i == 0, 16777216.0, 1.0)) }");
}

TEST(Interpreter, NamesThePlaceAndValueOfEachFailure) {
  EXPECT_EQ(failure_of("x[0] = x[1, 2]"), "kernel 'k', line 2: offset 4 is outside 'x', which has 4 elements");
  EXPECT_EQ(failure_of("@\"relu\" check false, \"why\""), "kernel 'k', at relu: check failed: why");
  EXPECT_THAT(failure_of("x[-1] = 0"), HasSubstr("offset -1"));
  EXPECT_THAT(failure_of("t = (1.0 +\n x[9])"), HasSubstr("line 3"));
  EXPECT_THAT(failure_of("t = index(-1, 5)"), HasSubstr("index -1"));
  EXPECT_THAT(failure_of("t = wrap_index(-6, 5)"), HasSubstr("index -6"));
  EXPECT_THAT(failure_of("t = wrap_index(5, 5)"), HasSubstr("index 5"));
  EXPECT_THAT(failure_of("t = 1 % 0"), HasSubstr("division by zero"));
  EXPECT_THAT(failure_of("t = randint(0, 0, 3, 3)"), HasSubstr("empty"));
  EXPECT_THAT(failure_of("t = select(true, 1.0, x[9])"), HasSubstr("offset 9"));
  EXPECT_EQ(failure_of("t = if true { x[0, 3] } else { x[9] }"), "");
}

TEST(Interpreter, ChecksSizesAndLengthsAtEntry) {
  const Kernel kernel = parse_one("kernel k(size n, size m, in x: u8[n * n, m - 1]) {}");
  const auto with = [&](std::int64_t n, std::int64_t m) { return run(kernel, n, m, n); };
  EXPECT_THAT(with(-1, 1), HasSubstr("size 'n' is -1"));
  EXPECT_THAT(with(1, kMaxSize + 1), HasSubstr("size 'm'"));
  EXPECT_EQ(with(1 << 24, 2), "");
  EXPECT_THAT(with(1 << 24, 3), HasSubstr("length of 'x'"));
  EXPECT_THAT(with(std::int64_t{1} << 32, 2), HasSubstr("length of 'x'"));

  const Buffer& x = *kernel.params[2].buffer;
  EXPECT_THAT(*evaluate_extents(x, {{kernel.params[0].variable, 3}, {kernel.params[1].variable, 0}}),
              ElementsAre(9, 0));
  EXPECT_EQ(evaluate_length(x, {{kernel.params[0].variable, 3}}), std::nullopt);
}

TEST(Interpreter, ReadsAnyByteAsABoolAndKeepsUnwrittenElements) {
  const Kernel kernel = parse_one(R"(kernel k(in b: bool[3], out y: bool[3], inout hits: i16[1]) {
    for i < 3 { if b[i] { y[i] = b[i]; hits[0] += -2 } }
  })");
  std::array<std::uint8_t, 3> b{2, 0, 255};
  std::array<std::uint8_t, 3> y{7, 7, 7};
  std::int16_t hits = 1;
  EXPECT_EQ(run(kernel, b, y, hits), "");
  EXPECT_THAT(y, ElementsAre(1, 7, 1));
  EXPECT_EQ(hits, -3);
}

}  // namespace
}  // namespace lanewise::ir
