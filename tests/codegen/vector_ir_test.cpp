#include <fmt/format.h>

#include "aot/vector_ir.h"
#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

std::string kernel(const std::string& body, const std::string& schedule = "") {
  return fmt::format(R"(# input n = 77
    # input ids in 0 63
    kernel k(size n, in x: f32[n], in wide: f32[2 * n], in table: f32[64], in ids: i32[n], out y: f32[n]) {{
      {}
    }}
    {})",
                     body, schedule.empty() ? "" : "schedule k {\n" + schedule + "\n}");
}

std::string vector_ir(const std::string& source) {
  return aot::vector_ir(parse(source), {.target = Target::Avx2, .threads = 1, .vectorize = Vectorize::Always});
}

int count(const std::string& text, const std::string& part) {
  int found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

constexpr const char* kEightLanes = "vectorize i lanes 8 unroll 1; serial i";

TEST(VectorIr, StatesTheKindOfEachAccess) {
  const auto of = [](const std::string& value) {
    return vector_ir(kernel("for i < n { y[i] = " + value + " }", kEightLanes));
  };
  EXPECT_THAT(of("x[i]"), HasSubstr("store(y, i, load<f32x8>(x, i))"));
  EXPECT_THAT(of("table[3]"),
              AllOf(HasSubstr("table_value: f32 = load<f32>(table, 3)"), HasSubstr("broadcast<8>(table_value)")));
  EXPECT_THAT(of("wide[2 * i]"), HasSubstr("shuffle<0, 2, 4, 6,"));
  EXPECT_THAT(of("table[i64(ids[i])]"), ContainsRegex("(gather|load_lanes)<f32x8>\\(table, 0, "));
}

TEST(VectorIr, NarrowsIndices) {
  const std::string text = vector_ir(kernel("for i < n { y[i] = f32((i + i64(ids[i] & 63)) % 1000) }", kEightLanes));
  EXPECT_THAT(text, AllOf(HasSubstr("ramp<8>(i32(i))"), HasSubstr("divide_by<%>"), Not(HasSubstr("i64x8"))));
}

TEST(VectorIr, MasksBranchesAndTails) {
  EXPECT_THAT(vector_ir(kernel("for i < n { if x[i] > 0.0 { y[i] = 1.0 } }", kEightLanes)),
              AllOf(HasSubstr("active: boolx8 = "), HasSubstr("if any(active) {"), HasSubstr(") where active")));
  EXPECT_THAT(vector_ir(kernel("for i < n { s = reduce_sum(x[i]) }\n y[0] = s", kEightLanes)),
              AllOf(HasSubstr("accumulator s_x8: cascaded_sum<f32x8>"), HasSubstr("where prefix_mask<8>(count)")));
}

TEST(VectorIr, CompensatesOnlySumsOfMoreThan256Terms) {
  const auto of = [](int terms) {
    return vector_ir(fmt::format(R"(kernel k(in x: f32[{0}, 8], out y: f32[8]) {{
        for i < 8 {{ for p < {0} {{ s = reduce_sum(x[p, i]) }}; y[i] = s }}
      }}
      schedule k exactly {{ vectorize i lanes 8 }})",
                                 terms));
  };
  EXPECT_THAT(of(256), HasSubstr(": sum<f32x8>"));
  EXPECT_THAT(of(257), HasSubstr(": cascaded_sum<f32x8>"));
}

TEST(Prefetches, CoverEachCacheLineOnce) {
  const std::string source = kernel("for i < n // 32 * 32 - 32 { y[i] = x[i] + x[i + 1] + wide[i] }",
                                    "vectorize i lanes 8 unroll 4; serial i; prefetch x at i ahead 256");
  const std::string text = vector_ir(source);
  EXPECT_THAT(text, AllOf(HasSubstr("prefetch(x, i + 256)"), HasSubstr("prefetch(x, i + 272)")));
  EXPECT_EQ(count(text, "prefetch("), 2) << text;
  EXPECT_THAT(text_of(source, Format::Assembly), HasSubstr("prefetcht0"));
}

TEST(Prefetches, PastABuffersEndChangeNothing) {
  for (const char* body : {"y[i] = x[i]", "if ids[i] > 9 { y[i] = x[n - 1 - i] }", "y[i] = x[min(i64(ids[i]), n - 1)]",
                           "y[i] = x[i64(f32(i) * 0.37)]"}) {
    const std::string source =
        kernel(fmt::format("for i < n {{ {} }}", body), "vectorize i lanes 8; prefetch x at i ahead 4096");
    EXPECT_THAT(vector_ir(source), HasSubstr("prefetch(x, ")) << body;
    EXPECT_TRUE(runs_right(source));
  }
}

constexpr const char* kProduct =
    R"(kernel k(size m, size n, size k, in a: f32[m, k], in b: f32[k, n], out c: f32[m, n], out d: f32[m, n]) {
    for i < m, j < n { for p < k { s = reduce_sum(a[i, p] * b[p, j]) }; c[i, j] = s; d[i, j] = exp(s) * s }
  })";

TEST(Preamble, TestsEachSizeAndShapeOnOneLine) {
  const std::string cpp = text_of(kProduct, Format::Cpp);
  EXPECT_THAT(cpp,
              HasSubstr("if ((m < 0) || (m > max_size)) [[unlikely]] return fail(runtime, size_errors[0], m, 0);"));
  EXPECT_EQ(count(cpp, "return fail("), 6) << cpp;
  EXPECT_THAT(cpp, Not(HasSubstr("281474976710656")));
}

TEST(Preamble, SharesADivisionWithTheLoops) {
  const std::string source = R"(kernel k(size n, size d, in x: f32[n, n // d + n], out y: f32[n, n]) {
      for i < n, j < n { y[i, j] = x[i, j] }
    })";
  EXPECT_EQ(count(text_of(source, Format::Cpp), "floordiv(u64(n), u64(d))"), 1) << text_of(source, Format::Cpp);
}

TEST(Preamble, NamesTheFirstBufferThatIsTooLong) {
  const std::string source = "kernel k(size n, in x: u8[n, n], out y: u8[n, n]) { y[0, 0] = x[0, 0] }";
  const CompiledKernel compiled = compile(parse(source)[0], {.cache = false});
  std::int64_t n = std::int64_t{1} << 25;
  std::array<void*, 3> arguments{&n, nullptr, nullptr};
  EXPECT_THAT([&] { compiled.call(arguments.data()); },
              ::testing::ThrowsMessage<RunError>(HasSubstr("the length of x is over 2^48")));
}

TEST(Names, SayWhatAValueIs) {
  const std::string cpp = text_of(kernel("for i < n { y[i] = x[i] * x[i] + table[n % 64] }", kEightLanes), Format::Cpp);
  EXPECT_THAT(cpp, AllOf(HasSubstr(" x_value = "), HasSubstr(" table_value = ")));
  EXPECT_THAT(text_of(kProduct, Format::Cpp), Not(ContainsRegex(" t(_[0-9]+)? = ")));
}

}  // namespace
}  // namespace lanewise::testing
