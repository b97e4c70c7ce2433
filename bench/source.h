#pragma once

#include <filesystem>

#include <lanewise/lanewise.hpp>

namespace lanewise::bench {

/// A `.loop` file. The text is kept for its `# input` comments.
struct Source {
  std::string file_name;
  std::string text;
  std::vector<Kernel> kernels;
};

/// A file's content, or if that is longer than `limit`, enough of it to tell so. Throws a `UsageError` if it cannot be
/// read.
std::string read_text(const std::filesystem::path& path, std::size_t limit);

Source parse_source(std::string text, std::string file_name = "<text>");
/// Throws a `UsageError` if the file cannot be read.
Source read_source(const std::filesystem::path& path);

/// `path` itself, or if it is a folder, the `.loop` files below it in order of name: at least one.
std::vector<std::filesystem::path> loop_files(const std::filesystem::path& path);

}  // namespace lanewise::bench
