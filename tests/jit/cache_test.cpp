#include "jit/cache.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <vector>

#include "jit/disk_store.h"
#include "tests/jit/scratch_folder.h"

namespace lanewise::jit::testing {
namespace {

namespace fs = std::filesystem;

class CacheTest : public ScratchFolder {
 protected:
  std::vector<fs::path> files() const {
    std::vector<fs::path> result;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) result.push_back(entry.path());
    }
    return result;
  }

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

TEST_F(CacheTest, LeavesNothingWhenAnEntryDoesNotFit) {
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
  for (const fs::path& path : {file, file.parent_path().parent_path()}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(on_disk("key"), std::nullopt) << path;
    fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
    EXPECT_EQ(on_disk("key"), "object");
  }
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
