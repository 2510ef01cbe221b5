#include "bindings/accelerate/subscripts.h"

#include <algorithm>
#include <array>

#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/loans.h"
#include "bindings/accelerate/proxy.h"
#include "bindings/accelerate/state.h"
#include "bindings/array/array_object.h"
#include "bindings/array/selectors.h"
#include "bindings/errors.h"
#include "runtime/devices/device_state.h"

namespace striate::python::accelerate {
namespace {

/// After this many small accesses in a row, an array is better off on the host.
constexpr int kMostSmallAccesses = 32;

struct Subscripted {
  PyObject header;
  PyObject* object;
};

// These are set once, and live as long as the process.
PyTypeObject* subscripted_type;
nb::handle view_proxy;
nb::handle gather_proxy;
nb::handle store_proxy;

enum class Selection : std::uint8_t { Element, Small, Large, Advanced };

Selection select(PyObject* key, std::span<const std::int64_t> shape) {
  const std::span items = entries(key);
  const std::ptrdiff_t named = std::ranges::count_if(
      items, [](PyObject* item) { return item != Py_None && item != Py_Ellipsis; });
  std::int64_t size = 1;
  bool only_integers = true;
  std::size_t axis = 0;
  const auto take_whole = [&](std::ptrdiff_t count) {
    for (; count > 0 && axis < shape.size(); --count) size *= shape[axis++];
  };
  for (PyObject* item : items) {
    if (PyLong_CheckExact(item) || PyArray_IsScalar(item, Integer)) {
      ++axis;
      continue;
    }
    only_integers = false;
    if (item == Py_Ellipsis) take_whole(std::ssize(shape) - named);
    if (item == Py_Ellipsis || item == Py_None) continue;
    if (!PySlice_Check(item) || axis >= shape.size()) return Selection::Advanced;
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(item, &start, &stop, &step) != 0) return PyErr_Clear(), Selection::Advanced;
    size *= PySlice_AdjustIndices(shape[axis++], &start, &stop, step);
  }
  if (only_integers && axis >= shape.size()) return Selection::Element;
  take_whole(std::ssize(shape));
  return size >= threshold ? Selection::Large : Selection::Small;
}

Selection select(PyObject* array, PyObject* key) {
  PyObject* host = is_large(array) ? large_of(array).host : array;
  if (host != nullptr)
    return select(key, std::span(PyArray_DIMS(numpy_array(host)), PyArray_NDIM(numpy_array(host))));
  const Shape shape = array_of(large_of(array).inner).shape();
  return select(key, shape);
}

/// Whether a small access should go to striate, rather than seat the whole array on the host. On a
/// CPU seating is cheap, so only a store that `can_wait` on the tape does.
bool stays_with_striate(Large& self, bool can_wait) {
  return self.host == nullptr && self.root().lease == nullptr &&
         self.root().small_accesses < kMostSmallAccesses &&
         (can_wait || !array_of(self.inner).device().state().backend().is_host());
}

/// Counts one, although any call of striate's starts the count again.
class SmallAccess {
 public:
  explicit SmallAccess(Large& self) : root_(self.root()), before_(root_.small_accesses) {}
  ~SmallAccess() { root_.small_accesses = before_ + 1; }
  SmallAccess(const SmallAccess&) = delete;
  SmallAccess& operator=(const SmallAccess&) = delete;

 private:
  Large& root_;
  int before_;
};

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded([&] {
    const std::array arguments = {self, key};
    const Selection selection = select(self, key);
    Large& large = large_of(self);
    const bool gathers = selection == Selection::Advanced && brings_large(key);
    const bool is_view = selection == Selection::Large && large.root().lease == nullptr;
    if (!gathers && !is_view && !stays_with_striate(large, false))
      return claim(checked(PyObject_GetItem(host_of(large).ptr(), key))).release().ptr();
    Proxy proxy = proxy_of(gathers ? gather_proxy : view_proxy);
    // A view leaves open the loans of the expression around it.
    proxy.lends = !gathers;
    std::optional<SmallAccess> access;
    if (!gathers && !is_view) access.emplace(large);
    return dispatch(proxy, {arguments.data(), 2, nullptr}, true).release().ptr();
  });
}

int store(PyObject* self, PyObject* key, PyObject* value, bool offered) {
  const std::array arguments = {self, key, value};
  dispatch(proxy_of(store_proxy), {arguments.data(), 3, nullptr}, offered);
  return 0;
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded([&] {
    Large& large = large_of(self);
    if (value == nullptr) return PyObject_DelItem(host_of(large).ptr(), key);
    const Selection selection = select(self, key);
    // A small slice joins the tape, where it cuts no fusion.
    if (selection == Selection::Large || brings_large(key) || is_large(value))
      return store(self, key, value, true);
    if (stays_with_striate(large, selection == Selection::Small)) {
      const SmallAccess access(large);
      return store(self, key, value, true);
    }
    settle();
    return PyObject_SetItem(host_of(large).ptr(), key, value);
  });
}

PyObject* get_row(PyObject* self, Py_ssize_t position) {
  return guarded([&] {
    // Python has wrapped a negative position once already.
    if (position < 0) position -= PyObject_Length(self);
    return get_item(self, nb::int_(position).ptr());
  });
}

PyObject* object_in(PyObject* self) { return reinterpret_cast<Subscripted*>(self)->object; }

PyObject* get_foreign_item(PyObject* self, PyObject* key) {
  return guarded([&] {
    const std::array arguments = {object_in(self), key};
    const bool offered = is_host(arguments[0]) && brings_large(key);
    if (offered || !is_host(arguments[0]))
      return dispatch(proxy_of(gather_proxy), {arguments.data(), 2, nullptr}, offered)
          .release()
          .ptr();
    return PyObject_GetItem(arguments[0], key);
  });
}

int set_foreign_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded([&] {
    PyObject* object = object_in(self);
    if (value != nullptr && is_host(object) && is_large(value))
      return store(object, key, value, brings_large(object));
    settle();
    if (value == nullptr) return PyObject_DelItem(object, plain(key).ptr());
    return PyObject_SetItem(object, plain(key).ptr(), plain(value).ptr());
  });
}

void deallocate(PyObject* self) {
  Py_DECREF(object_in(self));
  PyObject_Free(self);
  Py_DECREF(subscripted_type);
}

/// Whether the object's subscripts are Python's own or the user's, which keep large arrays as such.
bool keeps_large(PyObject* object) {
  static const nb::handle name = PyUnicode_InternFromString("__getitem__");
  if (PyList_Check(object) || PyDict_Check(object) || PyTuple_Check(object)) return true;
  PyObject* method = _PyType_Lookup(Py_TYPE(object), name.ptr());
  return method == nullptr || (PyFunction_Check(method) &&
                               rewriting_of(PyFunction_GET_CODE(method)) == Rewriting::Script);
}

}  // namespace

Slots subscript_slots() {
  return {slot(Py_mp_subscript, get_item), slot(Py_mp_ass_subscript, set_item),
          slot(Py_sq_item, get_row)};
}

PyObject* subscripted(PyObject* object, bool strict) {
  return guarded([&] {
    if (is_large(object) || (large_count == 0 && is_host(object))) return Py_NewRef(object);
    if (!strict && !is_host(object) && keeps_large(object)) return settle(), Py_NewRef(object);
    Subscripted* self = PyObject_New(Subscripted, subscripted_type);
    if (self != nullptr) self->object = Py_NewRef(object);
    return reinterpret_cast<PyObject*>(self);
  });
}

void bind_subscripts(nb::module_& module) {
  subscripted_type =
      new_type("striate.accelerate.subscripted", sizeof(Subscripted), 0,
               {slot(Py_mp_subscript, get_foreign_item),
                slot(Py_mp_ass_subscript, set_foreign_item), slot(Py_tp_dealloc, deallocate)});
  module.def("set_subscripts", [](nb::object view, nb::object gather, nb::object store) {
    view_proxy = view.release();
    gather_proxy = gather.release();
    store_proxy = store.release();
  });
}

}  // namespace striate::python::accelerate
