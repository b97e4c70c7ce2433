#include "tests/differential/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "api/compile.h"
#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "runtime/threads.h"
#include "tests/support/compare.h"

namespace lanewise::testing {
namespace {

constexpr std::string_view kFileName = "random.loop";

/// The interpreter's outcome, and the recipe as far as the kernel allows it.
class Oracle {
 public:
  Oracle(const RandomKernel& random, api::Recipe recipe)
      : source_(random.source),
        kernel_(ir::parse(source_, kFileName)[0]),
        expected_(kernel_, source_),
        failure_(ir::interpret(kernel_, expected_.pointers())),
        recipe_(std::move(recipe)) {
    recipe_.settings.deterministic |= random.needs_deterministic;
    recipe_.settings.trust_bounds &= !failure_;
  }

  const api::Recipe& recipe() const { return recipe_; }
  Arguments arguments(Guard guard = Guard::AfterLast) const { return {kernel_, source_, 0, guard}; }

  std::optional<Finding> judge(const std::string& stage, const Arguments& actual, const std::string& failure) const {
    if (failure_ && failure.empty()) return Finding{stage + " lost a failure", failure_->message};
    if (!failure_ && !failure.empty()) return Finding{stage + " failed", failure};
    const auto difference = failure_ ? find_overrun(kernel_, actual) : find_difference(kernel_, expected_, actual);
    return difference ? std::optional(Finding{stage + " gave a wrong result", *difference}) : std::nullopt;
  }

  std::optional<Finding> judge(const std::string& stage, const ir::Kernel& changed) const {
    const Arguments actual = arguments();
    const std::optional<ir::RunFailure> failure = ir::interpret(changed, actual.pointers());
    return judge(stage, actual, failure ? failure->message : "");
  }

  bool meets_assumptions(const ir::Kernel& changed) const {
    return ir::assumptions_hold(changed, expected_.pointers());
  }

 private:
  std::string source_;
  ir::Kernel kernel_;
  Arguments expected_;
  std::optional<ir::RunFailure> failure_;
  api::Recipe recipe_;
};

std::optional<Finding> try_after_each(const std::vector<std::string_view>& passes, const RandomKernel& kernel,
                                      const api::Recipe& recipe) {
  const Oracle oracle(kernel, recipe);
  std::string text;
  for (const std::string_view pass : passes) {
    const std::string stage = fmt::format("pass '{}'", pass);
    try {
      const ir::Kernel changed =
          codegen::optimize_through(ir::parse(kernel.source, kFileName)[0], oracle.recipe().settings, pass);
      ir::verify(changed);
      if (!oracle.meets_assumptions(changed)) return std::nullopt;
      if (std::exchange(text, ir::print(changed)) == text) continue;
      if (const auto finding = oracle.judge(stage, changed))
        return Finding{finding->kind, finding->detail + "\n" + text};
    } catch (const std::exception& error) {
      return Finding{stage + " threw", error.what()};
    }
  }
  return oracle.judge("the printed IR", ir::parse(text, "printed.loop")[0]);
}

}  // namespace

std::optional<Finding> try_passes(const RandomKernel& kernel, const api::Recipe& recipe) {
  return try_after_each(codegen::pass_names(), kernel, recipe);
}

std::optional<Finding> try_last_pass(const RandomKernel& kernel, const api::Recipe& recipe) {
  const bool is_right = !try_after_each({codegen::pass_names().back()}, kernel, recipe);
  // To name the pass that is at fault.
  return is_right ? std::nullopt : try_passes(kernel, recipe);
}

std::optional<Finding> try_compiled(const RandomKernel& kernel, const api::Recipe& recipe) {
  const Oracle oracle(kernel, recipe);
  const CompiledKernel compiled = api::compile(parse(kernel.source, kFileName)[0], oracle.recipe());
  for (const Guard guard : {Guard::AfterLast, Guard::BeforeFirst, Guard::Neither}) {
    const Arguments actual = oracle.arguments(guard);
    std::string failure;
    try {
      compiled.call(actual.pointers().data());
    } catch (const RunError& error) {
      failure = error.what();
    }
    if (auto finding = oracle.judge("the machine code", actual, failure)) return finding;
  }
  return std::nullopt;
}

std::optional<Finding> try_thread_counts(const RandomKernel& kernel, const api::Recipe& recipe) {
  const Kernel parsed = parse(kernel.source, kFileName)[0];
  const ir::Kernel plain = ir::parse(kernel.source, kFileName)[0];
  api::Recipe deterministic = recipe;
  deterministic.settings.deterministic = true;
  deterministic.settings.trust_bounds = false;
  const CompiledKernel compiled = api::compile(parsed, deterministic);
  const Arguments alone(plain, kernel.source);
  try {
    compiled.call(alone.pointers().data(), &runtime::built_in_pool(1));
  } catch (const RunError&) {
    return std::nullopt;
  }
  for (const int threads : {2, 3, 7}) {
    const Arguments shared(plain, kernel.source);
    compiled.call(shared.pointers().data(), &runtime::built_in_pool(threads));
    for (std::size_t position = 0; position < plain.params.size(); ++position) {
      if (!std::ranges::equal(alone.memory(position).bytes(), shared.memory(position).bytes()))
        return Finding{"threads change the bits", fmt::format("of {}, on {}", plain.params[position].name(), threads)};
    }
  }
  return std::nullopt;
}

std::optional<Finding> try_printed_schedule(const RandomKernel& kernel, const api::Recipe& recipe) {
  api::Recipe usual = recipe;
  usual.settings.deterministic |= kernel.needs_deterministic;
  usual.settings.assume_usual_sizes = true;
  const Kernel plain = parse(kernel.source, kFileName)[0];
  const codegen::Generated first = api::generate(plain, usual);
  const std::string schedule = print(first.schedule, plain.name());
  const codegen::Generated second = api::generate(parse(kernel.source + "\n" + schedule, kFileName)[0], usual);
  if (api::without_comments(first.cpp) == api::without_comments(second.cpp)) return std::nullopt;
  return Finding{"the printed schedule gives other code", schedule + first.cpp + second.cpp};
}

api::Recipe recipe_for(Target target, Vectorize vectorize, int threads) {
  api::Recipe recipe = api::resolve({.target = target, .threads = threads, .vectorize = vectorize, .cache = false});
  if (!can_run(target)) recipe.machine.isa = jit::host_cpu().best();
  return recipe;
}

api::Recipe random_recipe(std::uint64_t seed) {
  constexpr std::array kTargets{Target::Avx2, Target::Avx512, Target::Sse42, Target::Neon};
  constexpr std::array kModes{Vectorize::Always, Vectorize::Auto, Vectorize::Always, Vectorize::Auto, Vectorize::Never};
  api::Recipe recipe = recipe_for(kTargets.at(seed % 4), kModes.at(seed % 5), 1 + static_cast<int>(seed % 3));
  Choices choose(~seed);
  recipe.settings.fast_gather = choose.chance(50);
  // Each is used only where it is the host's own.
  const bool is_hosts = recipe.settings.isa == api::resolve({}).settings.isa;
  recipe.settings.dots_bytes = is_hosts && jit::host_cpu().dots_bytes;
  recipe.settings.dots_bf16 = is_hosts && jit::host_cpu().dots_bf16;
  recipe.settings.trust_bounds = choose.chance(25);
  recipe.settings.deterministic = choose.chance(20);
  recipe.settings.contract = recipe.machine.contract = choose.chance(15);
  recipe.settings.assume_usual_sizes = choose.chance(80);
  const std::vector<std::string_view> switches = codegen::switch_names();
  while (!switches.empty() && choose.chance(25)) recipe.settings.disabled_passes.emplace_back(choose.pick(switches));
  if (choose.chance(15)) recipe.settings.most_loops_in_function = 1;
  return recipe;
}

std::string describe(const api::Recipe& recipe) {
  const heuristics::Settings& settings = recipe.settings;
  std::string text = fmt::format(
      "--target {} --vectorize {} --threads {}", jit::name(static_cast<jit::Isa>(settings.isa)),
      std::array{"auto", "always", "never"}.at(static_cast<std::size_t>(settings.vectorize)), recipe.threads);
  if (settings.trust_bounds) text += " --bounds trusted";
  if (settings.deterministic) text += " --deterministic";
  if (settings.contract) text += " --contract";
  for (const std::string& name : settings.disabled_passes) text += " --disable " + name;
  return text + fmt::format(" (fast_gather {}, assume_usual_sizes {}, most_loops_in_function {})", settings.fast_gather,
                            settings.assume_usual_sizes, settings.most_loops_in_function);
}

}  // namespace lanewise::testing
