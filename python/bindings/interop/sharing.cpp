#include "bindings/interop/sharing.h"

#include <sys/mman.h>

#include <memory>
#include <vector>

#include "bindings/array/compounds.h"
#include "bindings/array/protocols.h"
#include "bindings/casters.h"
#include "bindings/interop/buffer_protocol.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/cuda_interface.h"
#include "bindings/interop/dlpack.h"
#include "bindings/interop/host.h"
#include "core/error.h"
#include "core/layout.h"

namespace striate::python {
namespace {

std::optional<bool> to_copy(nb::handle copy) {
  if (copy.is_none()) return {};
  if (!nb::isinstance<nb::bool_>(copy))
    fail<TypeError>("copy must be True, False or None, not {}", class_name(copy));
  return copy.is(Py_True);
}

/// A type of ours that has the exchange methods, and the function that finds the array in an
/// instance.
struct ExchangeType {
  nb::handle type;
  Array (*elements)(nb::handle self);
};

// These live as long as the process.
std::vector<ExchangeType> exchange_types;
nb::handle copy_error;

/// The array in one of our own objects. Going through a protocol would give a second storage.
std::optional<Array> own_array(nb::handle object) {
  refuse_compound(object, "sharing");
  for (const auto& [type, elements] : exchange_types) {
    if (nb::isinstance(object, type)) return elements(object);
  }
  return {};
}

/// NumPy's buffer can describe more layouts than its DLPack. Other arrays have a buffer slot also
/// when they are on a GPU.
bool prefers_dlpack(nb::handle object) { return !is_numpy_data(object) && offers_dlpack(object); }

/// A CPU array over another device's memory, which the host can reach.
Array seen_from_host(const Array& array, Device host) {
  const auto exported = std::make_shared<Export>(array);
  return striate::wrap({.data = exported->data(),
                        .dtype = array.dtype(),
                        .shape = array.shape(),
                        .strides = array.strides(),
                        .device = host,
                        .writeable = array.writeable(),
                        .owner = exported});
}

/// A buffer of zeros. Only the pages of a long one that are written take any memory.
nb::object sparse_zeros(std::int64_t bytes) {
  constexpr std::int64_t kLong = 1 << 20;
  if (bytes < kLong) return numpy().attr("zeros")(bytes, "uint8");
  const nb::object map = nb::module_::import_("mmap").attr("mmap");
  nb::object pages = map(-1, bytes, MAP_PRIVATE | MAP_NORESERVE);
  // This fails only where there are no huge pages.
  madvise(to_host_buffer(pages, "__array__: the copy").data, bytes, MADV_NOHUGEPAGE);
  return pages;
}

/// A copy on the host with the array's own strides. Callers such as `as_strided` apply an array's
/// strides to what they take for a view of it, so the copy keeps the gaps.
nb::object strided_copy(const Array& array) {
  const Layout& layout = *array.layout();
  nb::object packed = to_numpy(array);
  if (layout.dense()) return packed;
  const std::int64_t size = itemsize(array.dtype());
  const std::int64_t span = (layout.high() - layout.low() + 1) * size;
  nb::object host = numpy().attr("ndarray")(array.shape(), array.dtype(), sparse_zeros(span),
                                            -layout.low() * size, array.strides());
  host[nb::ellipsis()] = packed;
  return host;
}

nb::object to_numpy_array(nb::handle self, const Array& array, nb::handle dtype,
                          std::optional<bool> copy) {
  repeat_buffer_failure(array);
  if (copy != true && host_can_reach(array)) {
    const nb::object buffer = checked(PyMemoryView_FromObject(self.ptr()));
    return numpy().attr("asarray")(buffer, dtype, nb::arg("copy") = copy);
  }
  if (copy == false) {
    fail<ValueError>(
        "__array__: copy=False, but NumPy cannot reach {} memory of {}: pass copy=None",
        name(array.memory_kind()), array.device().filter());
  }
  nb::object host =
      numpy().attr("asarray")(copy == true ? to_numpy(array) : strided_copy(array), dtype);
  // Unless a copy was asked for, a write would be meant for this array, and be lost.
  host.attr("flags").attr("writeable") = copy == true;
  return host;
}

nb::dict export_host_interface(nb::handle self, const Array& array) {
  if (is_compound(self) || !host_can_reach(array)) {
    PyErr_SetString(PyExc_AttributeError,
                    "__array_interface__: only numbers that the host can reach have one: copy the "
                    "array with to_numpy()");
    throw nb::python_error();
  }
  repeat_buffer_failure(array);
  nb::dict entries = array_interface(array);
  entries["descr"] = dtype_object(array.dtype()).attr("descr");
  if (is_value(self)) entries["data"] = nb::make_tuple(entries["data"][0], true);
  return entries;
}

/// An array over a producer's memory. Memory that cannot be shared is copied by its producer,
/// unless `copy` forbids it.
Array take_dlpack(nb::handle producer, std::optional<Device> device, std::optional<bool> copy) {
  if (!offers_dlpack(producer)) {
    PyErr_Format(PyExc_AttributeError, "from_dlpack: %s has no __dlpack__ method: use asarray",
                 class_name(producer));
    throw nb::python_error();
  }
  // DLPack cannot say whether the host can reach oneAPI's memory.
  if (is_sycl_array(producer))
    return striate::wrap(import_buffer(sycl_on_host(producer, copy != false)));
  std::exception_ptr refusal;
  try {
    return striate::wrap(import_dlpack(producer));
  } catch (const BufferError&) {
    refusal = std::current_exception();
  } catch (const nb::python_error& error) {
    // The standard lets a producer refuse copy=False with either.
    if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_ValueError)) throw;
    refusal = std::current_exception();
  }
  if (copy == false) std::rethrow_exception(refusal);
  try {
    return striate::wrap(import_dlpack_copy(producer, device.has_value()));
  } catch (const nb::python_error& error) {
    // A producer from before version 1 cannot be asked for a copy.
    if (error.matches(PyExc_TypeError)) std::rethrow_exception(refusal);
    throw;
  }
}

Array from_dlpack(nb::handle object, std::optional<Device> device, std::optional<bool> copy) {
  const std::optional<Array> own = own_array(object);
  Array source = own ? *own : take_dlpack(object, device, copy);
  const Device target = device.value_or(source.device());
  if (copy != true && !is_value(object)) {
    if (target == source.device()) return source;
    if (target.info().backend == "cpu" && host_can_reach(source)) {
      return seen_from_host(source, target);
    }
  }
  if (copy == false) {
    PyErr_Format(copy_error.ptr(),
                 "from_dlpack: copy=False, but %s on %s needs a copy to give an array on %s: pass "
                 "copy=None",
                 is_value(object) ? "a scalar result" : "memory", source.device().filter().c_str(),
                 target.filter().c_str());
    throw nb::python_error();
  }
  Array result = target == source.device() ? striate::copy(source) : source.to_device(target);
  // DLPack does not tell on which stream the producer goes on, so only the host can hold it back.
  if (!own) wait(result);
  return result;
}

/// The state of a `with borrow(...)` block.
class Loan {
 public:
  explicit Loan(nb::handle object) : own_(own_array(object)) {
    if (is_value(object)) {
      fail<TypeError>("borrow: a scalar result has no memory to lend: use it as it is");
    }
    if (own_) return;
    std::optional<ForeignMemory> memory = foreign_memory(object);
    if (!memory) {
      fail<TypeError>(
          "borrow: {} offers no buffer, DLPack or CUDA array interface: copy it with asarray",
          class_name(object));
    }
    borrow_.emplace(std::move(*memory));
  }

  Array array() const { return borrow_ ? borrow_->array() : *own_; }
  void end() { borrow_ ? borrow_->end() : wait(*own_); }
  void end_without_waiting() {
    if (borrow_) borrow_->end_without_waiting();
  }

 private:
  /// An array of ours keeps its state. Anything else is borrowed.
  std::optional<Array> own_;
  std::optional<Borrow> borrow_;
};

}  // namespace

nb::dict array_interface(const Array& exported) {
  const auto address = reinterpret_cast<std::uintptr_t>(raw_pointer(exported));

  nb::dict entries;
  entries["version"] = 3;
  entries["shape"] = dims_object(exported.shape());
  entries["typestr"] = dtype_object(exported.dtype()).attr("str");
  entries["data"] = nb::make_tuple(address, !exported.writeable());
  entries["strides"] = exported.flags().c_contiguous ? nb::none() : dims_object(exported.strides());
  return entries;
}

void add_exchange_methods(nb::handle type, Array (*elements)(nb::handle self)) {
  exchange_types.push_back({type.inc_ref(), elements});
  const auto elements_in = [type, elements](nb::handle self) {
    if (!nb::isinstance(self, type)) {
      fail<TypeError>("expected {} as self, not {}", nb::type_name(type).c_str(), class_name(self));
    }
    return elements(self);
  };
  const auto array_in = [elements_in](nb::handle self) {
    refuse_compound(self, "sharing");
    return elements_in(self);
  };

  nb::cpp_function_def(
      [array_in](nb::handle self, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                 nb::handle copy) {
        repeat_buffer_failure(array_in(self));
        return export_dlpack(self, array_in(self), {stream, max_version, dl_device, to_copy(copy)});
      },
      nb::scope(type), nb::name("__dlpack__"), nb::is_method(), nb::kw_only(),
      nb::arg("stream") = nb::none(), nb::arg("max_version") = nb::none(),
      nb::arg("dl_device") = nb::none(), nb::arg("copy") = nb::none(),
      "A DLPack capsule, for another library's `from_dlpack`.");
  nb::cpp_function_def([array_in](nb::handle self) { return export_dlpack_device(array_in(self)); },
                       nb::scope(type), nb::name("__dlpack_device__"), nb::is_method(),
                       "DLPack's type and id of the device.");
  nb::cpp_function_def(
      [array_in](nb::handle self, nb::handle dtype, nb::handle copy) {
        return to_numpy_array(self, array_in(self), dtype, to_copy(copy));
      },
      nb::scope(type), nb::name("__array__"), nb::is_method(), nb::arg("dtype") = nb::none(),
      nb::arg("copy") = nb::none(),
      "A NumPy view of memory that the host can reach, or else a read-only copy.");

  const nb::object getter = nb::cpp_function(
      [array_in](nb::handle self) { return export_cuda_interface(self, array_in(self)); });
  const nb::handle property = reinterpret_cast<PyObject*>(&PyProperty_Type);
  type.attr("__cuda_array_interface__") =
      property(getter, nb::none(), nb::none(),
               "Describes CUDA memory to other libraries. The memory is shared from then on.");
  const nb::object host_getter = nb::cpp_function(
      [elements_in](nb::handle self) { return export_host_interface(self, elements_in(self)); });
  type.attr("__array_interface__") =
      property(host_getter, nb::none(), nb::none(),
               "Describes memory that the host can reach. The memory is shared from then on.");
}

std::optional<ForeignMemory> foreign_memory(nb::handle object) {
  require_plain(object);
  if (is_sycl_array(object)) return import_buffer(sycl_on_host(object, false));
  if (prefers_dlpack(object)) return import_dlpack(object);
  if (std::optional<ForeignMemory> memory = import_cuda_interface(object)) return memory;
  if (PyObject_CheckBuffer(object.ptr()) != 0) return import_buffer(object);
  return {};
}

std::optional<Array> share_foreign(nb::handle object) {
  if (is_value(object)) return viewable(object);
  if (std::optional<Array> own = own_array(object)) return own;
  std::optional<ForeignMemory> memory = foreign_memory(object);
  return memory ? std::optional(striate::wrap(std::move(*memory))) : std::nullopt;
}

std::optional<Device> foreign_device(nb::handle object) {
  if (const std::optional<Array> own = own_array(object)) return own->device();
  if (prefers_dlpack(object)) return dlpack_device(object);
  if (const std::optional<Device> device = cuda_interface_device(object)) return device;
  return PyObject_CheckBuffer(object.ptr()) != 0 ? std::optional(Device("cpu")) : std::nullopt;
}

void bind_sharing(nb::module_& module) {
  add_exchange_methods(reinterpret_cast<PyObject*>(array_type),
                       [](nb::handle self) { return array_of(self); });

  // The standard names both exceptions for this case.
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_BufferError), nb::handle(PyExc_ValueError));
  copy_error =
      checked(PyErr_NewExceptionWithDoc("striate._core.CopyError",
                                        "copy=False, but a copy is needed.", bases.ptr(), nullptr))
          .release();
  module.attr("CopyError") = copy_error;

  module.def("from_dlpack", from_dlpack);
  module.def("is_shared", [](nb::handle x) { return is_shared(to_array(x)); });
  nb::class_<Loan>(module, "Loan")
      .def(nb::init<nb::handle>())
      .def("array", &Loan::array)
      .def("end", &Loan::end)
      .def("end_without_waiting", &Loan::end_without_waiting);
}

}  // namespace striate::python
