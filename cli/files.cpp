#include "cli/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <tuple>

#include "bench/source.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void refuse_to_write(const fs::path& path, std::string_view cause) {
  throw UsageError(fmt::format("cannot write {}: {}", path.string(), cause));
}

/// Where the links from `path` end, even if nothing is there yet.
fs::path end_of_links(fs::path path) {
  constexpr int kMaxLinks = 40;  // As in Linux, which refuses to open a longer chain.
  std::error_code error;
  for (int followed = 0; followed < kMaxLinks; ++followed) {
    const fs::path next = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// The same as an absolute path that has no links in it.
fs::path destination(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(end_of_links(path), error), error);
  return error ? path : resolved;
}

fs::path folder_of(const fs::path& path) { return destination(path).parent_path(); }

/// The standard output or error, if `path` is where it goes, as /dev/stdout is; or else null.
std::FILE* standard_stream_at(const fs::path& path) {
  struct stat named{};
  struct stat opened{};
  if (stat(path.c_str(), &named) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    if (fstat(fileno(stream), &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
      return stream;
  }
  return nullptr;
}

std::error_code write_to(std::FILE* file, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) return last_error();
  }
  return std::fflush(file) == 0 ? std::error_code() : last_error();
}

std::error_code write_in_place(const fs::path& path, const char* mode, std::initializer_list<std::string_view> parts) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return last_error();
  // Past `ulimit -f`, the signal would end the process and leave the draft behind.
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::error_code error = write_to(file, parts);
  // Or a power cut could leave the new name without its content. A pipe or a device has nothing to sync.
  if (!error && fsync(fileno(file)) != 0 && errno != EINVAL && errno != EROFS) error = last_error();
  if (std::fclose(file) != 0 && !error) error = last_error();
  std::signal(SIGXFSZ, handler);
  return error;
}

std::error_code replace(const fs::path& path, std::initializer_list<std::string_view> parts) {
  // To replace the file behind `>> log` would lose all else in it.
  if (std::FILE* stream = standard_stream_at(path)) return write_to(stream, parts);
  std::error_code ignored;
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (!fs::status_known(old)) return error;
  // A pipe or a device is not ours to replace.
  if (fs::exists(old) && !fs::is_regular_file(old)) return write_in_place(path, "wb", parts);
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0) return last_error();

  const fs::path target = end_of_links(path);
  const fs::path draft = target.parent_path() / fmt::format(".lanewise-{}.tmp", getpid());
  fs::remove(draft, ignored);
  error = write_in_place(draft, "wbx", parts);
  if (!error && fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, target, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace

void write_whole(const fs::path& path, std::initializer_list<std::string_view> parts) {
  if (const std::error_code error = replace(path, parts)) refuse_to_write(path, error.message());
}

void require_writable(const fs::path& path) {
  if (standard_stream_at(path) != nullptr) return;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) refuse_to_write(path, error.message());
  if (fs::is_directory(status)) refuse_to_write(path, "it is a folder");
  if ((fs::exists(status) && access(path.c_str(), W_OK) != 0) ||
      (!fs::is_other(status) && access(folder_of(path).c_str(), W_OK) != 0)) {
    refuse_to_write(path, last_error().message());
  }
}

void require_not_a_source(const std::optional<std::string>& output, const Request& request) {
  if (!output) return;
  const auto is_output = [&](const std::string& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && fs::equivalent(*output, file, ignored);
  };
  if (std::ranges::any_of(request.files, is_output)) refuse_to_write(*output, "it is the source file");
  if (request.plan_file && is_output(*request.plan_file)) refuse_to_write(*output, "it is the record of --plan");
}

bool same_destination(const fs::path& first, const fs::path& second) {
  return destination(first) == destination(second);
}

std::string read_stored(const fs::path& path) {
  constexpr std::size_t kMaxMebibytes = 64;
  std::string text = bench::read_text(path, kMaxMebibytes << 20);
  if (text.size() <= kMaxMebibytes << 20) return text;
  throw UsageError(fmt::format("cannot read {}: it is over {} MiB", path.string(), kMaxMebibytes));
}

bool has_content(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && fs::file_size(path, ignored) > 0 && standard_stream_at(path) == nullptr;
}

// The file is replaced by renaming, so the lock is on its folder.
UpdateLock::UpdateLock(const fs::path& path) : descriptor_(open(folder_of(path).c_str(), O_RDONLY | O_CLOEXEC)) {
  while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

UpdateLock::~UpdateLock() {
  // Closing is not enough if another thread has forked meanwhile.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void write_output(const std::optional<std::string>& output, std::string_view content) {
  if (output && output != "-") {
    write_whole(*output, {content});
  } else {
    print(content);
  }
}

void print(std::string_view text) {
  if (const std::error_code error = write_to(stdout, {text})) {
    throw UsageError(fmt::format("cannot write to the standard output: {}", error.message()));
  }
}

void print_error(std::string_view message) { std::ignore = write_to(stderr, {"lanewise: error: ", message, "\n"}); }

void print_warning(std::string_view message) { std::ignore = write_to(stderr, {"lanewise: warning: ", message, "\n"}); }

void print_note(std::string_view message) { std::ignore = write_to(stderr, {"lanewise: note: ", message, "\n"}); }

}  // namespace lanewise::cli
