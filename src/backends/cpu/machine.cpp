#include "backends/cpu/machine.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "backends/cpu/cgroup.h"
#include "backends/cpu/isa.h"
#include "codegen/llvm/compiler.h"

namespace striate::cpu {
namespace {

/// The same limit as a GPU's, so that one launch fits both.
constexpr int kMaxGroupSize = 1024;
/// As much as a GPU has, for virtual machines that do not tell the size of their caches.
constexpr std::int64_t kLeastLocalBytes = 48 << 10;

/// The value in the file's first line of the form "key : value", or empty if there is none.
std::string field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t first = line.find_first_not_of(" \t:", key.size());
    if (first == std::string::npos) break;
    return line.substr(first, line.find_last_not_of(' ') + 1 - first);
  }
  return {};
}

#if defined(__aarch64__)
// Here /proc/cpuinfo has only numbers for a name, and `sysconf` knows no cache's size.
std::string processor_name() { return "aarch64 " + codegen::host_core_name(); }

std::int64_t cache_size(int level) {
  for (int index = 0;; ++index) {
    const auto number = [&](const char* file) {
      std::int64_t value = 0;
      std::ifstream(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, file)) >>
          value;
      return value;
    };
    const std::int64_t found = number("level");
    if (found == 0) return 0;
    if (found == level) return number("size") << 10;
  }
}
#else
std::string processor_name() { return field("/proc/cpuinfo", "model name"); }

std::int64_t cache_size(int level) {
  return std::max(sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE), 0L);
}
#endif

}  // namespace

DeviceInfo describe_machine(int threads) {
  struct sysinfo system {};
  sysinfo(&system);
  utsname kernel{};
  uname(&kernel);
  // A cgroup's limit leaves out swap.
  const std::int64_t memory = std::min(static_cast<std::int64_t>(system.totalram * system.mem_unit),
                                       memory_quota().value_or(INT64_MAX)) +
                              static_cast<std::int64_t>(system.totalswap * system.mem_unit);
  return {
      .backend = "cpu",
      .type = "cpu",
      .name = processor_name(),
      .vendor = field("/proc/cpuinfo", "vendor_id"),
      .driver_version = std::string(kernel.sysname) + " " + kernel.release,
      .architecture = std::string(instruction_set().name),
      .capabilities = {"float64", "atomic64", "shared_memory", "host_memory", "pinning",
                       "sub_devices"},
      .compute_units = threads,
      .clock_mhz = std::atoi(field("/proc/cpuinfo", "cpu MHz").c_str()),
      .max_group_size = kMaxGroupSize,
      .sub_group_size = 1,
      .memory_bytes = memory,
      .max_allocation_bytes = memory,
      .local_memory_bytes = std::max(cache_size(2), kLeastLocalBytes),
      .cache_bytes = std::max(cache_size(2), cache_size(3)),
  };
}

std::optional<std::int64_t> available_memory() {
  const std::string kibibytes = field("/proc/meminfo", "MemAvailable");
  if (kibibytes.empty()) return std::nullopt;
  return std::min<std::int64_t>(std::stoll(kibibytes) * 1024,
                                memory_quota_left().value_or(INT64_MAX));
}

bool can_map(std::int64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace striate::cpu
