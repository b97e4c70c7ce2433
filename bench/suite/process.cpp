#include "bench/suite/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace lanewise::bench {
namespace {

/// A nameless file that takes one of a child's streams. Unlike a pipe, it never fills up.
class Capture {
 public:
  Capture() {
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string content() const {
    std::string text(lseek(descriptor(), 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(pread(descriptor(), text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

}  // namespace

Finished run_process(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1, nullptr);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

  const Capture output;
  const Capture errors;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output.content(), errors.content()};
}

}  // namespace lanewise::bench
