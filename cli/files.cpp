#include "cli/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <tuple>

#include <lanewise/lanewise.hpp>

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_to(std::FILE* file, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) return last_error();
  }
  return std::fflush(file) == 0 ? std::error_code() : last_error();
}

std::error_code write_in_place(const fs::path& path, const char* mode, std::initializer_list<std::string_view> parts) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return last_error();
  const std::error_code error = write_to(file, parts);
  return std::fclose(file) != 0 && !error ? last_error() : error;
}

std::error_code replace(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  // A pipe or a device is not ours to replace.
  if (fs::exists(old) && !fs::is_regular_file(old)) return write_in_place(path, "wb", parts);
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0) return last_error();

  std::error_code error;
  const fs::path target = fs::exists(old) ? fs::canonical(path, error) : path;
  if (error) return error;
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
  if (const std::error_code error = replace(path, parts)) {
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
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

}  // namespace lanewise::cli
