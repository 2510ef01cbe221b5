#include "bindings/accelerate/large_array.h"

#include <structmember.h>

#include <algorithm>
#include <unordered_map>

#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/state.h"
#include "bindings/array/array_object.h"
#include "bindings/errors.h"
#include "bindings/interop/buffers.h"
#include "bindings/interop/host.h"
#include "bindings/interop/owner.h"
#include "core/layout.h"
#include "ops/transfer/copier.h"
#include "runtime/devices/device_state.h"
#include "striate/error.h"
#include "striate/sharing.h"

namespace striate::python::accelerate {

/// The `base` of the NumPy arrays over one storage. Its count of references tells who has those.
struct Lease {
  PyObject header;
  /// Null once no large array is left.
  Large* root;
  std::byte* start;
  std::int64_t bytes;
  /// One of these holds the memory: the storage's own, or a NumPy array with a copy.
  std::optional<Export> exported;
  nb::object mirror;
  std::vector<Large*> seated;
};

namespace {

/// A longer list of results is not looked into.
constexpr Py_ssize_t kMostResults = 64;

/// Large arrays may fill one part in so many of a device's memory.
constexpr int kShareOfDevice = 2;

PyTypeObject* lease_type;
/// The roots on devices other than the CPU, with their bytes, and the sum of those.
std::unordered_map<Large*, std::int64_t>* mirrored_roots;
std::int64_t mirrored_bytes = 0;

bool is_on_cpu(const Array& array) { return array.storage()->device->backend().is_host(); }

Array bytes_of(const Array& array) {
  return {array.storage(), Layout::c_order({array.storage()->bytes}), DType::UInt8};
}

void deallocate_lease(PyObject* object) {
  auto* self = reinterpret_cast<Lease*>(object);
  std::destroy_at(&self->exported);
  std::destroy_at(&self->mirror);
  std::destroy_at(&self->seated);
  PyObject_Free(object);
  Py_DECREF(lease_type);
}

// NumPy asks for this before it lets a view become writeable again.
int lease_buffer(PyObject* object, Py_buffer* view, int flags) {
  const auto* self = reinterpret_cast<Lease*>(object);
  return PyBuffer_FillInfo(view, object, self->start, self->bytes, 0, flags);
}

void open_lease(Large& root, const Array& array) {
  Lease* lease = PyObject_New(Lease, lease_type);
  if (lease == nullptr) throw nb::python_error();
  std::construct_at(&lease->exported);
  std::construct_at(&lease->mirror);
  std::construct_at(&lease->seated);
  nb::object holder = nb::steal(&lease->header);
  lease->root = &root;
  lease->bytes = array.storage()->bytes;
  if (is_on_cpu(array)) {
    lease->start = static_cast<std::byte*>(lease->exported.emplace(bytes_of(array)).data());
  } else {
    lease->mirror = to_numpy(bytes_of(array));
    lease->start = static_cast<std::byte*>(PyArray_DATA(numpy_array(lease->mirror)));
  }
  // Another thread may have done the same while this one waited.
  if (root.lease == nullptr) root.lease = reinterpret_cast<Lease*>(holder.release().ptr());
}

void unseat(Large& self) {
  if (Lease* lease = self.root().lease) std::erase(lease->seated, &self);
  Py_CLEAR(self.host);
}

void close_lease(Large& root) {
  Lease* lease = std::exchange(root.lease, nullptr);
  lease->root = nullptr;
  for (Large* each : std::exchange(lease->seated, {})) Py_CLEAR(each->host);
  Py_DECREF(lease);
}

bool is_lent(const Lease& lease) {
  return Py_REFCNT(&lease.header) > 1 + std::ssize(lease.seated) ||
         std::ranges::any_of(lease.seated, [](Large* each) { return Py_REFCNT(each->host) > 1; });
}

/// Follows what has been assigned to the NumPy array's shape, dtype or flags, if striate can.
bool follow_host(Large& self, const Lease& lease) {
  const std::optional<Elements> elements = elements_of(self.host);
  if (!elements) return false;
  const Array& array = array_of(self.inner);
  if (elements->dtype != array.dtype() || elements->writeable != array.writeable() ||
      elements->layout->digest() != array.layout()->digest())
    Py_SETREF(self.inner, wrap(elements->in(array.storage(), lease.start)).release().ptr());
  return true;
}

void deallocate(PyObject* object) {
  Large& self = large_of(object);
  if (self.weak_references != nullptr) PyObject_ClearWeakRefs(object);
  if (self.host != nullptr) unseat(self);
  if (self.lease != nullptr) close_lease(self);
  if (mirrored_roots != nullptr) {
    if (const auto entry = mirrored_roots->extract(&self)) mirrored_bytes -= entry.mapped();
  }
  Py_XDECREF(self.inner);
  Py_XDECREF(reinterpret_cast<PyObject*>(self.base));
  --large_count;
  PyObject_Free(object);
  Py_DECREF(large_type);
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  return guarded([&] { return PyObject_GetBuffer(host_of(large_of(self)).ptr(), view, flags); });
}

int set_attribute(PyObject* self, PyObject* name, PyObject* value) {
  return guarded([&] { return PyObject_SetAttr(host_of(large_of(self)).ptr(), name, value); });
}

/// The array that knows the shape and the dtype, with no wait.
PyObject* described(PyObject* self) {
  return large_of(self).host != nullptr ? large_of(self).host : large_of(self).inner;
}

PyObject* get_description(PyObject* self, void* name) {
  return PyObject_GetAttr(described(self), static_cast<PyObject*>(name));
}

PyObject* get_base(PyObject* self, void*) {
  Large* base = large_of(self).base;
  return Py_NewRef(base != nullptr ? &base->header : Py_None);
}

Py_ssize_t length(PyObject* self) { return PyObject_Length(described(self)); }

/// The lease whose memory a NumPy array views, while large arrays still have that memory.
Lease* lease_under(nb::handle host) {
  PyObject* base = PyArray_BASE(numpy_array(host));
  while (base != nullptr && is_host(base)) base = PyArray_BASE(numpy_array(base));
  auto* lease = reinterpret_cast<Lease*>(base);
  return base != nullptr && Py_IS_TYPE(base, lease_type) && lease->root != nullptr ? lease
                                                                                   : nullptr;
}

/// Whether the only reference leads to memory that nothing else does.
bool is_fresh(PyObject* host) {
  if (!is_host(host) || Py_REFCNT(host) > 1 ||
      reinterpret_cast<PyArrayObject_fields*>(host)->weakreflist != nullptr)
    return false;
  PyObject* base = PyArray_BASE(numpy_array(host));
  return base != nullptr ? is_fresh(base) : PyArray_CHKFLAGS(numpy_array(host), NPY_ARRAY_OWNDATA);
}

nb::object adopted(nb::handle host, const Elements& elements) {
  const Device device = home_device();
  const Section section;
  if (device.state().backend().is_host()) {
    Dims strides = elements.layout->strides();
    for (std::int64_t& stride : strides) stride *= itemsize(elements.dtype);
    return wrap(adopt({.data = elements.data,
                       .dtype = elements.dtype,
                       .shape = elements.layout->shape(),
                       .strides = strides,
                       .device = device,
                       .owner = keep_alive(host)}));
  }
  return wrap(upload(host, {.device = device}));
}

/// Null if it stays NumPy's. The caller's reference is the only one that is expected.
nb::object large_for(nb::handle host) {
  if (PyArray_NDIM(numpy_array(host)) == 0) return {};
  if (Large* known = large_behind(host)) return nb::borrow(&known->header);
  const std::optional<Elements> elements = elements_of(host);
  if (!elements || Py_REFCNT(host.ptr()) > 1) return {};
  if (const Lease* lease = lease_under(host)) {
    Large& root = *lease->root;
    if (root.inner == nullptr || elements->low() < lease->start ||
        elements->high() > lease->start + lease->bytes ||
        (elements->data - lease->start) % itemsize(elements->dtype) != 0)
      return {};
    return new_large(wrap(elements->in(array_of(root.inner).storage(), lease->start)), &root);
  }
  if (!is_fresh(host.ptr()) || !elements->writeable || !elements->layout->dense()) return {};
  if (!has_room(home_device(), PyArray_NBYTES(numpy_array(host)))) return {};
  try {
    return new_large(adopted(host, *elements), nullptr);
  } catch (const MemoryError&) {
    return {};
  } catch (const TypeError&) {
    // The device lacks the dtype.
    return {};
  }
}

/// Makes the object stand for a NumPy array with other memory, for good.
void replace(nb::handle object, nb::object host) {
  Large& self = large_of(object);
  unseat(self);
  self.host = host.release().ptr();
  Py_CLEAR(self.inner);
}

/// Mirrors every array of a device, and returns the NumPy arrays that keep it so.
nb::list seat_all() {
  nb::list roots;
  nb::list hosts;
  if (mirrored_roots == nullptr) return hosts;
  for (const auto& entry : *mirrored_roots) roots.append(nb::handle(&entry.first->header));
  for (const nb::handle root : roots) hosts.append(host_of(large_of(root)));
  return hosts;
}

}  // namespace

PyTypeObject* large_type = nullptr;
std::int64_t large_count = 0;

nb::object new_large(nb::handle inner, Large* root) {
  Large* self = PyObject_New(Large, large_type);
  if (self == nullptr) throw nb::python_error();
  *self = {self->header, nullptr, inner.inc_ref().ptr(), nullptr, root, nullptr, 0};
  Py_XINCREF(reinterpret_cast<PyObject*>(root));
  ++large_count;
  nb::object result = nb::steal(&self->header);
  if (root == nullptr && !is_on_cpu(array_of(inner))) {
    if (mirrored_roots == nullptr) mirrored_roots = new std::unordered_map<Large*, std::int64_t>;
    mirrored_bytes += (*mirrored_roots)[self] = array_of(inner).storage()->bytes;
  }
  return result;
}

bool has_room(Device device, std::int64_t bytes) {
  return device.state().backend().is_host() ||
         mirrored_bytes + bytes <= device.info().memory_bytes / kShareOfDevice;
}

nb::object host_of(Large& self) {
  if (self.host != nullptr) return nb::borrow(self.host);
  const Section section;
  Large& root = self.root();
  if (root.lease == nullptr) open_lease(root, array_of(nb::borrow(self.inner)));
  if (self.host == nullptr) {
    Lease& lease = *root.lease;
    self.host = numpy_view(array_of(self.inner), lease.start, &lease.header).release().ptr();
    lease.seated.push_back(&self);
  }
  return nb::borrow(self.host);
}

bool reclaim(Large& self) {
  Large& root = self.root();
  if (self.inner == nullptr) return false;
  if (root.lease == nullptr) return true;
  const Lease& lease = *root.lease;
  if (is_lent(lease) ||
      !std::ranges::all_of(lease.seated, [&](Large* each) { return follow_host(*each, lease); }))
    return false;
  const nb::object mirror = lease.mirror;
  // A thread that wants the host meanwhile finds nothing seated, and waits for this section.
  close_lease(root);
  if (mirror) ops::upload(bytes_of(array_of(self.inner)), to_host_buffer(mirror, "the mirror"));
  return true;
}

Large* large_behind(nb::handle host) {
  const Lease* lease = lease_under(host);
  if (lease == nullptr) return nullptr;
  const auto found = std::ranges::find(lease->seated, host.ptr(), &Large::host);
  return found != lease->seated.end() ? *found : nullptr;
}

nb::object claim(nb::handle result, bool for_rewritten_code) {
  PyObject* object = result.ptr();
  if (is_host(object)) {
    if (size_of(numpy_array(object)) >= threshold && (for_rewritten_code || in_rewritten_code())) {
      if (nb::object large = large_for(object)) return large;
    }
  } else if ((PyTuple_CheckExact(object) || PyList_CheckExact(object)) && Py_REFCNT(object) == 1 &&
             Py_SIZE(object) <= kMostResults) {
    for (PyObject*& item : std::span(PySequence_Fast_ITEMS(object), Py_SIZE(object))) {
      if (is_host(item)) Py_SETREF(item, claim(item, for_rewritten_code).release().ptr());
    }
  }
  return nb::borrow(result);
}

std::span<std::byte> leased_memory(nb::handle base) {
  if (!Py_IS_TYPE(base.ptr(), lease_type)) return {};
  const auto* lease = reinterpret_cast<Lease*>(base.ptr());
  return {lease->start, static_cast<std::size_t>(lease->bytes)};
}

void bind_large_array(nb::module_& module, Slots slots) {
  lease_type =
      new_type("striate.accelerate.memory", sizeof(Lease), 0,
               {slot(Py_tp_dealloc, deallocate_lease), slot(Py_bf_getbuffer, lease_buffer)});

  static PyMemberDef members[] = {
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Large, weak_references), READONLY, nullptr}, {}};
  static std::vector<PyGetSetDef> properties = {{"base", get_base, nullptr, nullptr, nullptr}};
  for (const char* name : {"dtype", "itemsize", "nbytes", "ndim", "shape", "size", "strides"})
    properties.push_back(
        {name, get_description, nullptr, nullptr, PyUnicode_InternFromString(name)});
  properties.push_back({});
  slots.insert(slots.end(), {{Py_tp_members, members},
                             {Py_tp_getset, properties.data()},
                             slot(Py_tp_dealloc, deallocate),
                             slot(Py_tp_setattro, set_attribute),
                             slot(Py_tp_hash, PyObject_HashNotImplemented),
                             slot(Py_bf_getbuffer, get_buffer),
                             slot(Py_mp_length, length),
                             slot(Py_sq_length, length)});
  // Python's own messages use this name, and `repr` the module.
  large_type = new_type("numpy.ndarray", sizeof(Large), 0, std::move(slots));
  module.attr("Large") = nb::handle(&large_type->ob_base.ob_base);
  module.attr("Large").attr("__module__") = "striate.accelerate";
  module.def("replace", replace);
  module.def("seat_all", seat_all);
}

}  // namespace striate::python::accelerate
