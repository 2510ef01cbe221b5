#include "backends/cpu/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace striate::cpu {
namespace {

namespace fs = std::filesystem;

/// A group without a limit says "max" in version 2, and -1 in version 1.
std::optional<int> quota_of(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

std::optional<std::int64_t> number_in(const fs::path& file) {
  std::int64_t number = 0;
  if (std::ifstream(file) >> number) return number;
  return std::nullopt;
}

/// For a group without a limit, version 2 says "max", and version 1 gives a number beyond any
/// machine's memory.
std::optional<std::int64_t> memory_limit_of(const fs::path& group) {
  const std::optional<std::int64_t> limit = number_in(group / "memory.max");
  return limit ? limit : number_in(group / "memory.limit_in_bytes");
}

std::optional<std::int64_t> memory_left_in(const fs::path& group) {
  const std::optional<std::int64_t> limit = memory_limit_of(group);
  if (!limit) return std::nullopt;
  const std::optional<std::int64_t> current = number_in(group / "memory.current");
  std::int64_t used = current.value_or(number_in(group / "memory.usage_in_bytes").value_or(0));
  // Linux reclaims the cache of files before it refuses memory.
  std::ifstream statistics(group / "memory.stat");
  std::string key;
  for (std::int64_t bytes = 0; statistics >> key >> bytes;) {
    if (key == (current ? "inactive_file" : "total_inactive_file")) used -= bytes;
  }
  return std::max<std::int64_t>(*limit - used, 0);
}

/// The least that `read` gives for the process's groups in a controller's hierarchy.
template <class T>
std::optional<T> least(const fs::path& root, const std::string& controller,
                       std::optional<T> (*read)(const fs::path&)) {
  std::optional<T> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    // Ancestors limit a group too, and a container sees its own group at the mount point.
    const fs::path mount = root / "sys/fs/cgroup" / (unified ? "" : controller);
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const std::optional<T> value = read(mount / group);
      if (value && (!tightest || *value < *tightest)) tightest = value;
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& root) { return least(root, "cpu", quota_of); }

std::optional<std::int64_t> memory_quota(const fs::path& root) {
  return least(root, "memory", memory_limit_of);
}

std::optional<std::int64_t> memory_quota_left(const fs::path& root) {
  return least(root, "memory", memory_left_in);
}

}  // namespace striate::cpu
