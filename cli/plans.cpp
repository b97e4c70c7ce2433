#include "cli/plans.h"

#include <fmt/core.h>

#include "api/compile.h"
#include "api/record.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

std::string why_no_plan(const Kernel& kernel, const Options& options) {
  if (options.deterministic) return "does not apply with --deterministic";
  const api::RecordKey wanted = api::record_key(kernel, api::resolve(options));
  for (const api::RecordEntry& entry : options.plan.state().entries) {
    if (entry.key.kernel != wanted.kernel) continue;
    if (entry.key.cpu == wanted.cpu && entry.key.target == wanted.target)
      return fmt::format("was tuned with the options '{}', not '{}'", entry.key.options, wanted.options);
    return fmt::format("was tuned for {} on the CPU {}, not for {} on {}", entry.key.target, entry.key.cpu,
                       wanted.target, wanted.cpu);
  }
  return "has no entry for a kernel with this content";
}

}  // namespace

TuningRecord read_record(const fs::path& path) { return TuningRecord::from_json(read_stored(path), path.string()); }

TuningRecord open_record(const fs::path& path) {
  require_writable(path);
  return has_content(path) ? read_record(path) : TuningRecord();
}

void add_to_record(const fs::path& path, const TuningRecord& entries) {
  const UpdateLock lock(path);
  write_whole(path, {open_record(path).merged(entries).to_json()});
}

void note_unmatched_parts(const Kernel& kernel, const Options& options) {
  const api::Recipe recipe = api::resolve(options);
  const heuristics::Overrides* plan = api::find_plan(kernel, recipe);
  if (plan == nullptr || *plan == heuristics::Overrides{}) return;
  for (const std::string& why : api::generate(kernel, recipe).unmatched)
    print_note(fmt::format("kernel '{}': a part of its tuning record matches nothing: {}", kernel.name(), why));
}

void note_missing_plans(const Request& request, std::span<const Kernel> kernels) {
  if (!request.plan_file) return;
  for (const Kernel& kernel : kernels) {
    if (is_tuned(kernel, request.options)) {
      note_unmatched_parts(kernel, request.options);
    } else {
      print_note(fmt::format("kernel '{}' gets the default plan: {} {}", kernel.name(), *request.plan_file,
                             why_no_plan(kernel, request.options)));
    }
  }
}

}  // namespace lanewise::cli
