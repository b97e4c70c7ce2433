#include "jit/disk_store.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "jit/backend/backend.h"
#include "jit/private_folder.h"

namespace lanewise::jit {
namespace {

using IfMissing = PrivateFolder::IfMissing;

constexpr std::string_view kMagic = "lanewise cache 1\n";
constexpr std::size_t kBlockSize = 4096;

/// The checksum covers the name too, so that a sound entry under the wrong name is a miss.
std::string header(const std::string& name, std::string_view bytes) {
  return std::string(kMagic) + backend::digest(name + backend::digest(bytes)) + '\n';
}

/// Entries are run as code, so nothing is trusted that another user could have written.
std::optional<PrivateFolder> open_shard(const std::filesystem::path& root, const std::string& name,
                                        IfMissing if_missing) {
  const std::optional<PrivateFolder> folder = PrivateFolder::open(root, if_missing);
  if (!folder) return std::nullopt;
  return folder->subfolder(std::to_string(std::stoul(name.substr(0, 2), nullptr, 16) % DiskStore::kShards), if_missing);
}

std::size_t footprint(std::size_t size) { return (size + kBlockSize - 1) / kBlockSize * kBlockSize; }

/// Keeps the most recently used files that fit in `capacity`. Drafts that a killed process left age out like the rest.
void trim(const PrivateFolder& shard, std::size_t capacity) {
  std::vector<PrivateFolder::File> files = shard.files();
  std::ranges::sort(files, std::greater{}, &PrivateFolder::File::last_use);
  std::size_t used = 0;
  for (const PrivateFolder::File& file : files) {
    used += footprint(file.size);
    if (used > capacity) shard.remove(file.name);
  }
}

}  // namespace

// A folder of our own, for each user: `folder` may be shared, and may hold files that are not ours to evict.
DiskStore::DiskStore(const std::filesystem::path& folder, std::size_t capacity)
    : root_(folder / ("objects-" + std::to_string(geteuid()))), shard_capacity_(capacity / kShards) {}

std::optional<std::string> DiskStore::find(const std::string& name) const {
  const std::optional<PrivateFolder> shard = open_shard(root_, name, IfMissing::Fail);
  const std::optional<std::string> content = shard ? shard->read(name, shard_capacity_) : std::nullopt;
  if (!content) return std::nullopt;

  const std::size_t header_end = content->find('\n', kMagic.size());
  if (header_end == std::string::npos) return std::nullopt;
  std::string bytes = content->substr(header_end + 1);
  if (!content->starts_with(header(name, bytes))) return std::nullopt;
  return bytes;
}

// There is no fsync: an entry that a power cut tears fails its checksum.
void DiskStore::store(const std::string& name, std::string_view bytes) const {
  const std::string content = header(name, bytes).append(bytes);
  const std::size_t size = footprint(content.size());
  if (size > shard_capacity_) return;
  if (const std::optional<PrivateFolder> shard = open_shard(root_, name, IfMissing::Create)) {
    trim(*shard, shard_capacity_ - size);
    shard->publish(name, content);
  }
}

}  // namespace lanewise::jit
