#include "cli/plans.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "api/record.h"

namespace lanewise::cli {
namespace {

std::string why_no_plan(const Kernel& kernel, const Options& options) {
  if (options.deterministic) return "does not apply with --deterministic";
  const api::RecordKey wanted = api::record_key(kernel, api::resolve(options));
  for (const api::RecordEntry& entry : options.plan.state().entries) {
    if (entry.key.kernel != wanted.kernel) continue;
    return fmt::format("was tuned for {} on the CPU {}, not for {} on {}", entry.key.target, entry.key.cpu,
                       wanted.target, wanted.cpu);
  }
  return "has no entry for a kernel with this content";
}

}  // namespace

TuningRecord read_record(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw UsageError(fmt::format("cannot read {}: it is a folder", path.string()));
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  std::ostringstream text;
  text << file.rdbuf();
  return TuningRecord::from_json(text.str(), path.string());
}

void note_missing_plans(const Request& request, std::span<const Kernel> kernels) {
  for (const Kernel& kernel : kernels) {
    if (!request.plan_file || is_tuned(kernel, request.options)) continue;
    const std::string note = fmt::format("lanewise: note: kernel '{}' gets the default plan: {} {}\n", kernel.name(),
                                         *request.plan_file, why_no_plan(kernel, request.options));
    std::fputs(note.c_str(), stderr);
  }
}

}  // namespace lanewise::cli
