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

using runtime::Engine;

constexpr std::string_view kBackends[] = {"cpu", "cuda", "opencl"};
enum BackendId : std::uint8_t { kCpu, kCuda, kOpenCl, kBackendCount };

device::Discovery discover(int backend) {
  if (backend == kCpu) return {{&cpu::backend()}, {}};
  return backend == kCuda ? cuda::discover() : opencl::discover();
}

struct Found {
  std::vector<std::unique_ptr<Engine>> engines;
  std::string why_none;
  int fork_depth = device::fork_depth();
};

// Never destroyed: arrays may be dropped at any point of a program's exit. No lock guards them,
// because discovery lets go of the GIL.
std::array<std::atomic<const Found*>, kBackendCount> found_devices;
std::atomic<Engine*> process_default;
thread_local std::optional<Device> scoped_device;

struct SubDevices {
  device::FreedByFork<> mutex;
  std::map<std::pair<Engine*, std::vector<int>>, std::vector<Device>> partitions;
  std::vector<Engine*> engines;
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
      found->engines.push_back(std::make_unique<Engine>(
          *device, backend == kCpu
                       ? "cpu"
                       : fmt::format("{}:{}", kBackends[backend], device->info().index)));
    }
    const Found* absent = nullptr;
    if (slot.compare_exchange_strong(absent, found.get())) std::ignore = found.release();
  }
  return *slot.load();
}

/// Calls `visit` on each match until it returns true. Returns what the back ends searched have.
std::string search(std::string_view text, const std::function<bool(Engine&)>& visit) {
  // Only the engines made so far can be sub-devices, which no other filter reaches.
  for (Engine* engine : runtime::known_engines()) {
    if (engine->parent() == nullptr || engine->filter() != text) continue;
    visit(*engine);
    return {};
  }
  std::string hints;
  for (const runtime::Filter& filter : runtime::parse_filters(text, kBackends)) {
    int index = 0;
    for (int backend = 0; backend < kBackendCount; ++backend) {
      if (!filter.backend.empty() && filter.backend != kBackends[backend]) continue;
      const Found& found = find_devices(backend);
      for (const auto& engine : found.engines) {
        if (!filter.type.empty() && filter.type != engine->backend().info().type) continue;
        if (filter.index.value_or(index) == index && visit(*engine)) return {};
        ++index;
      }
      hints += found.engines.empty()
                   ? fmt::format("; {}: {}", kBackends[backend], found.why_none)
                   : fmt::format("; {} has {}", kBackends[backend], found.engines.size());
    }
  }
  return hints;
}

Engine& first_match(std::string_view text) {
  Engine* first = nullptr;
  const std::string hints = search(text, [&](Engine& engine) {
    first = &engine;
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
  device.engine().backend().set_peer_access(peer.engine().backend(), enabled);
}

}  // namespace

std::vector<Engine*> runtime::known_engines() {
  std::vector<Engine*> engines;
  for (int backend = 0; backend < kBackendCount; ++backend) {
    const Found* found = found_devices[backend];
    // A parent's GPUs are of no use to its child, and must not fail a wait for all devices.
    if (found == nullptr || (backend != kCpu && found->fork_depth != device::fork_depth()))
      continue;
    for (const auto& engine : found->engines) engines.push_back(engine.get());
  }
  const std::lock_guard lock(sub_devices().mutex);
  // Each comes after its parent.
  for (Engine* engine : sub_devices().engines) {
    if (std::ranges::count(engines, engine->parent()) > 0) engines.push_back(engine);
  }
  return engines;
}

Engine& runtime::cpu_engine() { return *find_devices(kCpu).engines[0]; }

std::string_view name(MemoryKind kind) {
  constexpr std::string_view names[] = {"device", "shared", "host"};
  return names[static_cast<int>(kind)];
}

bool DeviceInfo::has(std::string_view capability) const {
  if (std::find(std::begin(kCapabilities), std::end(kCapabilities), capability) ==
      std::end(kCapabilities)) {
    fail<ValueError>("'{}' is not a capability; expected one of {}", capability,
                     fmt::join(kCapabilities, ", "));
  }
  return std::find(capabilities.begin(), capabilities.end(), capability) != capabilities.end();
}

Device::Device(std::string_view filter) : engine_(&first_match(filter)) {}

const std::string& Device::filter() const { return engine_->filter(); }
const DeviceInfo& Device::info() const { return engine_->backend().info(); }
std::optional<std::int64_t> Device::free_memory() const { return engine_->backend().free_memory(); }

std::optional<Device> Device::parent() const {
  return engine_->parent() != nullptr ? std::optional(Device(*engine_->parent())) : std::nullopt;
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
  const std::pair key(engine_, std::vector(counts.begin(), counts.end()));
  std::unique_lock lock(known.mutex);
  if (const auto found = known.partitions.find(key); found != known.partitions.end())
    return found->second;
  lock.unlock();
  const std::vector<device::Backend*> parts = engine_->backend().partition(counts);
  lock.lock();
  const auto [entry, fresh] = known.partitions.try_emplace(key);
  for (std::size_t i = 0; fresh && i < parts.size(); ++i) {
    const auto siblings =
        std::count_if(known.engines.begin(), known.engines.end(),
                      [&](const Engine* engine) { return engine->parent() == engine_; });
    known.engines.push_back(
        new Engine(*parts[i], fmt::format("{}.{}", filter(), siblings), engine_));
    entry->second.emplace_back(*known.engines.back());
  }
  return entry->second;
}

bool Device::can_access_peer(Device peer) const {
  return peer != *this && engine_->backend().can_access_peer(peer.engine().backend());
}
void Device::enable_peer_access(Device peer) const { set_peer_access(*this, peer, true); }
void Device::disable_peer_access(Device peer) const { set_peer_access(*this, peer, false); }

std::vector<Device> devices(const DeviceQuery& query) {
  for (const auto* list : {&query.with, &query.without}) {
    for (const std::string& capability : *list) DeviceInfo().has(capability);
  }
  std::vector<Device> matches;
  search(query.filter.empty() ? "cpu,cuda,opencl" : query.filter, [&](Engine& engine) {
    const Device device(engine);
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
    if (found.engines.empty()) missing.push_back({std::string(kBackends[backend]), found.why_none});
  }
  return missing;
}

std::optional<PointerOwner> find_cuda_pointer(const void* address) {
  const Found& found = find_devices(kCuda);
  const auto facts = found.engines.empty() ? std::nullopt : cuda::find_pointer(address);
  for (const auto& engine : found.engines) {
    if (facts && &engine->backend() == facts->device)
      return PointerOwner{Device(*engine), facts->kind};
  }
  return std::nullopt;
}

Device default_device() {
  if (scoped_device) return *scoped_device;
  if (process_default.load() == nullptr) {
    const std::string filter = setting("STRIATE_DEVICE");
    Engine* unset = nullptr;
    process_default.compare_exchange_strong(unset,
                                            &first_match(filter.empty() ? "cuda,cpu" : filter));
  }
  return Device(*process_default.load());
}

void set_default_device(Device device) { process_default = &device.engine(); }

std::optional<Device> exchange_scoped_device(std::optional<Device> device) {
  return std::exchange(scoped_device, device);
}

}  // namespace striate
