// Counts the turns of a script's loops, and tells the package when one is worth compiling.

#include <algorithm>
#include <utility>

#include "bindings/accelerate/hooks.h"
#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/numpy_api.h"
#include "bindings/accelerate/state.h"
#include "bindings/array/array_object.h"
#include "bindings/errors.h"

namespace striate::python::accelerate {
namespace {

// Costs are in the nanoseconds of `Counts::python`.

/// What it costs to enter compiled code from a script's frame.
constexpr std::int64_t kEntry = 10'000;
constexpr std::int64_t kLongEntry = 16 * kEntry;
/// Where striate has this many elements for each nanosecond of Python's, compiling gains little.
constexpr std::int64_t kManyElements = 8;

/// After this many turns, a loop's cost is taken to be known.
constexpr std::int64_t kFirstTurns = 64;

/// One loop in the source. The package's subclass compiles it.
struct Site {
  /// The cost of a turn, without the loops and the calls of NumPy in it.
  std::int64_t weight;
  /// Whether a `break` or a `return` may end it early.
  bool may_leave;
  /// The cost that makes it hot.
  std::int64_t due;

  /// What Python has done of it so far.
  std::int64_t spent = 0;
  std::int64_t elements = 0;
  std::int64_t turns = 0;
  std::int64_t entries = 0;
  /// The turns that Python takes before compiled code is tried again.
  std::int64_t pause = 0;
  bool has_run_compiled = false;
};

struct Counter {
  PyObject header;
  PyObject* object;
  Site* site;
  /// Null for a `while`.
  PyObject* iterator;
  /// What the package needs: a function whose closure has the loop's cells, and the loop's head.
  PyObject* arguments;
  std::int64_t position;
  std::int64_t length;
  /// The thread's counts, as they are and as they were at the last turn.
  Counts* now;
  Counts before;
};

PyTypeObject* counter_type;

/// How compiled code has ended a loop, as a tuple, if that was by `break` or `return`.
constinit thread_local PyObject* ending = nullptr;

Counter& counter_of(PyObject* self) { return *reinterpret_cast<Counter*>(self); }

void account(Counter& self) {
  self.site->spent =
      std::max<std::int64_t>(self.site->spent + self.now->python - self.before.python, 0);
  self.site->elements += self.now->elements - self.before.elements;
  self.before = *self.now;
}

bool is_hot(const Counter& self) {
  const Site& site = *self.site;
  if (site.turns == 0 || site.elements > kManyElements * site.spent) return false;
  const auto spent = static_cast<double>(site.spent);
  if (self.iterator == nullptr || site.may_leave)
    return site.spent >= site.due && spent >= kEntry * static_cast<double>(site.entries);
  const double ahead =
      spent * static_cast<double>(self.length - self.position) / static_cast<double>(site.turns);
  return ahead >= kEntry && spent + ahead >= static_cast<double>(site.due);
}

/// Offers the remaining turns to compiled code. Returns whether any are left.
bool offer(Counter& self) {
  const nb::object outcome =
      nb::handle(self.object)
          .attr("run")(nb::handle(reinterpret_cast<PyObject*>(PyEval_GetFrame())), self.position,
                       *nb::handle(self.arguments));
  self.now->python += kEntry;
  // If an entry does enough to repay itself, Python's earlier turns of this loop are no longer a
  // reason to compile the loops around it.
  Site& site = *self.site;
  const bool ran = PyTuple_Check(outcome.ptr()) || nb::cast<std::int64_t>(outcome) > 0;
  if (ran && !std::exchange(site.has_run_compiled, true) && site.spent > kLongEntry * site.entries)
    self.now->python -= site.spent;
  self.before = *self.now;
  if (PyTuple_Check(outcome.ptr())) {
    if (Py_SIZE(outcome.ptr()) > 0) Py_XSETREF(ending, outcome.inc_ref().ptr());
    return false;
  }
  // Any iterator of a sequence can skip, but by no common means.
  const auto done = nb::cast<std::int64_t>(outcome);
  if (done > 0 && self.iterator != nullptr) {
    nb::object rest =
        nb::handle(self.object).attr("iterator")(self.position + done, *nb::handle(self.arguments));
    Py_SETREF(self.iterator, rest.release().ptr());
  }
  self.position += done;
  return true;
}

PyObject* next(PyObject* object) {
  Counter& self = counter_of(object);
  Site& site = *self.site;
  account(self);
  // The test is too slow for every turn.
  const bool is_time = self.position < 2 || self.position % 16 == 0 || site.turns < kFirstTurns;
  if (site.pause > 0) {
    --site.pause;
  } else if (is_time && self.position < self.length && is_hot(self)) {
    const int goes_on = guarded([&] { return offer(self) ? 1 : 0; });
    if (goes_on <= 0) return nullptr;
  }
  if (self.position < self.length) {
    ++self.position;
    ++site.turns;
    self.now->python += site.weight;
  }
  return self.iterator != nullptr ? Py_TYPE(self.iterator)->tp_iternext(self.iterator)
                                  : PyTuple_New(0);
}

void deallocate(PyObject* object) {
  Counter& self = counter_of(object);
  account(self);
  for (PyObject* each : {self.object, self.iterator, self.arguments}) Py_XDECREF(each);
  PyObject_Free(object);
  Py_DECREF(counter_type);
}

/// Whether so many turns will never be offered, and so need not be counted one by one.
bool is_left_alone(const Site& site, std::int64_t length) {
  return length < INT32_MAX &&
         (site.due == INT64_MAX || (site.turns >= kFirstTurns &&
                                    static_cast<double>(length) * static_cast<double>(site.spent) <
                                        kEntry * static_cast<double>(site.turns)));
}

/// The length of a sequence that compiled code can walk, or else -1.
std::int64_t walkable_length(PyObject* items) {
  const bool can = PyRange_Check(items) || is_large(items) ||
                   (is_host(items) && PyArray_NDIM(numpy_array(items)) > 0);
  const std::int64_t length = can ? PyObject_Length(items) : -1;
  if (can && length < 0) PyErr_Clear();
  return length;
}

/// Takes a site, its cells, and its head. That is nothing for a `while`, the items, or a function
/// such as `zip` and its arguments. Gives what the `for` iterates over.
PyObject* counted(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count) {
  return guarded([&] {
    Site& site = *nb::inst_ptr<Site>(values[0]);
    const std::span head(values + 2, values + count);
    nb::object items;
    std::int64_t length = INT64_MAX;
    if (!head.empty()) {
      items = head.size() == 1
                  ? nb::borrow(head[0])
                  : checked(PyObject_Vectorcall(head[0], &head[1], head.size() - 1, nullptr));
      const bool enumerates = head[0] == reinterpret_cast<PyObject*>(&PyEnum_Type);
      for (PyObject* part : head.size() == 1 ? head : head.subspan(1, enumerates ? 1 : count - 3))
        length = std::min(length, walkable_length(part));
      if (length < 0 || is_left_alone(site, length)) {
        const bool is_sized = PyList_Check(items.ptr()) || PyTuple_Check(items.ptr());
        counts.python += site.weight * (is_sized ? Py_SIZE(items.ptr()) : std::max(length, 1L));
        return items.release().ptr();
      }
      items = nb::iter(items);
    }
    nb::object arguments = checked(PyTuple_New(count - 1));
    for (Py_ssize_t i = 1; i < count; ++i)
      PyTuple_SET_ITEM(arguments.ptr(), i - 1, Py_NewRef(values[i]));
    Counter* self = PyObject_New(Counter, counter_type);
    if (self == nullptr) throw nb::python_error();
    *self = {self->header,
             Py_NewRef(values[0]),
             &site,
             items.release().ptr(),
             arguments.release().ptr(),
             0,
             length,
             &counts,
             counts};
    ++site.entries;
    return &self->header;
  });
}

/// In a loop's `else`: 0 if it ran out of turns, 1 after a `break`, and 2 after a `return`.
PyObject* how_it_ended(PyObject* /*module*/, PyObject* /*unused*/) {
  const Py_ssize_t how = ending != nullptr ? Py_SIZE(ending) : 0;
  if (how == 1) Py_CLEAR(ending);
  return PyLong_FromSsize_t(how);
}

PyObject* take_result(PyObject* /*module*/, PyObject* /*unused*/) {
  return Py_NewRef(items_of(nb::steal(std::exchange(ending, nullptr)))[1]);
}

/// Assigns variables of a running function.
void assign(nb::handle frame, const nb::dict& values) {
  const nb::object variables = frame.attr("f_locals");
  for (const auto [name, value] : values) variables[name] = value;
#if PY_VERSION_HEX < 0x030D0000
  // Here they are a snapshot, which would keep arrays alive.
  PyFrame_LocalsToFast(reinterpret_cast<PyFrameObject*>(frame.ptr()), 0);
  PyDict_Clear(variables.ptr());
#endif
}

}  // namespace

void bind_hot_loops(nb::module_& module) {
  counter_type = new_type("striate.accelerate.counter", sizeof(Counter), 0,
                          {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, next),
                           slot(Py_tp_dealloc, deallocate)});
  static PyMethodDef definitions[] = {
      {"counted", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(counted)), METH_FASTCALL,
       nullptr},
      {"how_it_ended", how_it_ended, METH_NOARGS, nullptr},
      {"take_result", take_result, METH_NOARGS, nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw nb::python_error();
  nb::class_<Site>(module, "Site")
      .def(nb::init<std::int64_t, bool, std::int64_t>())
      .def_rw("due", &Site::due)
      .def_rw("pause", &Site::pause)
      .def_ro("spent", &Site::spent)
      .def_ro("turns", &Site::turns);
  module.def("assign", assign);
  module.def("claim_values", [](const nb::dict& values) {
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(values.ptr(), &position, &name, &value) != 0;)
      values[nb::handle(name)] = claim(value, true);
  });
}

}  // namespace striate::python::accelerate
