// Gives striate its own arrays, and turns its results into those of NumPy.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "bindings/accelerate/crossing.h"
#include "bindings/accelerate/large_array.h"
#include "bindings/accelerate/loans.h"
#include "bindings/accelerate/state.h"
#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/dtypes.h"
#include "bindings/errors.h"
#include "bindings/interop/host.h"
#include "core/interrupt.h"
#include "runtime/devices/device_state.h"
#include "runtime/errors/deferred_errors.h"
#include "striate/views.h"

namespace striate::python::accelerate {
namespace {

constexpr int kDeepest = 4;
constexpr std::string_view kNumpysKeywords[] = {"casting", "depends", "device", "like",  "max",
                                                "mean",    "memory",  "min",    "queue", "weights"};

/// Whether the argument means the same to both libraries.
bool is_neutral(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         object == Py_None || object == Py_Ellipsis || PySlice_Check(object) ||
         PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) || PyRange_Check(object) ||
         PyType_Check(object) || PyArray_DescrCheck(object) || numpy_scalar_dtype(object);
}

/// Empty for a positional argument.
std::string_view keyword_of(const Arguments& arguments, std::ptrdiff_t position) {
  if (position < arguments.positional) return {};
  return nb::borrow<nb::str>(items_of(arguments.names)[position - arguments.positional]).c_str();
}

class OwnCall {
 public:
  nb::object operand(PyObject* object, bool is_written, int depth = 0) {
    if (is_neutral(object)) return nb::borrow(object);
    if (is_large(object) && reclaim(large_of(object))) {
      Large& large = large_of(object);
      large.root().small_accesses = 0;
      return note(object, nb::borrow(large.inner), &large.root(), is_written);
    }
    if (is_large(object) || is_host(object)) {
      return note(object, wrap(from_host(on_host(nb::borrow(object)), is_written)), nullptr,
                  is_written);
    }
    if (depth == kDeepest || !(PyTuple_CheckExact(object) || PyList_CheckExact(object)))
      throw Refusal{fmt::format("an argument is a {}", class_name(object))};
    if (std::ranges::all_of(items_of(object), is_neutral)) return nb::borrow(object);
    nb::list items;
    for (const nb::handle item : nb::tuple(nb::handle(object)))
      items.append(operand(item.ptr(), is_written, depth + 1));
    return PyTuple_Check(object) ? nb::object(nb::tuple(items)) : nb::object(items);
  }

  /// Refuses what striate lacks, checks less strictly, or rounds otherwise.
  void check_keyword(std::string_view keyword, nb::handle value) const {
    if (std::ranges::count(kNumpysKeywords, keyword) > 0)
      throw Refusal{fmt::format("it has the keyword {}", keyword)};
    if ((keyword != "dtype" && keyword != "out") || value.is_none() || is_list_or_tuple(value))
      return;
    const DType dtype = is_array(value) ? array_of(value).dtype() : to_dtype(value);
    const auto has_floats = [](const Operand& each) {
      return is_inexact(array_of(each.inner).dtype());
    };
    if (is_integer(dtype) && std::ranges::any_of(operands_, has_floats))
      throw Refusal{"it casts floats to integers, where striate would saturate"};
  }

  /// Raises the errors of the stores, and completes those into NumPy's memory.
  void finish_stores() const {
    for (const Operand& each : operands_) {
      if (!each.is_written) continue;
      runtime::resolve_checks(*array_of(each.inner).storage());
      settle();
    }
  }

  nb::object result(const nb::object& object) {
    if (is_list_or_tuple(object)) {
      nb::list items;
      for (const nb::handle item : object) items.append(result(nb::borrow(item)));
      return PyTuple_Check(object.ptr()) ? nb::object(nb::tuple(items)) : nb::object(items);
    }
    if (!holds_array(object)) return object;
    if (!is_array(object)) throw Refusal{"its result has records"};
    const Array& array = array_of(object);
    for (const Operand& each : operands_) {
      if (each.inner.is(object) && (each.root != nullptr || each.is_written)) return each.given;
    }
    runtime::resolve_checks(*array.storage());
    const bool is_small = array.ndim() == 0 || array.size() < threshold;
    const auto source = std::ranges::find(operands_, array.storage(), [](const Operand& each) {
      return array_of(each.inner).storage();
    });
    if (source == operands_.end() || is_value(object)) {
      counts.elements += is_small ? largest_operand() : array.size();
      if (is_small) return copied(array, is_value(object));
      if (!has_room(array.device(), array.storage()->bytes))
        throw Refusal{"the device has no room for its result"};
      // Another result may view the same storage.
      nb::object large = new_large(object, nullptr);
      operands_.push_back({large, object, &large_of(large), false});
      return large;
    }
    if (source->root == nullptr) throw Refusal{"its result is a view of one of NumPy's arrays"};
    nb::object view = new_large(object, source->root);
    // A mirror would cost a copy of the whole array.
    const bool stays = array.ndim() > 0 && array.size() > 0 &&
                       (!is_small || !array.device().state().backend().is_host());
    return stays ? view : on_host(view);
  }

 private:
  struct Operand {
    nb::object given;
    nb::object inner;
    /// Null for NumPy's array.
    Large* root;
    bool is_written;
  };

  nb::object note(nb::handle given, nb::object inner, Large* root, bool is_written) {
    return operands_.emplace_back(Operand{nb::borrow(given), std::move(inner), root, is_written})
        .inner;
  }

  std::int64_t largest_operand() const {
    std::int64_t size = 0;
    for (const Operand& each : operands_) size = std::max(size, array_of(each.inner).size());
    return size;
  }

  static Array from_host(const nb::object& host, bool is_written) {
    std::optional<Elements> elements = elements_of(host);
    if (!elements) {
      throw Refusal{fmt::format("striate cannot share an array of {} with this layout",
                                nb::str(host.attr("dtype")).c_str())};
    }
    const Device device = home_device();
    if (device.state().backend().is_host() && size_of(numpy_array(host)) >= threshold) {
      elements->writeable &= is_written;
      return borrow(host, *elements);
    }
    if (is_written) throw Refusal{"it writes one of NumPy's arrays"};
    if (!has_room(device, PyArray_NBYTES(numpy_array(host))))
      throw Refusal{"the device has no room for its arguments"};
    return with_writeable(upload(host, {.device = device}), false);
  }

  static nb::object copied(const Array& array, bool as_scalar) {
    nb::object host = to_numpy(array);
    if (!as_scalar) return host;
    return checked(PyArray_Return(numpy_array(host.release())));
  }

  std::vector<Operand> operands_;
};

}  // namespace

nb::object call_own(nb::handle function, const Arguments& arguments, int destination) {
  const Section section;
  try {
    OwnCall call;
    std::vector<nb::object> kept;
    std::vector<PyObject*> values;
    for (PyObject* given : arguments.all()) {
      const std::string_view keyword = keyword_of(arguments, std::ssize(values));
      const bool is_written = keyword == "out" || std::ssize(values) == destination;
      values.push_back(kept.emplace_back(call.operand(given, is_written)).ptr());
    }
    for (std::ptrdiff_t i = arguments.positional; i < std::ssize(values); ++i)
      call.check_keyword(keyword_of(arguments, i), values[i]);
    const nb::object result = checked(
        PyObject_Vectorcall(function.ptr(), values.data(), arguments.positional, arguments.names));
    if (result.is(Py_NotImplemented)) throw Refusal{"striate does not take these operands"};
    ++own_calls;
    call.finish_stores();
    return call.result(result);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception&) {
    set_python_error(std::current_exception());
    nb::python_error error;
    if (!error.matches(PyExc_Exception)) throw std::move(error);
    throw Refusal{nb::str(error.value()).c_str()};
  }
}

}  // namespace striate::python::accelerate
