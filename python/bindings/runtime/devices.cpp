// Bindings of `Device`, and of the functions that find and choose devices.

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "bindings/casters.h"
#include "bindings/interop/sharing.h"
#include "device/process/libraries.h"

namespace striate::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;

void bind_properties(nb::class_<Device>& type) {
  const auto field = [&type](const char* name, auto member, const char* doc) {
    type.def_prop_ro(
        name, [member](Device self) { return self.info().*member; }, doc);
  };
  field("backend", &DeviceInfo::backend, "'cpu', 'cuda' or 'opencl'.");
  field("type", &DeviceInfo::type, "'cpu', 'gpu' or 'accelerator'.");
  field("index", &DeviceInfo::index, "Within the back end. A sub-device has that of its parent.");
  field("name", &DeviceInfo::name, "The maker's name for it.");
  field("vendor", &DeviceInfo::vendor, "The maker.");
  field("driver_version", &DeviceInfo::driver_version, "As the driver reports it.");
  field("architecture", &DeviceInfo::architecture,
        "The instruction set, the compute capability or the OpenCL version.");
  field("compute_units", &DeviceInfo::compute_units, "Threads, or multiprocessors.");
  field("clock_mhz", &DeviceInfo::clock_mhz, "The clock rate.");
  field("max_group_size", &DeviceInfo::max_group_size, "The most items in one work-group.");
  field("sub_group_size", &DeviceInfo::sub_group_size, "The items that run in lock step.");
  field("memory_bytes", &DeviceInfo::memory_bytes, "The size of its memory.");
  field("max_allocation_bytes", &DeviceInfo::max_allocation_bytes, "The largest allocation.");
  field("local_memory_bytes", &DeviceInfo::local_memory_bytes, "What one work-group can share.");
  field("cache_bytes", &DeviceInfo::cache_bytes, "The size of its largest cache.");

  type.def_prop_ro("filter", &Device::filter, "The filter that selects exactly this device.")
      .def_prop_ro(
          "capabilities", [](Device self) { return nb::tuple(nb::cast(self.info().capabilities)); },
          "The names for which `has` is true.")
      .def_prop_ro("free_memory", &Device::free_memory,
                   "The bytes that the driver reports as free. None if it does not tell.")
      .def_prop_ro("default_queue", &Device::default_queue,
                   "Where its work goes by default. On CUDA, the legacy default stream.")
      .def_prop_ro("parent", &Device::parent, "The device that this is a part of, or None.");
}

/// Whether `Device(filter)` gives this device.
bool is_named(Device device, std::string_view filter) {
  try {
    return !filter.empty() && Device(filter) == device;
  } catch (const ValueError&) {
    return false;
  } catch (const DeviceError&) {
    return false;
  }
}

void bind_device_type(nb::module_& module) {
  nb::class_<Device> type =
      public_class<Device>(module, "Device", "A place where arrays live and kernels run.");
  type.def(
          "__init__",
          [](Device* self, std::optional<Device> match) {
            new (self) Device(match ? *match : default_device());
          },
          "filter"_a = nb::none(),
          "The first device that matches `backend:type:index`, or else the default one.\n\n"
          "Each part is optional, and commas separate alternatives: 'cpu', 'cuda:1', 'gpu,cpu'.")
      .def(
          "has", [](Device self, std::string_view name) { return self.info().has(name); },
          "capability"_a,
          "Whether it has 'float64', 'atomic64', 'shared_memory', 'host_memory', 'pinning',\n"
          "'ipc', 'sub_devices' or 'grid_barrier'.")
      .def(
          "can_access_peer",
          [](Device self, nb::handle peer) { return self.can_access_peer(to_device(peer)); },
          "peer"_a, "Whether it can reach the memory of another device directly.")
      .def(
          "enable_peer_access",
          [](Device self, nb::handle peer) { self.enable_peer_access(to_device(peer)); }, "peer"_a,
          "Lets copies between the two go directly. Raises DeviceError if they cannot.")
      .def(
          "disable_peer_access",
          [](Device self, nb::handle peer) { self.disable_peer_access(to_device(peer)); }, "peer"_a,
          "Undoes `enable_peer_access`.")
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, nb::is_operator())
      .def("__eq__", is_named, nb::is_operator())
      .def("__hash__", [](Device self) { return nb::hash(nb::cast(self.filter())); })
      .def("__str__", &Device::filter)
      .def("__repr__", [](Device self) { return fmt::format("Device('{}')", self.filter()); });
  bind_properties(type);
}

template <auto find>
auto with_query(std::string filter, Names has, Names lacks) {
  return find(DeviceQuery{std::move(filter), std::move(has), std::move(lacks)});
}

nb::dict missing_reasons() {
  nb::dict reasons;
  for (const auto& [backend, reason] : missing_backends()) reasons[backend.c_str()] = reason;
  return reasons;
}

nb::bytes compile_cuda(const std::string& source, int architecture) {
  const std::string cubin = cuda::compile(source, architecture);
  return nb::bytes(cubin.data(), cubin.size());
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device_type(module);
  module.def("devices", with_query<devices>);
  module.def("select_device", with_query<select_device>);
  module.def("missing_backends", missing_reasons);
  module.def("partition", [](Device device, const std::vector<int>& counts) {
    return device.partition(counts);
  });
  module.def("foreign_device", foreign_device);
  module.def("set_default_device", set_default_device);
  module.def("add_library_folder", device::add_library_folder);

  // For the tests.
  module.def("set_cpu_tier", cpu::set_tier);
  module.def("compile_cuda", compile_cuda);
}

}  // namespace striate::python
