#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace lanewise::cli {

/// Writes `parts` one after the other, so that `path` ends up with all of them or as it was. Throws `UsageError`.
void write_whole(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// Writes to the file that `-o` named, or else to the standard output.
void write_output(const std::optional<std::string>& output, std::string_view content);

/// Writes to the standard output. Throws `UsageError` if that fails.
void print(std::string_view text);
void print_error(std::string_view message);

}  // namespace lanewise::cli
