// What `emit` makes for other compilers. client.c tests the entry points themselves.

#include <gmock/gmock.h>

#include <fstream>

#include "aot/standalone.h"
#include "bench/inputs.h"
#include "bench/suite/process.h"
#include "tests/jit/scratch_folder.h"
#include "vec/standalone/buffer.h"
#include "vec/standalone/message.h"

namespace lanewise {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string kClient = LANEWISE_SOURCE_DIR "/tests/aot/client.loop";

class AheadOfTime : public jit::testing::ScratchFolder {
 protected:
  /// Runs in the folder, with `lanewise` on the path, and the headers where compilers and pkg-config look.
  bench::Finished shell(const std::string& script) const {
    write("lanewise-vec.pc",
          "Name: vec\nDescription:\nVersion: 1\nCflags: -I" LANEWISE_SOURCE_DIR " -I" LANEWISE_XSIMD_DIR "\n");
    return bench::run_process(
        {"env", "-C", folder, "sh", "-ec", "export PATH='" LANEWISE_BIN_DIR "':$PATH PKG_CONFIG_PATH=.\n" + script});
  }

  void write(const std::string& name, const std::string& text) const { std::ofstream(folder / name) << text; }
};

TEST(Signatures, DifferWhereKernelsShareAName) {
  const std::vector<Kernel> parsed = parse("kernel a() {}\nkernel a_2() {}");
  std::vector<std::string> names;
  for (const auto& each : aot::signatures(std::vector{parsed[0], parsed[0], parsed[1]})) names.push_back(each.function);
  EXPECT_THAT(names, ElementsAre("lwk_a", "lwk_a_3", "lwk_a_2"));
}

TEST(Signatures, RefuseAPrefixThatCouldCollide) {
  for (const char* prefix : {"", "e", "_", "9_", "a-b_", "lw_", "lanewise_math_"}) {
    EXPECT_THROW(aot::signatures(parse("kernel xp() {}"), prefix), UsageError) << prefix;
  }
}

TEST(Messages, AreCutAfterAWholeCharacter) {
  std::string accents;
  for (int i = 0; i < standalone::kMessageBytes; ++i) accents += "é";
  standalone::Error error{};
  standalone::report("ab", accents.c_str(), &error);
  EXPECT_EQ(error.message, "kernel 'ab'" + accents.substr(0, 496) + "...");
}

TEST(Messages, FillInNumbersButNotInNames) {
  standalone::Error error{};
  standalone::Message message = standalone::message_about("k", error);
  standalone::append_failure(message, {"line 1", "{value} is outside {{value}}, of {limit}", false}, 7, 3);
  EXPECT_STREQ(error.message, "kernel 'k', line 1: 7 is outside {value}, of 3");
}

TEST_F(AheadOfTime, OnlyAKernelWithAssumptionsHasAGeneralVersion) {
  const std::string source = aot::c_source(aot::signatures(bench::read_source(kClient).kernels), {});
  EXPECT_THAT(source, AllOf(HasSubstr("lanewise_general_lwk_hash"), Not(HasSubstr("lanewise_general_lwk_exp"))));
}

TEST_F(AheadOfTime, AnObjectShowsItsEntryPointsAlone) {
  write("k.o", emit(bench::read_source(kClient).kernels, Format::Object, {.target = Target::Avx2}));
  EXPECT_EQ(shell("nm -g -j k.o | grep -v '^mem\\|_GLOBAL_OFFSET' | LC_ALL=C sort | xargs").output,
            "free lwk_every_scalar lwk_exp lwk_halve lwk_hash lwk_hash_rows lwk_look_up lwk_main lwk_scratch malloc\n");
}

TEST_F(AheadOfTime, AnEntryPointUsesNoneOfItsTargetsInstructions) {
  const bench::Finished listing = shell("lanewise emit '" + kClient + "' --format object --target avx512 -o k.o\n" +
                                        "objdump --disassemble=lwk_every_scalar k.o");
  EXPECT_THAT(listing.output, AllOf(HasSubstr("\tmovsd"), Not(HasSubstr("\tv"))));
}

TEST_F(AheadOfTime, TheHeaderIsAlsoCppAndGoesWithTheCApis) {
  write("k.h", emit(bench::read_source(kClient).kernels, Format::Header));
  write("use.cpp",
        "#include <cerrno>\n#include <cstdio>\n#include \"k.h\"\n#include <lanewise.h>\n#include \"k.h\"\nauto* f = "
        "lwk_main;\n");
  EXPECT_THAT(
      shell("g++ -Wall -pedantic -Werror -I '" LANEWISE_SOURCE_DIR "/api/include' -c use.cpp; nm -u use.o").output,
      HasSubstr(" lwk_main\n"));
}

TEST_F(AheadOfTime, MisplacedOptionsAreRefused) {
  for (const char* options : {"--prefix a_", "--format object --arg n=1", "--format benchmark --arg ids=ids.npy",
                              "--format benchmark --arg absent=1", "--format benchmark --arg b=300"}) {
    EXPECT_EQ(shell("lanewise emit '" + kClient + "' " + options).status, 2) << options;
  }
}

TEST_F(AheadOfTime, TheSourceIsNotOverwritten) {
  write("k.loop", "kernel k() {}");
  EXPECT_EQ(shell("lanewise emit k.loop --format object -o k.loop || cat k.loop").output, "kernel k() {}");
}

class ForgottenFlags : public AheadOfTime {
 protected:
  /// Builds a program whose status says whether a kernel fused its product, or took an overflow to be impossible.
  bench::Finished build_and_run(const std::string& compiler) const {
    const std::vector<Kernel> kernels = parse(R"(kernel k(a: f64, b: i64, c: i64, out y: f64[2]) {
      y[0] = a * a - 0.010000000000000002; y[1] = f64(b + c * c >= b) })");
    write("k.cpp", aot::c_source(aot::signatures(kernels), {}) + R"(int main(int one, char**) {
      double y[2];
      return lanewise::standalone::lwk_k(y, 0.1 * one, __LONG_MAX__, one, nullptr, nullptr) || y[0] != 0 || y[1] != 0;
    })");
    return shell(compiler + " -std=c++20 -O2 -march=native -Wall -Werror -I '" LANEWISE_SOURCE_DIR "' k.cpp; ./a.out");
  }
};

TEST_F(ForgottenFlags, AreSetForGcc) {
  EXPECT_EQ(build_and_run("g++").status, 0);
  EXPECT_THAT(build_and_run("g++ -ffast-math").errors, HasSubstr("need IEEE arithmetic"));
}

TEST_F(ForgottenFlags, AreDemandedOfClang) {
  EXPECT_EQ(build_and_run(LANEWISE_CLANG " -fwrapv -fno-strict-aliasing").status, 0);
  EXPECT_THAT(build_and_run(LANEWISE_CLANG " -fno-honor-nans -Wno-nan-infinity-disabled").errors,
              AllOf(HasSubstr("need -fwrapv"), HasSubstr("need -fno-strict-aliasing"), HasSubstr("need IEEE")));
}

TEST_F(AheadOfTime, ClangLeavesAMaskedLoadAheadOfAStore) {
  write("k.cpp", R"(#include "vec/kernel.h"
    using namespace lanewise::vec;
    void update(f32* y, f32* kept, i64 count) {
      const auto old = Vec<f32, 16>::loadu(y, count);
      Vec<f32, 16>(3.0f).store(y, count);
      select(Mask<16>::first(count), old, Vec<f32, 16>(-1.0f)).store(kept);
    })");
  const bench::Finished calls =
      shell(LANEWISE_CLANG " -std=c++20 -O2 --target=x86_64-linux-gnu -march=x86-64-v4 -I '" LANEWISE_SOURCE_DIR
                           "' -S -emit-llvm k.cpp; grep call k.ll | grep -o 'masked.[a-z]*'");
  EXPECT_EQ(calls.output, "masked.load\nmasked.store\n") << calls.errors;
}

TEST(Benchmark, DrawsWhatBenchDraws) {
  const bench::Source source = bench::parse_source(R"(# input a in -3 5
    # input b in -100 100
    kernel k(in a: bf16[99], in b: i8[99]) {})");
  const bench::Inputs inputs = bench::draw_inputs(source, source.kernels[0]);
  const standalone::Buffer a(standalone::BufferPlan<vec::bf16>{standalone::Use::kIn, 99, -3, 5, 0});
  const standalone::Buffer b(standalone::BufferPlan<vec::i8>{standalone::Use::kIn, 99, -100, 100, 1});
  EXPECT_EQ(std::memcmp(a.data(), inputs.arrays.at("a").data(), a.bytes()), 0);
  EXPECT_EQ(std::memcmp(b.data(), inputs.arrays.at("b").data(), b.bytes()), 0);
}

TEST_F(AheadOfTime, ABenchmarkBuildsByItsFirstCommentAndRestoresItsArguments) {
  write("k.loop", bench::read_source(LANEWISE_SOURCE_DIR "/tests/kernels/corners/awkward_names.loop").text + R"(
    kernel suite(size n, inout argc: i64[n], out argv: i64[1]) {
      for i < n { check argc[i] < 1000; argc[i] = 1000; argv[0] += 1 }
      check argv[0] == n
    }
    kernel benchmark(size n, state: f16, out stdin: f16[1]) { check n != 12, "twelve"; stdin[0] = state })");
  const bench::Finished run = shell(R"(
    lanewise emit k.loop --format benchmark --arg n=12 -o timed.cpp
    eval "$(sed -n '2s|^//||p' timed.cpp) -O0 -Wall -Wextra -Wshadow -Werror"
    ./timed --benchmark_min_time=0.001 --benchmark_format=csv)");
  EXPECT_EQ(run.status, 1) << run.errors;
  EXPECT_THAT(run.output, testing::ContainsRegex("\"main/real_time\",[1-9].*\"suite/manual_time\",[1-9].*"
                                                 "kernel 'benchmark', line [0-9]+: check failed: twelve"));
}

}  // namespace
}  // namespace lanewise
