#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanewise::jit {

/// The cache's second level: a file for each entry, named by a hexadecimal digest. It takes no locks. An entry
/// appears whole, by a rename, and is believed only if its checksum holds. No failure of the disk is reported.
class DiskStore {
 public:
  /// Entries are spread over this many folders, each with an equal share of the capacity, so that making room
  /// reads only a small part of the store.
  static constexpr std::size_t kShards = 64;

  DiskStore(const std::filesystem::path& folder, std::size_t capacity);

  std::optional<std::string> find(const std::string& name) const;
  void store(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path root_;
  std::size_t shard_capacity_;
};

}  // namespace lanewise::jit
