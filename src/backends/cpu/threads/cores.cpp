#include "backends/cpu/threads/cores.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "device/process/threads.h"

namespace striate::cpu {
namespace {

using Mask = CoreBinding::Mask;

Mask current_mask() {
  Mask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  return mask;
}

/// The lowest-numbered hardware thread on the same physical core as `core`.
int first_sibling(int core) {
  std::ifstream file(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", core));
  int first = 0;
  return file >> first ? first : core;
}

}  // namespace

int processor_count() {
  return device::on_first_use(
      [] { return new int(static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L))); });
}

Cores allowed_cores() {
  const Mask mask = current_mask();
  Cores cores;
  for (int core = 0; core < static_cast<int>(mask.size()) * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(core);
  }
  return cores;
}

Cores share_of(Cores cores, int begin, int end, int threads) {
  std::map<int, int> physical;
  for (const int core : cores) physical[core] = first_sibling(core);
  std::ranges::stable_sort(cores, {}, [&](int core) { return physical[core]; });
  const std::ptrdiff_t first = std::ssize(cores) * begin / threads;
  const std::ptrdiff_t last = std::max(std::ssize(cores) * end / threads, first + 1);
  return {cores.begin() + first, cores.begin() + last};
}

CoreBinding::CoreBinding(const Cores& cores) : previous_(current_mask()) {
  Mask mask{};
  for (const int core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  // This fails only if the process has since lost all these cores. The work then runs elsewhere.
  sched_setaffinity(0, sizeof mask, mask.data());
}

CoreBinding::~CoreBinding() { sched_setaffinity(0, sizeof previous_, previous_.data()); }

}  // namespace striate::cpu
