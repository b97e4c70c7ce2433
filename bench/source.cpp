#include "bench/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>

#include "ir/limits.h"

namespace lanewise::bench {

namespace fs = std::filesystem;

Source parse_source(std::string text, std::string file_name) {
  std::vector<Kernel> kernels = parse(text, file_name);
  return {std::move(file_name), std::move(text), std::move(kernels)};
}

std::string read_text(const fs::path& path, std::size_t limit) {
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 14> chunk;
  while (stream && text.size() <= limit) {
    text.append(chunk.data(), stream.read(chunk.data(), chunk.size()).gcount());
  }
  if (!stream.is_open() || stream.bad()) {
    throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  }
  return text;
}

Source read_source(const fs::path& path) { return parse_source(read_text(path, ir::kMaxSourceBytes), path.string()); }

std::vector<fs::path> loop_files(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
    if (entry->path().extension() == ".loop") files.push_back(entry->path());
  }
  if (error) throw UsageError(fmt::format("cannot read {}: {}", path.string(), error.message()));
  if (files.empty()) throw UsageError(fmt::format("there is no .loop file in {}", path.string()));
  std::ranges::sort(files);
  return files;
}

}  // namespace lanewise::bench
