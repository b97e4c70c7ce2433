#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lanewise::cli {

/// Writes `parts` one after the other, so that `path` ends up with all of them or as it was. Throws `UsageError`.
void write_whole(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// Throws a `UsageError` if writing `output` would destroy one of the `sources`.
void require_not_a_source(const std::optional<std::string>& output, const std::vector<std::string>& sources);

/// Writes to the file that `-o` named, or else to the standard output.
void write_output(const std::optional<std::string>& output, std::string_view content);

/// Writes to the standard output. Throws `UsageError` if that fails.
void print(std::string_view text);
void print_error(std::string_view message);

}  // namespace lanewise::cli
