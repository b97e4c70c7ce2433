#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "tests/differential/trial.h"

namespace lanewise::testing {
namespace {

[[noreturn]] void run_child(int output, const std::function<std::optional<Finding>()>& search, rlim_t cpu_seconds) {
  const rlimit cpu{cpu_seconds, cpu_seconds};
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CPU, &cpu);
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::optional<Finding> finding;
  try {
    finding = search();
  } catch (const std::exception& error) {
    finding = {"an exception", error.what()};
  }
  const std::string report = finding ? finding->kind + "\n" + finding->detail : "";
  ::_exit(::write(output, report.data(), report.size()) == std::ssize(report) ? 0 : 1);
}

}  // namespace

std::optional<Finding> isolated(const std::function<std::optional<Finding>()>& search, int cpu_seconds) {
  std::array<int, 2> ends{};
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a trial");
  if (child == 0) run_child(ends[1], search, cpu_seconds);

  ::close(ends[1]);
  std::string report;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = ::read(ends[0], chunk.data(), chunk.size())) > 0;) {
    report.append(chunk.data(), static_cast<std::size_t>(count));
  }
  ::close(ends[0]);
  int status = 0;
  ::waitpid(child, &status, 0);

  if (WIFSIGNALED(status)) return Finding{"a crash or hang", ::strsignal(WTERMSIG(status))};
  if (WEXITSTATUS(status) != 0) return Finding{"an exit", "status " + std::to_string(WEXITSTATUS(status))};
  if (report.empty()) return std::nullopt;
  const std::size_t line_end = report.find('\n');
  return Finding{report.substr(0, line_end), report.substr(line_end + 1)};
}

}  // namespace lanewise::testing
