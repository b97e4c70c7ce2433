#include "cli/plans.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "api/record.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored).parent_path();
}

/// A record is replaced by renaming, so the lock is on its folder. Where there are no locks, it does nothing.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    // Closing is not enough if another thread has forked meanwhile.
    flock(descriptor_, LOCK_UN);
    close(descriptor_);
  }

 private:
  int descriptor_;
};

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

TuningRecord read_record(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw UsageError(fmt::format("cannot read {}: it is a folder", path.string()));
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  std::ostringstream text;
  text << file.rdbuf();
  return TuningRecord::from_json(text.str(), path.string());
}

TuningRecord open_record(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const auto require_writable = [&](const fs::path& place) {
    if (access(place.c_str(), W_OK) == 0) return;
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  };
  if (fs::exists(status)) require_writable(path);
  if (fs::is_other(status)) return {};
  require_writable(folder_of(path));
  const bool is_new = !fs::exists(status) || fs::file_size(path, ignored) == 0;
  return is_new ? TuningRecord() : read_record(path);
}

void add_to_record(const fs::path& path, const TuningRecord& entries) {
  const FolderLock lock(folder_of(path));
  write_whole(path, {open_record(path).merged(entries).to_json()});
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
