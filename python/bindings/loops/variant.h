#pragma once

#include "bindings/loops/exits.h"
#include "loops/run/region.h"

namespace striate::python {

/// A loop, compiled for inputs that give one key. Its Python objects are kept by the loop.
struct Variant {
  std::vector<Path> paths;
  std::vector<std::int64_t> key;
  std::vector<Exit> exits;
  /// Null if the loop is left to Python for such inputs.
  std::unique_ptr<loops::Region> region;
  /// Present if its arrays are striate's.
  std::optional<Device> device;
  /// Whether it makes striate's arrays from nothing, which puts them on the default device.
  bool uses_default_device = false;
  std::optional<Device> default_device;
  /// Whether it calls `Service::Object`.
  bool uses_objects = false;
  /// For one with a `prange`: whether it checks for races.
  std::optional<bool> checks_races;
  /// What the front end has to say about it.
  nb::handle notes;
};

/// The contents of a `_core.LoopTracer`, which the front end drives to make a variant.
struct LoopTracer {
  LoopTracer(std::span<PyObject* const> arguments, nb::handle globals)
      : arguments(arguments), globals(globals), inputs(arguments, globals, &trace) {}

  /// Forgets all that has been traced and read. The values that it gave must not be used again.
  void restart() {
    std::destroy_at(&inputs);
    std::construct_at(&inputs, arguments, globals, &trace);
    trace = {};
    variant = {};
    kept = {};
  }

  std::span<PyObject* const> arguments;
  nb::handle globals;
  loops::Trace trace;
  Inputs inputs;
  Variant variant;
  /// The objects that the variant refers to.
  nb::list kept;
};

void bind_loop_tracer(nb::module_& module);
void bind_object_tracer(nb::module_& module, nb::class_<LoopTracer>& type);
bool checks_races();

}  // namespace striate::python
