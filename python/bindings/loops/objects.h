#pragma once

#include "bindings/loops/draws.h"
#include "bindings/loops/variant.h"

namespace striate::python {

/// The first word of `Service::Object`, unless that is a `Draw`.
///
/// Then come an input's path, one more word, and the count and the indices that lead from that
/// input through lists and tuples to the *subject*. Last are the words of a value, if there is one.
/// It is described as an exit's state is, and the extra word is the number of that `Exit`.
enum class Request : std::uint8_t {
  // These give -1 where Python must take over.
  Length = 64,
  Row,          // the position of the subject, which is a list or a tuple
  Place,        // the position of the subject in a list, if it is neither
  Number,       // the subject's type, and then its value as an integer and as two floats
  Call,         // likewise for what the subject gives for the arguments in the value
  IsOtherThan,  // the input of the extra word
  HasRowsOf,    // whether each item is a list or a tuple with the extra word's length
  IsList,
  Set,
  Append,
  DropLast,
};

/// Does for one run of a region what needs Python's objects.
///
/// A request takes the GIL, and keeps it until the region next polls. So lists are used where they
/// lie, and each use checks what it finds.
class Objects {
 public:
  Objects(const Variant& variant, const Inputs& inputs)
      : variant_(variant), inputs_(inputs), draws_(inputs) {}

  void serve(loops::Frame& frame);
  /// With the region's status.
  void finish(int status);

 private:
  nb::object value(const loops::Frame& frame, std::int64_t first_word) const;

  const Variant& variant_;
  const Inputs& inputs_;
  Draws draws_;
};

}  // namespace striate::python
