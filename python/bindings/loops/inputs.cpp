#include "bindings/loops/inputs.h"

#include <algorithm>
#include <bit>

#include "bindings/accelerate/large_array.h"
#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "core/overlap.h"
#include "ir/scalar/number.h"
#include "loops/run/run.h"
#include "runtime/devices/device_state.h"

namespace striate::python {
namespace {

using Detail = Path::Detail;
using loops::Expr;

/// Extents up to these are constants in the code: on any axis, and on the last of several.
constexpr std::int64_t kMostFixed = 4;
constexpr std::int64_t kMostFixedInRow = 8;
/// A longer tuple or list is not looked into.
constexpr Py_ssize_t kMostItems = 64;
constexpr loops::Interval kStrides{-(std::int64_t{1} << 48), std::int64_t{1} << 48};

nb::object or_absent(PyObject* found) {
  if (found != nullptr) return nb::steal(found);
  if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return nb::borrow(absent());
}

/// A number that stands for the types of the first few items, and of the last.
std::int64_t item_types(nb::handle sequence, int depth = 0) {
  constexpr Py_ssize_t kFew = 8;
  constexpr int kDeepest = 4;
  if (!PyList_CheckExact(sequence.ptr()) && !PyTuple_CheckExact(sequence.ptr())) {
    const PyTypeObject* const pythons[] = {&PyBool_Type, &PyLong_Type, &PyFloat_Type,
                                           &PyComplex_Type};
    const std::optional<DType> numpys = numpy_scalar_dtype(sequence);
    return std::int64_t{1} << (numpys
                                   ? 8 + static_cast<int>(*numpys)
                                   : std::ranges::find(pythons, Py_TYPE(sequence.ptr())) - pythons);
  }
  std::int64_t types = 0;
  const Py_ssize_t length = depth < kDeepest ? Py_SIZE(sequence.ptr()) : 0;
  for (Py_ssize_t i = 0; i < length;
       i = i + 1 < kFew >> depth ? i + 1 : std::max(i + 1, length - 1))
    types |= item_types(checked(PySequence_GetItem(sequence.ptr(), i)), depth + 1);
  return types;
}

nb::handle numpy_array_class() {
  static const nb::handle type = nb::getattr(numpy(), "ndarray").release();
  return type;
}

bool overlap(const InputArray& a, const InputArray& b) {
  if (a.high <= b.low || b.high <= a.low) return false;
  const auto layout_of = [](const InputArray& x) {
    Shape shape = x.shape;
    Dims strides = x.strides;
    shape.push_back(itemsize(x.dtype));
    strides.push_back(1);
    return Layout::make(shape, strides);
  };
  const LayoutRef first = layout_of(a);
  const LayoutRef second = layout_of(b);
  return !disjoint({first.get(), a.data - loops::origin(), 1},
                   {second.get(), b.data - loops::origin(), 1});
}

/// Whether two arrays reach the same memory, although their addresses here say otherwise.
bool overlap_unseen(const InputArray& a, const InputArray& b) {
  const auto storage_of = [](const InputArray& x) {
    return x.on_device != nullptr ? x.on_device->storage().get() : nullptr;
  };
  if (storage_of(a) == storage_of(b)) return false;
  const auto real_bytes = [&](const InputArray& x) -> std::pair<std::byte*, std::byte*> {
    const runtime::Storage* storage = storage_of(x);
    if (storage == nullptr) return {x.low, x.high};
    if (!storage->exposed || x.low == x.high) return {};
    std::byte* data = static_cast<std::byte*>(storage->memory) + x.on_device->offset();
    return {data + (x.low - x.data), data + (x.high - x.data)};
  };
  const auto [a_low, a_high] = real_bytes(a);
  const auto [b_low, b_high] = real_bytes(b);
  return a_low < b_high && b_low < a_high;
}

}  // namespace

bool runs_grids(Device device) { return device.state().backend().target().simt; }

nb::handle absent() {
  static const nb::handle object = nb::handle(&PyBaseObject_Type)().release();
  return object;
}

InputArray::~InputArray() {
  if (buffer.obj != nullptr) PyBuffer_Release(&buffer);
}

nb::object Inputs::follow(const Path& path) const {
  const auto parent = [&] { return objects_[path.parent].ptr(); };
  switch (path.step) {
    case Path::Step::Argument: return nb::borrow(arguments_[path.index]);
    case Path::Step::Constant: return nb::borrow(path.key);
    case Path::Step::Globals: return nb::borrow(globals_);
    case Path::Step::Attribute: return or_absent(PyObject_GetAttr(parent(), path.key.ptr()));
    case Path::Step::Item: return checked(PySequence_GetItem(parent(), path.index));
    case Path::Step::Cell: {
      PyObject* contents =
          PyCell_Get(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(parent()), path.index));
      return contents != nullptr ? nb::steal(contents) : nb::borrow(absent());
    }
    case Path::Step::Identical: return nb::bool_(objects_[path.index].is(parent()));
    case Path::Step::Length: return nb::int_(std::min(Py_SIZE(parent()), kMostItems + 1));
    case Path::Step::ItemTypes: return nb::int_(item_types(parent()));
    case Path::Step::Entry: {
      PyObject* entry = PyDict_GetItem(parent(), path.key.ptr());
      return nb::borrow(entry != nullptr ? nb::handle(entry) : absent());
    }
    case Path::Step::Global: break;
  }
  PyObject* found = PyDict_GetItem(parent(), path.key.ptr());
  if (found == nullptr) found = PyDict_GetItem(PyEval_GetBuiltins(), path.key.ptr());
  return nb::borrow(found != nullptr ? nb::handle(found) : absent());
}

void Inputs::note(std::int64_t part) {
  if (trace_ != nullptr) return key_.push_back(part);
  matches_ = matches_ && !expected_.empty() && expected_.front() == part;
  if (matches_) expected_ = expected_.subspan(1);
}

void Inputs::refuse(const char* why) {
  refusal_ = why;
  note(reinterpret_cast<std::int64_t>(why));
}

Expr Inputs::word(std::int64_t bits, DType dtype, loops::Interval range) {
  if (trace_ == nullptr) {
    if (matches_) words_[word_count_++] = bits;
    return {};
  }
  if (++word_count_ > loops::frame::kMostWords)
    throw loops::Unsupported("it reads too many values");
  return trace_->parameter(dtype, range);
}

Expr Inputs::extent(std::int64_t length, std::int64_t most_fixed) {
  const auto constant = [&] { return trace_ != nullptr ? trace_->pool().integer(length) : Expr(); };
  if (length <= most_fixed) return note(length), constant();
  // Equal extents are one parameter, so that shapes are seen to agree.
  const std::ptrdiff_t place = std::ranges::find(extents_, length) - extents_.begin();
  note(-1 - place);
  if (place == extents_.size()) {
    extents_.push_back(length);
    if (const Expr parameter = word(length, DType::Int64, {kMostFixed + 1, INT32_MAX}))
      extent_parameters_.push_back(parameter);
  }
  return trace_ != nullptr ? extent_parameters_[place] : Expr();
}

Expr Inputs::integer(std::int64_t value, Detail detail) {
  constexpr loops::Interval kSizes[] = {{0, INT32_MAX}, {INT32_MIN, -1}, {}};
  const auto* size = std::ranges::find_if(kSizes, [&](const loops::Interval& each) {
    return each.contains({value, value});
  });
  const bool is_fixed =
      detail == Detail::Value || (detail == Detail::Unit && value >= -1 && value <= 1);
  note(is_fixed ? -1 : size - kSizes);
  if (is_fixed) return note(value), trace_ != nullptr ? trace_->pool().integer(value) : Expr();
  if (detail == Detail::Extent && size == kSizes) return extent(value, kMostFixed);
  return word(value, DType::Int64,
              detail == Detail::Unit && size == kSizes ? loops::Interval{2, INT32_MAX} : *size);
}

void Inputs::describe_number(const Scalar& value, bool weak, Detail detail) {
  const DType dtype = value.dtype();
  if (dtype == DType::Float16) return refuse("float16 is not compiled");
  note(loops::code_of({dtype, weak}));
  const Constant bits = to_constant(value, dtype);
  Expr x = dtype == DType::Int64 ? integer(static_cast<std::int64_t>(bits.re), detail)
                                 : word(static_cast<std::int64_t>(bits.re), real_type(dtype));
  if (is_complex(dtype)) {
    const Expr imaginary = word(static_cast<std::int64_t>(bits.im), real_type(dtype));
    if (x) x = loops::build(loops::Kind::Complex, dtype, {x, imaginary});
  }
  if (x) value_ = loops::Number(x, weak);
}

std::vector<loops::InputMemory*> Inputs::memories() {
  std::vector<loops::InputMemory*> all;
  for (InputArray& array : arrays_) all.push_back(&array);
  return all;
}

std::byte* Inputs::made_up_address(const Array& array) {
  const std::ptrdiff_t number =
      std::ranges::find(storages_, array.storage().get()) - storages_.begin();
  if (number == std::ssize(storages_)) storages_.push_back(array.storage().get());
  return loops::storage_address(number) + array.offset();
}

void Inputs::describe_own(nb::handle object, Detail detail) {
  const Array& array = array_of(object);
  if (device_ && *device_ != array.device()) return refuse("its arrays are on several devices");
  device_ = array.device();
  const bool is_remote = runs_grids(*device_);
  note(reinterpret_cast<std::int64_t>(&device_->state()) + (is_remote ? 1 : 0));
  if (trace_ != nullptr) {
    trace_->make_striate_arrays();
    trace_->means.on_device = is_remote;
  }
  note(is_value(object) ? 1 : 0);
  if (is_value(object)) {
    describe_number(to_scalar(object), false, detail);
    if (value_) std::get<loops::Number>(*value_).is_striates = trace_->pool().truth(true);
    return;
  }
  if (!matches_) return;
  InputArray& input = arrays_.emplace_back();
  input.object = object;
  input.dtype = array.dtype();
  input.on_device = is_remote ? &array : nullptr;
  input.data = is_remote ? made_up_address(array)
                         : static_cast<std::byte*>(input.exported.emplace(array).data());
  input.shape = array.shape();
  input.strides = array.strides();
  input.writeable = array.writeable();
  describe_array(input);
}

void Inputs::describe_numpy_array(nb::handle object) {
  static const nb::handle dtype_name = PyUnicode_InternFromString("dtype");
  const std::optional<DType> dtype =
      find_dtype(checked(PyObject_GetAttr(object.ptr(), dtype_name.ptr())));
  if (!dtype) return refuse("arrays of that dtype are not compiled");
  InputArray& input = arrays_.emplace_back();
  if (PyObject_GetBuffer(object.ptr(), &input.buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  input.object = object;
  input.dtype = *dtype;
  input.data = static_cast<std::byte*>(input.buffer.buf);
  for (int axis = 0; axis < input.buffer.ndim; ++axis) {
    input.shape.push_back(input.buffer.shape[axis]);
    input.strides.push_back(input.buffer.strides[axis]);
  }
  input.writeable = input.buffer.readonly == 0;
  describe_array(input);
}

loops::Roots Inputs::roots_of(const InputArray& array) {
  loops::Roots roots;
  int root = -1;
  for (const InputArray& other : arrays_) {
    if (&other == &array || overlap(array, other)) {
      note(root);
      if (trace_ != nullptr) roots.insert(root);
    }
    --root;
  }
  return roots;
}

void Inputs::describe_array(InputArray& array) {
  const int ndim = array.shape.size();
  const int unit = itemsize(real_type(array.dtype));
  const bool is_empty = std::ranges::count(array.shape, 0) > 0;
  if (is_empty) array.data = loops::origin();
  array.low = array.data;
  array.high = array.data + (is_empty ? 0 : itemsize(array.dtype));
  bool is_aligned = (array.data - loops::origin()) % unit == 0;
  // The axes by falling stride. One that has one element stays where C order has it.
  Dims order = iota(ndim);
  Dims sizes = order;
  for (int axis = ndim - 1; axis >= 0; --axis) {
    const bool moves = array.shape[axis] > 1 && !is_empty;
    sizes[axis] = moves ? std::abs(array.strides[axis]) : axis + 1 < ndim ? sizes[axis + 1] : 0;
    if (array.shape[axis] > INT32_MAX) return refuse("an axis has 2^31 elements or more");
    if (!moves) continue;
    is_aligned &= array.strides[axis] % itemsize(array.dtype) == 0;
    (array.strides[axis] < 0 ? array.low : array.high) +=
        (array.shape[axis] - 1) * array.strides[axis];
  }
  if (!is_aligned) return refuse("an array is not aligned");
  if (array.dtype == DType::Float16) return refuse("float16 is not compiled");
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return std::pair(-sizes[axis], axis); });
  note(static_cast<int>(array.dtype));
  note(ndim);

  loops::Exprs shape;
  for (int axis = 0; axis < ndim; ++axis) {
    note(order[axis]);
    if (const Expr length =
            extent(array.shape[axis], axis > 0 && axis + 1 == ndim ? kMostFixedInRow : kMostFixed))
      shape.push_back(length);
  }
  // From the inside out, a stride that leaves no gap is a product of the extents.
  loops::Exprs strides(shape.size());
  std::vector<std::int64_t> weights(shape.size());
  std::int64_t packed = itemsize(array.dtype);
  Expr step = trace_ != nullptr ? trace_->pool().integer(ir::part_count(array.dtype)) : Expr();
  bool is_dense = true;
  for (int i = ndim - 1; i >= 0; --i) {
    const std::int64_t axis = order[i];
    const bool follows = array.shape[axis] == 1 || is_empty || array.strides[axis] == packed;
    is_dense &= follows;
    note(follows ? 1 : array.strides[axis] == 0 ? 0 : 2);
    if (!follows) {
      packed = array.strides[axis];
      step = word(packed / unit, DType::Int64, kStrides);
    }
    packed *= array.shape[axis];
    if (trace_ == nullptr) continue;
    strides[axis] = step;
    weights[axis] = follows || array.strides[axis] != 0 ? ndim - i : 0;
    step = step * shape[axis];
  }
  if (!is_dense && array.writeable) {
    Dims elements = array.strides;
    for (std::int64_t& stride : elements) stride /= itemsize(array.dtype);
    array.writeable = !may_overlap_itself(*Layout::make(array.shape, elements));
  }
  note(array.writeable ? 1 : 0);
  loops::Roots roots = roots_of(array);
  if (std::ranges::any_of(arrays_,
                          [&](const InputArray& other) { return overlap_unseen(array, other); }))
    return refuse("an array on a device shares its memory with another library's");
  array.word = word_count_;
  const Expr offset = word((array.data - loops::origin()) / unit, DType::Int64, loops::kOffsets);
  if (trace_ == nullptr) return;
  value_ = loops::whole(
      trace_->program().new_array(array.dtype, std::move(roots), offset, shape, strides),
      trace_->pool().integer(-std::ssize(arrays_)), weights, array.writeable);
}

void Inputs::describe(const Path& path) {
  const nb::handle object = objects_.emplace_back(accelerate::on_host(follow(path)));
  PyTypeObject* type = Py_TYPE(object.ptr());
  note(reinterpret_cast<std::int64_t>(type));
  if (path.pinned && !path.pinned.is(object)) matches_ = false;
  if (!matches_) return;
  if (type == &PyLong_Type) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    return overflow != 0 ? refuse("an integer needs more than 64 bits")
                         : describe_number(value, true, path.detail);
  }
  if (type == &PyFloat_Type)
    return describe_number(PyFloat_AS_DOUBLE(object.ptr()), true, path.detail);
  if (object.type().is(numpy_array_class())) return describe_numpy_array(object);
  if (type == array_type) return describe_own(object, path.detail);
  if (PyTuple_Check(object.ptr())) return note(std::min(Py_SIZE(object.ptr()), kMostItems + 1));
  const bool is_python_number = type == &PyBool_Type || type == &PyComplex_Type;
  if (is_python_number || numpy_scalar_dtype(object))
    describe_number(to_scalar(object), is_python_number, path.detail);
}

bool Inputs::match(const std::vector<Path>& paths, const std::vector<std::int64_t>& key,
                   std::int64_t* words) {
  expected_ = key;
  words_ = words;
  objects_.reserve(paths.size());
  for (auto path = paths.begin(); path != paths.end() && matches_; ++path) describe(*path);
  return matches_;
}

std::optional<loops::Value> Inputs::read(const Path& path) {
  value_.reset();
  refusal_ = "";
  describe(path);
  return value_;
}

}  // namespace striate::python
