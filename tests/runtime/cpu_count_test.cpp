#include "runtime/cpu_count.h"

#include <sched.h>

#include <fstream>

#include "runtime/threads.h"
#include "tests/jit/child.h"
#include "tests/jit/scratch_folder.h"

namespace lanewise::runtime {
namespace {

class CpuQuota : public jit::testing::ScratchFolder {
 protected:
  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((folder / path).parent_path());
    std::ofstream(folder / path) << text << '\n';
  }

  void join_v2(const std::string& group, const std::string& mounted_group = "/") const {
    write("proc/self/mountinfo", "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 21 0:26 " + mounted_group +
                                     " /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
    write("proc/self/cgroup", "0::" + group);
  }
};

TEST_F(CpuQuota, IsRoundedUp) {
  join_v2("/");
  for (const auto& [text, cpus] : {std::pair("1000 100000", 1), {"200000 100000", 2}, {"125000 50000", 3}}) {
    write("sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(cpu_quota(folder), cpus) << text;
  }
}

TEST_F(CpuQuota, IsNotSetByMissingOrMalformedFiles) {
  EXPECT_EQ(cpu_quota(folder), std::nullopt);
  join_v2("/");
  for (const char* text : {"max 100000", "", "100000", "100000 0", "-5 100000", "99999999999999999999 1"}) {
    write("sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(cpu_quota(folder), std::nullopt) << text;
  }
}

TEST_F(CpuQuota, IsTheTightestOfAllAncestors) {
  join_v2("/pods/pod:1/app");
  write("sys/fs/cgroup/pods/cpu.max", "800000 100000");
  write("sys/fs/cgroup/pods/pod:1/cpu.max", "300000 100000");
  write("sys/fs/cgroup/pods/pod:1/app/cpu.max", "max 100000");
  write("sys/fs/cgroup/pods/other/cpu.max", "100000 100000");
  EXPECT_EQ(cpu_quota(folder), 3);
  write("sys/fs/cgroup/pods/pod:1/app/cpu.max", "200000 100000");
  EXPECT_EQ(cpu_quota(folder), 2);
}

TEST_F(CpuQuota, IsNotTakenFromAMountOfAnotherGroup) {
  write("sys/fs/cgroup/cpu.max", "100000 100000");
  join_v2("/mine", "/theirs");
  EXPECT_EQ(cpu_quota(folder), std::nullopt);
  join_v2("/../outside");
  EXPECT_EQ(cpu_quota(folder), std::nullopt);
}

TEST_F(CpuQuota, IsReadFromVersion1InAContainer) {
  write("proc/self/mountinfo",
        "31 30 0:27 /docker/a /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 30 0:28 /docker/a /cg/cpu\\040time rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 / /cg/unified rw - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "3:cpuset:/elsewhere\n2:cpu,cpuacct:/docker/a/job\n0::/");
  write("cg/cpu time/cpu.cfs_quota_us", "400000");
  write("cg/cpu time/cpu.cfs_period_us", "100000");
  write("cg/cpu time/job/cpu.cfs_quota_us", "-1");
  write("cg/cpu time/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(cpu_quota(folder), 4);
  write("cg/cpu time/job/cpu.cfs_quota_us", "150000");
  EXPECT_EQ(cpu_quota(folder), 2);
}

TEST(DefaultThreads, FollowTheAffinityMask) {
  EXPECT_EQ(built_in_pool(0).threads(), std::min(cpus_in_affinity_mask(), cpu_quota().value_or(kMaxThreads)));
  const auto has_one_when_pinned = [] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    return sched_setaffinity(0, sizeof(mask), &mask) == 0 && built_in_pool(0).threads() == 1;
  };
  EXPECT_EQ(jit::testing::status_of(jit::testing::in_child(has_one_when_pinned)), 0);
}

}  // namespace
}  // namespace lanewise::runtime
