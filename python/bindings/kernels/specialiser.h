#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bindings/signature.h"
#include "striate/launch.h"

// The cache of traces behind a kernel or a vectorized function that is written in Python.
namespace striate::python {

/// A Python function, with what has been traced of it for each signature and for each state of the
/// globals, cells and helpers that it reads. Everything here needs the GIL, and tolerates that it
/// is released meanwhile. Where Python has no GIL, a critical section on `trace_` stands in for it.
class Specialiser {
 public:
  struct Dependencies;

  /// The traced function for one signature and one state of its dependencies. The traced body
  /// points back to the entry and owns no Python object, so the garbage collector sees every
  /// reference. Hold the entry for as long as the library uses `traced`.
  struct Entry {
    Signature signature;
    /// Replaced rather than changed, since another thread may be checking it.
    std::shared_ptr<const Dependencies> dependencies;
    std::variant<std::monostate, TracedKernel, TracedFunction> traced = {};
    /// What the last trace had to say of a function's results, if anything.
    nb::object results = {};
  };

  /// `trace(tracer, signature)` makes a tracer's calls, and returns what they depend on.
  /// `constants` says by position which parameters are compile-time values.
  Specialiser(std::string name, nb::object trace, std::vector<bool> constants,
              KernelOptions options);

  const std::string& name() const { return name_; }
  bool is_constant(std::size_t position) const {
    return position < constants_.size() && constants_[position];
  }

  /// The entry that is current for a signature. Use only one of these two functions on any one
  /// specialiser.
  std::shared_ptr<const Entry> kernel(const Signature& signature);
  std::shared_ptr<const Entry> function(const Signature& signature);

  /// The garbage collector's slots, for the class that binds it.
  static const PyType_Slot slots[];

 private:
  std::shared_ptr<Entry> find(const Signature& signature);
  template <class Traced, class Options>
  std::shared_ptr<Entry> add(const Signature& signature, Options options);

  static int traverse(PyObject* self, visitproc visit, void* arg);
  static int clear(PyObject* self);

  std::string name_;
  nb::object trace_;
  std::vector<bool> constants_;
  KernelOptions options_;
  /// The most recently used entry is first.
  std::vector<std::shared_ptr<Entry>> entries_;
};

}  // namespace striate::python
