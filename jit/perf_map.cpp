#include "jit/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sstream>

#include "jit/private_folder.h"

namespace lanewise::jit {

void add_to_perf_map(std::string_view name, std::uint64_t address, std::uint64_t size) {
  // Python or another JIT may write here too, so each line is appended in one piece.
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat status{};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) return;
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << std::hex << address << ' ' << size << ' ' << name << '\n';
  [[maybe_unused]] const auto written = write(file.number(), line.view().data(), line.view().size());
}

}  // namespace lanewise::jit
