#include "api/record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "api/kernel.h"
#include "ir/printer.h"
#include "jit/cpu.h"
#include "jit/fork_guard.h"
#include "runtime/threads.h"

namespace lanewise {
namespace {

/// FNV-1a. Records outlive releases, so this rests on no library's choice of hash. A collision costs only speed.
std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string as_flags(const heuristics::Settings& settings) {
  std::vector<std::string> flags;
  if (settings.vectorize == heuristics::Vectorize::Always) flags.emplace_back("--vectorize always");
  if (settings.vectorize == heuristics::Vectorize::Never) flags.emplace_back("--vectorize never");
  if (const auto limit = settings.non_contiguous_limit)
    flags.push_back(fmt::format("--non-contiguous-limit {}", *limit));
  if (const auto share = settings.non_contiguous_share)
    flags.push_back(fmt::format("--non-contiguous-share {}", *share));
  if (settings.trust_bounds) flags.emplace_back("--bounds trusted");
  if (settings.contract) flags.emplace_back("--contract");
  for (const std::string& name : settings.disabled_passes) flags.push_back("--disable " + name);
  std::ranges::sort(flags);
  return fmt::to_string(fmt::join(flags, " "));
}

/// A plan's steps were chosen under its flags, so they do not suit a compile with other flags.
std::string flags_that_affect_steps(std::string flags) {
  for (const std::string_view neutral : {"--bounds trusted", "--contract"}) {
    if (const std::size_t found = flags.find(neutral); found != std::string::npos) flags.erase(found, neutral.size());
  }
  std::erase(flags, ' ');
  return flags;
}

}  // namespace

api::RecordKey api::record_key(const Kernel& kernel, const Recipe& recipe) {
  // Hints are left out of the digest: a front end takes them from its first call, so they vary between runs.
  ir::Kernel source = kernel.state().ir;
  std::erase_if(source.schedule.steps, [](const ir::Step& step) { return step.verb == "hint"; });
  return {digest(ir::print_with_schedule(source)), jit::host_cpu().name, std::string(jit::name(recipe.machine.isa)),
          runtime::built_in_pool(recipe.threads).threads(), as_flags(recipe.settings)};
}

const heuristics::Overrides* api::find_plan(const Kernel& kernel, const Recipe& recipe) {
  const std::vector<RecordEntry>& entries = recipe.plan.state().entries;
  if (entries.empty() || recipe.settings.deterministic) return nullptr;
  const RecordKey wanted = record_key(kernel, recipe);
  const auto distance = [&](const RecordKey& key) {
    return std::pair(key.options != wanted.options, std::abs(std::log(1.0 * key.threads / wanted.threads)));
  };
  const RecordEntry* best = nullptr;
  for (const RecordEntry& entry : entries) {
    if (entry.key.kernel != wanted.kernel || entry.key.cpu != wanted.cpu || entry.key.target != wanted.target) continue;
    if (!entry.plan.steps.empty() &&
        flags_that_affect_steps(entry.key.options) != flags_that_affect_steps(wanted.options))
      continue;
    if (best == nullptr || distance(entry.key) < distance(best->key)) best = &entry;
  }
  return best != nullptr ? &best->plan : nullptr;
}

const TuningRecord::State& TuningRecord::state() const {
  if (state_) return *state_;
  const jit::ForkGuard guard;
  static const auto* const kEmpty = new State;
  return *kEmpty;
}

TuningRecord TuningRecord::merged(const TuningRecord& newer) const {
  auto result = std::make_shared<State>(state_ ? *state_ : State{.other_keys = newer.state().other_keys});
  for (const api::RecordEntry& entry : newer.state().entries) {
    const auto old = std::ranges::find(result->entries, entry.key, &api::RecordEntry::key);
    if (old != result->entries.end()) {
      *old = entry;
    } else {
      result->entries.push_back(entry);
    }
  }
  return TuningRecord(std::move(result));
}

bool is_tuned(const Kernel& kernel, const Options& options) {
  return api::find_plan(kernel, api::resolve(options)) != nullptr;
}

}  // namespace lanewise
