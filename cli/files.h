#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "cli/request.h"

namespace lanewise::cli {

/// Writes `parts` one after the other, so that `path` ends up with all of them or as it was. A pipe, a device or a
/// standard stream is written to, not replaced. Throws `UsageError`.
void write_whole(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// Throws the `UsageError` that `write_whole` would for lack of a folder or of permission, before work is done in vain.
void require_writable(const std::filesystem::path& path);

/// Throws a `UsageError` if writing `output` would destroy a source file or the record that `request` reads.
void require_not_a_source(const std::optional<std::string>& output, const Request& request);

/// Whether writing to both would write one file twice, even if it is not there yet.
bool same_destination(const std::filesystem::path& first, const std::filesystem::path& second);

/// The text of a record or a baseline. Throws `UsageError`.
std::string read_stored(const std::filesystem::path& path);

/// Whether writing to `path` would replace anything.
bool has_content(const std::filesystem::path& path);

/// Makes others wait while one reads a file, adds to it and writes it back. Where there are no locks, it does nothing.
class UpdateLock {
 public:
  explicit UpdateLock(const std::filesystem::path& path);
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;
  ~UpdateLock();

 private:
  int descriptor_;
};

/// Writes to the file that `-o` named, or else to the standard output.
void write_output(const std::optional<std::string>& output, std::string_view content);

/// Writes to the standard output. Throws `UsageError` if that fails.
void print(std::string_view text);

// These write a line to the standard error.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

}  // namespace lanewise::cli
