#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bindings/module.h"
#include "striate/device.h"

// What the parts of `striate.accelerate` share. The GIL guards it, so where Python has none the
// threshold is never set, and no array becomes large.
namespace striate::python::accelerate {

/// An array of this many elements is large. It is at least 1.
extern std::int64_t threshold;
/// How many calls have gone to striate.
extern std::int64_t own_calls;

/// Where large arrays live. Asking starts the device.
Device home_device();

/// What a thread has done, as far as counts can tell. They decide which loops are hot.
struct Counts {
  /// An estimate of the nanoseconds spent in Python and in NumPy's work on small arrays.
  std::int64_t python = 0;
  /// The elements of the new arrays that striate has made or reduced.
  std::int64_t elements = 0;
};
extern constinit thread_local Counts counts;

/// Which rewriting a code object has had. Its last constant says.
enum class Rewriting : std::uint8_t { None, Script, Jit };
Rewriting rewriting_of(nb::handle code);
/// Whether the innermost frame has been rewritten, and so may be given large arrays.
bool in_rewritten_code();

/// Whether NumPy's floating-point warnings would raise or be recorded, rather than be printed.
bool watches_float_errors();

/// Whether a report is being made.
bool is_observed();
/// Tells the report what became of a call. With no `reason`, striate ran it.
void observe(nb::handle function, std::string_view reason, std::int64_t bytes);

/// Spans work of striate's. On a device whose memory is mirrored, it keeps other threads out, since
/// they could otherwise copy an array between a write's check and its recording.
class Section {
 public:
  Section();
  ~Section();
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;

 private:
  bool locks_;
};

/// Makes a type that Python cannot instantiate. It lives as long as the process.
PyTypeObject* new_type(const char* name, int size, unsigned flags, std::vector<PyType_Slot> slots);

void bind_state(nb::module_& module);

}  // namespace striate::python::accelerate
