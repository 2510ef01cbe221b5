// Bindings of `Memory`, pinning, memory limits and allocators written in Python.

#include "striate/memory.h"

#include <fmt/core.h>

#include <memory>
#include <string>
#include <utility>

#include "bindings/array/compounds.h"
#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/owner.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"

namespace striate::python {
namespace {

using namespace nb::literals;

Array elements_of(nb::handle memory) { return nb::cast<const Memory&>(memory).elements(); }

int get_memory_buffer(PyObject* self, Py_buffer* view, int flags) {
  return guarded([&] { return get_buffer(self, elements_of(self), view, flags); });
}

nb::object construct(nb::handle length, nb::handle dtype, MemoryKind kind,
                     std::optional<Device> device) {
  const std::int64_t count = to_integer<ValueError>(length, "Memory: the length");
  if (const nb::object type = find_compound_type(dtype); !type.is_none()) {
    return compounds().attr("allocate")(count, type, kind, device);
  }
  return nb::cast(Memory(count, to_dtype(dtype), {kind, device}));
}

nb::object from_array(nb::handle array) {
  if (is_compound(array)) return compounds().attr("memory_of")(array);
  return nb::cast(Memory(viewable(array)));
}

nb::object view_of(const Memory& memory, nb::handle dtype, const std::optional<Shape>& shape) {
  const nb::object type = find_compound_type(dtype);
  if (type.is_none()) return wrap(memory.view(to_dtype(dtype), shape));
  return compounds().attr("view_of")(memory.view(DType::UInt8), type,
                                     shape ? dims_object(*shape) : nb::none());
}

Memory slice_of(const Memory& memory, nb::handle key) {
  if (!PySlice_Check(key.ptr())) {
    fail<TypeError>("Memory: an index must be a slice, not {}: use view() for the elements",
                    class_name(key));
  }
  return memory[to_slice(key)];
}

nb::object bytes_of(const Memory& memory) {
  nb::object bytes = checked(PyBytes_FromStringAndSize(nullptr, memory.nbytes()));
  memory.elements().copy_to_host(PyBytes_AS_STRING(bytes.ptr()));
  return bytes;
}

nb::bytes ipc_handle_of(const Memory& memory) {
  const std::string handle = memory.ipc_handle();
  return nb::bytes(handle.data(), handle.size());
}

Memory open_ipc(const nb::bytes& handle, std::optional<Device> device) {
  return Memory::open_ipc({handle.c_str(), handle.size()}, device ? *device : default_device());
}

std::string describe(const Memory& memory) {
  return fmt::format("Memory({}, '{}', kind='{}', device='{}')", memory.size(),
                     name(memory.dtype()), name(memory.kind()), memory.device().filter());
}

void bind_memory_type(nb::module_& module) {
  static const PyType_Slot slots[] = {
      slot(Py_bf_getbuffer, get_memory_buffer), slot(Py_bf_releasebuffer, release_buffer), {}};
  nb::class_<Memory> type(
      module, "Memory",
      "A run of elements in one allocation, with no shape. Slices and views share it.\n\n"
      "It is a Python buffer where the host can reach it.",
      nb::is_weak_referenceable(), nb::type_slots(slots));
  type.attr("__module__") = "striate";
  type.def(nb::new_(&construct), "length"_a, "dtype"_a = DType::UInt8, nb::kw_only(),
           "kind"_a = "device", "device"_a = nb::none(),
           "Allocates `length` elements, whose values are undefined.\n\n"
           "The kind is 'device', 'shared' (moves between the host and the device as they touch "
           "it)\n"
           "or 'host' (pinned, and reached by the device).")
      .def_static("from_array", from_array, "array"_a,
                  "The memory of a contiguous array, in memory order and with no copy.")
      .def("__len__", &Memory::size)
      .def_prop_ro("nbytes", &Memory::nbytes, "The size in bytes.")
      .def_prop_ro("dtype", &Memory::dtype, "The type of the elements.")
      .def_prop_ro("kind", &Memory::kind, "'device', 'shared' or 'host'.")
      .def_prop_ro("device", &Memory::device, "The device that it belongs to.")
      .def_prop_ro(
          "event", [](const Memory& self) { return self.elements().event(); },
          "The end of the work that last wrote the allocation. Asking starts that work.")
      .def("__getitem__", slice_of)
      .def("view", view_of, "dtype"_a, "shape"_a = nb::none(),
           "An array in C order over the first bytes, which must be aligned for the dtype.\n\n"
           "One length may be -1. With no shape it has one axis, and covers all the bytes.")
      .def("tobytes", bytes_of, "Waits for the contents, and copies them.")
      .def("ipc_handle", ipc_handle_of,
           "Bytes that let another process on this machine open CUDA device memory.\n\n"
           "It waits for the work on the memory; after that the processes order their accesses\n"
           "themselves. Keep the memory alive while it is open.")
      .def_static("open_ipc", open_ipc, "handle"_a, "device"_a = nb::none(),
                  "The memory that another process's `ipc_handle` stands for.")
      .def("__repr__", describe);
  add_exchange_methods(type, elements_of);
}

/// A pin, with the buffer that must outlive it.
struct PinnedBuffer {
  PinnedBuffer(HostBuffer host, Device device)
      : buffer(std::move(host)), pin(buffer.data, byte_count(buffer), device) {}

  HostBuffer buffer;
  Pin pin;
};

/// The contents of a Python `Pin`. The pointer is null once the pin is closed.
struct PinHandle {
  std::unique_ptr<PinnedBuffer> pinned;
};

PinHandle pin_buffer(nb::handle object, Device device) {
  HostBuffer buffer = to_host_buffer(object, "pin: buffer");
  if (const Flags flags = flags_of(buffer); !flags.c_contiguous && !flags.f_contiguous) {
    fail<ValueError>("pin: shape {} with strides {} is not contiguous: pin the whole array",
                     to_string(buffer.shape), to_string(buffer.strides));
  }
  return {std::make_unique<PinnedBuffer>(std::move(buffer), device)};
}

/// Disables the garbage collector for a scope. An allocator and its deleters run under a device's
/// lock, which the finalisers of unrelated garbage may need. Construct and destroy a pause with the
/// GIL held.
class CollectorPause {
 public:
  CollectorPause() = default;
  ~CollectorPause() {
    if (was_enabled_) PyGC_Enable();
  }
  CollectorPause(const CollectorPause&) = delete;
  CollectorPause& operator=(const CollectorPause&) = delete;

 private:
  const bool was_enabled_ = PyGC_Disable() != 0;
};

void release_block(PyObject* owner) {
  const GilScope gil;
  if (!gil) return;
  const CollectorPause pause;
  Py_DECREF(owner);
}

/// Allocates through the Python function `allocate(nbytes)`, which gives an address and its owner,
/// or None. This may run on any thread.
std::shared_ptr<void> allocate_with(nb::handle allocate, std::int64_t nbytes) {
  const GilScope gil;
  if (!gil) return {};
  const CollectorPause pause;
  try {
    const nb::object block = allocate(nbytes);
    if (block.is_none()) return {};
    const std::shared_ptr<void> owner(nb::object(block[1]).release().ptr(), release_block);
    return {owner, reinterpret_cast<void*>(nb::cast<std::uintptr_t>(block[0]))};
  } catch (const nb::python_error& error) {
    // A Python exception can be raised only once, but every user of a failed result gets its error.
    fail<DeviceError>("the allocator failed to give {} bytes: {}: {}", nbytes,
                      class_name(error.value()), nb::str(error.value()).c_str());
  }
}

void use_allocator(Device device, nb::handle allocate) {
  if (allocate.is_none()) return set_allocator(device, {});
  set_allocator(device, [owner = keep_alive(allocate)](std::int64_t nbytes) {
    return allocate_with(static_cast<PyObject*>(owner.get()), nbytes);
  });
}

void limit_memory(Device device, nb::handle nbytes) {
  set_memory_limit(device, unless_none<std::int64_t, to_byte_count>(nbytes));
}

}  // namespace

void bind_memory(nb::module_& module) {
  bind_memory_type(module);
  public_class<PinHandle>(module, "Pin", "What `pin` gives. It is a context manager.")
      .def(
          "close", [](PinHandle& self) { self.pinned.reset(); }, nb::lock_self(),
          "Waits for the device, and unpins the buffer.");
  module.def("pin", pin_buffer);

  module.def("trim", trim);
  module.def("set_memory_limit", limit_memory);
  module.def("memory_limit", memory_limit);
  module.def("set_allocator", use_allocator);
}

}  // namespace striate::python
