// A loop of a jit function, and the iterator that hands its turns to compiled code or to Python.

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bindings/array/array_object.h"
#include "bindings/errors.h"
#include "bindings/interop/owner.h"
#include "bindings/loops/objects.h"
#include "loops/run/run.h"
#include "runtime/devices/device_state.h"

namespace striate::python {
namespace {

/// Inputs of further kinds are left to Python.
constexpr std::size_t kMostVariants = 64;
/// After an exit that came within this many turns, Python takes twice as many turns as the last
/// time.
constexpr std::int64_t kShortStay = 4;
constexpr std::int64_t kLongestPause = 1024;
/// In seconds.
constexpr double kPythonTurnOnDevice = 20e-6;

std::unique_ptr<loops::Region> region_for(const Variant& variant, loops::Trace&& trace) {
  if (variant.default_device && variant.default_device != variant.device)
    throw loops::Unsupported(
        "it makes arrays on the default device, and its inputs are on another");
  const bool offloads = variant.device && runs_grids(*variant.device);
  return std::make_unique<loops::Region>(std::move(trace).finish(),
                                         offloads ? &variant.device->state() : nullptr);
}

/// The base of `striate._loops.loop.Loop`, which compiles it.
class Loop {
 public:
  Loop() = default;
  ~Loop() {
    for (const auto& variant : variants_) delete variant.load();
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Null if there are no more.
  const Variant* variant(std::size_t i) const {
    return i < kMostVariants ? variants_[i].load(std::memory_order_acquire) : nullptr;
  }

  /// Compiles one more variant, if there is room.
  void add(nb::handle self, std::span<PyObject* const> arguments) {
    if (variants_.back() != nullptr) return;
    const nb::object object =
        nb::cast(new LoopTracer(arguments, PyEval_GetGlobals()), nb::rv_policy::take_ownership);
    auto& tracer = nb::cast<LoopTracer&>(object);
    const nb::object notes = self.attr("trace")(object);
    auto variant = std::make_unique<Variant>(std::move(tracer.variant));
    variant->key = tracer.inputs.key();
    tracer.inputs.release();
    if (variant->uses_default_device) variant->default_device = default_device();
    if (tracer.trace.makes_striate_arrays())
      variant->device =
          tracer.inputs.device().value_or(variant->default_device.value_or(Device("cpu")));
    variant->notes = notes;
    try {
      if (nb::cast<bool>(notes.attr("is_compiled")))
        variant->region = region_for(*variant, std::move(tracer.trace));
    } catch (const loops::Unsupported& error) {
      notes.attr("decline")(error.what());
    }
    self.attr("kept").attr("append")(nb::make_tuple(notes, tracer.kept));
    for (auto& place : variants_) {
      Variant* none = nullptr;
      if (place.compare_exchange_strong(none, variant.get())) return void(variant.release());
    }
  }

 private:
  std::array<std::atomic<Variant*>, kMostVariants> variants_{};
};

struct TurnsObject {
  PyObject header;
  PyObject* loop;
  /// Null for a `while`. Without `iterator`, it is a sequence that compiled code can walk.
  PyObject* items;
  PyObject* iterator;
  std::int64_t position;
  std::int64_t length;
  /// The turns that Python takes before compiled code is tried again, and how many that was last.
  std::int64_t pause;
  std::int64_t last_pause;
  /// The turns that Python could have taken in the time that the last entry spent on copies.
  std::int64_t entry_turns;
  /// Whether the next item stands for a turn that is under way.
  bool resumes;
  /// Whether the sequence has a list, whose length may change.
  bool is_live;
};

// These are set when the module is made, or at the first use of `jit`.
nb::handle turns_type;
nb::handle enter;
nb::handle error_state;
nb::handle default_error_state;
/// A context variable: whom to tell how each loop ran.
nb::handle observer;

nb::object context_value(nb::handle variable) {
  PyObject* value = nullptr;
  if (PyContextVar_Get(variable.ptr(), nullptr, &value) != 0) throw nb::python_error();
  return nb::steal(value);
}

class Watcher final : public loops::Run::Watcher {
 public:
  Watcher(const Variant& variant, std::span<PyObject* const> arguments, nb::handle globals,
          const Inputs& inputs)
      : variant_(variant), arguments_(arguments), globals_(globals), objects_(variant, inputs) {}

  void serve(loops::Frame& frame) override { objects_.serve(frame); }
  void finish(int status) { objects_.finish(status); }

  /// The run's own copy of its arguments is soon overwritten.
  void remember(const Inputs& inputs, const std::int64_t* words) {
    digest_ = digest_of(inputs, words);
  }

  bool inputs_changed() override {
    const GilScope gil;
    if (!gil) return false;
    std::vector<std::int64_t> words(loops::frame::kMostWords);
    Inputs again(arguments_, globals_);
    return !again.match(variant_.paths, variant_.key, words.data()) ||
           digest_of(again, words.data()) != digest_;
  }

 private:
  static Digest digest_of(const Inputs& inputs, const std::int64_t* words) {
    const Digest digest =
        Digest::of({reinterpret_cast<const char*>(words), sizeof(*words) * inputs.word_count()});
    if (inputs.storages().empty()) return digest;
    Hasher hasher;
    hasher.add_each(digest);
    hasher.add(inputs.storages().data(), inputs.storages().size());
    return hasher.digest();
  }

  const Variant& variant_;
  std::span<PyObject* const> arguments_;
  nb::handle globals_;
  Digest digest_;
  Objects objects_;
};

nb::object exception_of(const std::exception_ptr& error) {
  set_python_error(error);
  return nb::borrow(nb::python_error().value());
}

/// One attempt to run a loop's remaining turns as compiled code.
class Attempt {
 public:
  Attempt(TurnsObject& turns, std::span<PyObject* const> arguments)
      : turns_(turns), arguments_(arguments) {}

  /// The state for the loop's Python code, or null if compiled code has done nothing.
  nb::object run() {
    const nb::handle self = turns_.loop;
    if (!context_value(error_state).is(default_error_state) &&
        nb::cast<bool>(self.attr("reports_float_errors")()))
      return tell("NumPy is set to report floating-point errors"), nb::object();
    Loop& loop = *nb::inst_ptr<Loop>(self);
    for (std::size_t i = 0;; ++i) {
      if (loop.variant(i) == nullptr) loop.add(self, arguments_);
      if (loop.variant(i) == nullptr)
        return tell("it has met too many kinds of input"), nb::object();
      if (std::optional<nb::object> state = try_variant(*loop.variant(i))) return std::move(*state);
    }
  }

 private:
  template <class... Details>
  void tell(const Details&... details) const {
    if (const nb::object listener = context_value(observer); !listener.is_none())
      listener(nb::handle(turns_.loop), details...);
  }

  std::optional<nb::object> try_variant(const Variant& variant) {
    if (variant.checks_races && variant.checks_races != checks_races()) return std::nullopt;
    if (variant.default_device && variant.default_device != default_device()) return std::nullopt;
    const nb::handle globals = PyEval_GetGlobals();
    loops::Run run;
    Inputs inputs(arguments_, globals);
    if (!inputs.match(variant.paths, variant.key, run.frame().values())) return std::nullopt;
    if (!variant.region) return tell(variant.notes), nb::object();
    std::optional<loops::Placement> placement;
    if (variant.region->device() != nullptr)
      placement.emplace(*variant.region, run, inputs.memories(), inputs.word_count());
    if (placement && placement->leaves_it_to_tape()) return tell(nb::none()), nb::object();
    tell(variant.notes);

    Watcher watcher(variant, arguments_, globals, inputs);
    watcher.remember(inputs, run.frame().values());
    const int status =
        placement ? placement->execute(watcher) : run.execute(*variant.region, watcher);
    if (placement) turns_.entry_turns = std::llround(placement->overhead() / kPythonTurnOnDevice);
    watcher.finish(status);
    if (status < loops::kFirstExit) std::rethrow_exception(run.error());
    nb::object state = state_at(variant.exits[status - loops::kFirstExit], inputs, run.frame(),
                                variant.device, placement ? &*placement : nullptr);
    const long statement = PyLong_AsLong(PyTuple_GET_ITEM(state.ptr(), 0));
    if (statement == 0) return nb::object();
    const bool resumes = statement > 0;
    if (!resumes && run.error()) std::rethrow_exception(run.error());
    if (run.error())
      nb::handle(PyTuple_GET_ITEM(state.ptr(), 1)).attr("error") = exception_of(run.error());
    if (!resumes) turns_.position = INT64_MAX;
    if (!context_value(observer).is_none()) {
      const bool has_grids = placement && placement->ran_on_device();
      const std::string device = has_grids ? variant.region->device()->filter() : "";
      nb::list reports;
      for (const loops::LoopReport& each : variant.region->reports()) {
        reports.append(nb::make_tuple(each.vectorised && !has_grids,
                                      has_grids ? each.launched : each.parallel,
                                      each.serial_because, device));
      }
      tell(variant.notes, reports, resumes);
    }
    return state;
  }

  TurnsObject& turns_;
  std::span<PyObject* const> arguments_;
};

TurnsObject& turns_of(PyObject* self) { return *reinterpret_cast<TurnsObject*>(self); }

void pause_after(TurnsObject& turns, std::int64_t turns_done) {
  turns.last_pause =
      turns_done >= kShortStay + turns.entry_turns
          ? 0
          : std::min(2 * turns.last_pause + 1, kLongestPause + 2 * turns.entry_turns);
  turns.pause = turns.last_pause / 2;
}

/// Takes the variables that the loop may read.
PyObject* run(PyObject* self, PyObject* const* variables, Py_ssize_t count) {
  return guarded([&] {
    TurnsObject& turns = turns_of(self);
    nb::object rest = nb::borrow(turns.items != nullptr ? turns.items : Py_None);
    if (PyList_CheckExact(rest.ptr())) {
      rest = nb::handle(turns.loop).attr("rest_of")(rest, turns.position);
    } else if (turns.items != nullptr && turns.position > 0) {
      rest = rest[nb::slice(nb::int_(turns.position), nb::none(), nb::none())];
    }
    std::vector<PyObject*> arguments(1 + count, rest.ptr());
    std::copy_n(variables, count, arguments.begin() + 1);
    if (nb::object state = Attempt(turns, arguments).run()) return state.release().ptr();
    // Later turns may bring other types.
    turns.pause = turns.last_pause = std::min(8 * turns.last_pause + 1, kLongestPause);
    return Py_NewRef(Py_None);
  });
}

/// Notes that compiled code has done some turns, and that Python is finishing one more.
PyObject* advance(PyObject* self, PyObject* done) {
  const std::int64_t count = PyLong_AsLongLong(done);
  turns_of(self).position += count + 1;
  pause_after(turns_of(self), count);
  return Py_NewRef(Py_None);
}

/// Ends a `while` whose test has failed.
PyObject* finish(PyObject* self, PyObject*) {
  turns_of(self).position = turns_of(self).length;
  return Py_NewRef(Py_None);
}

/// Any other iterator goes to the `for` itself, which then decides when it is closed.
PyObject* iterate(PyObject* self) {
  PyObject* other = std::exchange(turns_of(self).iterator, nullptr);
  if (other == nullptr) return Py_NewRef(self);
  Py_CLEAR(turns_of(self).items);
  return other;
}

PyObject* next(PyObject* self) {
  TurnsObject& turns = turns_of(self);
  if (std::exchange(turns.resumes, false)) return Py_NewRef(Py_None);
  if (turns.is_live) turns.length = PyObject_Length(turns.items);
  if (turns.position >= turns.length) return nullptr;
  if (turns.pause == 0) return Py_NewRef(enter.ptr());
  --turns.pause;
  ++turns.position;
  return turns.items != nullptr ? PySequence_GetItem(turns.items, turns.position - 1)
                                : Py_NewRef(Py_None);
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  for (PyObject* object : {turns_of(self).loop, turns_of(self).items, turns_of(self).iterator})
    Py_VISIT(object);
  Py_VISIT(Py_TYPE(self));
  return 0;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  for (PyObject* object : {turns_of(self).loop, turns_of(self).items, turns_of(self).iterator})
    Py_XDECREF(object);
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

nb::object new_turns(nb::handle loop, nb::handle items) {
  nb::object object =
      checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(turns_type.ptr()), 0));
  TurnsObject& turns = turns_of(object.ptr());
  turns.loop = loop.inc_ref().ptr();
  turns.items = items.inc_ref().ptr();
  turns.length = INT64_MAX;
  return object;
}

bool is_live(nb::handle items) {
  if (PyType_HasFeature(Py_TYPE(items.ptr()), Py_TPFLAGS_HEAPTYPE) == 0 || is_array(items))
    return PyList_CheckExact(items.ptr());
  return nb::cast<bool>(nb::getattr(items, "is_live", nb::bool_(false)));
}

nb::object turns_over(nb::handle loop, nb::handle items) {
  nb::object object = new_turns(loop, items);
  TurnsObject& turns = turns_of(object.ptr());
  const bool can_walk = PyRange_Check(items.ptr()) || nb::cast<bool>(loop.attr("can_walk")(items));
  turns.length = can_walk ? PyObject_Length(items.ptr()) : -1;
  turns.is_live = turns.length >= 0 && is_live(items);
  if (turns.length >= 0) return object;
  PyErr_Clear();
  turns.iterator = checked(PyObject_GetIter(items.ptr())).release().ptr();
  return object;
}

/// The turns of an inner loop that compiled code has left in the middle of turn `position`.
nb::object resumed_turns(nb::handle loop, nb::handle items, std::int64_t position) {
  nb::object object = new_turns(loop, items.is_none() ? nb::handle() : items);
  TurnsObject& turns = turns_of(object.ptr());
  if (!items.is_none()) turns.length = static_cast<std::int64_t>(nb::len(items));
  turns.is_live = !items.is_none() && is_live(items);
  turns.position = position + 1;
  turns.resumes = true;
  return object;
}

}  // namespace

void bind_loops(nb::module_& module) {
  bind_loop_tracer(module);
  static PyMethodDef methods[] = {
      {"run", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(run)), METH_FASTCALL, nullptr},
      {"advance", advance, METH_O, nullptr},
      {"finish", finish, METH_NOARGS, nullptr},
      {}};
  PyType_Slot slots[] = {slot(Py_tp_iter, iterate),      slot(Py_tp_iternext, next),
                         slot(Py_tp_traverse, traverse), slot(Py_tp_dealloc, deallocate),
                         {Py_tp_methods, methods},       {}};
  PyType_Spec spec = {
      .name = "striate._core.Turns",
      .basicsize = sizeof(TurnsObject),
      .itemsize = 0,
      .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_GC,
      .slots = slots};
  turns_type = checked(PyType_FromSpec(&spec)).release();
  enter = nb::handle(&PyBaseObject_Type)().release();
  observer = checked(PyContextVar_New("striate.loop_observer", Py_None)).release();
  module.attr("Turns") = turns_type;
  module.attr("ENTER") = enter;
  module.attr("ABSENT") = absent();
  module.attr("loop_observer") = observer;
  module.def("watch_error_state", [](nb::object variable, nb::object usual) {
    error_state = variable.release();
    default_error_state = usual.release();
  });
  nb::class_<Loop>(module, "Loop")
      .def(nb::init())
      .def("over", turns_over, nb::arg().none())
      .def("endless", [](nb::handle self) { return new_turns(self, {}); })
      .def("resumed", resumed_turns, nb::arg().none(), nb::arg());
}

}  // namespace striate::python
