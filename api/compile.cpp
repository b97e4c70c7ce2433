#include "api/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <sstream>

#include "api/arguments.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "api/record.h"
#include "api/targets.h"
#include "heuristics/target.h"
#include "ir/printer.h"
#include "jit/cache.h"
#include "jit/debugging.h"
#include "jit/fork_guard.h"
#include "jit/loader.h"
#include "runtime/invoke.h"
#include "runtime/threads.h"

namespace lanewise {
namespace {

struct Built {
  jit::LoadedCode code;
  bool from_cache;
};

/// Never destroyed, so that a thread may still compile while the process exits.
jit::Cache& cache() {
  const jit::ForkGuard guard;
  static auto* const instance = new jit::Cache;
  return *instance;
}

/// The whole pipeline. The key is the IR before any pass, so a hit skips every stage but the last.
Built build(const Kernel& kernel, const api::Recipe& recipe) {
  return api::with_public_errors([&] {
    const std::string& name = kernel.name();
    if (jit::is_debugging()) {
      const std::string cpp = api::generate(kernel, recipe).cpp;
      return Built{jit::LoadedCode(jit::compile_for_debugger(cpp, recipe.machine, name), name), false};
    }
    std::string key;
    if (recipe.cache) {
      key = api::cache_key(recipe) + ir::print_with_locations(kernel.state().ir);
      if (const auto object = cache().find(key)) return Built{jit::LoadedCode(*object, name), true};
    }
    const std::string cpp = api::generate(kernel, recipe).cpp;
    const std::string object = jit::compile(cpp, recipe.machine, jit::Output::Object);
    const jit::LoadedCode code(object, name);
    if (recipe.cache) cache().store(key, object);
    return Built{code, false};
  });
}

/// The fallback versions, for calls whose sizes break the first version's assumptions. Few calls need one, so the first
/// that does builds it.
class LaterVersions {
 public:
  /// Null past the last.
  vec::Entry entry(std::size_t position, const Kernel& kernel, const api::Recipe& usual) {
    if (position >= entries_.size()) return nullptr;
    if (const vec::Entry ready = entries_.at(position)) return ready;
    const jit::ForkGuard guard;
    const std::scoped_lock lock(mutex_);
    const std::vector<api::Recipe> recipes = api::later_versions(kernel, usual);
    if (position >= recipes.size()) return nullptr;
    std::optional<jit::LoadedCode>& code = code_.at(position);
    if (!code) code = build(kernel, recipes[position]).code;
    return entries_.at(position) = code->entry();
  }

 private:
  std::array<std::atomic<vec::Entry>, 2> entries_{};
  std::mutex mutex_;
  std::array<std::optional<jit::LoadedCode>, 2> code_;
};

}  // namespace

struct CompiledKernel::State {
  State(const Kernel& source, const api::Recipe& how)
      : usual(build(source, how)),
        pool(runtime::built_in_pool(how.threads)),
        kernel(source),
        name(source.name()),
        recipe(how) {}

  Built usual;
  ThreadPool& pool;
  Kernel kernel;
  std::string_view name;
  api::Recipe recipe;
  mutable LaterVersions later;
};

std::vector<std::string_view> pass_names() { return codegen::pass_names(); }

std::string api::cache_folder() { return jit::Cache::default_folder(); }

codegen::Generated api::generate(const Kernel& kernel, const Recipe& recipe, std::string_view entry) {
  // The emitter initializes static tables, under a lock.
  const jit::ForkGuard guard;
  const heuristics::Overrides* plan = find_plan(kernel, recipe);
  const heuristics::Settings settings = plan != nullptr ? overridden(recipe, *plan).settings : recipe.settings;
  codegen::Generated generated =
      with_public_errors([&] { return codegen::generate(kernel.state().ir, settings, entry); });
  if (plan != nullptr) {
    const std::string choices = describe(*plan);
    generated.report.remarks.push_back(
        {"record", 0, "the tuning record asks for: " + (choices.empty() ? "the default plan" : choices)});
    for (const std::string& name : plan->disabled) {
      if (std::ranges::count(optimization_names(), name) == 0)
        generated.unmatched.push_back("there is no optimization " + name);
    }
    for (const std::string& why : generated.unmatched)
      generated.report.remarks.push_back({"record", 0, "a part of the tuning record matches nothing: " + why});
  }
  return generated;
}

std::string api::without_comments(const std::string& cpp) {
  std::istringstream lines(cpp);
  std::string code;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with("//")) code += line + "\n";
  }
  return code;
}

std::vector<api::Recipe> api::later_versions(const Kernel& kernel, const Recipe& recipe) {
  std::vector<Recipe> versions;
  if (with_public_errors([&] { return codegen::trusts_hints(kernel.state().ir, for_kernel(recipe, kernel).settings); }))
    versions.emplace_back(recipe).settings.disabled_passes.emplace_back(heuristics::technique::kSpecializing);
  versions.emplace_back(recipe).settings.assume_usual_sizes = false;
  return versions;
}

CompiledKernel api::compile(const Kernel& kernel, const Recipe& recipe) {
  require_runnable(recipe.machine.isa);
  return CompiledKernel(std::make_shared<CompiledKernel::State>(kernel, for_kernel(recipe, kernel)));
}

CompiledKernel compile(const Kernel& kernel, const Options& options) {
  return api::compile(kernel, api::resolve(options));
}

const Kernel& CompiledKernel::kernel() const { return state_->kernel; }

bool CompiledKernel::from_cache() const { return state_->usual.from_cache; }

void CompiledKernel::run(const Arguments& arguments, ThreadPool* pool) const {
  call(api::BoundArguments(kernel(), arguments).pointers().data(), pool);
}

void CompiledKernel::call(void* const* arguments, ThreadPool* pool) const {
  api::call(*this, arguments, pool, runtime::kMaxScratchBytes);
}

void api::call(const CompiledKernel& compiled, void* const* arguments, ThreadPool* pool, std::size_t scratch_limit) {
  const CompiledKernel::State& state = compiled.state();
  ThreadPool& threads = pool != nullptr ? *pool : state.pool;
  const auto run = [&](vec::Entry entry) {
    return runtime::invoke(entry, arguments, threads, state.name, scratch_limit);
  };
  vec::Entry entry = state.usual.code.entry();
  for (std::size_t position = 0; entry != nullptr; ++position) {
    if (run(entry)) return;
    entry = state.later.entry(position, state.kernel, state.recipe);
  }
  throw Error(fmt::format("internal error: kernel '{}' has no version for these sizes", state.name));
}

}  // namespace lanewise
