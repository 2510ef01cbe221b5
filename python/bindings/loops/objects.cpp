#include "bindings/loops/objects.h"

#include <bit>

#include "bindings/arguments.h"
#include "bindings/array/dtypes.h"
#include "core/error.h"
#include "loops/run/run.h"

namespace striate::python {
namespace {

enum Word : std::uint8_t { kRequest, kPath, kExtra, kDepth, kIndices };

/// With the GIL, a list keeps its items alive until the request ends.
#ifdef Py_GIL_DISABLED
using Held = nb::object;
#else
using Held = nb::handle;
#endif

bool is_sequence(nb::handle x) { return PyList_CheckExact(x.ptr()) || PyTuple_CheckExact(x.ptr()); }

/// Null if there is none. `index` becomes its position.
Held item_of(nb::handle sequence, std::int64_t& index) {
  if (!sequence || !is_sequence(sequence)) return {};
  const Py_ssize_t length = Py_SIZE(sequence.ptr());
  if (index < 0) index += length;
  if (index < 0 || index >= length) return {};
#ifdef Py_GIL_DISABLED
  return checked(PySequence_GetItem(sequence.ptr(), index));
#else
  return PyList_CheckExact(sequence.ptr()) ? PyList_GET_ITEM(sequence.ptr(), index)
                                           : PyTuple_GET_ITEM(sequence.ptr(), index);
#endif
}

void describe_number(nb::handle x, std::int64_t* words) {
  const auto set = [&](DType dtype, bool weak, std::int64_t whole, double real, double imaginary) {
    words[0] = loops::code_of({dtype, weak});
    words[1] = whole;
    words[2] = std::bit_cast<std::int64_t>(real);
    words[3] = std::bit_cast<std::int64_t>(imaginary);
  };
  words[0] = -1;
  if (!x) return;
  if (PyFloat_CheckExact(x.ptr()))
    return set(DType::Float64, true, 0, PyFloat_AS_DOUBLE(x.ptr()), 0);
  if (PyLong_CheckExact(x.ptr()) || PyBool_Check(x.ptr())) {
    int overflow = 0;
    const std::int64_t whole = PyLong_AsLongLongAndOverflow(x.ptr(), &overflow);
    if (overflow == 0) set(PyBool_Check(x.ptr()) ? DType::Bool : DType::Int64, true, whole, 0, 0);
    return;
  }
  const bool weak = PyComplex_CheckExact(x.ptr());
  if (!weak && !numpy_scalar_dtype(x)) return;
  const Scalar value = to_scalar(x);
  if (weak || x.type().is(scalar_type(value.dtype())))
    set(value.dtype(), weak, static_cast<std::int64_t>(value.bits()), value.real(), value.imag());
}

/// Null if it raises. Python then calls it again.
nb::object try_calling(nb::handle function, nb::handle arguments) {
  PyObject* result = PyObject_CallObject(function.ptr(), arguments.ptr());
  if (result != nullptr) return nb::steal(result);
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  return {};
}

bool has_rows_of(nb::handle sequence, std::int64_t length) {
  for (std::int64_t i = 0; const Held row = item_of(sequence, i); ++i) {
    if (!is_sequence(row) || Py_SIZE(row.ptr()) != length) return false;
  }
  return true;
}

}  // namespace

nb::object Objects::value(const loops::Frame& frame, std::int64_t first_word) const {
  const std::int64_t* words = &frame.words[loops::frame::kWords];
  return value_at(variant_.exits[words[kExtra]], inputs_, frame, variant_.device, first_word);
}

void Objects::serve(loops::Frame& frame) {
  std::int64_t* words = frame.values();
  if (words[kRequest] < static_cast<int>(Request::Length)) return draws_.draw(words);
  frame.run->stop_blocking();
  Held parent;
  Held subject = nb::borrow(inputs_.object(static_cast<int>(words[kPath])));
  const std::int64_t end = kIndices + words[kDepth];
  for (std::int64_t word = kIndices; word < end; ++word) {
    parent = subject;
    subject = item_of(parent, words[word]);
  }
  const auto answer = [&](bool holds, std::int64_t x = 0) { words[0] = holds ? x : -1; };
  const auto is_list = [](nb::handle x) { return x && PyList_CheckExact(x.ptr()); };
  const auto change = [&](nb::handle list, const auto& how) {
    if (!subject || !is_list(list))
      fail<IndexError>("another thread has changed a list that a loop uses");
    if (how(list.ptr()) != 0) throw nb::python_error();
  };
  const bool has_items = subject && is_sequence(subject);
  switch (static_cast<Request>(words[kRequest])) {
    case Request::Length: return answer(has_items, has_items ? Py_SIZE(subject.ptr()) : 0);
    case Request::Row: return answer(has_items, words[end - 1]);
    case Request::Place: return answer(subject && !has_items && is_list(parent), words[end - 1]);
    case Request::Number: return describe_number(subject, words);
    case Request::Call: return describe_number(try_calling(subject, value(frame, end)), words);
    case Request::IsOtherThan:
      return answer(!subject.is(inputs_.object(static_cast<int>(words[kExtra]))));
    case Request::HasRowsOf: return answer(has_items && has_rows_of(subject, words[kExtra]));
    case Request::IsList: return answer(is_list(subject));
    case Request::Set:
      return change(parent, [&](PyObject* list) {
        return PyList_SetItem(list, words[end - 1], value(frame, end).release().ptr());
      });
    case Request::Append:
      return change(subject,
                    [&](PyObject* list) { return PyList_Append(list, value(frame, end).ptr()); });
    case Request::DropLast:
      return change(subject, [&](PyObject* list) { return PySequence_DelItem(list, -1); });
  }
}

void Objects::finish(int status) {
  draws_.finish(status >= loops::kFirstExit && variant_.exits[status - loops::kFirstExit].rewinds);
}

}  // namespace striate::python
