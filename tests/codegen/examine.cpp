#include "tests/codegen/examine.h"

#include <algorithm>

#include "api/compile.h"
#include "api/kernel.h"
#include "ir/interpreter.h"
#include "tests/differential/trial.h"
#include "tests/support/compare.h"

namespace lanewise::testing {
namespace {

Options pinned(Options options) {
  if (options.target == Target::Native) options.target = Target::Avx2;
  if (options.threads == 0) options.threads = 2;
  options.cache = false;
  return options;
}

/// Where this CPU lacks the target, its plan still runs, on the instructions that there are.
api::Recipe runnable(const Options& options) {
  api::Recipe recipe = api::resolve(pinned(options));
  recipe.machine = recipe_for(pinned(options).target, options.vectorize, 1).machine;
  return recipe;
}

}  // namespace

codegen::Report report_on(const std::string& source, const Options& options) {
  return api::generate(parse(source)[0], api::resolve(pinned(options))).report;
}

codegen::LoopReport only_loop(const std::string& source, const Options& options) {
  const codegen::Report report = report_on(source, options);
  EXPECT_EQ(report.loops.size(), 1U) << source;
  return report.loops.at(0);
}

std::string text_of(const std::string& source, Format format, const Options& options) {
  return emit(parse(source), format, pinned(options));
}

std::string ir_after(const std::string& source, std::string_view pass, const Options& options) {
  return emit_ir_after(parse(source), pass, pinned(options));
}

bool remarks(std::string_view pass, const std::string& source, const Options& options) {
  return std::ranges::count(report_on(source, options).remarks, pass, &codegen::Remark::pass) > 0;
}

std::string with(const std::string& source, std::string_view name, std::int64_t value) {
  return source + "\n# input " + std::string(name) + " = " + std::to_string(value);
}

::testing::AssertionResult runs_right(const std::string& source, const Options& options) {
  for (const Trial trial : {try_passes, try_compiled}) {
    if (const auto finding = trial({source}, runnable(options)))
      return ::testing::AssertionFailure() << source << "\n" << finding->kind << ": " << finding->detail;
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult runs_right_up_to(std::int64_t most, const std::string& source, const Options& options) {
  const CompiledKernel compiled = api::compile(parse(source)[0], runnable(options));
  const ir::Kernel& kernel = compiled.kernel().state().ir;
  for (std::int64_t n = 0; n <= most; ++n) {
    const std::string sized = with(source, "n", n);
    const Arguments expected(kernel, sized);
    if (const auto failure = ir::interpret(kernel, expected.pointers()))
      return ::testing::AssertionFailure() << sized << "\n" << failure->message;
    for (const Guard guard : {Guard::AfterLast, Guard::BeforeFirst}) {
      const Arguments actual(kernel, sized, 0, guard);
      compiled.call(actual.pointers().data());
      if (const auto difference = find_difference(kernel, expected, actual))
        return ::testing::AssertionFailure() << sized << "\n" << *difference;
    }
  }
  return ::testing::AssertionSuccess();
}

std::string failure_of(const std::string& source, const Options& options) {
  const CompiledKernel compiled = api::compile(parse(source)[0], runnable(options));
  const Arguments arguments(compiled.kernel().state().ir, source);
  try {
    compiled.call(arguments.pointers().data());
  } catch (const RunError& error) {
    return error.what();
  }
  return "";
}

}  // namespace lanewise::testing
