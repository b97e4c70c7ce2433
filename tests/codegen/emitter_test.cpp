#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <regex>

#include "bench/source.h"
#include "bench/suite/process.h"
#include "tests/codegen/examine.h"
#include "tests/jit/scratch_folder.h"

namespace lanewise::testing {
namespace {

using ::testing::ContainsRegex;

constexpr std::array kTargets{Target::Sse42, Target::Avx2, Target::Avx512};
const Options kAlways{.vectorize = Vectorize::Always};

/// A loop of `length` iterations, over buffers that end where it does.
std::string loop(const std::string& body, const std::string& length = "1024") {
  return fmt::format(
      "# input ids in 0 63\nkernel k(size n, in x: f32[{0}], in wide: f32[3 * ({0})], in table: f32[64], in ids: "
      "i32[{0}], "
      "inout y: f32[{0}], out small: i32[{0}], out large: i64[{0}]) {{\n  for i < {0} {{\n{1}\n}} }}",
      length, body);
}

std::string assembly(Target target, const std::string& body) {
  return text_of(loop(body), Format::Assembly, {.target = target, .vectorize = Vectorize::Always});
}

/// The instruction, on the widest registers of the target.
auto uses(Target target, const std::string& instruction) {
  const char* registers = target == Target::Sse42 ? "xmm" : target == Target::Avx2 ? "ymm" : "zmm";
  return ContainsRegex(fmt::format("({})[ \t][^\n]*{}", instruction, registers));
}

TEST(Math, RunsTheRegistersOfAWideVectorInStep) {
  for (const Target target : {Target::Avx2, Target::Avx512}) {
    const std::string code = assembly(target, "y[i] = exp(x[i])");
    const std::string kernel = code.substr(0, code.find("End function"));
    EXPECT_THAT(kernel, uses(target, "vfmadd[0-9]+ps"));
    // Three steps of one polynomial in a row.
    const std::regex chain(R"(vfmadd\d+ps\t(\w+),.*\n(\tvfmadd\d+ps\t\1,.*\n){2})");
    EXPECT_FALSE(std::regex_search(kernel, chain));
  }
}

TEST(Math, TakesTheSlowPathForOneLaneOfAWideVector) {
  EXPECT_TRUE(
      runs_right(loop("y[i] = exp(select(i % 37 == 36, 88.5, x[i])) + log(select(i % 41 == 0, 1e-40, 2.0 + x[i]))")));
}

TEST(Always, LeavesNoLoopOfTheBenchmarksScalar) {
  for (const auto& file : bench::loop_files(LANEWISE_SOURCE_DIR "/bench/kernels")) {
    for (const Target target : kTargets) {
      for (const auto& each :
           report_on(bench::read_source(file).text, {.target = target, .vectorize = Vectorize::Always}).loops)
        EXPECT_GT(each.lanes, 1) << file << ", line " << each.line;
    }
  }
}

TEST(Instructions, IndexArithmeticIsVectorCode) {
  for (const Target target : kTargets) {
    EXPECT_THAT(assembly(target, "small[i] = i32(i * i) + ids[i]"), uses(target, "pmulld|pmaddwd"));
    EXPECT_THAT(assembly(target, "large[i] = i * 0x100000001 + i64(ids[i])"), uses(target, "paddq"));
    const std::string division = assembly(target, "small[i] = ids[i] // 7 + i32(i % 1000)");
    EXPECT_THAT(division, uses(target, "pmulu?dq"));
    EXPECT_THAT(division, Not(ContainsRegex("\ti?div[lq]?\t")));
  }
}

TEST(Instructions, ConditionsAreMasks) {
  const std::string body = "if i > i64(ids[i]) { y[i] = x[i] }";
  EXPECT_THAT(assembly(Target::Sse42, body), uses(Target::Sse42, "pcmpgtd"));
  EXPECT_THAT(assembly(Target::Avx2, body), uses(Target::Avx2, "vp?maskmov(ps|d)"));
  EXPECT_THAT(assembly(Target::Avx512, body), ContainsRegex("zmm[^\n]*\\{%?k[1-7]\\}"));
}

TEST(Instructions, AGatherFeedsVectorCode) {
  const std::string gather = "y[i] = wide[i64(ids[i])] * x[i]";
  EXPECT_THAT(assembly(Target::Avx512, gather), uses(Target::Avx512, "vgatherdps"));
  for (const Target target : kTargets) EXPECT_THAT(assembly(target, gather), uses(target, "mulps"));
}

TEST(Instructions, FixedPatternsAreShuffles) {
  for (const Target target : kTargets) {
    for (const char* body : {"y[i] = x[1023 - i]", "y[i] = x[i // 2]", "y[i] = wide[2 * i]"}) {
      const std::string text = assembly(target, body);
      EXPECT_THAT(text, uses(target, "(perm|shuf|unpck)[a-z0-9]*")) << body;
      EXPECT_THAT(text, Not(ContainsRegex("gather|insertps"))) << body;
    }
  }
}

TEST(Switches, EachTechniqueChangesTheCodeButNotTheResult) {
  for (const auto& [name, body] : std::initializer_list<std::pair<std::string, std::string>>{
           {"shuffles", "y[i] = x[i // 2]"},
           {"permutes", "y[i] = x[i64(f32(i) * 0.37)]"},
           {"narrow", "y[i] = f32(i * i)"},
           {"multiply_to_divide", "small[i] = ids[i] // 7"},
           {"unroll_vectors", "y[i] = x[i]"},
       }) {
    const Options without{.vectorize = Vectorize::Always, .disable = {name}};
    EXPECT_NE(text_of(loop(body), Format::Cpp, kAlways), text_of(loop(body), Format::Cpp, without)) << name;
    EXPECT_TRUE(runs_right(with(loop(body), "n", 0), without)) << name;
  }
}

constexpr std::array kAccesses{
    "y[i] = x[i] + 1.0; large[i] = i",
    "y[i] = y[i] + x[n - 1 - i] + x[i // 2]",
    "y[n - 1 - i] = wide[3 * i + 2] - wide[3 * (i // 3) + 2 - i % 3]",
    "y[i] = x[i64(f32(i) * 0.99)] + table[i64(ids[i])]",
    "if ids[i] > 20 { y[i] += if i + 1 < n { x[i + 1] } else { 0.0 } }; small[i // 4] += 64 // (ids[i] + 1)",
};

TEST(Tails, OfEveryLengthStayInsideTheirBuffers) {
  for (const Target target : kTargets) {
    for (const char* body : kAccesses)
      EXPECT_TRUE(runs_right_up_to(70, loop(body, "n"), {.target = target, .vectorize = Vectorize::Always}));
  }
}

TEST(Tails, OfEveryConstantLengthStayInsideTheirBuffers) {
  for (int length = 1; length <= 17; ++length) {
    const std::string body =
        fmt::format("y[{0} - 1 - i] = wide[3 * i + 2] + x[{0} - 1 - i] + x[i // 3]; large[i] = i", length);
    EXPECT_TRUE(runs_right_up_to(0, loop(body, std::to_string(length)), kAlways));
  }
}

TEST(Tails, AddNothingToReductions) {
  const std::string source = R"(# input x in 1 99
    kernel k(size n, in x: i32[n], out y: i32[4], out at: i64[1]) {
      for i < n {
        sum = reduce_sum(x[i] + 1); product = reduce_prod(x[i] | 1); top = reduce_max(-x[i])
        least, where = reduce_argmin(x[i], i)
      }
      y[0] = sum; y[1] = product; y[2] = top; y[3] = least; at[0] = where
    })";
  for (const Target target : kTargets) EXPECT_TRUE(runs_right_up_to(70, source, {.target = target}));
}

TEST(Errors, NameTheLineAndTheValueInAnyLane) {
  for (const auto& [body, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"y[i] = x[select(i == n, 5000, i)]", "line 4: offset 5000 is outside x, which has 21 elements"},
           {"large[i] = index(select(i == n, -3, i), 21)", "line 4: index -3 is out of range for size 21"},
           {"large[i] = 77 // (i - n)", "line 4: integer division of 77 by zero"},
           {"check i != n, \"not {value}\"", "line 4: check failed: not {value}"},
       }) {
    for (const int failing : {0, 13, 20})
      EXPECT_EQ(failure_of(with(loop(body, "21"), "n", failing), kAlways), "kernel 'k', " + message);
    EXPECT_EQ(failure_of(with(loop(body, "21"), "n", 21), kAlways), "") << "a lane past the end failed";
  }
}

TEST(Errors, RefuseASizeOutOfRange) {
  EXPECT_THAT(failure_of(with(loop(""), "n", -1)), HasSubstr("size n is -1"));
  EXPECT_THAT(failure_of(with(loop(""), "n", (1LL << 48) + 1)), HasSubstr("size n is 281474976710657"));
}

TEST(UnusualSizes, GetTheGeneralVersion) {
  const std::string source = loop("large[i] = (i + n) % 1000 + (i * n * n) // 3; y[i] = f32(i + n)", "21");
  ASSERT_THAT(report_on(source).assumptions, Not(IsEmpty()));
  for (const std::int64_t n : {5LL, (1LL << 31) - 10, 1LL << 32, 1LL << 48})
    EXPECT_TRUE(runs_right(with(source, "n", n), kAlways));
}

TEST(UnusualSizes, AnAssumedBoundIsStillReportedAndNothingRunsTwice) {
  const std::string source = "kernel k(size n, inout y: i32[40]) { y[0] += 1\n for 1 <= i < n - 9 { y[i + 5] += 1 } }";
  ASSERT_THAT(only_loop(source).checks, IsEmpty());
  EXPECT_TRUE(runs_right(with(source, "n", 44)));
  EXPECT_THAT(failure_of(with(source, "n", 45)), HasSubstr("line 2: offset 40 is outside y"));
  EXPECT_TRUE(runs_right(with(loop("y[i] += 1.0; large[i] += (i + n) // 3", "21"), "n", 1LL << 40)));
}

/// Its names are words of C++, macros, and the names that the emitter itself uses.
constexpr const char* kAwkward = R"loop(# input int = 21
# input Vec in 0 20
kernel main(size int, in Vec: i64[int], in runtime: f32[int], out __LINE__: f32[int], out i64: i64[int], NULL: f32) {
  for count < int {
    _ = runtime[Vec[count]] * NULL; _Pragma = _ + _; linux = max(_Pragma, _); cast = linux * linux; task = cast + cast
    @"a\\" __LINE__[count] = task * task
    @"*/ ??/" for first < int { kOk = reduce_sum(Vec[first] // (count + 1)) }
    i64[count] = kOk
    @"x\"); }\n#error label\n\\" check Vec[count] < 99, "\"); }\n#error ??/ %s {} \\"
  }
})loop";

TEST(UserText, NamesDisturbNothing) { EXPECT_TRUE(runs_right(kAwkward, kAlways)); }

TEST(UserText, MessagesAndLabelsComeBackAsTheyWere) {
  const std::string source = R"loop(kernel k(in x: u8[9]) {
    @"\n#error \\" for i < 9 { @"x\"); }\n#error é \\" check i != 4, "\"); }\n#error ??/ %s {} {limit} \\" }
  })loop";
  EXPECT_EQ(failure_of(source, kAlways),
            "kernel 'k', x\"); }\n#error é \\: check failed: \"); }\n#error ?\?/ %s {} {limit} \\");
}

using EmittedCpp = jit::testing::ScratchFolder;

TEST_F(EmittedCpp, BuildsWithOtherCompilers) {
  std::vector<Kernel> kernels = parse(kAwkward);
  for (const char* name : {"softmax", "reflection_pad", "embedding_bag", "histogram", "dropout"})
    kernels.push_back(bench::read_source(fmt::format(LANEWISE_SOURCE_DIR "/examples/{}.loop", name)).kernels[0]);
  const std::string file = folder / "kernels.cpp";
  std::ofstream(file) << emit(kernels, Format::Cpp, {.target = Target::Avx2});
  for (const char* compiler : {"g++", LANEWISE_CLANG}) {
    const bench::Finished finished =
        bench::run_process({compiler, "-std=c++20", "-march=x86-64-v3", "-Wno-psabi", "-I", LANEWISE_SOURCE_DIR, "-I",
                            LANEWISE_XSIMD_DIR, "-c", file, "-o", file + ".o"});
    EXPECT_EQ(finished.status, 0) << compiler << "\n" << finished.errors;
  }
}

}  // namespace
}  // namespace lanewise::testing
