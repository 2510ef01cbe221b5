#include "striate/device.h"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <utility>

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "backends/opencl/opencl.h"
#include "core/error.h"
#include "core/settings.h"
#include "device/process/fork.h"
#include "device/process/threads.h"
#include "runtime/devices/device_state.h"
#include "runtime/devices/filter.h"
#include "striate/sharing.h"

namespace striate {
namespace {

using runtime::DeviceState;

constexpr std::string_view kBackends[] = {"cpu", "cuda", "opencl"};
enum BackendId : std::uint8_t { kCpu, kCuda, kOpenCl, kBackendCount };

device::Discovery discover(int backend) {
  if (backend == kCpu) return {{&cpu::backend()}, {}};
  return backend == kCuda ? cuda::discover() : opencl::discover();
}

struct Found {
  std::vector<std::unique_ptr<DeviceState>> states;
  std::string why_none;
  int fork_depth = device::fork_depth();
};

// Never destroyed: arrays may be dropped at any point of a program's exit. No lock guards these
// slots, because discovery releases the GIL.
std::array<std::atomic<const Found*>, kBackendCount> found_devices;
std::atomic<DeviceState*> process_default;
thread_local std::optional<Device> scoped_device;

struct SubDevices {
  device::FreedByFork<> mutex;
  std::map<std::pair<DeviceState*, std::vector<int>>, std::vector<Device>> partitions;
  std::vector<DeviceState*> states;
};

SubDevices& sub_devices() {
  return device::on_first_use([] { return new SubDevices; });
}

/// A driver is loaded only when a filter could match one of its devices.
const Found& find_devices(int backend) {
  std::atomic<const Found*>& slot = found_devices[backend];
  if (slot.load() == nullptr) {
    const device::Discovery discovery = discover(backend);
    auto found = std::make_unique<Found>(Found{{}, discovery.why_none});
    for (device::Backend* device : discovery.devices) {
      found->states.push_back(std::make_unique<DeviceState>(
          *device, backend == kCpu
                       ? "cpu"
                       : fmt::format("{}:{}", kBackends[backend], device->info().index)));
    }
    const Found* absent = nullptr;
    if (slot.compare_exchange_strong(absent, found.get())) std::ignore = found.release();
  }
  return *slot.load();
}

/// Calls `visit` on each match until it returns true. If it never does, returns text for an error
/// message, which says what each searched back end has.
std::string search(std::string_view text, const std::function<bool(DeviceState&)>& visit) {
  // A sub-device matches only its exact name, and only once `partition` has made it.
  for (DeviceState* device : runtime::known_devices()) {
    if (device->parent() == nullptr || device->filter() != text) continue;
    visit(*device);
    return {};
  }
  std::string hints;
  for (const runtime::Filter& filter : runtime::parse_filters(text, kBackends)) {
    int index = 0;
    for (int backend = 0; backend < kBackendCount; ++backend) {
      if (!filter.backend.empty() && filter.backend != kBackends[backend]) continue;
      const Found& found = find_devices(backend);
      for (const auto& device : found.states) {
        if (!filter.type.empty() && filter.type != device->backend().info().type) continue;
        if (filter.index.value_or(index) == index && visit(*device)) return {};
        ++index;
      }
      hints += found.states.empty()
                   ? fmt::format("; {}: {}", kBackends[backend], found.why_none)
                   : fmt::format("; {} has {}", kBackends[backend], found.states.size());
    }
  }
  return hints;
}

DeviceState& first_match(std::string_view text) {
  DeviceState* first = nullptr;
  const std::string hints = search(text, [&](DeviceState& device) {
    first = &device;
    return true;
  });
  if (first == nullptr) fail<DeviceError>("no device matches '{}'{}", text, hints);
  return *first;
}

void set_peer_access(Device device, Device peer, bool enabled) {
  if (!device.can_access_peer(peer)) {
    fail<DeviceError>("{} has no peer access to {}; copies between them work without it",
                      device.filter(), peer.filter());
  }
  device.state().backend().set_peer_access(peer.state().backend(), enabled);
}

}  // namespace

std::vector<DeviceState*> runtime::known_devices() {
  std::vector<DeviceState*> states;
  for (int backend = 0; backend < kBackendCount; ++backend) {
    const Found* found = found_devices[backend];
    // A parent's GPUs are of no use to its child, and must not fail a wait for all devices.
    if (found == nullptr || (backend != kCpu && found->fork_depth != device::fork_depth()))
      continue;
    for (const auto& device : found->states) states.push_back(device.get());
  }
  const std::lock_guard lock(sub_devices().mutex);
  // A sub-device comes after its parent in this list.
  for (DeviceState* device : sub_devices().states) {
    if (std::ranges::count(states, device->parent()) > 0) states.push_back(device);
  }
  return states;
}

DeviceState& runtime::cpu_device_state() { return *find_devices(kCpu).states[0]; }

std::string_view name(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Device: return "device";
    case MemoryKind::Shared: return "shared";
    case MemoryKind::Host: return "host";
  }
  return {};
}

bool DeviceInfo::has(std::string_view capability) const {
  if (std::find(std::begin(kCapabilities), std::end(kCapabilities), capability) ==
      std::end(kCapabilities)) {
    fail<ValueError>("'{}' is not a capability; expected one of {}", capability,
                     fmt::join(kCapabilities, ", "));
  }
  return std::find(capabilities.begin(), capabilities.end(), capability) != capabilities.end();
}

Device::Device(std::string_view filter) : state_(&first_match(filter)) {}

const std::string& Device::filter() const { return state_->filter(); }
const DeviceInfo& Device::info() const { return state_->backend().info(); }
std::optional<std::int64_t> Device::free_memory() const { return state_->backend().free_memory(); }

std::optional<Device> Device::parent() const {
  return state_->parent() != nullptr ? std::optional(Device(*state_->parent())) : std::nullopt;
}

std::vector<Device> Device::partition(std::span<const int> counts) const {
  if (!info().has("sub_devices"))
    fail<DeviceError>("partition: {} ({}) has no sub-devices", filter(), info().name);
  if (counts.empty() || *std::min_element(counts.begin(), counts.end()) < 1 ||
      std::accumulate(counts.begin(), counts.end(), std::int64_t{0}) > info().compute_units) {
    fail<ValueError>(
        "partition: the counts [{}] must be positive, and add up to at most the {} compute units "
        "of {}",
        fmt::join(counts, ", "), info().compute_units, filter());
  }
  SubDevices& known = sub_devices();
  const std::pair key(state_, std::vector(counts.begin(), counts.end()));
  std::unique_lock lock(known.mutex);
  if (const auto found = known.partitions.find(key); found != known.partitions.end())
    return found->second;
  lock.unlock();
  const std::vector<device::Backend*> parts = state_->backend().partition(counts);
  lock.lock();
  const auto [entry, fresh] = known.partitions.try_emplace(key);
  for (std::size_t i = 0; fresh && i < parts.size(); ++i) {
    const auto siblings =
        std::count_if(known.states.begin(), known.states.end(),
                      [&](const DeviceState* device) { return device->parent() == state_; });
    known.states.push_back(
        new DeviceState(*parts[i], fmt::format("{}.{}", filter(), siblings), state_));
    entry->second.emplace_back(*known.states.back());
  }
  return entry->second;
}

bool Device::can_access_peer(Device peer) const {
  return peer != *this && state_->backend().can_access_peer(peer.state().backend());
}
void Device::enable_peer_access(Device peer) const { set_peer_access(*this, peer, true); }
void Device::disable_peer_access(Device peer) const { set_peer_access(*this, peer, false); }

std::vector<Device> devices(const DeviceQuery& query) {
  for (const auto* list : {&query.with, &query.without}) {
    for (const std::string& capability : *list) DeviceInfo().has(capability);
  }
  std::vector<Device> matches;
  search(query.filter.empty() ? "cpu,cuda,opencl" : query.filter, [&](DeviceState& device_state) {
    const Device device(device_state);
    const auto has = [&](const std::string& capability) { return device.info().has(capability); };
    if (std::all_of(query.with.begin(), query.with.end(), has) &&
        std::none_of(query.without.begin(), query.without.end(), has) &&
        std::find(matches.begin(), matches.end(), device) == matches.end()) {
      matches.push_back(device);
    }
    return false;
  });
  return matches;
}

Device select_device(const DeviceQuery& query) {
  const std::vector<Device> matches = devices(query);
  if (matches.empty()) {
    fail<DeviceError>("no device matches '{}', has [{}] and lacks [{}]", query.filter,
                      fmt::join(query.with, ", "), fmt::join(query.without, ", "));
  }
  const auto gpu = std::find_if(matches.begin(), matches.end(),
                                [](Device device) { return device.info().type == "gpu"; });
  // The alternatives of a filter are in the caller's own order of preference.
  return gpu != matches.end() && query.filter.find(',') == std::string::npos ? *gpu : matches[0];
}

std::vector<MissingBackend> missing_backends() {
  std::vector<MissingBackend> missing;
  for (int backend = 0; backend < kBackendCount; ++backend) {
    const Found& found = find_devices(backend);
    if (found.states.empty()) missing.push_back({std::string(kBackends[backend]), found.why_none});
  }
  return missing;
}

std::optional<PointerOwner> find_cuda_pointer(const void* address) {
  const Found& found = find_devices(kCuda);
  const auto facts = found.states.empty() ? std::nullopt : cuda::find_pointer(address);
  for (const auto& device : found.states) {
    if (facts && &device->backend() == facts->device)
      return PointerOwner{Device(*device), facts->kind};
  }
  return std::nullopt;
}

Device default_device() {
  if (scoped_device) return *scoped_device;
  if (process_default.load() == nullptr) {
    const std::string filter = setting("STRIATE_DEVICE");
    DeviceState* unset = nullptr;
    process_default.compare_exchange_strong(unset,
                                            &first_match(filter.empty() ? "cuda,cpu" : filter));
  }
  return Device(*process_default.load());
}

void set_default_device(Device device) { process_default = &device.state(); }

std::optional<Device> exchange_scoped_device(std::optional<Device> device) {
  return std::exchange(scoped_device, device);
}

}  // namespace striate
