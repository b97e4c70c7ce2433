#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "jit/cache.h"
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

template <typename Function>
pid_t in_child(Function succeeds) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(120);  // Turns a deadlock into a failure.
  _exit(succeeds() ? 0 : 1);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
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

}  // namespace
}  // namespace lanewise::jit::testing
