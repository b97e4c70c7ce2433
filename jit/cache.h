#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace lanewise::jit {

struct CacheLimits {
  std::size_t memory_bytes = std::size_t{1} << 20;
  std::size_t disk_bytes = std::size_t{256} << 20;
};

/// Compiled objects by key, in memory and on disk; the least recently used make room for new ones. A key needs to
/// cover only the kernel and its options: the cache adds the build of lanewise, the host's CPU and the thread's
/// floating-point mode. Trouble with the disk is never an error, only a miss. Safe to share between threads, and its
/// folder between processes.
class Cache {
 public:
  /// With an empty `folder`, nothing goes to disk.
  explicit Cache(const std::filesystem::path& folder = default_folder(), CacheLimits limits = {});
  ~Cache();

  /// `$LANEWISE_CACHE_DIR`, else `$XDG_CACHE_HOME/lanewise`, else `$HOME/.cache/lanewise`, else empty.
  static std::filesystem::path default_folder();

  std::optional<std::string> find(std::string_view key);
  void store(std::string_view key, std::string_view object);

 private:
  struct Levels;
  std::unique_ptr<Levels> levels_;
};

}  // namespace lanewise::jit
