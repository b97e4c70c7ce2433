#include "jit/private_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

namespace lanewise::jit {
namespace {

namespace chrono = std::chrono;

/// Without `O_NONBLOCK`, opening a named pipe would wait for a writer.
constexpr int kToRead = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
constexpr int kToCreate = O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL;

std::optional<struct stat> status_if_private(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) return std::nullopt;
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return std::nullopt;
  return status;
}

/// A write past `ulimit -f` would end the process with a signal.
bool may_write(std::size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<PrivateFolder> PrivateFolder::open_at(int parent, const char* name) {
  Descriptor folder(openat(parent, name, kToRead | O_DIRECTORY));
  if (!status_if_private(folder)) return std::nullopt;
  return PrivateFolder(std::move(folder));
}

std::optional<PrivateFolder> PrivateFolder::open(const std::filesystem::path& path, IfMissing if_missing) {
  if (if_missing == IfMissing::Create) {
    std::filesystem::path partial;
    for (const std::filesystem::path& part : path) mkdir((partial /= part).c_str(), S_IRWXU);
  }
  return open_at(AT_FDCWD, path.c_str());
}

std::optional<PrivateFolder> PrivateFolder::subfolder(const std::string& name, IfMissing if_missing) const {
  if (if_missing == IfMissing::Create) mkdirat(folder_.number(), name.c_str(), S_IRWXU);
  return open_at(folder_.number(), name.c_str());
}

std::optional<std::string> PrivateFolder::read(const std::string& name, std::size_t limit) const {
  const Descriptor file(openat(folder_.number(), name.c_str(), kToRead));
  const std::optional<struct stat> status = status_if_private(file);
  if (!status || !S_ISREG(status->st_mode) || std::cmp_greater(status->st_size, limit)) return std::nullopt;

  std::string content(status->st_size, '\0');
  if (::read(file.number(), content.data(), content.size()) != status->st_size) return std::nullopt;
  futimens(file.number(), nullptr);
  return content;
}

void PrivateFolder::publish(const std::string& name, std::string_view content) const {
  if (!may_write(content.size())) return;
  // Of two writers that read the same time, one fails to create the draft and leaves the work to the other.
  const std::string draft = name + '.' + std::to_string(chrono::system_clock::now().time_since_epoch().count());
  const Descriptor file(openat(folder_.number(), draft.c_str(), kToCreate, S_IRUSR | S_IWUSR));
  if (file.number() < 0) return;
  const bool whole = std::cmp_equal(write(file.number(), content.data(), content.size()), content.size());
  if (!whole || renameat(folder_.number(), draft.c_str(), folder_.number(), name.c_str()) != 0) remove(draft);
}

void PrivateFolder::remove(const std::string& name) const { unlinkat(folder_.number(), name.c_str(), 0); }

std::vector<PrivateFolder::File> PrivateFolder::files() const {
  const int listed = openat(folder_.number(), ".", kToRead);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(listed), closedir);
  if (!listing) {
    close(listed);
    return {};
  }
  std::vector<File> files;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status{};
    if (fstatat(listed, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode)) continue;
    files.push_back({entry->d_name, static_cast<std::size_t>(status.st_size),
                     chrono::seconds(status.st_mtim.tv_sec) + chrono::nanoseconds(status.st_mtim.tv_nsec)});
  }
  return files;
}

}  // namespace lanewise::jit
