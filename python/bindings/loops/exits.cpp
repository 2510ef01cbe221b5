#include "bindings/loops/exits.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/casters.h"
#include "core/layout.h"
#include "ir/scalar/number.h"
#include "loops/run/run.h"
#include "striate/creation.h"

namespace striate::python {
namespace {

double real_in(std::int64_t word, DType dtype) {
  return real_type(dtype) == DType::Float64 ? std::bit_cast<double>(word)
                                            : std::bit_cast<float>(static_cast<std::int32_t>(word));
}

nb::object python_number(DType dtype, const std::int64_t* words) {
  if (dtype == DType::Bool) return nb::bool_(words[0] != 0);
  if (dtype == DType::UInt64) return nb::int_(static_cast<std::uint64_t>(words[0]));
  if (is_integer(dtype)) return checked(PyLong_FromLongLong(words[0]));
  if (is_float(dtype)) return checked(PyFloat_FromDouble(real_in(words[0], dtype)));
  return checked(PyComplex_FromDoubles(real_in(words[0], dtype), real_in(words[1], dtype)));
}

/// An array as an exit describes it. Strides are in bytes.
struct View {
  std::int64_t owner;
  std::int64_t identity;
  DType dtype;
  std::byte* data;
  Shape shape;
  Dims strides;
  bool writeable;

  bool operator==(const View&) const = default;
  bool is_empty() const { return std::ranges::count(shape, 0) > 0; }
  /// The byte after its last.
  std::byte* end() const {
    std::byte* last = data;
    for (int axis = 0; axis < shape.size(); ++axis)
      last += std::max<std::int64_t>((shape[axis] - 1) * strides[axis], 0);
    return last + itemsize(dtype);
  }
  LayoutRef layout() const {
    Dims elements = strides;
    for (std::int64_t& stride : elements) stride /= itemsize(dtype);
    return Layout::make(shape, elements);
  }
};

/// Makes Python's objects for the leaves of one exit.
class Boxer {
 public:
  Boxer(const Inputs& inputs, const loops::Frame& frame, const std::optional<Device>& device,
        const loops::Placement* placement, std::int64_t first_word = 0)
      : inputs_(inputs),
        frame_(frame),
        device_(device),
        placement_(placement),
        word_(&frame.words[loops::frame::kWords + first_word]) {}

  nb::object one(const Leaf& leaf) {
    nb::object object = take(leaf, 0);
    return object ? object : array_for(views_[0].second);
  }

  nb::object tuple_of(const std::vector<Leaf>& leaves) {
    nb::object result = checked(PyTuple_New(std::ssize(leaves)));
    for (Py_ssize_t i = 0; i < std::ssize(leaves); ++i) {
      if (nb::object object = take(leaves[i], i))
        PyTuple_SET_ITEM(result.ptr(), i, object.release().ptr());
    }
    // Views of one temporary must share its copy, so arrays are made when all are known.
    for (auto each = views_.begin(); each != views_.end(); ++each) {
      const auto same = std::find_if(
          views_.begin(), each, [&](const auto& other) { return other.second == each->second; });
      nb::object array = same != each ? nb::borrow(PyTuple_GET_ITEM(result.ptr(), same->first))
                                      : array_for(each->second);
      PyTuple_SET_ITEM(result.ptr(), each->first, array.release().ptr());
    }
    return result;
  }

 private:
  /// Null for an array.
  nb::object take(const Leaf& leaf, Py_ssize_t place) {
    const bool is_present = !leaf.is_optional || *word_++ != 0;
    if (leaf.is == Leaf::Is::Constant) return nb::borrow(leaf.constant);
    if (leaf.is == Leaf::Is::Input) return nb::borrow(inputs_.object(leaf.number));
    if (leaf.is == Leaf::Is::Number) return take_number(leaf, is_present);
    const std::int64_t* words = std::exchange(word_, word_ + 3 + std::ptrdiff_t{2} * leaf.number);
    if (!is_present) return nb::none();
    const int unit = itemsize(real_type(leaf.dtype));
    View view{words[0], words[1], leaf.dtype,    loops::origin() + words[2] * unit,
              {},       {},       leaf.writeable};
    for (int axis = 0; axis < leaf.number; ++axis) {
      view.shape.push_back(words[3 + axis]);
      view.strides.push_back(words[3 + leaf.number + axis] * unit);
    }
    views_.emplace_back(place, std::move(view));
    return {};
  }

  nb::object take_number(const Leaf& leaf, bool is_present) {
    const bool has_one_type = std::has_single_bit(leaf.types);
    const auto [dtype, weak] = loops::type_of_code(has_one_type ? std::countr_zero(leaf.types)
                                                                : static_cast<int>(*word_++));
    const std::int64_t* words = word_;
    if (has_one_type) {
      word_ += ir::part_count(dtype);
    } else {
      // Each dtype has two bits, for its weak type and its strong one.
      for (int number = 0; leaf.types >> 2 * number != 0; ++number) {
        if ((leaf.types >> 2 * number & 3) == 0) continue;
        const auto each = static_cast<DType>(number);
        if (each == dtype) words = word_;
        word_ += ir::part_count(each);
      }
    }
    const bool is_striates = *word_++ != 0;
    if (!is_present) return nb::none();
    nb::object number = python_number(dtype, words);
    if (weak) return number;
    if (!is_striates) return scalar_type(dtype)(number);
    const Scalar value = to_scalar(number).with_dtype(dtype);
    const Device device = device_.value_or(Device("cpu"));
    if (!ops::HostNumber::suits(dtype) || placement_ != nullptr)
      return wrap_result(full({}, value, {.device = device}));
    return checked(wrap(ops::HostNumber{&device.state(), dtype, to_constant(value, dtype)}));
  }

  nb::object array_for(const View& view) {
    if (view.owner < 0) {
      const InputArray& input = inputs_.array(static_cast<int>(view.owner));
      return view.identity == 0 ? nb::borrow(input.object)
                                : view_into(input.object, input.data, view);
    }
    if (view.is_empty()) return new_array(view.dtype, Layout::c_order(view.shape));
    std::byte* start = frame_.block(std::countr_zero(static_cast<std::uint64_t>(view.owner)));
    nb::object& copy = copies_[view.owner];
    if (!copy) {
      // The array that was allocated, if that is still in use, and else as much as its views reach.
      const View* whole = nullptr;
      std::byte* end = start;
      for (const auto& [place, other] : views_) {
        if (other.owner != view.owner || other.is_empty()) continue;
        end = std::max(end, other.end());
        if (other.identity == 0) whole = &other;
      }
      const LayoutRef flat = Layout::c_order({ceil_div(end - start, itemsize(view.dtype))});
      copy = whole != nullptr ? new_array(whole->dtype, whole->layout(), {start, end})
                              : new_array(view.dtype, flat, {start, end});
    }
    return view.identity == 0 ? copy : view_into(copy, start, view);
  }

  /// The layout is dense.
  nb::object new_array(DType dtype, const LayoutRef& layout, std::span<std::byte> bytes = {}) {
    if (device_) {
      const Array flat = empty({layout->size()}, {.dtype = dtype, .device = *device_});
      const std::int64_t count = std::ssize(bytes);
      if (count > 0 && placement_ != nullptr) {
        loops::bytes_of(flat.storage(), 0, count)
            .assign(placement_->temporary(bytes.data(), count));
      } else if (count > 0) {
        std::memcpy(Export(flat).data(), bytes.data(), bytes.size());
      }
      return wrap(Array(flat.storage(), layout, dtype));
    }
    Dims strides = layout->strides();
    for (std::int64_t& stride : strides) stride *= itemsize(dtype);
    nb::object array =
        numpy().attr("ndarray")(layout->shape(), dtype, nb::none(), 0,
                                layout->size() > 0 ? dims_object(strides) : nb::none());
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
    if (!bytes.empty()) std::memcpy(buffer.buf, bytes.data(), bytes.size());
    PyBuffer_Release(&buffer);
    return array;
  }

  /// `data` is where the view's description has the parent's first element.
  static nb::object view_into(nb::handle parent, const std::byte* data, const View& view) {
    const std::ptrdiff_t shift = view.is_empty() ? 0 : view.data - data;
    if (!is_array(parent)) {
      return nb::module_::import_("striate._loops.resuming")
          .attr("numpy_view")(parent, shift, view.dtype, view.shape, view.strides, view.writeable);
    }
    const Array& array = array_of(parent);
    return wrap_from(parent, Array(array.storage(), view.layout(), view.dtype,
                                   array.offset() + shift, array.writeable() && view.writeable));
  }

  const Inputs& inputs_;
  const loops::Frame& frame_;
  const std::optional<Device>& device_;
  const loops::Placement* placement_;
  const std::int64_t* word_;
  std::vector<std::pair<Py_ssize_t, View>> views_;
  /// By owner.
  std::map<std::int64_t, nb::object> copies_;
};

}  // namespace

Leaf Leaf::of(const loops::Value& value, loops::Exprs& words) {
  if (const auto* number = std::get_if<loops::Number>(&value)) {
    if (!std::has_single_bit(number->types)) words.push_back(number->tag);
    for (const auto& entry : number->registers) words.push_back(entry.second);
    words.push_back(number->is_striates);
    return {.is = Is::Number, .types = number->types};
  }
  const auto& view = std::get<loops::Tensor>(value);
  const loops::Exprs parts = loops::parts_of(view);
  words.insert(words.end(), parts.begin(), parts.end());
  return {.is = Is::Array, .dtype = view.dtype, .number = view.ndim(), .writeable = view.writeable};
}

nb::object value_at(const Exit& value, const Inputs& inputs, const loops::Frame& frame,
                    const std::optional<Device>& device, std::int64_t first_word) {
  Boxer boxer(inputs, frame, device, nullptr, first_word);
  return value.build ? boxer.tuple_of(value.leaves) : boxer.one(value.leaves[0]);
}

nb::object state_at(const Exit& exit, const Inputs& inputs, const loops::Frame& frame,
                    const std::optional<Device>& device, const loops::Placement* placement) {
  nb::object leaves = Boxer(inputs, frame, device, placement).tuple_of(exit.leaves);
  return exit.build.is_none() ? leaves
                              : checked(PyObject_CallObject(exit.build.ptr(), leaves.ptr()));
}

}  // namespace striate::python
