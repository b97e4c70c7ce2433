// The public interface, used as an embedding program would use it.

#include <lanewise/lanewise.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <thread>

namespace lanewise {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

constexpr const char* kAxpy = R"(kernel axpy(size n, a: f32, in x: f32[n], inout y: f32[n]) {
  for i < n { y[i] = a * x[i] + y[i] }
})";

constexpr const char* kLookUp = R"(kernel look_up(size n, in ids: i64[n], in table: f32[4], out y: f32[n]) {
  for i < n {
    y[i] = sqrt(table[index(ids[i], 4)])
  }
})";

Kernel kernel_of(const std::string& text) { return parse(text).front(); }

Array view(std::vector<float>& values) { return {values.data(), Type::F32, {std::ssize(values)}}; }
Array view(std::vector<std::int64_t>& values) { return {values.data(), Type::I64, {std::ssize(values)}}; }

template <class Exception, class... Parts>
auto throws(const Parts&... parts) {
  return ThrowsMessage<Exception>(AllOf(HasSubstr(parts)...));
}

TEST(Parse, GivesEveryKernelWithItsParameters) {
  const std::vector<Kernel> kernels = parse(std::string(kAxpy) + "\n" + kLookUp);
  ASSERT_EQ(kernels.size(), 2U);
  EXPECT_EQ(kernels[1].name(), "look_up");
  EXPECT_THAT(kernels[0].parameters(), ElementsAre(testing::FieldsAre("n", ParameterKind::Size, Type::I64),
                                                   testing::FieldsAre("a", ParameterKind::Scalar, Type::F32),
                                                   testing::FieldsAre("x", ParameterKind::In, Type::F32),
                                                   testing::FieldsAre("y", ParameterKind::InOut, Type::F32)));
}

TEST(Parse, NamesThePlaceOfAnError) {
  try {
    parse("kernel k(out y: f32[1]) {\n  y[0] = nothing\n}", "k.loop");
    FAIL();
  } catch (const SourceError& error) {
    EXPECT_EQ(error.line(), 2);
    EXPECT_EQ(error.column(), 10);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("k.loop:2:10"), HasSubstr("y[0] = nothing")));
  }
}

Sizes sizes_from(const std::string& extents, const Shape& shape, Arguments arguments = {}) {
  arguments["x"] = Array{.shape = shape};
  return kernel_of("kernel k(size n, size m, in x: f32[" + extents + "]) {}").infer_sizes(arguments);
}

TEST(Sizes, FollowFromExtentsWithOneUnknown) {
  EXPECT_THAT(sizes_from("n, m", {3, 0}), ElementsAre(Pair("m", 0), Pair("n", 3)));
  EXPECT_THAT(sizes_from("n + 2", {7}), ElementsAre(Pair("n", 5)));
  EXPECT_THAT(sizes_from("2 * n - 1", {7}), ElementsAre(Pair("n", 4)));
  EXPECT_THAT(sizes_from("(n - 1) * 3", {12}), ElementsAre(Pair("n", 5)));
  EXPECT_THAT(sizes_from("n * n", {49}), ElementsAre(Pair("n", 7)));
  EXPECT_THAT(sizes_from("n * m", {12}, {{"m", 4}}), ElementsAre(Pair("m", 4), Pair("n", 3)));
  EXPECT_THAT(sizes_from("n * m, m + 1", {12, 5}), ElementsAre(Pair("m", 4), Pair("n", 3)));
  EXPECT_THAT(sizes_from("n", {3, 4}), ElementsAre(Pair("n", 12)));
}

TEST(Sizes, AreNeverGuessed) {
  EXPECT_THAT(sizes_from("n * m", {12}), IsEmpty());
  EXPECT_THAT(sizes_from("2 * n", {7}), IsEmpty());
  EXPECT_THAT(sizes_from("n // 2", {7}), IsEmpty());
  EXPECT_THAT(sizes_from("n % 8", {7}), IsEmpty());
  EXPECT_THAT(sizes_from("n - 2", {0}), IsEmpty());
  EXPECT_THAT(sizes_from("(n - 3) * (n - 3)", {4}), IsEmpty());
  EXPECT_THAT(sizes_from("n * m", {0}, {{"m", 0}}), ElementsAre(Pair("m", 0)));
}

TEST(Sizes, GiveShapes) {
  const Kernel kernel = kernel_of("kernel k(size n, out y: f32[n - 2, n * 2]) {}");
  EXPECT_THAT(kernel.shape_of("y", {{"n", 5}}), ElementsAre(3, 10));
  EXPECT_THAT(kernel.shape_of("y", {{"n", 1}}), ElementsAre(0, 2));
  EXPECT_THAT([&] { kernel.shape_of("y", {}); }, throws<UsageError>("size 'n'"));
  EXPECT_THAT([&] { kernel.shape_of("n", {}); }, throws<UsageError>("not a buffer"));
  EXPECT_THAT([&] { kernel.shape_of("y", {{"n", -1}}); }, throws<RunError>("size 'n' is -1"));
  EXPECT_THAT([&] { kernel.shape_of("y", {{"n", 1L << 40}}); }, throws<RunError>("'y", "2^48"));
}

class Axpy : public testing::Test {
 protected:
  auto running(const Arguments& changes) {
    Arguments arguments = changes;
    arguments.insert({{"a", 2.0}, {"x", view(x)}, {"y", view(y)}});
    return [this, arguments] { compiled.run(arguments); };
  }

  CompiledKernel compiled = compile(kernel_of(kAxpy));
  std::vector<float> x = {1, 2, 3};
  std::vector<float> y = {10, 20, 30};
};

TEST_F(Axpy, RunsOnArraysAndOnPointers) {
  running({})();
  EXPECT_THAT(y, ElementsAre(12, 24, 36));

  std::int64_t n = 2;
  float a = -1;
  const std::vector<void*> arguments = {&n, &a, x.data(), y.data()};
  compiled.call(arguments.data());
  EXPECT_THAT(y, ElementsAre(11, 22, 36));
}

TEST_F(Axpy, RefusesWrongArgumentsByName) {
  float* data = x.data();
  EXPECT_THAT(running({{"x", Array{data, Type::I32, {3}}}}), throws<UsageError>("'x'", "f32[3]", "i32[3]"));
  EXPECT_THAT(running({{"x", Array{data, Type::F32, {2}}}}), throws<UsageError>("'y'", "f32[2]", "f32[3]"));
  EXPECT_THAT(running({{"x", Array{data, Type::F32, {-1, -3}}}}), throws<UsageError>("'x'", "f32[-1, -3]"));
  EXPECT_THAT(running({{"x", Array{data, Type{200}, {3}}}}), throws<UsageError>("'x'", "200"));
  EXPECT_THAT(running({{"x", Array{data, Type::F32, {1L << 32, 1L << 32}}}}), throws<RunError>("size 'n'", "2^48"));
  EXPECT_THAT(running({{"n", 4}}), throws<UsageError>("'x'", "f32[4]"));
  EXPECT_THAT(running({{"n", 2.5}}), throws<UsageError>("'n'", "2.5"));
  EXPECT_THAT(running({{"x", 1.0}}), throws<UsageError>("'x'", "a number"));
  EXPECT_THAT(running({{"a", view(x)}}), throws<UsageError>("'a'", "an array"));
  EXPECT_THAT(running({{"z", 1.0}}), throws<UsageError>("no parameter 'z'", "n, a, x, y"));
  EXPECT_THAT(running({{"x", Array{nullptr, Type::F32, {3}}}}), throws<UsageError>("'x'", "null"));
  EXPECT_THAT(running({{"x", Array{reinterpret_cast<char*>(data) + 1, Type::F32, {3}}}}),
              throws<UsageError>("aligned"));
  EXPECT_THAT(running({{"y", Array{y.data(), Type::F32, {3}, false}}}), throws<UsageError>("'y'", "read-only"));
  EXPECT_THAT([&] { compiled.run({{"x", view(x)}, {"y", view(y)}}); }, throws<UsageError>("'a' is not given"));
  EXPECT_THAT(y, ElementsAre(10, 20, 30));
}

TEST_F(Axpy, RefusesAnOverlapButNotANeighbour) {
  std::vector<float> both = {1, 2, 3, 4};
  const auto part = [&](int start) { return Array{&both[start], Type::F32, {2}}; };
  EXPECT_THAT(running({{"x", part(0)}, {"y", part(1)}}), throws<UsageError>("'y' is written, but overlaps 'x'"));
  running({{"x", part(0)}, {"y", part(2)}})();
  EXPECT_THAT(both, ElementsAre(1, 2, 5, 8));
}

TEST(Run, RefusesANumberThatItsTypeCannotHold) {
  const CompiledKernel compiled = compile(kernel_of("kernel k(a: i8, out y: i64[1]) { y[0] = i64(a) }"));
  std::vector<std::int64_t> y(1);
  compiled.run({{"a", -128}, {"y", view(y)}});
  EXPECT_EQ(y[0], -128);
  EXPECT_THAT([&] { compiled.run({{"a", 128}, {"y", view(y)}}); }, throws<UsageError>("'a' must be i8, but is 128"));
}

TEST(Run, FailsWithKernelLineAndValueFromAnyThread) {
  std::vector<std::int64_t> ids(300'000);
  std::vector<float> table(4);
  std::vector<float> y(ids.size());
  ids[250'000] = 77;
  for (const int threads : {1, 3}) {
    const CompiledKernel compiled = compile(kernel_of(kLookUp), {.threads = threads});
    const auto run = [&] { compiled.run({{"ids", view(ids)}, {"table", view(table)}, {"y", view(y)}}); };
    EXPECT_THAT(run, throws<RunError>("kernel 'look_up'", "line 3", "77"));
  }
}

TEST(Run, BuildsASecondVersionForUnusualSizesFromManyThreads) {
  const Kernel kernel =
      kernel_of("kernel k(size n, size m, out y: i64[2]) { for i < 2 { y[i] = min(n * m + i, n * m) } }");
  ASSERT_THAT(explain(kernel), HasSubstr("assumed of the sizes"));
  const auto results = [compiled = compile(kernel)](std::int64_t n, std::int64_t m) {
    std::vector<std::int64_t> y(2);
    compiled.run({{"n", n}, {"m", m}, {"y", view(y)}});
    return y;
  };
  // The product of these is the largest i64, so that the sum wraps.
  const auto overflow = [&] { EXPECT_THAT(results(153'092'023, 60'247'241'209), ElementsAre(INT64_MAX, INT64_MIN)); };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(overflow);
  EXPECT_THAT(results(7, 3), ElementsAre(21, 21));
}

/// Runs the pieces on the calling thread, last first.
class BackwardsPool : public ThreadPool {
 public:
  int threads() const override { return 4; }
  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t grain, Function function,
                    void* context) override {
    for (; end > begin; end -= grain, ++pieces) function(context, std::max(begin, end - grain), end);
  }
  int pieces = 0;
};

TEST(Run, UsesAHostsPoolForLargeLoopsOnly) {
  const CompiledKernel compiled = compile(kernel_of(kAxpy), {.threads = 1});
  for (const std::size_t n : {16, 1 << 21}) {
    std::vector<float> x(n, 1);
    std::vector<float> y(n, 1);
    BackwardsPool pool;
    compiled.run({{"a", 2}, {"x", view(x)}, {"y", view(y)}}, &pool);
    EXPECT_EQ(pool.pieces > 1, n > 16);
    EXPECT_EQ(std::ranges::count(y, 3.0F), std::ssize(y));
  }
}

TEST(Compile, IsSafeFromManyThreadsAndGivesTheSameCodeEveryTime) {
  const Kernel kernel = kernel_of(kAxpy);
  const std::string cpp = emit(kernel, Format::Cpp);
  const auto compile_and_run = [&] {
    std::vector<float> x(1000, 2);
    std::vector<float> y(1000, 1);
    compile(kernel, {.cache = false}).run({{"a", 3}, {"x", view(x)}, {"y", view(y)}});
    EXPECT_THAT(y, Each(7));
    EXPECT_EQ(emit(kernel, Format::Cpp), cpp);
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(compile_and_run);
}

TEST(Compile, FindsInTheCacheOnlyTheSameKernelWithTheSameOptions) {
  // The cache on disk outlives this test, so the kernel is one that no earlier run has seen.
  std::random_device random;
  const std::string text = "kernel k" + std::to_string(random()) + std::to_string(random()) +
                           "(in x: i64[1], out y: i64[1]) { y[0] = index(x[0], 4) }";
  const auto is_cached = [](const std::string& source, const Options& options) {
    return compile(kernel_of(source), options).from_cache();
  };
  EXPECT_FALSE(is_cached(text, {.cache = false}));
  EXPECT_FALSE(is_cached(text, {}));
  EXPECT_TRUE(is_cached(text, {}));
  EXPECT_TRUE(is_cached(text + " # A comment.", {.threads = 5}));
  EXPECT_FALSE(is_cached(text, {.cache = false}));
  EXPECT_FALSE(is_cached("\n" + text, {})) << "its messages have another line";
  for (const Options& options : std::vector<Options>{{.vectorize = Vectorize::Never},
                                                     {.non_contiguous_limit = 0},
                                                     {.non_contiguous_share = 0.5},
                                                     {.bounds = Bounds::Trusted},
                                                     {.deterministic = true},
                                                     {.contract = true},
                                                     {.disable = {std::string(optimization_names().front())}}}) {
    EXPECT_FALSE(is_cached(text, options));
  }
}

TEST(Compile, RefusesSenselessOptions) {
  const auto compiling = [](const Options& options) { return [=] { compile(kernel_of(kAxpy), options); }; };
  EXPECT_THAT(compiling({.threads = -1}), throws<UsageError>("threads", "-1"));
  EXPECT_THAT(compiling({.non_contiguous_limit = -2}), throws<UsageError>("limit", "-2"));
  EXPECT_THAT(compiling({.non_contiguous_share = 1.5}), throws<UsageError>("share", "1.5"));
  EXPECT_THAT(compiling({.disable = {"magic"}}),
              throws<UsageError>("'magic'", std::string(optimization_names().back())));
}

TEST(Enumerations, AreRefusedPastTheirLastValue) {
  const Kernel kernel = kernel_of(kAxpy);
  const auto is_refused = [](const char* kind) { return throws<UsageError>("99 is not a valid", kind); };
  EXPECT_THAT([&] { compile(kernel, {.target = Target{99}}); }, is_refused("target"));
  EXPECT_THAT([&] { explain(kernel, {.vectorize = Vectorize{99}}); }, is_refused("vectorize mode"));
  EXPECT_THAT([&] { emit(kernel, Format::Header, {.bounds = Bounds{99}}); }, is_refused("bounds mode"));
  EXPECT_THAT([&] { emit(kernel, Format{99}); }, is_refused("format"));
  EXPECT_THAT([] { can_run(Target{99}); }, is_refused("target"));
  EXPECT_THAT([] { name_of(Type{99}); }, is_refused("type"));
  EXPECT_THAT([] { size_of(Type{99}); }, is_refused("type"));
}

TEST(Compile, RefusesATargetThatTheCpuLacks) {
  if (can_run(Target::Avx512)) GTEST_SKIP() << "this CPU runs every target";
  EXPECT_THAT([] { compile(kernel_of(kAxpy), {.target = Target::Avx512}); },
              throws<UsageError>("cannot run", "avx512"));
}

TEST(Emit, GivesVectorInstructionsForEveryTarget) {
  const Kernel kernel = kernel_of(kAxpy);
  const auto assembly = [&](Target target) { return emit(kernel, Format::Assembly, {.target = target}); };
  EXPECT_THAT(assembly(Target::Sse42), AllOf(HasSubstr("\tmulps\txmm"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(assembly(Target::Avx2), AllOf(HasSubstr("vmulps\tymm"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(assembly(Target::Avx512), HasSubstr("vmulps\tzmm"));
  EXPECT_THAT(emit(kernel, Format::Assembly, {.vectorize = Vectorize::Never}), Not(HasSubstr("mulps")));
}

TEST(Emit, GivesEachOfSeveralKernelsAnEntry) {
  const std::vector<Kernel> kernels = parse(std::string(kAxpy) + "\n" + kLookUp);
  EXPECT_THAT(emit(kernels, Format::Llvm),
              AllOf(HasSubstr("@lanewise_entry_axpy("), HasSubstr("@lanewise_entry_look_up(")));
}

TEST(Emit, GivesAnObjectForAKernelOfManyParameters) {
  std::string parameters = "out y: f32[1]";
  for (int i = 0; i < 300; ++i) parameters += ", in x" + std::to_string(i) + ": f32[1]";
  EXPECT_THAT(emit(kernel_of("kernel k(" + parameters + ") { y[0] = x299[0] }"), Format::Object), HasSubstr("lwk_k"));
}

TEST(Emit, GivesIrThatParsesAfterEveryPass) {
  for (const std::string_view pass : pass_names()) {
    EXPECT_EQ(kernel_of(emit_ir_after(kernel_of(kLookUp), pass)).name(), "look_up") << pass;
  }
  EXPECT_THAT([] { emit_ir_after(kernel_of(kAxpy), "magic"); }, throws<UsageError>("no pass 'magic'"));
}

TEST(Explain, SaysLanesAccessesAndChecks) {
  EXPECT_THAT(explain(kernel_of(kLookUp), {.target = Target::Avx2, .vectorize = Vectorize::Always}),
              AllOf(HasSubstr("kernel look_up, for avx2"), HasSubstr("line 2: loop over i, 8 lanes"),
                    HasSubstr("line 3: store y: contiguous"), HasSubstr("line 3: check")));
}

}  // namespace
}  // namespace lanewise
