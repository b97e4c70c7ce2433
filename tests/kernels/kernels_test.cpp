// Whole kernels, compiled in each mode, against the interpreter.

#include <gmock/gmock.h>

#include <cmath>

#include "api/arguments.h"
#include "api/compile.h"
#include "api/kernel.h"
#include "api/scalar.h"
#include "bench/inputs.h"
#include "ir/interpreter.h"
#include "tests/support/ulps.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

struct Mode {
  std::string name;
  api::Recipe recipe;
};

std::vector<Mode> modes() {
  std::vector<Mode> all;
  const auto add = [&](std::string name, Options options) {
    options.cache = false;
    all.push_back({std::move(name), api::resolve(options)});
    // Where the host lacks the target, its plan still runs, on the host's instructions.
    if (!can_run(options.target)) all.back().recipe.machine.isa = jit::host_cpu().best();
  };
  add("auto", {.threads = 1});
  add("always, on 3 threads", {.threads = 3, .vectorize = Vectorize::Always});
  add("never, deterministic", {.threads = 2, .vectorize = Vectorize::Never, .deterministic = true});
  add("sse4.2", {.target = Target::Sse42, .threads = 1, .vectorize = Vectorize::Always});
  add("avx512", {.target = Target::Avx512, .threads = 1, .vectorize = Vectorize::Always});
  return all;
}

/// The number in a comment `# tolerance N ulp`.
std::optional<int> stated_ulps(const std::string& text) {
  constexpr std::string_view kComment = "# tolerance ";
  const std::size_t at = text.find(kComment);
  return at == std::string::npos ? std::nullopt : std::optional(std::stoi(text.substr(at + kComment.size())));
}

void expect_within(const bench::Inputs& actual, const bench::Inputs& expected, int ulps) {
  for (const auto& [name, tensor] : expected.arrays) {
    if (tensor.type() != Type::F32 && tensor.type() != Type::F64) continue;
    const bench::Tensor& result = actual.arrays.at(name);
    for (std::int64_t i = 0; i < tensor.length(); ++i) {
      const double got = api::to_double(result.at(i));
      const double wanted = api::to_double(tensor.at(i));
      ASSERT_TRUE(tensor.type() == Type::F32 ? testing::is_within<float>(got, wanted, ulps)
                                             : testing::is_within(got, wanted, ulps))
          << name << "[" << i << "] is " << api::to_text(got) << ", not " << api::to_text(wanted);
    }
  }
}

void expect_as_interpreted(const bench::Source& source, const Kernel& kernel) {
  const bench::Inputs inputs = bench::draw_inputs(source, kernel);
  const bench::Inputs expected = inputs.copy();
  const auto failure = ir::interpret(kernel.state().ir, api::BoundArguments(kernel, expected.arguments()).pointers());
  for (const Mode& mode : modes()) {
    SCOPED_TRACE(kernel.name() + ", " + mode.name);
    const bench::Inputs actual = inputs.copy();
    const auto run = [&, compiled = api::compile(kernel, mode.recipe)] { compiled.run(actual.arguments()); };
    if (failure) {
      const std::string location = "'" + kernel.name() + "', line " + std::to_string(failure->location.line) + ":";
      EXPECT_THAT(run, ::testing::ThrowsMessage<RunError>(::testing::HasSubstr(location)));
      continue;
    }
    run();
    EXPECT_EQ(bench::first_difference(actual, expected), std::nullopt);
    if (const auto ulps = stated_ulps(source.text)) expect_within(actual, expected, *ulps);
  }
}

class LoopFile : public ::testing::TestWithParam<fs::path> {};

TEST_P(LoopFile, MatchesTheInterpreter) {
  const bench::Source source = bench::read_source(GetParam());
  for (const Kernel& kernel : source.kernels) expect_as_interpreted(source, kernel);
}

TEST_P(LoopFile, GivesTheSameCodeWithItsPrintedSchedule) {
  const bench::Source source = bench::read_source(GetParam());
  for (const Options& options : {Options{.target = Target::Avx2}, {.target = Target::Avx512, .deterministic = true}}) {
    const std::vector<Kernel> scheduled = parse(source.text + "\n" + emit(source.kernels, Format::Schedule, options));
    EXPECT_EQ(api::without_comments(emit(scheduled, Format::Cpp, options)),
              api::without_comments(emit(source.kernels, Format::Cpp, options)));
  }
}

auto files_in(const char* folder) {
  return ::testing::ValuesIn(bench::loop_files(fs::path(LANEWISE_SOURCE_DIR) / folder));
}

std::string stem_of(const ::testing::TestParamInfo<fs::path>& file) { return file.param.stem(); }

INSTANTIATE_TEST_SUITE_P(Examples, LoopFile, files_in("examples"), stem_of);
INSTANTIATE_TEST_SUITE_P(Corners, LoopFile, files_in("tests/kernels/corners"), stem_of);

}  // namespace
}  // namespace lanewise
