#include "jit/disk_store.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "jit/backend/backend.h"

namespace lanewise::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "lanewise cache 1\n";
constexpr std::size_t kBlockSize = 4096;

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  ~File() {
    if (is_open()) close(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// The checksum covers the name too, so that a sound entry under the wrong name is a miss.
std::string header(const std::string& name, std::string_view bytes) {
  return std::string(kMagic) + backend::digest(name + backend::digest(bytes)) + '\n';
}

/// Entries are run as code, so nothing is trusted that another user could have written.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool is_private_folder(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_private(status);
}

void make_folders(const fs::path& path) {
  fs::path partial;
  for (const fs::path& part : path) mkdir((partial /= part).c_str(), S_IRWXU);
}

/// Reads a private file of at most `limit` bytes, and marks it as just used.
std::optional<std::string> read_entry(const fs::path& path, std::size_t limit) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || !is_private(status) || std::cmp_greater(status.st_size, limit)) return std::nullopt;

  std::string content(status.st_size, '\0');
  if (read(file.descriptor(), content.data(), content.size()) != status.st_size) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return content;
}

/// There is no fsync: an entry that a power cut tears fails its checksum.
void publish(const fs::path& path, std::string_view content) {
  std::string draft = path.string() + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) return;
  const bool whole = std::cmp_equal(write(file.descriptor(), content.data(), content.size()), content.size());
  if (!whole || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

/// A write past `ulimit -f` would end the process with a signal.
bool may_write(std::size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

std::size_t footprint(std::size_t size) { return (size + kBlockSize - 1) / kBlockSize * kBlockSize; }

/// Keeps the most recently used files that fit in `capacity`. Drafts that a killed process left age out like the rest.
void trim(const fs::path& shard, std::size_t capacity) {
  struct Item {
    std::pair<long, long> last_use;
    std::size_t size;
    fs::path path;
  };
  std::vector<Item> items;
  std::error_code error;
  for (fs::directory_iterator file(shard, error), end; file != end; file.increment(error)) {
    struct stat status{};
    if (lstat(file->path().c_str(), &status) != 0) continue;
    items.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, footprint(status.st_size), file->path()});
  }
  std::ranges::sort(items, std::greater{}, &Item::last_use);

  std::size_t used = 0;
  for (const Item& item : items) {
    used += item.size;
    if (used > capacity) unlink(item.path.c_str());
  }
}

}  // namespace

// A folder of our own, for each user: `folder` may be shared, and may hold files that are not ours to evict.
DiskStore::DiskStore(const fs::path& folder, std::size_t capacity)
    : root_(folder / ("objects-" + std::to_string(geteuid()))), shard_capacity_(capacity / kShards) {}

fs::path DiskStore::shard_of(const std::string& name) const {
  return root_ / std::to_string(std::stoul(name.substr(0, 2), nullptr, 16) % kShards);
}

std::optional<std::string> DiskStore::find(const std::string& name) const {
  if (!is_private_folder(root_)) return std::nullopt;
  const std::optional<std::string> content = read_entry(shard_of(name) / name, shard_capacity_);
  if (!content) return std::nullopt;

  const std::size_t header_end = content->find('\n', kMagic.size());
  if (header_end == std::string::npos) return std::nullopt;
  std::string bytes = content->substr(header_end + 1);
  if (!content->starts_with(header(name, bytes))) return std::nullopt;
  return bytes;
}

void DiskStore::store(const std::string& name, std::string_view bytes) const {
  const std::string content = header(name, bytes).append(bytes);
  const std::size_t size = footprint(content.size());
  if (size > shard_capacity_ || !may_write(content.size())) return;
  make_folders(root_);
  if (!is_private_folder(root_)) return;

  const fs::path shard = shard_of(name);
  mkdir(shard.c_str(), S_IRWXU);
  trim(shard, shard_capacity_ - size);
  publish(shard / name, content);
}

}  // namespace lanewise::jit
