#pragma once

#include <filesystem>
#include <optional>

namespace lanewise::runtime {

/// How many CPUs the process may be scheduled on.
int cpus_in_affinity_mask();

/// The tightest CPU quota of the process's control groups (v1 or v2) and their ancestors, rounded up to whole CPUs.
/// /proc and the mounts that it lists are read below `root`. A file that is missing or malformed sets no quota.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace lanewise::runtime
