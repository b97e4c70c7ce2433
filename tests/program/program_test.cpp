#include <gmock/gmock.h>
#include <lanewise/program.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include <lanewise/program.hpp>
#include "program/compiled.h"
#include "program/memory_plan.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Floats = std::vector<float>;

const std::string kKernels = R"(version 1
kernel scale(size n, by: f32, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * by } }
kernel shift(size n, in table: f32[2], in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] + table[i % 2] } }
)";

const std::string kChain = kKernels + R"(
program chain(size n, by: f32, in x: f32[n], out y: f32[n]) {
  check n < 5000, "too long"
  hint n near 4
  constant table: f32[2]
  local a: f32[n]; local b: f32[n]; local c: f32[n]
  scale(n, by, x, a)
  shift(n, table, a, b)
  scale(n, by + 1.0, b, c)
  shift(n, table, c, y)
})";

/// The text with a schedule for each kernel.
std::string kept_apart(std::string text) {
  const std::size_t block = text.find("program ");
  for (const Kernel& kernel : parse(text.substr(0, block)))
    text.insert(block, "schedule " + kernel.name() + " { hint " + kernel.parameters()[0].name + " near 100 }\n");
  return text;
}

Array array_of(Floats& values) { return {values.data(), Type::F32, {std::ssize(values)}}; }

Constants table() {
  static Floats values = {10, 20};
  return {{"table", array_of(values)}};
}

Floats result_of(const CompiledProgram& compiled, Floats x, double by = 2) {
  Floats y(x.size());
  compiled.run({{"x", array_of(x)}, {"y", array_of(y)}, {"by", by}});
  return y;
}

template <class Thrown>
auto throws(const std::string& part) {
  return ThrowsMessage<Thrown>(HasSubstr(part));
}

TEST(Program, RunsItsKernelsInOrderForEachCallsNumbers) {
  const CompiledProgram compiled = compile(parse_program(kChain), {table()});
  EXPECT_THAT(result_of(compiled, {1, 2, 3}), ElementsAre(46, 92, 58));
  EXPECT_THAT(result_of(compiled, {1, 2, 3}, 1), ElementsAre(32, 64, 36));
  EXPECT_EQ(result_of(compiled, Floats(4000, 1)).back(), 86);
  EXPECT_THAT([&] { result_of(compiled, Floats(5000)); }, throws<UsageError>("too long"));
  EXPECT_THAT(result_of(compiled, {1}), ElementsAre(46));
}

TEST(Program, LocalsThatAreNotLiveTogetherShareMemory) {
  Floats x(1024);
  Floats y(1024);
  const Arguments arguments = {{"x", array_of(x)}, {"y", array_of(y)}, {"by", 1.0}};
  EXPECT_EQ(program::bytes_of_locals(parse_program(kept_apart(kChain)), arguments), 2 * 4096);
  EXPECT_EQ(program::bytes_of_locals(parse_program(kChain), arguments), 0);
}

std::vector<std::string> kernels_of(const std::string& block) {
  std::vector<std::string> names;
  const Program program = parse_program(kKernels + "program p(size n, in x: f32[n], out y: f32[n]) {\n" + block + "}");
  for (const Kernel& kernel : program.kernels()) names.push_back(kernel.name());
  return names;
}

TEST(Program, FusesCallsThatPassALocalAlong) {
  const Program program = parse_program(kChain);
  ASSERT_EQ(program.kernels().size(), 1);
  EXPECT_THAT(emit(program.kernels(), Format::Ir), testing::Not(HasSubstr("local")));
  const std::string twice = "scale(n, 2.0, x, a); scale(n, 3.0, a, y)\n";
  EXPECT_THAT(kernels_of("local a: f32[n]\n" + twice), ElementsAre("scale_scale"));
  EXPECT_THAT(kernels_of("local a: f32[n]\n" + twice + "call \"f\"(in a)\n" + twice), ElementsAre("scale_scale"));
  EXPECT_THAT(kernels_of("local a: f32[n]; scale(n, 2.0, x, a); scale(n - 1, 3.0, a, y)"), ElementsAre("scale"));
  EXPECT_THAT(kernels_of("scale(n, 2.0, x, y); scale(n, 3.0, x, y)"), ElementsAre("scale"));
}

TEST(Program, GivesTheSameResultsFusedAndApart) {
  const std::string kernels = R"(version 1
kernel scale(size n, by: f32, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * by } }
kernel shift(size n, by: f32, in x: f32[n], inout y: f32[n]) { for i < n { y[i] += x[(i + 3) % n] - by } }
kernel flip(size m, by: f32, in y: f32[m], out x: f32[m]) { for j < m { x[j] = y[m - 1 - j] + by } }
kernel centre(size n, by: f32, in x: f32[n], out y: f32[n]) {
  local a: f32[n]
  for i < n { a[i] = x[i] - by; top = reduce_max(x[i]) }
  for i < n { y[i] = a[i] - top }
}
kernel decay(size n, by: f32, in x: f32[n], inout y: f32[n]) { for 1 <= i < n in order { y[i] = min(y[i - 1] + by, x[i]) } }
)";
  const std::array<std::string, 5> names = {"scale", "shift", "flip", "centre", "decay"};
  const std::array<std::string, 4> buffers = {"a", "i", "y", "x"};
  std::mt19937 draw(7);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 12; ++trial) {
    std::string block = R"(program p(size n, by: f32, in x: f32[n], out y: f32[n]) {
      local a: f32[n]; local i: f32[n]
      scale(n, by, x, y); scale(n, 1.0, y, a); flip(n, by, a, i)
    )";
    for (int call = 0; call < 5; ++call) {
      const std::size_t target = draw() % 3;
      const std::string length = draw() % 6 == 0 ? "n // 2" : "n";
      block += names.at(draw() % 5) + "(" + length + ", by, " + buffers.at((target + 1 + (draw() % 3)) % 4) + ", " +
               buffers.at(target) + ")\n";
    }
    const std::string text = kernels + block + "shift(n, by, a, y); shift(n, by, i, y) }";
    const CompiledProgram fused = compile(parse_program(text), {});
    const CompiledProgram apart = compile(parse_program(kept_apart(text)), {});
    ASSERT_LT(fused.program().state().steps.size(), apart.program().state().steps.size());
    for (const int length : {0, 1, 37}) {
      Floats x(length);
      for (float& value : x) value = static_cast<float>(draw() % 19);
      EXPECT_EQ(result_of(fused, x), result_of(apart, x)) << block;
    }
  }
}

TEST(Program, ManyThreadsCallAtOnce) {
  const CompiledProgram compiled = compile(parse_program(kChain), {table()});
  std::atomic<int> wrong = 0;
  const auto call_often = [&](int own) {
    for (int call = 0; call < 300; ++call) {
      const Floats y = result_of(compiled, Floats(2 * (1 + (call * own) % 900), static_cast<float>(own)));
      wrong += int{y.front() != 6.0F * own + 40 || y.back() != 6.0F * own + 80};
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int own = 1; own <= 4; ++own) threads.emplace_back(call_often, own);
  }
  EXPECT_EQ(wrong, 0);
}

TEST(MemoryPlan, KeepsLiveLocalsApartForAnySizes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<program::Lifetime> lifetimes;
    std::vector<std::int64_t> bytes;
    for (std::size_t at = 0, count = random() % 30; at < count; ++at) {
      const std::size_t first = random() % 20;
      lifetimes.push_back({at, static_cast<std::int64_t>(1 + random() % 9), first, first + random() % 6});
      bytes.push_back(static_cast<std::int64_t>(random() % 100));
    }
    std::vector<std::int64_t> offsets(bytes.size());
    const std::int64_t total = program::place(program::plan_memory(lifetimes), bytes, offsets);
    for (std::size_t a = 0; a < bytes.size(); ++a) {
      ASSERT_LE(offsets[a] + bytes[a], total);
      for (std::size_t b = 0; b < a; ++b) {
        const bool are_live = lifetimes[a].first <= lifetimes[b].last && lifetimes[b].first <= lifetimes[a].last;
        const bool are_apart = offsets[a] + bytes[a] <= offsets[b] || offsets[b] + bytes[b] <= offsets[a];
        ASSERT_TRUE(!are_live || are_apart) << "trial " << trial;
      }
    }
  }
}

TEST(Program, RefusesWrongStatementsWithTheirPlace) {
  const std::pair<const char*, const char*> cases[] = {
      {"blur(n, x, y)", "there is no kernel 'blur'"},
      {"scale(n, 1.0, x)", "takes 4 arguments"},
      {"scale(n, 1.0, y, x)", "'x' is only read"},
      {"scale(n, 1.0, y, y)", "cannot be given twice"},
      {"scale(n, n, x, y)", "takes f32, not i64"},
      {"scale(n, x, x, y)", "takes a number"},
      {"local t: f32[2]; scale(3, 1.0, t, y)", "'t' is shorter"},
      {"local x: f32[2]", "already defined"},
      {"constant t: f32[n]", "cannot depend on the call"},
      {"local t: f64[1 << 40, 1 << 40]", "more than 2^44 bytes"},
      {"m = n + 1; hint m near 3", "a hint is for a size"},
      {"hint n near n", "a constant integer"},
      {"for i < n { y[i] = 0.0 }", "a kernel's call"},
  };
  for (const auto& [statement, cause] : cases) {
    const std::string text = kKernels + "program p(size n, in x: f32[n], out y: f32[n]) {\n" + statement + "\n}";
    const auto parse_it = [&] { parse_program(text, "p.lw"); };
    EXPECT_THAT(parse_it, throws<SourceError>(cause));
    EXPECT_THAT(parse_it, throws<SourceError>("p.lw:5:"));
  }
  EXPECT_THAT([] { parse_program("version 2\nprogram p() {}"); }, throws<SourceError>("only version"));
}

TEST(Program, ChecksLengthsThatOnlyACallTells) {
  const CompiledProgram compiled = compile(
      parse_program(kKernels + "program p(size n, by: f32, in x: f32[n], out y: f32[n]) { scale(3, by, x, y) }"));
  EXPECT_THAT(result_of(compiled, {1, 2, 3}), ElementsAre(2, 4, 6));
  EXPECT_THAT([&] { result_of(compiled, {1, 2}); }, throws<UsageError>("'x' is shorter"));
}

TEST(Program, RefusesWrongBindings) {
  const Program chain = parse_program(kChain);
  Floats three(3);
  EXPECT_THAT([&] { compile(chain); }, throws<UsageError>("'table' is not given"));
  EXPECT_THAT([&] { compile(chain, {{{"table", array_of(three)}}}); }, throws<UsageError>("must be f32[2]"));
}

TEST(ProgramBuilder, JoinsKernelsOfOneNameAndOutsideFunctions) {
  const auto times = [](const std::string& by) {
    return parse("kernel k(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * " + by + " } }")[0];
  };
  ProgramBuilder builder("built");
  builder.parameter("n", ParameterKind::Size);
  builder.parameter("by", ParameterKind::Scalar, Type::F32);
  builder.parameter("x", ParameterKind::In, Type::F32, {"n"});
  builder.parameter("y", ParameterKind::Out, Type::F32, {"n"});
  builder.local("t", Type::F32, {"n"});
  builder.call(times("2.0"), {"n", "x", "t"});
  builder.call_outside("a \"sum\"", {"inout t", "n"});
  builder.call(times("3.0"), {"n", "t", "y"});
  const OutsideFunction sum = [](std::span<void* const> arguments) {
    const std::span values(static_cast<float*>(arguments[0]), *static_cast<std::int64_t*>(arguments[1]));
    std::partial_sum(values.begin(), values.end(), values.begin());
  };
  const Program built = parse_program(builder.finish().text());
  EXPECT_THAT(result_of(compile(built, {.functions = {{"a \"sum\"", sum}}}), {1, 2, 3}), ElementsAre(6, 18, 36));
  EXPECT_THAT([&] { compile(built); }, throws<UsageError>("is not given"));
  EXPECT_THAT([&] { save_program(built, {}, "unused"); }, throws<UsageError>("outside function"));
  EXPECT_THROW(builder.local("u", Type::F32, {"1]; local v: f32[1"}), SourceError);
}

class Folder : public testing::Test {
 protected:
  void SetUp() override { save_program(parse_program(kChain), table(), path_); }
  void TearDown() override { fs::remove_all(path_); }

  void expect_refusal(const std::string& cause) const {
    EXPECT_THAT([&] { load_program(path_); }, throws<UsageError>(cause));
  }

  const fs::path path_ = fs::path(testing::TempDir()) / ("program-" + std::to_string(std::random_device()()));
};

TEST_F(Folder, LoadsWithItsObjectAndWithoutIt) {
  const CompiledProgram from_object = load_program(path_);
  fs::resize_file(path_ / "program.o", 100);
  const CompiledProgram from_text = load_program(path_);
  fs::remove_all(path_);
  EXPECT_THAT(result_of(from_object, {1, 2, 3}), ElementsAre(46, 92, 58));
  EXPECT_THAT(result_of(from_text, {1, 2, 3}), ElementsAre(46, 92, 58));
}

TEST_F(Folder, KernelsOfItsObjectHaveNoLimitOnScratchMemory) {
  save_program(parse_program(R"(version 1
kernel spread(size n, in at: i64[2], out y: f32[1]) {
  local sparse: f32[n]
  for i < 2 { sparse[at[i]] = f32(i + 1) }
  y[0] = sparse[max(at[0], at[1])]
}
program large(size n, in at: i64[2], out y: f32[1]) { spread(n, at, y) })"),
               {}, path_);
  const std::int64_t length = (std::int64_t{1} << 30) + 1024;
  std::vector<std::int64_t> at = {0, length - 1};
  Floats y(1);
  load_program(path_).run({{"n", length}, {"at", Array{at.data(), Type::I64, {2}}}, {"y", array_of(y)}});
  EXPECT_THAT(y, ElementsAre(2));
}

TEST_F(Folder, ReadsTextAsAnEditorSavesIt) {
  std::string text = "\xEF\xBB\xBF# edited\r\n";
  for (const char byte : kChain) text += byte == '\n' ? "\r\n" : std::string(1, byte);
  std::ofstream(path_ / "program.lw") << text;
  EXPECT_THAT(result_of(load_program(path_), {1}), ElementsAre(46));
}

TEST_F(Folder, RefusesWeightsThatAreCutOffOrForeign) {
  const fs::path weights = path_ / "weights.safetensors";
  fs::resize_file(weights, fs::file_size(weights) - 1);
  expect_refusal("is cut off");
  std::string other = kChain;
  std::ofstream(path_ / "program.lw") << other.replace(other.find("1.0"), 1, "2");
  expect_refusal("belongs to another program");
  fs::remove(weights);
  expect_refusal("cannot read");
}

TEST_F(Folder, ReplacesOnlyAnEarlierProgram) {
  Floats zeros(2);
  save_program(parse_program(kChain), {{"table", array_of(zeros)}}, path_);
  std::ofstream(path_ / "notes.txt") << "mine";
  EXPECT_THAT([&] { save_program(parse_program(kChain), table(), path_); }, throws<UsageError>("notes.txt"));
  EXPECT_THAT(result_of(load_program(path_), {1}), ElementsAre(6));
}

TEST(ProgramFromC, BuildsCompilesAndRuns) {
  lw_program_builder* builder = nullptr;
  ASSERT_EQ(lw_program_builder_create("c", &builder), LW_OK);
  const char* const extents[] = {"1"};
  const char* const operands[] = {"out y", "2.5"};
  EXPECT_EQ(lw_program_build_parameter(builder, "y", LW_PARAMETER_OUT, LW_F32, extents, 1), LW_OK);
  EXPECT_EQ(lw_program_build_call_outside(builder, "set", operands, 2), LW_OK);
  EXPECT_EQ(lw_program_build_check(builder, nullptr, "m"), LW_USAGE_ERROR);
  lw_program* built = nullptr;
  ASSERT_EQ(lw_program_builder_finish(builder, &built), LW_OK);

  int status = 0;
  const auto set = [](void* user, void* const* arguments, size_t /*count*/) {
    *static_cast<float*>(arguments[0]) = *static_cast<float*>(arguments[1]);
    return *static_cast<int*>(user);
  };
  const lw_outside_function function{"set", set, &status};
  lw_compiled_program* compiled = nullptr;
  ASSERT_EQ(lw_program_compile(built, nullptr, &function, 1, nullptr, &compiled), LW_OK);
  float y = 0;
  const int64_t length = 1;
  const lw_array array{&y, LW_F32, &length, 1};
  lw_arguments* arguments = nullptr;
  ASSERT_EQ(lw_arguments_create(&arguments), LW_OK);
  lw_arguments_set_array(arguments, "y", &array);
  EXPECT_EQ(lw_program_run(arguments, compiled, nullptr), LW_OK);
  EXPECT_EQ(y, 2.5);
  status = 7;
  EXPECT_EQ(lw_program_run(arguments, compiled, nullptr), LW_RUN_ERROR);
  EXPECT_THAT(lw_last_error(), HasSubstr("'set' failed with 7"));
  lw_arguments_free(arguments);
  lw_compiled_program_free(compiled);
  lw_program_free(built);
  lw_program_builder_free(builder);
}

}  // namespace
}  // namespace lanewise
