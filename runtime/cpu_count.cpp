#include "runtime/cpu_count.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace lanewise::runtime {
namespace {

namespace fs = std::filesystem;

enum class Version : std::uint8_t { V1, V2 };

/// A mount of a hierarchy that can hold CPU quotas.
struct Mount {
  Version version;
  fs::path group;  ///< The group that `folder` shows. In a container it need not be the hierarchy's root.
  fs::path folder;
};

bool lists_cpu(const std::string& controllers) { return ("," + controllers + ",").find(",cpu,") != std::string::npos; }

/// mountinfo writes white space and backslashes as octal escapes, such as \040.
std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] == '\\' && i + 3 < field.size()) {
      text += static_cast<char>((field[i + 1] - '0') * 64 + (field[i + 2] - '0') * 8 + (field[i + 3] - '0'));
      i += 3;
    } else {
      text += field[i];
    }
  }
  return text;
}

/// A line is "ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS".
std::vector<Mount> cgroup_mounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const bool is_v2 = line.find(" - cgroup2 ") != std::string::npos;
    const bool is_v1 = line.find(" - cgroup ") != std::string::npos && lists_cpu(line.substr(line.rfind(' ') + 1));
    if (!is_v1 && !is_v2) continue;
    std::array<std::string, 5> fields;
    std::istringstream words(line);
    for (std::string& field : fields) words >> field;
    mounts.push_back({is_v2 ? Version::V2 : Version::V1, unescaped(fields[3]),
                      root / fs::path(unescaped(fields[4])).relative_path()});
  }
  return mounts;
}

/// Empty if the process has none. A line is "ID:CONTROLLERS:GROUP", and that of v2 has no controllers.
fs::path own_group(const fs::path& root, Version version) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    if (version == Version::V2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return {};
}

std::optional<int> quota_in(const fs::path& folder, Version version) {
  // For no quota, v2 has "max", which reads as 0, and v1 has -1.
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (version == Version::V2) {
    std::ifstream(folder / "cpu.max") >> time >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> time;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>((time - 1) / period + 1, INT_MAX));
}

}  // namespace

int cpus_in_affinity_mask() {
  // One set holds 1,024 CPUs, and Linux refuses a mask that is shorter than its own.
  std::array<cpu_set_t, 8> mask{};
  // The main thread's, since a host may have pinned the one that compiles.
  if (sched_getaffinity(getpid(), sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

std::optional<int> cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  for (const Mount& mount : cgroup_mounts(root)) {
    const fs::path steps = own_group(root, mount.version).lexically_relative(mount.group);
    if (steps.empty() || *steps.begin() == "..") continue;
    fs::path folder = mount.folder;
    for (const fs::path& step : "." / steps) {
      folder /= step;
      const std::optional<int> quota = quota_in(folder, mount.version);
      if (quota && (!tightest || quota < tightest)) tightest = quota;
    }
  }
  return tightest;
}

}  // namespace lanewise::runtime
