#include "jit/compiler.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <sstream>

#include "jit/error.h"
#include "tests/jit/kernels.h"

// Null without LeakSanitizer.
extern "C" [[gnu::weak]] void __lsan_disable();  // NOLINT(readability-identifier-naming)
extern "C" [[gnu::weak]] void __lsan_enable();   // NOLINT(readability-identifier-naming)

namespace lanewise::jit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

std::string llvm_ir(const std::string& source) { return compile(source, kForHost, Output::LlvmIr); }

TEST(Compiler, RunsOnEveryIsaOfTheHost) {
  const std::string source = kernel("auto v = Vec<f32, 4>::loadu(x); (v * v + v).store(x);");
  for (const Isa isa : kIsas) {
    if (!host_cpu().runs(isa)) continue;
    EXPECT_THAT(run(load(source, {.isa = isa}), {1, 2, 3, 4}), ElementsAre(2, 6, 12, 20)) << name(isa);
  }
}

TEST_F(ForX86, UsesTheWidestRegistersOfAnyIsa) {
  const std::string source = kernel("auto v = Vec<f32, 16>::loadu(x); (v * v).store(x);");
  EXPECT_THAT(assembly(source, Isa::Sse42), AllOf(HasSubstr("\tmulps\txmm"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(assembly(source, Isa::Avx2), AllOf(HasSubstr("vmulps\tymm"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(assembly(source, Isa::Avx512), AllOf(HasSubstr("vmulps\tzmm"), HasSubstr(".intel_syntax")));
}

TEST_F(ForX86, KeepsAGatherThatTheSourceAsksFor) {
  const std::string source = kernel("*(Data*)x = __builtin_masked_gather(~Bools{}, *(Ints*)x, x + 8);", R"(
    using Bools = bool __attribute__((ext_vector_type(8)));
    using Ints = int __attribute__((ext_vector_type(8)));
    using Data = float __attribute__((ext_vector_type(8)));)");
  EXPECT_THAT(assembly(source, Isa::Avx2), HasSubstr("vgatherdps"));
  EXPECT_THAT(assembly(source, Isa::Avx512), HasSubstr("vgatherdps"));
}

/// AVX-512 code for `access`, of elements `T` at `p` by the indices `i`.
std::string indexed_on_avx512(const std::string& element, const std::string& index, const std::string& access) {
  return assembly(kernel("using T = " + element + "; using I = " + index + R"(;
    T* p = reinterpret_cast<T*>(x);
    const auto i = Vec<I, 8>::loadu(static_cast<I*>(arguments[1]));
    const auto v = Vec<T, 8>::loadu(p);)" +
                         access),
                  Isa::Avx512);
}

TEST_F(ForX86, ScalesAnIndexByTheSizeOfTheElementOnAvx512) {
  const std::string gather = "gather(p, i, i > 3).store(p);";
  EXPECT_THAT(indexed_on_avx512("f32", "i64", gather), ContainsRegex("vgatherqps[^\n]*4\\*zmm"));
  EXPECT_THAT(indexed_on_avx512("f64", "i32", gather), ContainsRegex("vgatherdpd[^\n]*8\\*ymm"));
  const std::string scatter = "scatter(p, i, v, i > 3);";
  EXPECT_THAT(indexed_on_avx512("f32", "i32", scatter), ContainsRegex("vscatterdps[^\n]*4\\*ymm"));
  EXPECT_THAT(indexed_on_avx512("f64", "i32", scatter), ContainsRegex("vscatter[dq]pd[^\n]*8\\*[yz]mm"));
  EXPECT_THAT(indexed_on_avx512("f64", "i64", scatter), ContainsRegex("vscatterqpd[^\n]*8\\*zmm"));
  EXPECT_THAT(indexed_on_avx512("f32", "i64", scatter), AllOf(ContainsRegex("4\\*r"), Not(HasSubstr("vscatter"))));
}

TEST_F(ForX86, FusesOnlyUnderContract) {
  const std::string source = kernel("auto v = Vec<f32, 8>::loadu(x); (v * v + v).store(x);");
  EXPECT_THAT(assembly(source, Isa::Avx2), Not(HasSubstr("vfmadd")));
  EXPECT_THAT(assembly(source, Isa::Avx2, /*contract=*/true), HasSubstr("vfmadd"));
}

TEST_F(ForX86, TreatsPrecompiledAndFreshInstancesAlike) {
  // jit/instances.h lists the first of these, and not the second.
  for (const std::string type : {"Vec<f32, 8>", "Vec<f32, 2>"}) {
    const std::string source = kernel("auto v = " + type + "::loadu(x); maximum(v * v + v, 0.0f).store(x, 2);");
    EXPECT_THAT(llvm_ir(source), AllOf(Not(HasSubstr("@_Z")), Not(HasSubstr("contract")))) << type;
    EXPECT_THAT(assembly(source, Isa::Avx2, /*contract=*/true), HasSubstr("vfmadd")) << type;
    // A constant bound takes the short form of `maximum`, which the instance must have left open.
    EXPECT_THAT(assembly(source, Isa::Avx2), AllOf(HasSubstr("vmaxps"), Not(HasSubstr("vcmp")))) << type;
    EXPECT_THAT(run(load(source), {2, -0.5, 3, 0, 0, 0, 0, 0}), ElementsAre(6, 0, 3, 0, 0, 0, 0, 0)) << type;
  }
}

TEST_F(ForX86, ReadsTheCapturesOfATaskOnce) {
  const std::string source = kernel(R"(
    const float a = x[0];
    parallel_for(static_cast<Runtime*>(arguments[1]), 0, 100000, 1, [=](i64 begin, i64 end) {
      for (i64 i = begin; i < end; i += 8) (Vec<f32, 8>::loadu(x + i) * a).store(x + i);
      return kOk;
    });)");
  EXPECT_THAT(assembly(source, Isa::Avx2), ContainsRegex("vbroadcastss.*Loop Header.*vmulps"));
}

TEST(Compiler, EmbedsMathThatContractionLeavesAlone) {
  const std::string source = kernel(R"(
    for (int i = 0; i < 256; i += 8) tanh(exp(sin(Vec<f32, 8>::loadu(x + i)))).store(x + i);)");
  std::vector<float> inputs(256);
  std::iota(inputs.begin(), inputs.end(), 0.0F);
  for (const Isa isa : kIsas) {
    if (!can_compile(isa)) continue;
    EXPECT_EQ(assembly(source, isa, /*contract=*/true), assembly(source, isa)) << name(isa);
    if (!host_cpu().runs(isa)) continue;
    const std::vector<float> results = run(load(source, {.isa = isa}), inputs);
    for (int i = 0; i < 256; ++i) EXPECT_NEAR(results[i], std::tanh(std::exp(std::sin(i))), 1e-6) << name(isa);
  }
}

TEST(Compiler, LetsSignedIntegersWrap) {
  EXPECT_THAT(run(load(kernel("int n = int(x[0]) + 2147483646; x[0] = n + 1 > n;")), {1}), ElementsAre(0));
}

TEST(Compiler, DissolvesWrappersAndKeepsAccumulatorsInRegisters) {
  const std::string source = kernel(R"(
    Sums sums;
    for (long i = 0; i < long(x[0]); i += 16) sums.add(x + i);
    (sums.parts[0] + sums.parts[1]).store(x);)",
                                    R"(
    struct Sums {
      Vec<f32, 8> parts[2] = {Vec<f32, 8>(0.0f), Vec<f32, 8>(0.0f)};
      void add(const float* p) { for (int k = 0; k < 2; ++k) parts[k] = parts[k] + Vec<f32, 8>::loadu(p + 8 * k); }
    };)");
  EXPECT_THAT(llvm_ir(source), AllOf(HasSubstr("phi <8 x float>"), Not(HasSubstr("alloca")), Not(HasSubstr("@_Z"))));
}

TEST_F(ForX86, HoistsInvariantWorkAndAlignsTheLoop) {
  const std::string source = kernel(R"(
    const float a = x[0], b = x[1];
    for (long i = 0; i < 100000; ++i) x[i] += a / b;)");
  EXPECT_THAT(assembly(source, Isa::Avx2), ContainsRegex("vdivss.*\\.p2align\t5.*Loop Header.*vaddss"));
}

TEST_F(ForX86, AlignsTheStackForSpilledVectors) {
  const std::string source = kernel(R"(
    const auto v = Vec<f32, 16>::loadu(x);
    reinterpret_cast<void (*)()>(arguments[1])();
    v.store(x + 16);)");
  EXPECT_THAT(assembly(source, Isa::Avx2), HasSubstr("rsp, -32"));
  EXPECT_THAT(assembly(source, Isa::Avx512), HasSubstr("rsp, -64"));
}

TEST(Compiler, LeavesNoinlineAndRecursiveFunctionsAsCalls) {
  const std::string source = kernel("x[0] = twice(steps(int(x[0])));", R"(
    [[gnu::noinline]] static float twice(float a) { return a + a; }
    inline int steps(int n) { return n == 1 ? 0 : 1 + steps(n % 2 ? 3 * n + 1 : n / 2); })");
  EXPECT_THAT(llvm_ir(source), ContainsRegex("call [^\n]*twice"));
  EXPECT_THAT(run(load(source), {6}), ElementsAre(16));
}

TEST_F(ForX86, SharesNoSymbolButTheEntry) {
  const std::string source = kernel("x[0] = sin(twice(x[0])) + kTable[int(x[1])];", R"(
    inline constexpr float kTable[] = {1, 5, 2};
    float factor = 2;
    [[gnu::noinline]] float scaled(float a) { return factor * a; }
    [[gnu::noinline]] inline float twice(float a) { return scaled(a); })");
  EXPECT_THAT(assembly(source, Isa::Avx2),
              AllOf(HasSubstr("kTable"), Not(HasSubstr(".weak")), Not(ContainsRegex("\\.globl.*\\.globl"))));
}

TEST(Compiler, TunesForTheHostOnlyWhenAllowed) {
  const auto tuned = [](Tuning tuning) { return compile(kernel("x[0] *= 3;"), kForHost, Output::LlvmIr, tuning); };
  EXPECT_THAT(tuned(Tuning::Host), HasSubstr("\"tune-cpu\"=\"" + host_cpu().name));
  EXPECT_THAT(tuned(Tuning::Generic), HasSubstr("\"tune-cpu\"=\"generic"));
}

std::string instructions_of(const std::string& assembly) {
  std::istringstream lines(assembly);
  std::string instructions;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('\t') && !line.starts_with("\t.")) instructions += line + '\n';
  }
  return instructions;
}

TEST_F(ForX86, GivesInlinedCodeTheLineOfItsCall) {
  const std::string source = kernel(R"(parallel_for(static_cast<Runtime*>(arguments[1]), 0, 999, 1, [=](i64 i, i64) {
      sqrt(Vec<f32, 8>::loadu(x + i)).store(x + i);
      (Vec<f32, 2>::loadu(x + 9 * i) / 3.0f).store(x);
      sin(Vec<f32, 8>::loadu(x + i)).store(x + i);
      return kOk;
    });)");
  const std::string with_lines = compile(source, {.isa = Isa::Avx2}, Output::AssemblyWithLines);
  EXPECT_THAT(with_lines,
              AllOf(ContainsRegex("\\.loc\t1 7 [^\n]*\n\tvsqrtps"),
                    ContainsRegex("\\.loc\t1 8 [^\n]*\n(\t[a-z][^\n]*\n)*\tvdivps"), Not(HasSubstr(".loc\t2"))));
  EXPECT_EQ(instructions_of(with_lines), instructions_of(assembly(source, Isa::Avx2)));
}

TEST(Compiler, GivesTheSameObjectEveryTime) {
  const std::string source = kernel("x[0] *= 3;");
  EXPECT_EQ(compile(source, kForHost, Output::Object), compile(source, kForHost, Output::Object));
}

TEST(Compiler, ThrowsDiagnosticsAndPrintsNothing) {
  const auto fails_with = [](const std::string& source, const char* message) {
    if (__lsan_disable != nullptr) __lsan_disable();  // A failed compile leaks on purpose.
    EXPECT_THAT([&] { compile(source, kForHost, Output::Object); }, ThrowsMessage<Error>(HasSubstr(message)));
    if (__lsan_enable != nullptr) __lsan_enable();
  };
  ::testing::internal::CaptureStderr();
  fails_with(kernel("y = 1;"), "kernel.cpp:6:1: error: use of undeclared identifier 'y'");
  fails_with("#include <stdio.h>\n", "'stdio.h' file not found");
  fails_with(std::string("#include \"") + __FILE__ + "\"\n", "file not found");
  fails_with(kernel("asm(\"nonsense\");"), "instruction mnemonic");
  // LLVM treats an instruction that the ISA lacks as a fatal error.
  fails_with(kernel("x[0] = foreign(x[0], x[1]);", "int foreign(int, int) asm(\"llvm.riscv.clmul.i32\");"),
             "Cannot select");
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(run(load(kernel("x[0] += 1;")), {1}), ElementsAre(2));
}

}  // namespace
}  // namespace lanewise::jit::testing
