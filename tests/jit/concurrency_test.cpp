#include <csignal>
#include <thread>

#include "jit/cache.h"
#include "jit/disk_store.h"
#include "tests/jit/child.h"
#include "tests/jit/kernels.h"
#include "tests/jit/scratch_folder.h"

namespace lanewise::jit::testing {
namespace {

using Concurrency = ScratchFolder;

/// Takes a kernel that depends on `number` through the compiler, the cache and the loader.
bool works(Cache& cache, int number) {
  const std::string source = kernel("x[0] += " + std::to_string(number) + ";");
  cache.store(source, compile(source, kForHost, Output::Object));
  return run(LoadedCode(cache.find(source).value()), {1}).at(0) == static_cast<float>(number + 1);
}

TEST_F(Concurrency, ThreadsCompileAtOnce) {
  Cache cache(folder);
  std::vector<std::jthread> threads(8);
  for (int id = 0; std::jthread& thread : threads) {
    thread = std::jthread([&cache, first = id++] {
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(works(cache, first + i));
    });
  }
}

TEST_F(Concurrency, AChildWorksThoughItsParentWasBusy) {
  Cache cache(folder);
  const LoadedCode inherited = load(kernel("x[0] = 7;"));
  const std::jthread compiling([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(works(cache, 0));
  });
  const std::jthread searching([&](const std::stop_token& stop) {
    cache.store("large", std::string(1 << 20, 'x'));
    while (!stop.stop_requested()) EXPECT_TRUE(cache.find("large"));
  });
  for (int i = 1; i <= 6; ++i) {
    EXPECT_EQ(status_of(in_child([&] { return works(cache, i) && run(inherited, {0}).at(0) == 7; })), 0);
  }
}

TEST_F(Concurrency, ProcessesNeverSeeHalfAnEntry) {
  const auto object = [](char filler) { return std::string(100'000, filler); };
  Cache cache(folder, {.memory_bytes = 0});
  cache.store("key", object('a'));
  const pid_t killed = in_child([&]() -> bool {
    for (;;) cache.store("key", object('b'));
  });
  const auto finds_a_whole_entry = [&] {
    const std::optional<std::string> found = cache.find("key");
    return found == object('a') || found == object('b');
  };
  for (int i = 0; i < 100; ++i) {
    cache.store("key", object('a'));
    EXPECT_TRUE(finds_a_whole_entry());
  }
  kill(killed, SIGKILL);
  EXPECT_TRUE(WIFSIGNALED(status_of(killed)));
  EXPECT_TRUE(finds_a_whole_entry());
}

TEST_F(Concurrency, ProcessesEvictEachOthersEntries) {
  constexpr int kRoom = 4;
  const DiskStore store(folder, DiskStore::kShards * kRoom * 4096);
  const auto name = [](int i) { return "00-" + std::to_string(i % (2 * kRoom)); };  // All in one shard.
  const auto finds_only_what_was_stored = [&] {
    int hits = 0;
    for (int i = 0; i < 200; ++i) {
      store.store(name(i), name(i));
      const std::optional<std::string> found = store.find(name(i));
      if (found && found != name(i)) return false;
      hits += found ? 1 : 0;
    }
    return hits > 0;
  };
  std::vector<pid_t> children(6);
  for (pid_t& child : children) child = in_child(finds_only_what_was_stored);
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);

  // Writers that overlap may each overshoot by an entry, until the next write.
  store.store(name(0), "last");
  EXPECT_EQ(store.find(name(0)), "last");
  EXPECT_LE(files().size(), kRoom);
}

}  // namespace
}  // namespace lanewise::jit::testing
