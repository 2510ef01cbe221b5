// Bindings of `Queue` and its copies.

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

#include "bindings/array/compounds.h"
#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/owner.h"
#include "core/error.h"

namespace striate::python {
namespace {

using namespace nb::literals;

constexpr std::pair<std::string_view, Advice> kAdvice[] = {
    {"read_mostly", Advice::ReadMostly},
    {"unset_read_mostly", Advice::UnsetReadMostly},
    {"prefer_device", Advice::PreferDevice},
    {"prefer_host", Advice::PreferHost},
    {"unset_preference", Advice::UnsetPreference},
    {"accessed_by_device", Advice::AccessedByDevice},
    {"unset_accessed_by_device", Advice::UnsetAccessedByDevice},
};

/// The handle in a stream of cuda.core, PyTorch or CuPy. Any other object stands for itself.
nb::object handle_in(nb::handle stream) {
  if (nb::hasattr(stream, "__cuda_stream__")) return stream.attr("__cuda_stream__")()[1];
  if (nb::hasattr(stream, "cuda_stream")) return stream.attr("cuda_stream");
  return nb::getattr(stream, "ptr", stream);
}

Queue make_queue(std::optional<Device> device, nb::handle stream) {
  if (!device) device = default_device();
  if (stream.is_none()) return Queue(*device);
  const nb::object handle = handle_in(stream);
  if (PyLong_Check(handle.ptr()) == 0 || PyBool_Check(handle.ptr())) {
    fail<TypeError>(
        "Queue: stream must be a CUDA stream's handle, or have __cuda_stream__, cuda_stream or "
        "ptr, but got a {}",
        class_name(stream));
  }
  const std::int64_t address = to_integer<ValueError>(handle, "Queue: the stream handle");
  if (address < 0) fail<ValueError>("Queue: the stream handle {} is negative", address);
  return Queue::wrap(*device, address, keep_alive(stream));
}

nb::tuple cuda_stream(const Queue& queue) {
  if (queue.device().info().backend != "cuda") {
    fail<TypeError>("__cuda_stream__: the queue is on {}, not on a CUDA device",
                    queue.device().filter());
  }
  constexpr int kProtocolVersion = 0;
  return nb::make_tuple(kProtocolVersion, queue.native_handle());
}

CopyOptions copy_options(nb::handle nbytes, nb::handle depends) {
  return {.nbytes = unless_none<std::int64_t, to_byte_count>(nbytes),
          .depends = to_events(depends)};
}

Event copy_between(const Queue& queue, nb::handle destination, nb::handle source, nb::handle nbytes,
                   nb::handle depends) {
  if (is_compound(destination) || is_compound(source)) {
    const nb::object sides = compounds().attr("sides_of_copy")(destination, source);
    return copy_between(queue, sides[0], sides[1], nbytes, depends);
  }
  const Buffer to = to_destination(destination, "memcpy: dst");
  const Buffer from = to_buffer(source, "memcpy: src");
  return queue.memcpy(to, from, copy_options(nbytes, depends));
}

Event set_bytes(const Queue& queue, nb::handle destination, nb::handle value, nb::handle nbytes,
                nb::handle depends) {
  const std::int64_t byte = to_integer<ValueError>(value, "memset: the value");
  if (!std::in_range<std::uint8_t>(byte)) {
    fail<ValueError>("memset: the value must be a byte, from 0 to 255, not {}", byte);
  }
  return queue.memset(to_destination(destination, "memset: dst"), static_cast<std::uint8_t>(byte),
                      copy_options(nbytes, depends));
}

Event prefetch(const Queue& queue, nb::handle buffer, nb::handle nbytes, nb::handle depends,
               bool to_host) {
  return queue.prefetch(to_buffer(buffer, "prefetch: buffer"), to_host,
                        copy_options(nbytes, depends));
}

void advise(const Queue& queue, nb::handle buffer, nb::handle advice) {
  queue.mem_advise(to_buffer(buffer, "mem_advise: buffer"),
                   to_choice<Advice>(advice, "mem_advise: advice", kAdvice));
}

std::uintptr_t identity(const Queue& queue) {
  return reinterpret_cast<std::uintptr_t>(&queue.state());
}

void bind_transfers(nb::class_<Queue>& type) {
  type.def("memcpy", copy_between, "dst"_a, "src"_a, "nbytes"_a = nb::none(),
           "depends"_a = nb::tuple(),
           "Copies between any two arrays, `Memory` objects or buffers, on any devices.\n\n"
           "Two arrays of one shape and dtype are copied element by element, whatever their "
           "strides.\n"
           "Otherwise, or with `nbytes`, both must be contiguous and bytes are copied in memory "
           "order.\n"
           "The two may overlap. Ordinary host memory has been read or filled when this returns.\n"
           "Pinned memory belongs to the copy until the event completes.")
      .def("memset", set_bytes, "dst"_a, "value"_a, "nbytes"_a = nb::none(),
           "depends"_a = nb::tuple(),
           "Sets every byte of a contiguous buffer, or the first `nbytes`.")
      .def("prefetch", prefetch, "buffer"_a, "nbytes"_a = nb::none(), "depends"_a = nb::tuple(),
           nb::kw_only(), "to_host"_a = false,
           "Moves shared memory to this queue's device, or to the host. Other kinds ignore it.")
      .def("mem_advise", advise, "buffer"_a, "advice"_a,
           "Tells the driver how shared memory will be used. Other kinds ignore it.\n\n"
           "The advice is 'read_mostly', 'prefer_device', 'prefer_host' or 'accessed_by_device', "
           "or\n"
           "to undo those, 'unset_read_mostly', 'unset_preference' or 'unset_accessed_by_device'.");
}

}  // namespace

void bind_queues(nb::module_& module) {
  nb::class_<Queue> type = public_class<Queue>(
      module, "Queue",
      "Runs work in order on one device. Any thread may use it.\n\n"
      "Work on different queues that touches one array is ordered automatically. Inside\n"
      "`with queue:`, this thread's operations on the queue's device go to the queue, and that\n"
      "device is the default.");
  type.def(
          "__init__",
          [](Queue* self, std::optional<Device> device, nb::handle stream) {
            new (self) Queue(make_queue(device, stream));
          },
          "device"_a = nb::none(), nb::kw_only(), "stream"_a = nb::none(),
          "A new queue, or one that submits to a CUDA stream of that device.\n\n"
          "The stream is an object with `__cuda_stream__`, `cuda_stream` or `ptr`, which is kept\n"
          "alive, or a handle, whose stream must outlive the queue and its work.")
      .def_prop_ro("device", &Queue::device, "The device that runs its work.")
      .def_prop_ro("native_handle", &Queue::native_handle,
                   "The CUstream or cl_command_queue, with all work so far submitted. 0 on a CPU.")
      .def("__cuda_stream__", cuda_stream, "The protocol's version, and the CUstream.")
      .def("flush", &Queue::flush, "Starts its recorded work.")
      .def("wait", &Queue::wait, "Finishes all its work.")
      .def(
          "barrier",
          [](const Queue& self, nb::handle depends) { return self.barrier(to_events(depends)); },
          "depends"_a = nb::tuple(),
          "An event that, like all later work here, waits for the earlier work and for `depends`.")
      .def(
          "__eq__", [](const Queue& self, const Queue& other) { return self == other; },
          nb::is_operator())
      .def("__hash__", identity)
      .def("__repr__", [](const Queue& self) {
        return fmt::format("<Queue on {} at {:#x}>", self.device().filter(), identity(self));
      });
  bind_transfers(type);

  module.def("current_queue", current_queue);
}

}  // namespace striate::python
