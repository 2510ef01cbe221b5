#pragma once

#include <list>

#include "bindings/module.h"
#include "loops/run/placement.h"
#include "loops/tracer/tensor.h"
#include "striate/sharing.h"

// What a compiled loop reads of Python's objects. A trace notes the way to each one and what it
// relied on, and each later call follows the same ways and compares.
namespace striate::python {

/// How an input is reached. Its objects are kept alive by the loop.
struct Path {
  enum class Step : std::uint8_t {
    Argument,   // number `index`
    Constant,   // `key` itself
    Globals,    // of the function that has the loop
    Global,     // `key` in the parent, or among the built-ins
    Attribute,  // `key` of the parent
    Item,       // number `index` of the parent, a tuple or a list
    Cell,       // the contents of cell `index` of the parent, a function
    Identical,  // whether the parent is the object of path `index`
    Length,     // of the parent, a list. It is the same for all that are too long to look into.
    ItemTypes,  // a bit for each type among some items of the parent, a list or a tuple
    Entry,      // `key` in the parent, a dict
  };
  /// How much the code may rely on the value of an integer.
  enum class Detail : std::uint8_t {
    Size,    // roughly how large it is
    Unit,    // also whether it is -1, 0 or 1
    Extent,  // also whether it is small, or equals an array's extent
    Value,
  };
  Step step;
  int parent;
  int index;
  nb::handle key;
  Detail detail;
  /// If present, the input must be this very object.
  nb::handle pinned = {};
};

/// An array that a region works on in place.
struct InputArray : loops::InputMemory {
  InputArray() = default;
  ~InputArray();
  InputArray(const InputArray&) = delete;
  InputArray& operator=(const InputArray&) = delete;

  nb::handle object;
  Shape shape;
  /// In bytes.
  Dims strides;

  /// One of these keeps the memory in place.
  Py_buffer buffer{};
  std::optional<Export> exported;
};

/// Whether its loops become kernels. The others work on the host's memory in place.
bool runs_grids(Device device);

/// Stands for a variable, attribute or cell that has no value.
nb::handle absent();

/// Follows paths, and turns what it finds into a key and into a region's arguments. The key depends
/// on nothing but the inputs, so that the same inputs always meet the same code.
class Inputs {
 public:
  /// With a trace, it also makes parameters for the arguments.
  Inputs(std::span<PyObject* const> arguments, nb::handle globals, loops::Trace* trace = nullptr)
      : arguments_(arguments), globals_(globals), trace_(trace) {}

  /// Whether all the paths give this key. The arguments go to `words`.
  bool match(const std::vector<Path>& paths, const std::vector<std::int64_t>& key,
             std::int64_t* words);
  /// Lets go of the objects.
  void release() {
    arrays_.clear();
    objects_.clear();
  }
  int word_count() const { return word_count_; }

  /// While tracing: its value, if it is a number or an array that can be compiled.
  std::optional<loops::Value> read(const Path& path);
  const std::vector<std::int64_t>& key() const { return key_; }
  /// Why the last array or number that was read has no value.
  const char* refusal() const { return refusal_; }

  nb::handle object(int path) const { return objects_[path]; }
  const InputArray& array(int root) const { return *std::next(arrays_.begin(), -1 - root); }
  std::vector<loops::InputMemory*> memories();
  /// That of striate's arrays, if there are any.
  const std::optional<Device>& device() const { return device_; }
  /// Those of the arrays that have made-up addresses.
  const std::vector<const runtime::Storage*>& storages() const { return storages_; }

 private:
  nb::object follow(const Path& path) const;
  void describe(const Path& path);
  void note(std::int64_t part);
  loops::Expr word(std::int64_t bits, DType dtype, loops::Interval range = {});
  loops::Expr integer(std::int64_t value, Path::Detail detail);
  loops::Expr extent(std::int64_t length, std::int64_t most_fixed);
  void describe_number(const Scalar& value, bool weak, Path::Detail detail);
  void describe_own(nb::handle object, Path::Detail detail);
  std::byte* made_up_address(const Array& array);
  void describe_numpy_array(nb::handle object);
  void describe_array(InputArray& array);
  loops::Roots roots_of(const InputArray& array);
  void refuse(const char* why);

  std::span<PyObject* const> arguments_;
  nb::handle globals_;
  loops::Trace* trace_;

  std::vector<nb::object> objects_;
  std::list<InputArray> arrays_;
  std::optional<Device> device_;
  std::vector<const runtime::Storage*> storages_;
  /// The extents that are parameters.
  Dims extents_;
  loops::Exprs extent_parameters_;

  std::int64_t* words_ = nullptr;
  int word_count_ = 0;
  /// While matching: the part of the key that is still to be met.
  std::span<const std::int64_t> expected_;
  bool matches_ = true;

  std::vector<std::int64_t> key_;
  std::optional<loops::Value> value_;
  const char* refusal_ = "";
};

}  // namespace striate::python
