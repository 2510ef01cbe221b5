#include "bindings/interop/addresses.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "bindings/array/dtypes.h"
#include "bindings/casters.h"
#include "bindings/interop/buffers.h"
#include "core/error.h"

namespace striate::python {
namespace {

bool is_mapped(const void* address) {
  const auto into_page = reinterpret_cast<std::uintptr_t>(address) % getpagesize();
  // With `MS_ASYNC`, `msync` does nothing but look the page up.
  return msync(byte_at(address, -static_cast<std::int64_t>(into_page)), 1, MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

[[noreturn]] void refuse(const char* protocol, const void* data, const ForeignLayout& layout,
                         const char* place) {
  fail<BufferError>("{}: the shape {} with strides {} at address {} is not in {}", protocol,
                    to_string(layout.shape), to_string(layout.strides), data, place);
}

}  // namespace

void require_host_memory(const char* protocol, const void* data, const ForeignLayout& layout) {
  if (layout.empty()) return;
  if (!is_mapped(byte_at(data, layout.range.begin)) ||
      !is_mapped(byte_at(data, layout.range.end - 1))) {
    refuse(protocol, data, layout, "this process's memory");
  }
}

PointerOwner require_cuda_memory(const char* protocol, const void* data,
                                 const ForeignLayout& layout) {
  const std::optional<PointerOwner> first = find_cuda_pointer(byte_at(data, layout.range.begin));
  const std::optional<PointerOwner> last = find_cuda_pointer(byte_at(data, layout.range.end - 1));
  if (!first || !last || first->device != last->device || first->kind != last->kind)
    refuse(protocol, data, layout, "CUDA's memory");
  return *first;
}

nb::object checked_array_interface(nb::handle object) {
  constexpr const char* kName = "__array_interface__";
  // NumPy prefers a buffer, whose exporter vouches for it.
  if (PyObject_CheckBuffer(object.ptr()) != 0 || PyType_Check(object.ptr()))
    return nb::borrow(object);
  const nb::object interface = nb::getattr(object, kName, nb::none());
  if (!nb::isinstance<nb::dict>(interface)) return nb::borrow(object);

  const nb::object data = interface.attr("get")("data");
  // Without data the interface describes a scalar, which NumPy takes from the object itself.
  if (data.is_none()) return nb::borrow(object);
  // The dictionary is read once, since an image, say, makes its bytes anew each time.
  const nb::object holder = nb::module_::import_("types").attr("SimpleNamespace")(
      nb::arg(kName) = interface, nb::arg("owner") = object);
  nb::object view = numpy().attr("asarray")(holder);
  const DType dtype = to_dtype(view.attr("dtype").attr("newbyteorder")("="));
  const HostBuffer elements = to_host_buffer(view, kName);
  const ForeignLayout layout(kName, dtype, elements.shape, elements.strides, 1);
  if (PyObject_CheckBuffer(data.ptr()) == 0) {
    require_host_memory(kName, elements.data, layout);
  } else if (!layout.empty()) {
    const HostBuffer whole = to_host_buffer(data, kName);
    if (byte_at(elements.data, layout.range.begin) < whole.data ||
        byte_at(elements.data, layout.range.end) > byte_at(whole.data, byte_count(whole))) {
      refuse(kName, elements.data, layout, "the buffer that it names");
    }
  }
  return view;
}

}  // namespace striate::python
