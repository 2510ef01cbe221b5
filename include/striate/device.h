#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Finding devices, asking what they can do, and choosing the default one.
namespace striate {

namespace runtime {
class DeviceState;
}
class Queue;

/// Where an allocation lives, and who can access it.
enum class MemoryKind : std::uint8_t {
  Device,  // the device's own; the host reaches it only on the CPU device
  Shared,  // moves between the host and the device as they touch it
  Host,    // pinned host memory that the device reaches
};
std::string_view name(MemoryKind kind);

/// The fixed properties of a device.
struct DeviceInfo {
  std::string backend;  // "cpu", "cuda" or "opencl"
  std::string type;     // "cpu", "gpu" or "accelerator"
  int index = 0;        // within the back end; for a sub-device, that of its parent
  std::string name;
  std::string vendor;
  std::string driver_version;
  /// The instruction set, the compute capability or the OpenCL version.
  std::string architecture;
  /// The entries of `kCapabilities` that the device has.
  std::vector<std::string> capabilities;

  int compute_units = 0;
  int clock_mhz = 0;
  int max_group_size = 0;
  int sub_group_size = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t max_allocation_bytes = 0;
  std::int64_t local_memory_bytes = 0;
  std::int64_t cache_bytes = 0;

  bool has(std::string_view capability) const;
};

inline constexpr std::string_view kCapabilities[] = {"float64",     "atomic64",    "shared_memory",
                                                     "host_memory", "pinning",     "ipc",
                                                     "sub_devices", "grid_barrier"};

/// A place where arrays live and kernels run. Cheap to copy, and valid for the whole process.
class Device {
 public:
  /// The first device that matches `backend:type:index`. Each part is optional, and commas
  /// separate alternatives: "cpu", "cuda:1", "gpu,cpu". Throws ValueError for a malformed filter,
  /// and DeviceError when nothing matches.
  Device(std::string_view filter);
  Device(const char* filter) : Device(std::string_view(filter)) {}
  explicit Device(runtime::DeviceState& state) : state_(&state) {}

  /// The filter that selects exactly this device: "cpu", "cuda:0", or for a sub-device "cpu.1".
  const std::string& filter() const;
  const DeviceInfo& info() const;
  /// The bytes that the driver reports as free, or null if it does not tell.
  std::optional<std::int64_t> free_memory() const;
  /// The queue that takes the device's work by default. On CUDA it is the legacy default stream.
  Queue default_queue() const;

  /// Splits the device into sub-devices with these numbers of compute units. Equal requests give
  /// the same devices.
  std::vector<Device> partition(std::span<const int> counts) const;
  std::optional<Device> parent() const;

  bool can_access_peer(Device peer) const;
  /// Lets copies between this device and `peer` go directly. Throws DeviceError if they cannot.
  void enable_peer_access(Device peer) const;
  void disable_peer_access(Device peer) const;

  runtime::DeviceState& state() const { return *state_; }
  friend bool operator==(Device, Device) = default;

 private:
  runtime::DeviceState* state_;
};

/// Selects the devices that match a filter, and have all the capabilities in `with` and none of
/// those in `without`.
struct DeviceQuery {
  /// A filter as the constructor of `Device` takes. An empty one matches every device.
  std::string filter = {};
  std::vector<std::string> with = {};
  std::vector<std::string> without = {};
};
/// All the devices that match, in the order of the filter's alternatives. Sub-devices are not
/// listed.
std::vector<Device> devices(const DeviceQuery& query = {});
/// The first device that matches, with GPUs preferred. Throws DeviceError if there is none.
Device select_device(const DeviceQuery& query);

/// A back end that is not available on this machine.
struct MissingBackend {
  std::string backend;
  /// Why the back end is missing, and what to install.
  std::string reason;
};
std::vector<MissingBackend> missing_backends();

/// Where new arrays go: this thread's scoped device or queue, else the one set by
/// `set_default_device`, else `STRIATE_DEVICE`, else the first CUDA device, else the CPU.
Device default_device();
void set_default_device(Device device);

/// Sets or clears this thread's scoped device, and returns the previous one.
std::optional<Device> exchange_scoped_device(std::optional<Device> device);

/// Makes a device this thread's default for the lifetime of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) : previous_(exchange_scoped_device(device)) {}
  ~DeviceScope() { exchange_scoped_device(previous_); }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<Device> previous_;
};

}  // namespace striate
