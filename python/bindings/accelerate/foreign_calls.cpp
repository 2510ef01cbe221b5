// Gives other libraries NumPy's arrays.

#include <algorithm>
#include <vector>

#include "bindings/accelerate/crossing.h"
#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/state.h"

namespace striate::python::accelerate {
namespace {

constexpr int kDeepest = 4;
/// A longer container is searched only if it starts with an array, so that a call such as
/// `heappush` does not come to cost as much as its list is long.
constexpr Py_ssize_t kShort = 32;

nb::handle code_watcher;

bool is_sequence(PyObject* object) { return PyList_CheckExact(object) || PyTuple_Check(object); }

bool starts_with_array(PyObject* object, int depth) {
  if (is_large(object) || is_host(object)) return true;
  if (depth == kDeepest) return false;
  if (is_sequence(object))
    return Py_SIZE(object) > 0 && starts_with_array(items_of(object)[0], depth + 1);
  Py_ssize_t position = 0;
  PyObject* first = nullptr;
  return PyDict_CheckExact(object) && PyDict_Next(object, &position, nullptr, &first) != 0 &&
         starts_with_array(first, depth + 1);
}

/// Replaces large arrays. Lists and dicts keep their identity, since the callee may change them.
class Converter {
 public:
  /// Null if the object can stay.
  nb::object convert(PyObject* object, int depth = 0) {
    if (is_large(object)) {
      const nb::object& large = converted_.emplace_back(nb::borrow(object));
      return host_of(large_of(large));
    }
    const bool is_dict = PyDict_CheckExact(object);
    if (depth == kDeepest || !(is_dict || is_sequence(object))) return {};
    if (PyObject_Length(object) > kShort && !starts_with_array(object, 0)) return {};
    if (PyTuple_Check(object)) return convert_tuple(object, depth);
    if (replace_items(object, [&](PyObject* item) { return convert(item, depth + 1); }))
      changed_.push_back(nb::borrow(object));
    return {};
  }

  /// Puts the large arrays back, wherever in their containers the callee has left them.
  void restore() const {
    for (const nb::object& container : changed_) {
      replace_items(container, [](PyObject* item) {
        Large* large = is_host(item) ? large_behind(item) : nullptr;
        return large != nullptr ? nb::borrow(&large->header) : nb::object();
      });
    }
  }

  std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const nb::object& large : converted_)
      total += nb::cast<std::int64_t>(large.attr("nbytes"));
    return total;
  }

 private:
  template <class Replace>
  static bool replace_items(nb::handle container, const Replace& replace) {
    bool any = false;
    const auto visit = [&](const auto& key, const nb::object& item) {
      const nb::object other = replace(item.ptr());
      if (other) container[key] = other;
      any |= other.is_valid();
    };
    if (PyList_Check(container.ptr())) {
      for (Py_ssize_t i = 0; i < Py_SIZE(container.ptr()); ++i)
        visit(i, nb::borrow(PyList_GET_ITEM(container.ptr(), i)));
      return any;
    }
    PyObject* key = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(container.ptr(), &position, &key, &item) != 0;)
      visit(nb::borrow(key), nb::borrow(item));
    return any;
  }

  nb::object convert_tuple(PyObject* tuple, int depth) {
    nb::object items;
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); ++i) {
      const nb::object other = convert(PyTuple_GET_ITEM(tuple, i), depth + 1);
      if (other && !items) items = checked(PySequence_List(tuple));
      if (other) items[i] = other;
    }
    if (!items) return {};
    // A named tuple keeps its class.
    return nb::handle(&PyTuple_Type).attr("__new__")(nb::handle(tuple).type(), items);
  }

  std::vector<nb::object> converted_;
  std::vector<nb::object> changed_;
};

/// Quickly tells most of the objects that a `Converter` would leave as they are.
bool may_hold_large(PyObject* object, int depth) {
  if (!is_sequence(object)) return is_large(object) || PyDict_CheckExact(object);
  if (Py_SIZE(object) > kShort) return starts_with_array(object, 0);
  return depth < kDeepest && std::ranges::any_of(items_of(object), [&](PyObject* item) {
           return may_hold_large(item, depth + 1);
         });
}

bool may_be_users_code(PyObject* object) {
  if (PyFunction_Check(object))
    return rewriting_of(PyFunction_GET_CODE(object)) == Rewriting::Script;
  return Py_IS_TYPE(object, &PyType_Type) &&
         PyType_HasFeature(reinterpret_cast<PyTypeObject*>(object), Py_TPFLAGS_HEAPTYPE);
}

std::int64_t large_host_bytes(std::span<PyObject* const> objects) {
  std::int64_t total = 0;
  for (PyObject* object : objects) {
    if (is_host(object) && size_of(numpy_array(object)) >= threshold)
      total += PyArray_NBYTES(numpy_array(object));
  }
  return total;
}

}  // namespace

nb::object plain(nb::handle value) {
  if (large_count == 0 || !may_hold_large(value.ptr(), 0)) return nb::borrow(value);
  const nb::object other = Converter().convert(value.ptr());
  return other ? other : nb::borrow(value);
}

void watch_passed_code(nb::object watcher) { code_watcher = watcher.release(); }

nb::object call_foreign(nb::handle function, const Arguments& arguments, std::string_view reason) {
  const std::span given = arguments.all();
  const auto call = [&](PyObject* const* values) {
    return PyObject_Vectorcall(function.ptr(), values, arguments.positional, arguments.names);
  };
  if (!given.empty() && may_be_users_code(given[0]) && code_watcher)
    code_watcher(function, nb::handle(given[0]));
  if (!is_observed() && (large_count == 0 || std::ranges::none_of(given, [](PyObject* each) {
                           return may_hold_large(each, 0);
                         })))
    return claim(checked(call(given.data())));

  Converter converter;
  std::vector<nb::object> kept;
  std::vector<PyObject*> values(given.begin(), given.end());
  for (PyObject*& value : values) {
    if (nb::object other = converter.convert(value))
      value = kept.emplace_back(std::move(other)).ptr();
  }
  if (const std::int64_t bytes = is_observed() ? converter.bytes() + large_host_bytes(given) : 0)
    observe(function, reason, bytes);
  PyObject* result = call(values.data());
  {
    const nb::error_scope raised;
    converter.restore();
  }
  kept.clear();
  return claim(checked(result));
}

}  // namespace striate::python::accelerate
