#pragma once

#include <span>
#include <vector>

#include "bindings/module.h"
#include "striate/array.h"

// The arrays that stand for NumPy's large ones in the user's code.
//
// A large array and its views are either with striate, where work on them is lazy, or *seated* on
// the host, where a NumPy array is the truth. On the CPU that is the same memory, and elsewhere a
// mirror. They go back to striate only when nobody else holds a NumPy view.
namespace striate::python::accelerate {

struct Lease;

struct Large {
  PyObject header;
  PyObject* weak_references;
  /// One of our arrays. Null once the object has been given other memory.
  PyObject* inner;
  /// The NumPy array, while it is seated.
  PyObject* host;
  /// The large array that it is a view of, or null.
  Large* base;
  /// Only on a root, while it or a view is seated.
  Lease* lease;
  /// On a root: the small accesses since striate last did other work on it.
  int small_accesses;

  Large& root() { return base != nullptr ? *base : *this; }
};

extern PyTypeObject* large_type;
/// How many there are.
extern std::int64_t large_count;

inline bool is_large(nb::handle object) { return Py_IS_TYPE(object.ptr(), large_type); }
inline Large& large_of(nb::handle object) { return *reinterpret_cast<Large*>(object.ptr()); }

/// Wraps one of our arrays. `root` is the large array that has its storage already, if any.
nb::object new_large(nb::handle inner, Large* root);

/// Whether a new large array would leave the device enough memory for its temporaries. A lack of it
/// would show only when the work runs, too late for NumPy to take over.
bool has_room(Device device, std::int64_t bytes);

/// The NumPy array that a large one stands for. This waits for the work on it.
nb::object host_of(Large& self);
/// Replaces a large array by its NumPy array, and passes anything else.
inline nb::object on_host(const nb::object& object) {
  return is_large(object) ? host_of(large_of(object)) : object;
}

/// Brings the array back to striate. Returns false if NumPy's views of it are in use.
bool reclaim(Large& self);

/// The large array that this NumPy array was taken from, or null.
Large* large_behind(nb::handle host);

/// Makes large arrays of the results that may change sides: those that nobody else can reach, and
/// views of large arrays. It looks into a tuple or a short list that nobody else has. Unless
/// told that they are for rewritten code, it first asks whether that is running.
nb::object claim(nb::handle result, bool for_rewritten_code = false);

/// The memory of the seated arrays whose `base` this object is, or else nothing.
std::span<std::byte> leased_memory(nb::handle base);

void bind_large_array(nb::module_& module, std::vector<PyType_Slot> slots);

}  // namespace striate::python::accelerate
