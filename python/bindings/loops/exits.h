#pragma once

#include "bindings/loops/inputs.h"

// The values that a compiled loop hands back to Python.
namespace striate::python {

/// A number, an array or an object among the values of an exit.
struct Leaf {
  enum class Is : std::uint8_t { Number, Array, Input, Constant };
  Is is;
  /// Whether a word before it says if it has a value on this path. If not, it is None.
  bool is_optional = false;
  loops::Types types = 0;
  DType dtype{};
  /// An array's axes, or an input's path.
  int number = 0;
  nb::handle constant = {};
  bool writeable = true;

  /// Makes the leaf for a value, and appends the expressions of its words.
  static Leaf of(const loops::Value& value, loops::Exprs& words);
};

struct Exit {
  std::vector<Leaf> leaves;
  /// Takes the leaves, and gives the state for the loop's Python code. If it is None, the state is
  /// the tuple of the leaves.
  nb::handle build;
  /// Whether Python will draw again the random numbers since the last mark.
  bool rewinds = false;
};

/// New arrays are striate's if there is a device. The placement is null if the region has none.
nb::object state_at(const Exit& exit, const Inputs& inputs, const loops::Frame& frame,
                    const std::optional<Device>& device, const loops::Placement* placement);
/// For the value of a `Request`, which starts at this word. Without `build`, it is the one leaf.
nb::object value_at(const Exit& value, const Inputs& inputs, const loops::Frame& frame,
                    const std::optional<Device>& device, std::int64_t first_word);

}  // namespace striate::python
