// Faults of LLVM 22 that lanewise avoids. The tests for AVX-512 read the assembly, so that any CPU can run them.

#include <gmock/gmock.h>

#include "tests/jit/kernels.h"

namespace lanewise::jit::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

using OnAvx512 = ForX86;

std::string for_avx512(const std::string& body) { return assembly(kernel(body), Isa::Avx512); }

TEST_F(OnAvx512, OneNarrowedLaneIsStoredInItsOwnWidth) {
  struct Narrowing {
    const char* types;
    const char* too_wide;
  };
  for (const auto& [types, too_wide] : {Narrowing{"using From = i16; using To = i8;", "\tword"},
                                        {"using From = i32; using To = u8;", "\tdword"},
                                        {"using From = i32; using To = i16;", "\tdword"},
                                        {"using From = i64; using To = i32;", "\tqword"}}) {
    for (const char* store : {"v.store(to, 1);", "v.store(to, second);"}) {
      const std::string text = for_avx512(std::string(types) + R"(
        const auto v = cast<To>(abs(Vec<From, 8>::loadu(reinterpret_cast<From*>(x))));
        const auto second = Mask<8>::of(false, true, false, false, false, false, false, false);
        To* to = static_cast<To*>(arguments[1]);)" +
                                          store);
      EXPECT_THAT(text, Not(HasSubstr(too_wide))) << types << store;
    }
  }
}

TEST_F(OnAvx512, ABlendDoesNotBecomeAMaskedStore) {
  const std::string text = for_avx512(R"(
    const auto v = Vec<i32, 16>::loadu(reinterpret_cast<i32*>(x));
    u8* to = static_cast<u8*>(arguments[1]);
    select(v > 3, cast<u8>(v), Vec<u8, 16>::loadu(to)).store(to);)");
  EXPECT_THAT(text, Not(ContainsRegex("\\] \\{k[1-7]\\},")));
}

TEST_F(OnAvx512, AMaskedLoadIsAnInstructionOfItsOwn) {
  for (const char* use : {"V::loadu(p, active) * places", "permute(V::loadu(p, active), places)",
                          "permute(select(active, V::loadu(p), V(0)), places)"}) {
    const std::string text = for_avx512(R"(
      using V = Vec<i32, 16>;
      i32* p = static_cast<i32*>(arguments[1]);
      const V places = V::loadu(p + 32);
      const Mask<16> active = places > 3;
      select(active, )" + std::string(use) +
                                        ", V(0)).store(p + 64);");
    EXPECT_THAT(text, ContainsRegex("\tvmov[a-z0-9]+\tzmm[0-9]+ \\{k[1-7]\\} \\{z\\}, zmmword ptr")) << use;
  }
}

TEST_F(OnAvx512, AMaskedJoinOfBitsHasNoOperandInMemory) {
  const std::string text = for_avx512(R"(
    const auto a = Vec<i32, 16>::loadu(static_cast<i32*>(arguments[1]));
    const auto b = Vec<i32, 16>::loadu(static_cast<i32*>(arguments[2]));
    select(Vec<f32, 16>::loadu(x) > 0.0f, (a & 15) | (b & -16), b).store(reinterpret_cast<i32*>(x));)");
  EXPECT_THAT(text, HasSubstr("vpternlog"));
  EXPECT_THAT(text, Not(ContainsRegex("vpternlog[^\n]*\\{k[1-7]\\},[^\n]*ptr")));
}

TEST_F(OnAvx512, AMaskOutlivesTheReadingOfItsBits) {
  const std::string text = for_avx512(R"(
    const Mask<8> negative = signbit(Vec<f32, 8>::loadu(x));
    x[0] = f32(first_lane(negative));
    Vec<f32, 8>(1.0f).store(x + 8, negative & (Vec<f32, 8>::loadu(x + 8) > 1.0f));)");
  EXPECT_THAT(text, ContainsRegex("\t(vpmovd2m|vpcmpgtd)\tk[1-7],"));
}

TEST(InAHugeFunction, ASelectByAComplementTakesTheRightSide) {
  // Only there does the comparison reach instruction selection as it was written.
  std::string padding;
  for (int store = 0; store < 31'000; ++store) padding += "*idle = 0;\n";
  const LoadedCode code = load(kernel(R"(
    static i8 seen[2];
    volatile i8* const idle = seen;
    i8* const bytes = reinterpret_cast<i8*>(x + 1);
    const i8 ones = i8(x[0]) | i8(-2);
    const i8 complement = ~ones;
    bytes[0] = ones;
    bytes[1] = complement;
    x[2] = f32(select(complement != 0, i32(x[2]), 7));)" +
                                      padding));
  EXPECT_EQ(run(code, {2, 0, 100})[2], 100);
  EXPECT_EQ(run(code, {3, 0, 100})[2], 7);
}

}  // namespace
}  // namespace lanewise::jit::testing
