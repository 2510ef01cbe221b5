#include "bindings/accelerate/state.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <mutex>

#include "core/blocking.h"
#include "runtime/devices/device_state.h"

namespace striate::python::accelerate {
namespace {

/// The last constant of rewritten code. The package's subclasses add what Python needs.
struct Mark {
  Rewriting rewriting;
};

// These are set once, and live as long as the process.
PyTypeObject* mark_type;
nb::handle error_state;
nb::handle reports_errors;
nb::handle warnings;

bool follows_default_device = false;
bool has_mirrors = false;
std::recursive_mutex mirror_mutex;
int open_sections = 0;
nb::handle observer;

bool errors_are_reported() {
  static nb::handle last;
  static bool answer = false;
  PyObject* found = nullptr;
  if (PyContextVar_Get(error_state.ptr(), nullptr, &found) != 0) throw nb::python_error();
  nb::object current = nb::steal(found);
  if (!current.is(last)) {
    answer = nb::cast<bool>(reports_errors());
    std::exchange(last, current.release()).dec_ref();
  }
  return answer;
}

bool warnings_are_kept() {
  static const nb::handle show_name = PyUnicode_InternFromString("_showwarnmsg_impl");
  static const nb::handle filters_name = PyUnicode_InternFromString("filters");
  // `catch_warnings(record=True)` puts a list's `append` there.
  PyObject* show = PyDict_GetItem(warnings.ptr(), show_name.ptr());
  if (show != nullptr && !PyFunction_Check(show)) return true;
  PyObject* filters = PyDict_GetItem(warnings.ptr(), filters_name.ptr());
  if (filters == nullptr || !PyList_Check(filters)) return false;
  return std::ranges::any_of(items_of(filters), [](PyObject* filter) {
    return PyTuple_Check(filter) && Py_SIZE(filter) > 2 && PyUnicode_Check(items_of(filter)[0]) &&
           PyUnicode_CompareWithASCIIString(items_of(filter)[0], "error") == 0 &&
           PyErr_GivenExceptionMatches(PyExc_RuntimeWarning, items_of(filter)[2]) != 0;
  });
}

}  // namespace

std::int64_t threshold = INT64_MAX;
std::int64_t own_calls = 0;
constinit thread_local Counts counts;

Device home_device() {
  const Device device =
      follows_default_device ? default_device() : Device(runtime::cpu_device_state());
  has_mirrors |= !device.state().backend().is_host();
  return device;
}

Rewriting rewriting_of(nb::handle code) {
  const std::span constants = items_of(reinterpret_cast<PyCodeObject*>(code.ptr())->co_consts);
  if (constants.empty() || Py_TYPE(constants.back())->tp_base != mark_type) return Rewriting::None;
  return nb::inst_ptr<Mark>(constants.back())->rewriting;
}

bool in_rewritten_code() {
  PyFrameObject* frame = PyEval_GetFrame();
  return frame != nullptr &&
         rewriting_of(nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)))) !=
             Rewriting::None;
}

bool watches_float_errors() { return warnings_are_kept() || errors_are_reported(); }

bool is_observed() { return observer.is_valid(); }

void observe(nb::handle function, std::string_view reason, std::int64_t bytes) {
  if (observer) nb::borrow(observer)(function, reason, bytes);
}

Section::Section() : locks_(has_mirrors) {
  if (locks_ && !mirror_mutex.try_lock()) {
    const BlockingRegion blocking;
    mirror_mutex.lock();
  }
  ++open_sections;
}

Section::~Section() {
  --open_sections;
  if (locks_) mirror_mutex.unlock();
}

PyTypeObject* new_type(const char* name, int size, unsigned flags, std::vector<PyType_Slot> slots) {
  slots.push_back({});
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec = {name, size, 0, flags, slots.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

void bind_state(nb::module_& module) {
  nb::enum_<Rewriting>(module, "Rewriting")
      .value("script", Rewriting::Script)
      .value("jit", Rewriting::Jit);
  mark_type = reinterpret_cast<PyTypeObject*>(
      nb::class_<Mark>(module, "Mark").def(nb::init<Rewriting>()).release().ptr());
  warnings = nb::getattr(nb::module_::import_("warnings"), "__dict__").release();

  module.def("watch_error_state", [](nb::object variable, nb::object reports) {
    error_state = variable.release();
    reports_errors = reports.release();
  });
  module.def("watches_float_errors", watches_float_errors);
  module.def("set_threshold",
             [](std::int64_t size) { threshold = std::max<std::int64_t>(size, 1); });
  module.def("follow_default_device", [](bool follows) { follows_default_device = follows; });
  module.def("home_device", home_device);
  module.def("is_busy", [] { return open_sections > 0; });
  module.def(
      "set_observer",
      [](nb::object given) {
        std::exchange(observer, given.is_none() ? nb::handle() : given.release()).dec_ref();
      },
      nb::arg().none());
}

}  // namespace striate::python::accelerate
