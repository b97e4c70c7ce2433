// Loops that add to memory: which get threads, and what `explain` says of them.

#include <algorithm>

#include "codegen/generate.h"
#include "ir/parser.h"
#include "tests/codegen/examine.h"

namespace lanewise::testing {
namespace {

std::string kernel(const std::string& body) {
  return "# input n = 600\n# input m = 700\n# input ids in 0 7\n# input x in -4 4\n# input v in -4 4\n# input w in -4 "
         "4\n"
         "kernel k(size n, size m, in ids: i64[n], in x: f32[n], inout v: f32[3, m], inout w: f32[8],"
         " inout c: i32[8], inout h: f16[8]) {\n" +
         body + "\n}";
}

std::string said_by(std::string_view pass, const std::string& body, const Options& options = {}) {
  std::string text;
  for (const codegen::Remark& remark : report_on(kernel(body), options).remarks)
    text += remark.pass == pass ? remark.text + "\n" : "";
  return text;
}

bool has_threads(const std::string& body, const Options& options = {}) {
  return std::ranges::any_of(report_on(kernel(body), options).loops, [](const codegen::LoopReport& loop) {
    return loop.parallel && loop.variable != "element";
  });
}

void expect_shared(const std::string& body, const Options& options = {.threads = 3}) {
  EXPECT_TRUE(has_threads(body, options)) << body;
  EXPECT_TRUE(runs_right(kernel(body), options));
}

TEST(Threads, TakeAdditionsToSeveralRowsDirectly) {
  const std::string body = "for i < n { for j < n { s = reduce_sum(x[j] - x[i]) }; v[i] += s; v[n + i] += s }";
  expect_shared(body);
  EXPECT_EQ(said_by("split_for_threads", body) + said_by("threads", body), "");
}

TEST(Threads, TakeRowsThatAreLongEnoughAfterATestOfTheSizes) {
  const std::string body = "for i < n { for j < n { s = reduce_sum(x[j] - x[i]) }; v[0, i] += s; v[1, i] += s }";
  expect_shared(body);
  EXPECT_THAT(said_by("split_for_threads", body), HasSubstr("a version for 0 <= m - n"));
  const std::string overlapping = "for i < n { v[i] += x[i]; v[m // 2 + i] += x[i] }";
  expect_shared(overlapping);
}

TEST(Threads, TakeScatterAddsToSeveralBuffersAndBesideReductions) {
  expect_shared("for i < n { w[ids[i]] += x[i]; c[ids[i]] += 1 }");
  expect_shared("for i < n { w[ids[i]] += x[i]; s = reduce_sum(x[i]) }; v[0] = s");
  expect_shared("for i < n { v[i] += x[i]; v[n + i] += x[i]; s = reduce_sum(x[i]) }; w[0] = s");
  expect_shared("for i < n, j < i { v[i] += x[j]; v[j] += x[i] }");
  expect_shared("for i < n { v[i] = x[i]; s = reduce_sum(x[i]) }; w[0] = s", {.threads = 3, .deterministic = true});
}

TEST(Threads, TakeAdditionsBesideAReductionWithoutAssumingUsualSizes) {
  const std::string source = kernel("for i < n { v[i] += x[i]; v[n + i] += x[i]; s = reduce_sum(x[i]) }; w[0] = s");
  const codegen::Report report =
      codegen::generate(ir::parse(source, "k.loop")[0], {.trust_bounds = true, .assume_usual_sizes = false}).report;
  EXPECT_TRUE(report.loops.at(0).parallel);
  EXPECT_EQ(report.loops.at(0).variable, "i");
}

/// Runs each task at once, and counts how often it is asked.
struct CountingPool : ThreadPool {
  int threads() const override { return 2; }
  void parallel_for(std::int64_t begin, std::int64_t end, std::int64_t /*grain*/, Function function,
                    void* context) override {
    ++calls;
    function(context, begin, end);
  }

  int calls = 0;
};

TEST(Threads, ReallyTakeThePartsOfALongLoopOfRunTimeLength) {
  for (const char* body : {"for i < n { s = reduce_sum(x[i]) }; y[0] = s", "for i < n { y[i64(x[i])] += 1.0 }",
                           "for i < n, j < m { y[j] += x[i] }"}) {
    const Kernel parsed =
        parse("kernel k(size n, size m, in x: f32[n], inout y: f32[m]) {" + std::string(body) + "}")[0];
    CountingPool pool;
    const CompiledKernel compiled = compile(parsed, {.cache = false});
    std::vector<float> x(2'000'000);
    std::vector<float> y(4);
    const auto calls_for = [&](std::int64_t n) {
      std::int64_t m = std::ssize(y);
      pool.calls = 0;
      compiled.call(std::vector<void*>{&n, &m, x.data(), y.data()}.data(), &pool);
      return pool.calls;
    };
    EXPECT_EQ(calls_for(1'000), 0) << body;
    EXPECT_EQ(calls_for(std::ssize(x)), 1) << body;
  }
}

TEST(Threads, ExplainWhyALargeLoopHasNone) {
  const auto expect_reason = [](const std::string& body, const std::string& reason, const Options& options = {}) {
    EXPECT_FALSE(has_threads(body, options)) << body;
    EXPECT_EQ(said_by("split_for_threads", body, options), "") << body;
    EXPECT_THAT(said_by("threads", body, options), HasSubstr("stays on one thread: " + reason)) << body;
  };
  expect_reason("for i < n { h[ids[i]] += f16(x[i]) }", "two iterations may add to one element of h");
  expect_reason("for i < 3 * m { v[i // 2] += 1.0 }", "two iterations may add to one element of v");
  expect_reason("for i < n { w[ids[i]] = x[i] }", "two iterations may store", {.deterministic = true});
  expect_reason("for i < n { s = reduce_sum(x[i]) }; w[0] = s", "it feeds", {.disable = {"split_for_threads"}});
  EXPECT_EQ(said_by("threads", "for i < 99 { w[ids[i]] += x[i] }"), "");
  EXPECT_FALSE(has_threads("for i < min(n, 99) { v[i] = x[i] }"));
}

}  // namespace
}  // namespace lanewise::testing
