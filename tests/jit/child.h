#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace lanewise::jit::testing {

/// Starts a process that exits with 0 if `succeeds()`.
template <typename Function>
pid_t in_child(Function succeeds) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(120);  // Turns a deadlock into a failure.
  _exit(succeeds() ? 0 : 1);
}

inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace lanewise::jit::testing
