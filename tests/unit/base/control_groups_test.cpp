#include "base/control_groups.hpp"

#include <map>

#include <gtest/gtest.h>

#include "support/scratch.hpp"

namespace edgewise {
namespace {

std::optional<int64_t> quota_with(const std::string& groups, const std::map<std::string, std::string>& files,
                                  decltype(&cpu_quota) quota = cpu_quota) {
  const Scratch root;
  root.write("proc/self/cgroup", groups);
  for (const auto& [name, contents] : files) {
    root.write("sys/fs/cgroup/" + name, contents);
  }
  return quota(root.path(""));
}

TEST(CpuQuota, IsTheTightestOfAGroupAndItsParents) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/cpu.max", "300000 100000"}, {"a/b/cpu.max", "500000 100000"}}), 3);
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/cpu.max", "max 100000"}, {"a/b/cpu.max", "50000 100000"}}), 1);
  EXPECT_EQ(quota_with("0::/a\n", {{"other/cpu.max", "100000 100000"}}), std::nullopt);
}

TEST(CpuQuota, ReadsVersionOne) {
  const std::string groups = "5:cpuset:/\n4:cpu,cpuacct:/docker/unseen\n";
  EXPECT_EQ(quota_with(groups, {{"cpu/cpu.cfs_quota_us", "400000"}, {"cpu/cpu.cfs_period_us", "100000"}}), 4);
  EXPECT_EQ(quota_with(groups, {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}), std::nullopt);
}

TEST(MemoryQuota, IsReadFromBothVersions) {
  EXPECT_EQ(quota_with("0::/\n", {{"memory.max", "max"}}, memory_quota), std::nullopt);
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/memory.max", "4096"}, {"a/b/memory.max", "8192"}}, memory_quota), 4096);
  EXPECT_EQ(quota_with("3:memory:/a\n", {{"memory/a/memory.limit_in_bytes", "4096"}}, memory_quota), 4096);
  EXPECT_EQ(quota_with("3:cpu:/a\n", {{"memory/a/memory.limit_in_bytes", "4096"}}, memory_quota), std::nullopt);
}

}  // namespace
}  // namespace edgewise
