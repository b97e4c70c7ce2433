// What `reduce_dot`, narrow types, constants and long sums add to the register tiles.

#include <fmt/format.h>

#include <regex>

#include "api/compile.h"
#include "jit/backend/backend.h"
#include "jit/compiler.h"
#include "tests/codegen/examine.h"
#include "tests/codegen/sources.h"
#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ThrowsMessage;

struct Product {
  std::string m, n, k;
  std::string a = "f32";
  std::string b = a;
  bool is_transposed = false;

  std::string sum() const { return a == "f64" ? a : (a.find('f') != std::string::npos ? "f32" : "i32"); }

  /// Floats are small multiples of 1/4, so that every order of summation is exact. Integers take their whole range.
  std::string source() const {
    const std::string inputs = sum() != "i32" ? "# input a in -4 4\n# input b in -4 4\n" : "";
    return fmt::format(
        "{0}kernel k(size n, in a: {1}[{4}, {6}], in b: {2}[{7}, {8}], out c: {3}[{4}, {5}]) {{\n"
        "for i < {4}, j < {5} {{ for p < {6} {{ s = reduce_dot(a[i, p], b[{9}]) }}; c[i, j] = s }}\n}}",
        inputs, a, b, sum(), m, n, k, is_transposed ? n : k, is_transposed ? k : n, is_transposed ? "j, p" : "p, j");
  }
};

api::Recipe with_dots(Target target) {
  api::Recipe recipe = api::resolve({.target = target});
  recipe.settings.dots_bytes = recipe.settings.dots_bf16 = true;
  return recipe;
}

std::string assembly_of(const std::string& source, const api::Recipe& recipe) {
  return jit::compile(api::generate(parse(source)[0], recipe).cpp, recipe.machine, jit::Output::Assembly);
}

TEST(Dot, FusesItsProductsWithoutContractAndKeepsNoCompensation) {
  const std::string source = Product{"n", "n", "n"}.source();
  EXPECT_THAT(text_of(source, Format::Cpp), AllOf(HasSubstr("Dot<Vec<f32, 16>>"), Not(HasSubstr("CascadedSum"))));
  if (jit::can_compile(jit::Isa::Avx2))
    EXPECT_THAT(text_of(source, Format::Assembly), AllOf(HasSubstr("vfmadd231ps"), Not(HasSubstr("vmulps"))));
}

TEST(Dot, SaysWhichOperandsItTakes) {
  for (const auto& [operands, cause] : {std::pair{"x[i]", "takes 2"},
                                        {"x[i], f64(x[i])", "operand 2 of 'reduce_dot'"},
                                        {"bf16(x[i]), f16(x[i])", "operand 2 of 'reduce_dot'"},
                                        {"i8(x[i]), i32(x[i])", "operand 2 of 'reduce_dot'"},
                                        {"x[i] > 0.0, true", "does not take bool"}}) {
    const std::string source = fmt::format("kernel k(in x: f32[9]) {{ for i < 9 {{ s = reduce_dot({}) }} }}", operands);
    EXPECT_THAT([&] { parse(source); }, ThrowsMessage<SourceError>(HasSubstr(cause))) << operands;
  }
}

TEST(Dot, IsRightForEveryTypeAndShape) {
  for (const char* type : {"f32", "bf16", "f8e4m3", "i8", "i16", "u16"}) {
    EXPECT_TRUE(runs_right(with(Product{"13", "n", "24", type}.source(), "n", 83))) << type;
    EXPECT_TRUE(runs_right(with(Product{"2", "5", "4 * n", type, type, true}.source(), "n", 37))) << type;
  }
}

TEST(Groups, TakeTheInstructionOfEachTarget) {
  const auto product = [](const char* a, const char* b) { return Product{"96", "128", "64", a, b}.source(); };
  if (jit::can_compile(jit::Isa::Avx512)) {
    EXPECT_THAT(assembly_of(product("bf16", "bf16"), with_dots(Target::Avx512)), HasSubstr("vdpbf16ps\tzmm"));
    EXPECT_THAT(assembly_of(product("i8", "i8"), with_dots(Target::Avx512)), HasSubstr("vpdpbusd\tzmm"));
    EXPECT_THAT(assembly_of(product("i8", "u8"), with_dots(Target::Avx2)), HasSubstr("{vex}\tvpdpbusd\tymm"));
    EXPECT_THAT(text_of(product("u8", "i8"), Format::Assembly), AllOf(HasSubstr("vpmaddwd"), Not(HasSubstr("vpdp"))));
  }
  if (jit::can_compile(jit::Isa::Neon)) {
    EXPECT_THAT(assembly_of(product("i8", "i8"), with_dots(Target::Neon)), HasSubstr("sdot"));
    EXPECT_THAT(assembly_of(product("u8", "u8"), with_dots(Target::Neon)), HasSubstr("udot"));
  }
}

TEST(Groups, StayOutOfStrictSumsAndOfNamedTargets) {
  const std::string strict = std::regex_replace(Product{"96", "128", "64", "bf16"}.source(),
                                                std::regex(R"(reduce_dot\(a\[i, p\], b\[p, j\]\))"),
                                                "reduce_sum(f32(a[i, p]) * f32(b[p, j]))");
  EXPECT_THAT(api::generate(parse(strict)[0], with_dots(Target::Avx512)).cpp, Not(HasSubstr("add_groups")));
  const Kernel bytes = parse(Product{"96", "128", "64", "u8", "i8"}.source())[0];
  EXPECT_THAT(emit(bytes, Format::Cpp, {.target = Target::Avx512}), Not(HasSubstr(", true>")));
}

template <class A, class B>
void expect_exact_at_the_limits(const char* a_type, const char* b_type, A a_value, B b_value) {
  constexpr std::int64_t kRows = 11;
  constexpr std::int64_t kColumns = 75;
  constexpr std::int64_t kTerms = 520;
  std::vector<A> a(kRows * kTerms, a_value);
  std::vector<B> b(kColumns * kTerms, b_value);
  const auto expected = static_cast<std::int32_t>(kTerms * a_value * b_value);
  for (const Target target : {Target::Native, Target::Sse42, Target::Avx2}) {
    for (const bool is_transposed : {false, true}) {
      if (!can_run(target)) continue;
      std::vector<std::int32_t> c(kRows * kColumns);
      std::int64_t n = 0;
      const Kernel kernel = parse(Product{"11", "75", "520", a_type, b_type, is_transposed}.source())[0];
      compile(kernel, {.target = target}).call(std::vector<void*>{&n, a.data(), b.data(), c.data()}.data());
      EXPECT_THAT(c, Each(expected)) << a_type << " by " << b_type;
    }
  }
}

TEST(Groups, NeverSaturate) {
  expect_exact_at_the_limits<std::int8_t, std::int8_t>("i8", "i8", -128, -128);
  expect_exact_at_the_limits<std::uint8_t, std::int8_t>("u8", "i8", 255, -128);
  expect_exact_at_the_limits<std::int8_t, std::uint8_t>("i8", "u8", 127, 255);
  expect_exact_at_the_limits<std::uint8_t, std::uint8_t>("u8", "u8", 255, 255);
  expect_exact_at_the_limits<std::int16_t, std::int16_t>("i16", "i16", -32768, -32768);
}

TEST(Groups, AreRightWithTheHostsInstructions) {
  std::vector<api::Recipe> recipes{api::resolve({.cache = false})};
  if (jit::backend::host_cpu_features().contains("avxvnni")) recipes.push_back(with_dots(Target::Avx2));
  for (const auto& [a, b] : {std::pair{"i8", "i8"}, {"u8", "i8"}, {"i8", "u8"}, {"bf16", "bf16"}}) {
    for (const Product& product : {Product{"23", "n", "36", a, b}, Product{"3", "9", "4 * n", a, b, true}}) {
      for (const api::Recipe& recipe : recipes)
        EXPECT_EQ(try_compiled({with(product.source(), "n", 71)}, recipe), std::nullopt) << product.source();
    }
  }
}

TEST(LowBitWeights, AreDecodedAlongTheSumAndPrefetched) {
  const std::string source = R"(# input x in -4 4
    # input scales in -2 2
    kernel k(size n, in x: f32[3, 2048], in w: u8[n, 1024], in scales: f32[n, 64], out y: f32[3, n]) {
      for i < 3, j < n {
        for p < 2048 {
          nibble = select(p % 2 == 0, w[j, p // 2] & 15, w[j, p // 2] >> 4)
          s = reduce_dot(x[i, p], (f32(nibble) - 8.0) * scales[j, p // 32])
        }
        y[i, j] = s
      }
    })";
  EXPECT_THAT(
      schedule_of(source + "\nschedule { hint n near 4096 }"),
      AllOf(HasSubstr("jam i by 3"), HasSubstr("vectorize p"), HasSubstr("prefetch w"), Not(HasSubstr("stage"))));
  EXPECT_TRUE(runs_right(with(source, "n", 11)));
}

TEST(LowBitWeights, BeyondTheCachesAreOneStream) {
  const std::string source = R"(# input x in -4 4
    kernel k(size n, in x: f32[512], in w: i8[n, 512], out y: f32[n]) {
      for j < n { for p < 512 { s = reduce_dot(x[p], f32(w[j, p])) }; y[j] = s }
    }
    schedule { hint n near 200000 })";
  const Options options{.target = Target::Avx512};
  EXPECT_THAT(text_of(source, Format::Schedule, options), AllOf(HasSubstr("prefetch w"), Not(HasSubstr("jam"))));
}

TEST(Panels, AllPassOverOneBlockOfATallOperandInTurn) {
  const auto schedule_with = [](const char* rows) {
    const Options options{.target = Target::Avx2};
    return emit(split_constants(parse(Product{rows, "512", "2048"}.source())[0], {"b"}, options).run, Format::Schedule,
                options);
  };
  EXPECT_THAT(schedule_with("2400"), HasSubstr("parallel i.block"));
  EXPECT_THAT(schedule_with("240"), HasSubstr("parallel j.block"));
}

TEST(LongSums, WithFewResultsAreCutIntoParts) {
  const std::string source = Product{"9", "20", "30001"}.source();
  EXPECT_THAT(schedule_of(source), HasSubstr("outside i"));
  EXPECT_TRUE(runs_right_up_to(0, source));
  EXPECT_THAT(schedule_of(Product{"512", "512", "2048"}.source()), Not(HasSubstr("outside")));
  EXPECT_TRUE(runs_right_up_to(
      9, Product{"n", "n + 1", "2 * n", "i16"}.source() + "\nschedule { split_sum p by 3 outside i }"));
}

/// Notes into how many tasks of its grain the longest range could be cut.
class RecordingPool : public ThreadPool {
 public:
  explicit RecordingPool(int threads) : threads_(threads) {}

  int threads() const override { return threads_; }
  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    if (tasks_ == 0) tasks_ = (end - begin) / grain;
    function(context, begin, end);
  }

  /// The share of the time that the threads are busy, if the tasks of the first range are equal.
  double balance() const {
    const std::int64_t rounds = (tasks_ + threads_ - 1) / threads_;
    return static_cast<double>(tasks_) / static_cast<double>(rounds * threads_);
  }

 private:
  int threads_;
  std::int64_t tasks_ = 0;
};

TEST(Threads, ShareRowsColumnsOrTheSumOfAProductEvenly) {
  for (const auto& [m, n, k] :
       {std::array<std::int64_t, 3>{12288, 64, 64}, {6, 8192, 256}, {384, 1024, 128}, {16, 16, 131072}}) {
    const Product product{std::to_string(m), std::to_string(n), std::to_string(k)};
    const ConstantSplit split = split_constants(parse(product.source())[0], {"b"});
    const CompiledKernel compiled = compile(split.run);
    std::vector<float> a(m * k);
    std::vector<float> b(n * k);
    std::vector<float> c(m * n);
    std::int64_t unused = 0;
    std::vector<void*> arguments{&unused, a.data(), b.data(), c.data()};
    if (!split.run.parameters().back().is_written()) std::swap(arguments[2], arguments[3]);
    for (const int threads : {8, 64}) {
      RecordingPool pool(threads);
      compiled.call(arguments.data(), &pool);
      EXPECT_GE(pool.balance(), 0.8) << m << " by " << n << " by " << k << " on " << threads;
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
