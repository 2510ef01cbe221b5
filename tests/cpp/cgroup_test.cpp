#include "backends/cpu/cgroup.h"

#include <gtest/gtest.h>

#include "sandbox.h"

namespace striate::cpu {
namespace {

using CpuQuotaTest = test::Sandbox;

TEST_F(CpuQuotaTest, TakesTheTightestAncestorInVersion2) {
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  test::write_file(root / "proc/self/cgroup", "0::/a/b/c\n");
  test::write_file(root / "sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  test::write_file(root / "sys/fs/cgroup/a/b/cpu.max", "800000 100000\n");
  test::write_file(root / "sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root), 3);
}

TEST_F(CpuQuotaTest, ReadsAContainersMountInVersion1) {
  test::write_file(root / "proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/id\n0::/\n");
  test::write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  test::write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  test::write_file(root / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root), 1);
}

using MemoryQuotaTest = test::Sandbox;

TEST_F(MemoryQuotaTest, TakesTheTightestAncestorInVersion2) {
  test::write_file(root / "proc/self/cgroup", "0::/a/b\n");
  test::write_file(root / "sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(memory_quota(root), std::nullopt);
  EXPECT_EQ(memory_quota_left(root), std::nullopt);
  test::write_file(root / "sys/fs/cgroup/a/memory.max", "9000\n");
  test::write_file(root / "sys/fs/cgroup/a/memory.current", "5000\n");
  test::write_file(root / "sys/fs/cgroup/a/memory.stat", "anon 3000\ninactive_file 1500\n");
  EXPECT_EQ(memory_quota(root), 9000);
  EXPECT_EQ(memory_quota_left(root), 5500);
}

TEST_F(MemoryQuotaTest, ReadsAContainersMountInVersion1) {
  test::write_file(root / "proc/self/cgroup", "4:memory:/docker/id\n2:cpu:/\n");
  test::write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
  test::write_file(root / "sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  test::write_file(root / "sys/fs/cgroup/memory/memory.stat",
                   "inactive_file 400\ntotal_inactive_file 500\n");
  EXPECT_EQ(memory_quota(root), 8000);
  EXPECT_EQ(memory_quota_left(root), 5500);
}

}  // namespace
}  // namespace striate::cpu
