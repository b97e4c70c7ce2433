// The vector library becomes NEON instructions, and not work on one lane after another.

#include <elf.h>
#include <gmock/gmock.h>

#include <fstream>
#include <lanewise/lanewise.hpp>
#include <sstream>

#include "jit/error.h"
#include "tests/jit/kernels.h"

namespace lanewise::jit::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

/// The assembly from the loop that stores `expression` on. In it, `A(T)` and `B(T)` are eight lanes of two inputs.
std::string loop_over(const std::string& expression) {
  const std::string declarations = R"(
    #define A(T) Vec<T, 8>::loadu(static_cast<const T*>(arguments[1]) + i)
    #define B(T) Vec<T, 8>::loadu(static_cast<const T*>(arguments[2]) + i)
    template <class T, int N> void put(Vec<T, N> v, void* to, i64 i) { v.store(static_cast<T*>(to) + i); })";
  const std::string body = "const i64 n = *static_cast<i64*>(arguments[3]); const Divider<u32> divider(n);" +
                           ("for (i64 i = 0; i < n; i += 8) put(" + expression + ", x, i);");
  const std::string assembly = compile(kernel(body, declarations), {.isa = Isa::Neon}, Output::Assembly);
  std::string loop = assembly.substr(assembly.rfind("Loop Header"));
  // A math function is called for unusual arguments, in a block after the loop's end.
  const std::size_t call = loop.find("\tbl\tlanewise_math");
  if (call == std::string::npos) return loop;
  const std::size_t block = loop.rfind("\n.LBB", call);
  return block == std::string::npos ? loop : loop.substr(0, block);
}

struct Case {
  const char* expression;
  const char* instruction;
};

constexpr Case kCases[] = {
    {"maximum(A(f32), B(f32))", "fmax\tv"},
    {"minimum(A(f64), 1.0)", "fmin\tv"},
    {"select(A(f32) < B(f32), A(i16), B(i16))", "(bsl|bit|bif)\tv"},
    {"round(A(f32))", "frintn\tv"},
    {"cast<f32>(A(f16))", "fcvtl2\tv"},
    {"cast<f16>(A(f32))", "fcvtn2\tv"},
    {"cast<f32>(A(bf16))", "shll2\tv"},
    {"cast<bf16>(A(f32))", "addhn2\tv"},
    {"cast<u8>(A(f32))", "fcvtzs\tv"},
    {"cast<i64>(A(f32))", "fcvtzs\tv[0-9]+\\.2d"},
    {"cast<f64>(A(u64))", "ucvtf\tv[0-9]+\\.2d"},
    {"cast<i16>(minimum(maximum(A(i32), -32768), 32767))", "sqxtn2\tv"},
    {"shift_right(A(i32), B(i32))", "sshl\tv"},
    {"permute(A(f32), B(i32))", "tbl\tv"},
    {"permute(A(f64), B(i32))", "tbl\tv"},
    {"floordiv(A(u32), divider)", "umull2\tv.*addhn2\tv"},
    {"floormod(A(i64), Divider<i64>(1000003))", "sm(ull|lal)2?\tv"},
    {"rand(n, A(u32))", "umull2\tv"},
    {"cast<f64>(A(u8))", "ushll2\tv"},
    {"cast<f32>(low_half(A(i32)) + cast<i32>(low_half(A(f32)) < low_half(B(f32))))", "scvtf\tv"},
    {"rsqrt(A(f32))", "fsqrt\tv.*fdiv\tv"},
    {"exp(A(f32))", "fmla\tv"},
};

class Neon : public ::testing::Test {
  void SetUp() override {
    if (!can_compile(Isa::Neon)) GTEST_SKIP() << "this build has no NEON target";
  }
};

TEST_F(Neon, OperationsStayInVectorRegisters) {
  const char* lane_move_or_call = "mov\t([wx][0-9]+, v|v[0-9]+\\.[bhsd]\\[|[sd][0-9]+, v)|\tbl\t";
  for (const auto& [expression, instruction] : kCases) {
    EXPECT_THAT(loop_over(expression), AllOf(ContainsRegex(instruction), Not(ContainsRegex(lane_move_or_call))))
        << expression;
  }
}

TEST_F(Neon, InterleavedFieldsTakeOneInstruction) {
  std::ostringstream text;
  text << std::ifstream(LANEWISE_STRUCTURES).rdbuf();
  for (const Kernel& each : parse(text.view())) {
    const std::string instruction = each.name().substr(0, each.name().find('_'));
    if (instruction == "edge") continue;
    EXPECT_THAT(emit({&each, 1}, Format::Assembly, {.target = Target::Neon, .vectorize = Vectorize::Always}),
                HasSubstr('\t' + instruction + '\t'))
        << each.name();
  }
}

TEST_F(Neon, FusesOnlyUnderContract) {
  const std::string source = kernel("auto v = Vec<f32, 4>::loadu(x); (v * v + v).store(x);");
  EXPECT_THAT(compile(source, {.isa = Isa::Neon}, Output::Assembly), Not(HasSubstr("fmla")));
  EXPECT_THAT(compile(source, {.isa = Isa::Neon, .contract = true}, Output::Assembly), HasSubstr("fmla"));
}

TEST(Targets, AreCompiledForOrRefusedByName) {
  for (const Isa isa : kIsas) {
    const auto make_object = [isa] { return compile(kernel(""), {.isa = isa}, Output::Object); };
    if (can_compile(isa)) {
      constexpr std::size_t kElfMachineAt = 18;
      EXPECT_EQ(static_cast<unsigned char>(make_object().at(kElfMachineAt)), isa == Isa::Neon ? EM_AARCH64 : EM_X86_64);
    } else {
      EXPECT_THAT(make_object, ThrowsMessage<Error>(HasSubstr(name(isa))));
    }
  }
}

}  // namespace
}  // namespace lanewise::jit::testing
