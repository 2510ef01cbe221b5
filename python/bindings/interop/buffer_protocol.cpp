#include "bindings/interop/buffer_protocol.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <span>
#include <string_view>

#include "bindings/arguments.h"
#include "bindings/array/array_object.h"
#include "bindings/array/compounds.h"
#include "bindings/errors.h"
#include "bindings/interop/owner.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"
#include "striate/creation.h"

namespace striate::python {
namespace {

static_assert(std::is_same_v<Py_ssize_t, std::int64_t> && sizeof(long) == 8);
static_assert(std::endian::native == std::endian::little);

/// The format string of each dtype, as NumPy writes them.
constexpr const char* kFormats[kDTypeCount] = {"?", "b", "h", "i", "l", "B",  "H",
                                               "I", "L", "e", "f", "d", "Zf", "Zd"};

/// What a `Py_buffer` of ours points to.
struct Exported {
  explicit Exported(Array array) : memory(std::move(array)) {}

  Export memory;
  Shape shape = memory.array().shape();
  Dims strides = memory.array().strides();
};

void check_request(const Array& array, bool writeable, int request) {
  const auto asks = [request](int flag) { return (request & flag) == flag; };
  if (!host_can_reach(array)) {
    fail<BufferError>(
        "buffer: the host cannot reach {} memory of {}: copy it with to_numpy(), or allocate "
        "shared or host memory",
        name(array.memory_kind()), array.device().filter());
  }
  if (asks(PyBUF_WRITABLE) && !writeable) {
    fail<BufferError>("buffer: a writable one was asked of a read-only array: copy it first");
  }
  const auto require = [&](bool holds, const char* order) {
    if (holds) return;
    fail<BufferError>("buffer: an array of shape {} and strides {} is not {}: copy it first",
                      to_string(array.shape()), to_string(array.strides()), order);
  };
  const Flags flags = array.flags();
  if (asks(PyBUF_C_CONTIGUOUS) || !asks(PyBUF_STRIDES)) require(flags.c_contiguous, "in C order");
  if (asks(PyBUF_F_CONTIGUOUS)) require(flags.f_contiguous, "in Fortran order");
  if (asks(PyBUF_ANY_CONTIGUOUS)) require(flags.c_contiguous || flags.f_contiguous, "contiguous");
}

DType dtype_in(const Py_buffer& view) {
  const std::string_view format = view.format != nullptr ? view.format : "B";
  const std::string_view code = format.substr(format.find_first_of("@=<") == 0 ? 1 : 0);
  // The width of an integer code depends on the prefix, so the item size decides.
  const auto is_one_of = [&](std::string_view codes) {
    return code.size() == 1 && codes.find(code) != std::string_view::npos;
  };
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    const bool named = is_signed(dtype)     ? is_one_of("bhilqn")
                       : is_unsigned(dtype) ? is_one_of("BHILQN")
                                            : code == kFormats[i];
    if (named && itemsize(dtype) == view.itemsize) return dtype;
  }
  fail<BufferError>(
      "buffer: items of format '{}' cannot be shared: convert them to numbers in native byte order",
      format);
}

/// This thread's last request for a buffer, if it failed while waiting for the work.
thread_local std::weak_ptr<runtime::Storage> failed_storage;
thread_local std::exception_ptr failure;
/// The Python instruction that asked. A consumer tries all its protocols within one.
using Instruction = std::pair<const PyFrameObject*, int>;
thread_local Instruction failed_call;

Instruction instruction_of(PyFrameObject* frame) {
  return {frame, frame != nullptr ? PyFrame_GetLasti(frame) : 0};
}

/// Whether the instruction whose request failed is still running. The caller's frame counts too,
/// since the package's `__dlpack__` adds a frame of its own.
bool inside_failed_call() {
  PyFrameObject* frame = PyEval_GetFrame();
  if (instruction_of(frame) == failed_call) return true;
  if (frame == nullptr) return false;
  PyFrameObject* caller = PyFrame_GetBack(frame);
  const nb::object kept = nb::steal(reinterpret_cast<PyObject*>(caller));
  return instruction_of(caller) == failed_call;
}

std::unique_ptr<Exported> export_noting_failure(const Array& array, bool copies) {
  failure = nullptr;
  try {
    return std::make_unique<Exported>(copies ? copy(array) : array);
  } catch (const Error&) {
    failed_storage = array.storage();
    failure = std::current_exception();
    failed_call = instruction_of(PyEval_GetFrame());
    throw;
  }
}

/// An array that keeps the export for as long as it lives. It is the buffer's object, which is all
/// that some consumers keep, such as `torch.frombuffer` and `numpy.ndarray(buffer=memoryview(x))`.
nb::object holder_of(std::unique_ptr<Exported> exported, bool writeable) {
  Array array = with_writeable(exported->memory.array(), writeable);
  const nb::capsule owner(exported.release(),
                          [](void* held) noexcept { delete static_cast<Exported*>(held); });
  return wrap_over(owner, std::move(array));
}

/// Whether the flags are those of the request of `numpy.ndarray(buffer=x)`, which releases the
/// buffer at once, and goes on using the memory while it keeps only x. NumPy asks to write unless
/// it has been refused.
bool outlasts_release(int request, bool writeable) {
  return request == (PyBUF_ANY_CONTIGUOUS | (writeable ? PyBUF_WRITABLE : 0));
}

}  // namespace

void repeat_buffer_failure(const Array& array) {
  const std::exception_ptr error = std::exchange(failure, nullptr);
  if (error && failed_storage.lock() == array.storage() && inside_failed_call())
    std::rethrow_exception(error);
}

int get_buffer(PyObject* self, const Array& array, Py_buffer* view, int flags) noexcept {
  view->obj = nullptr;
  return guarded([&] {
    refuse_compound(self, "buffer");
    const bool value = is_value(self);
    const bool writeable = array.writeable() && !value;
    check_request(array, writeable, flags);
    // Some consumers ignore the read-only flag, so a value gives a copy.
    std::unique_ptr<Exported> fresh = export_noting_failure(array, value);
    Exported* exported = fresh.get();
    nb::object holder = holder_of(std::move(fresh), writeable);
    if (outlasts_release(flags, writeable)) {
      if (value) {
        nb::keep_alive_obj(self, holder);
      } else {
        raw_pointer(array);
      }
    }

    const bool with_shape = (flags & PyBUF_ND) == PyBUF_ND;
    const bool with_strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES;
    const bool with_format = (flags & PyBUF_FORMAT) == PyBUF_FORMAT;
    const bool has_axes = array.ndim() > 0;
    // Consumers take a null address for a missing buffer, also when it has no bytes.
    *view = {.buf = array.size() > 0 ? exported->memory.data() : exported,
             .obj = holder.release().ptr(),
             .len = array.nbytes(),
             .itemsize = itemsize(array.dtype()),
             .readonly = writeable ? 0 : 1,
             .ndim = with_shape ? array.ndim() : std::min(array.ndim(), 1),
             .format = with_format ? const_cast<char*>(kFormats[static_cast<int>(array.dtype())])
                                   : nullptr,
             .shape = with_shape && has_axes ? exported->shape.begin() : nullptr,
             .strides = with_strides && has_axes ? exported->strides.begin() : nullptr,
             .suboffsets = nullptr,
             .internal = nullptr};
    return 0;
  });
}

// Dropping the holder ends the export. But without this slot `numpy.frombuffer` would drop it at
// once, taking the memory to last as long as the array.
void release_buffer(PyObject*, Py_buffer*) noexcept {}

ForeignMemory import_buffer(nb::handle object) {
  // Exporters may point into the view itself, so it never moves.
  const std::shared_ptr<Py_buffer> view(new Py_buffer{}, [](Py_buffer* held) {
    if (const GilScope gil; gil) PyBuffer_Release(held);
    delete held;
  });
  if (PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_RECORDS_RO) != 0) throw nb::python_error();

  const DType dtype = dtype_in(*view);
  // ctypes gives no strides, although it was asked for them.
  std::optional<Dims> strides;
  if (view->strides != nullptr) strides = Dims(std::span(view->strides, view->ndim));
  const ForeignLayout layout("buffer", dtype, Shape(std::span(view->shape, view->ndim)), strides,
                             1);
  return {.data = view->buf,
          .dtype = dtype,
          .shape = layout.shape,
          .strides = layout.strides,
          .device = Device("cpu"),
          .writeable = view->readonly == 0,
          .owner = view};
}

ForeignLayout::ForeignLayout(const char* protocol, DType dtype, Shape extents,
                             const std::optional<Dims>& steps, std::int64_t unit)
    : shape(std::move(extents)), strides(Dims::filled(shape.size(), 0)) {
  if (shape.size() > kMaxAxes) {
    fail<BufferError>("{}: {} axes are more than the {} that an array can have", protocol,
                      shape.size(), kMaxAxes);
  }
  if (steps && steps->size() != shape.size()) {
    fail<BufferError>("{}: the strides {} do not go with the shape {}", protocol, to_string(*steps),
                      to_string(shape));
  }
  std::int64_t packed = itemsize(dtype);
  range.end = packed;
  bool overflow = false;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] < 0)
      fail<BufferError>("{}: the shape {} is negative", protocol, to_string(shape));
    strides[axis] = packed;
    if (steps) overflow |= __builtin_mul_overflow((*steps)[axis], unit, &strides[axis]);
    if (shape[axis] == 0) continue;
    std::int64_t reach = 0;
    std::int64_t& bound = strides[axis] < 0 ? range.begin : range.end;
    overflow |= __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach);
    overflow |= __builtin_add_overflow(bound, reach, &bound);
    overflow |= __builtin_mul_overflow(packed, shape[axis], &packed);
  }
  std::int64_t span = 0;
  if (overflow || __builtin_sub_overflow(range.end, range.begin, &span)) {
    fail<BufferError>("{}: the shape {} and its strides reach past the address space", protocol,
                      to_string(shape));
  }
  if (std::ranges::find(shape, 0) != shape.end()) range = {};
}

}  // namespace striate::python
