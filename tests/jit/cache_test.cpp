#include "jit/cache.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <fstream>
#include <utility>

#include "jit/disk_store.h"
#include "tests/jit/child.h"
#include "tests/jit/scratch_folder.h"

namespace lanewise::jit::testing {
namespace {

namespace fs = std::filesystem;

enum class Mishap { None, DiskFills, Killed };
/// What happens halfway through the next write.
Mishap next_mishap = Mishap::None;

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names.
extern "C" ssize_t __real_write(int file, const void* bytes, std::size_t size);
extern "C" ssize_t __wrap_write(int file, const void* bytes, std::size_t size) {
  if (next_mishap == Mishap::None) return __real_write(file, bytes, size);
  const ssize_t written = __real_write(file, bytes, size / 2);
  if (std::exchange(next_mishap, Mishap::None) == Mishap::Killed) raise(SIGKILL);
  return written;
}
// NOLINTEND(readability-identifier-naming)

class CacheTest : public ScratchFolder {
 protected:
  /// What a new process would find.
  std::optional<std::string> on_disk(std::string_view key) const { return Cache(folder).find(key); }
};

TEST_F(CacheTest, KeepsAnyBytesAcrossProcesses) {
  const std::string bytes("a\0\n\xff", 4);
  Cache(folder).store("key", bytes);
  Cache(folder).store("../empty", "");
  EXPECT_EQ(on_disk("key"), bytes);
  EXPECT_EQ(on_disk("../empty"), "");
  EXPECT_EQ(on_disk("key "), std::nullopt);
}

TEST_F(CacheTest, MissesOnDamageToAnyByteAndRecovers) {
  Cache(folder).store("key", "object");
  const fs::path file = files().at(0);
  const std::size_t size = fs::file_size(file);
  for (std::size_t position = 0; position < size; ++position) {
    std::fstream(file).seekp(static_cast<long>(position)).put('#');
    EXPECT_EQ(on_disk("key"), std::nullopt) << "changed at " << position;
    Cache(folder).store("key", "object");
    fs::resize_file(file, position);
    EXPECT_EQ(on_disk("key"), std::nullopt) << "cut at " << position;
    Cache(folder).store("key", "object");
    EXPECT_EQ(on_disk("key"), "object");
  }
}

TEST_F(CacheTest, MissesOnAnEntryOfAnotherKey) {
  Cache(folder).store("one", "1");
  const fs::path one = files().at(0);
  fs::rename(one, folder / "aside");
  Cache(folder).store("two", "2");
  for (const fs::path& file : files()) {
    if (file != folder / "aside") fs::rename(file, one);
  }
  EXPECT_EQ(on_disk("one"), std::nullopt);
}

TEST_F(CacheTest, WorksFromMemoryWhenTheFolderCannotBeMade) {
  std::ofstream(folder / "file").put('x');
  Cache cache(folder / "file" / "cache");
  cache.store("key", "object");
  EXPECT_EQ(cache.find("key"), "object");
}

TEST_F(CacheTest, KeepsTheOldEntryThroughAKillAndEvictsTheDraft) {
  const DiskStore store(folder, DiskStore::kShards * 8192);
  store.store("00a", "old");
  const int status = status_of(in_child([&] {
    next_mishap = Mishap::Killed;
    store.store("00a", "new");
    return true;
  }));
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  ASSERT_EQ(files().size(), 2U);
  for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  EXPECT_EQ(store.find("00a"), "old");

  store.store("00b", "b");
  EXPECT_EQ(files().size(), 2U);
  EXPECT_EQ(store.find("00a"), "old");
  EXPECT_EQ(store.find("00b"), "b");
}

TEST_F(CacheTest, LeavesNothingOnAFullDisk) {
  Cache cache(folder);
  next_mishap = Mishap::DiskFills;
  cache.store("key", "object");
  EXPECT_EQ(cache.find("key"), "object");
  EXPECT_TRUE(files().empty());
}

TEST_F(CacheTest, ReadsAFolderThatItCannotWrite) {
  fs::permissions(folder, fs::perms::all);
  const auto reads_without_writing = [&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && seteuid(kNobody) != 0) return true;  // Root may write anywhere.
    Cache(folder).store("key", "old");
    const fs::path shard = files().at(0).parent_path();
    fs::permissions(shard, fs::perms::owner_write, fs::perm_options::remove);
    Cache cache(folder);
    cache.store("key", "new");
    fs::permissions(shard, fs::perms::owner_all);
    return cache.find("key") == "new" && on_disk("key") == "old";
  };
  EXPECT_EQ(status_of(in_child(reads_without_writing)), 0);
}

TEST_F(CacheTest, ReplacesAPipeWithoutWaitingForIt) {
  Cache(folder).store("key", "object");
  const fs::path file = files().at(0);
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), S_IRWXU), 0);
  EXPECT_EQ(on_disk("key"), std::nullopt);
  Cache(folder).store("key", "object");
  EXPECT_EQ(on_disk("key"), "object");
}

TEST_F(CacheTest, LeavesNothingWhenAnEntryPassesTheLimitOnFileSize) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{100, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  Cache cache(folder);
  cache.store("key", std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_TRUE(cache.find("key"));
  EXPECT_TRUE(files().empty());
}

TEST_F(CacheTest, IsPrivateWhateverTheUmask) {
  const mode_t usual = umask(0);
  Cache(folder / "new").store("key", "object");
  umask(usual);
  ASSERT_EQ(files().size(), 1U);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry.path();
  }
}

TEST_F(CacheTest, DistrustsWhatOthersCanWrite) {
  Cache(folder).store("key", "object");
  const fs::path file = files().at(0);
  for (const fs::path& path : {file, file.parent_path(), file.parent_path().parent_path()}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(on_disk("key"), std::nullopt) << path;
    fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
    EXPECT_EQ(on_disk("key"), "object");
  }
}

TEST_F(CacheTest, DistrustsWhatAnotherUserOwns) {
  Cache(folder).store("key", "object");
  const fs::path file = files().at(0);
  for (const fs::path& path : {file, file.parent_path(), file.parent_path().parent_path()}) {
    if (chown(path.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give a file away";
    EXPECT_EQ(on_disk("key"), std::nullopt) << path;
    ASSERT_EQ(chown(path.c_str(), geteuid(), -1), 0);
    EXPECT_EQ(on_disk("key"), "object");
  }
}

TEST_F(CacheTest, EvictsNothingThroughALink) {
  const DiskStore store(folder, DiskStore::kShards * 4096);
  store.store("00a", "a");
  const fs::path shard = files().at(0).parent_path();
  fs::rename(shard, folder / "elsewhere");
  fs::create_directory_symlink(folder / "elsewhere", shard);
  store.store("00b", "b");
  EXPECT_TRUE(fs::exists(folder / "elsewhere" / "00a"));
}

TEST_F(CacheTest, KeepsFloatingPointModesApart) {
  Cache cache(folder);
  cache.store("key", "object");
  std::fenv_t usual;
  std::fegetenv(&usual);
  const auto expect_a_miss = [&](const char* mode) {
    const bool found = cache.find("key").has_value();
    std::fesetenv(&usual);
    EXPECT_FALSE(found) << mode;
  };
  std::fesetround(FE_UPWARD);
  expect_a_miss("rounding up");
#if defined(__x86_64__)
  for (const auto& [mode, bit] : {std::pair("flush to zero", 0x8000), std::pair("denormals are zero", 0x40)}) {
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | bit);
    expect_a_miss(mode);
  }
#endif
  EXPECT_EQ(cache.find("key"), "object");
}

TEST_F(CacheTest, StaysWithinItsLimitOnDiskAndSparesOtherFiles) {
  constexpr std::size_t kLimit = DiskStore::kShards * 8192;
  std::ofstream(folder / "notes.txt").flush();
  Cache cache(folder, {.disk_bytes = kLimit});
  for (int i = 0; i < 600; ++i) cache.store(std::to_string(i), std::string(4000, 'x'));
  cache.store("huge", std::string(kLimit, 'x'));

  std::size_t used = 0;
  for (const fs::path& file : files()) used += fs::file_size(file);
  EXPECT_LE(used, kLimit);
  EXPECT_GT(used, kLimit / 2);
  EXPECT_TRUE(on_disk("599"));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(CacheTest, EvictsTheLeastRecentlyUsedFileFirst) {
  const DiskStore store(folder, DiskStore::kShards * 8192);
  store.store("00a", "a");
  store.store("00b", "b");
  for (const fs::path& file : files()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(file.filename() == "00a" ? 2 : 1));
  }
  EXPECT_EQ(store.find("00a"), "a");
  store.store("00c", "c");
  EXPECT_EQ(store.find("00a"), "a");
  EXPECT_EQ(store.find("00b"), std::nullopt);
}

TEST(MemoryCache, EvictsTheLeastRecentlyUsed) {
  Cache cache({}, {.memory_bytes = 2500});
  cache.store("a", std::string(1000, 'a'));
  cache.store("b", std::string(1000, 'b'));
  cache.store("b", std::string(1000, 'B'));
  EXPECT_EQ(cache.find("b"), std::string(1000, 'B'));
  EXPECT_TRUE(cache.find("a"));
  cache.store("c", std::string(1000, 'c'));
  cache.store("huge", std::string(3000, 'h'));
  EXPECT_TRUE(cache.find("a"));
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(cache.find("c"));
  EXPECT_FALSE(cache.find("huge"));
}

TEST(DefaultFolder, FollowsTheEnvironment) {
  setenv("LANEWISE_CACHE_DIR", "/chosen", 1);
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  setenv("HOME", "/home/user", 1);
  EXPECT_EQ(Cache::default_folder(), "/chosen");
  setenv("LANEWISE_CACHE_DIR", "", 1);
  EXPECT_EQ(Cache::default_folder(), "/xdg/lanewise");
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(Cache::default_folder(), "/home/user/.cache/lanewise");
  unsetenv("HOME");
  EXPECT_EQ(Cache::default_folder(), "");
}

}  // namespace
}  // namespace lanewise::jit::testing
