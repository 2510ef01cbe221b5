#include "bindings/interop/dlpack.h"

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "bindings/casters.h"
#include "bindings/interop/addresses.h"
#include "bindings/interop/buffer_protocol.h"
#include "bindings/interop/cuda_interface.h"
#include "bindings/interop/owner.h"
#include "core/error.h"
#include "core/layout.h"
#include "runtime/memory/exposure.h"

namespace striate::python {
namespace {

// The binary interface of DLPack 1.

enum DeviceType : std::int32_t {
  kCpu = 1,
  kCuda = 2,
  kCudaHost = 3,
  kOpenCl = 4,
  kCudaManaged = 13
};
enum TypeCode : std::uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kComplex = 5, kBool = 6 };
enum Flag : std::uint64_t { kReadOnly = 1, kIsCopied = 2 };

struct Place {
  DeviceType type;
  std::int32_t id;
  friend bool operator==(Place, Place) = default;
};

struct ElementType {
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
  friend bool operator==(ElementType, ElementType) = default;
};

struct Tensor {
  void* data;
  Place place;
  std::int32_t ndim;
  ElementType type;
  const std::int64_t* shape;
  /// In elements.
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

static_assert(sizeof(Tensor) == 48 && sizeof(Legacy) == 64 && sizeof(Versioned) == 80);

constexpr Place kHost = {kCpu, 0};
/// In place of a stream: none is made to wait. mpi4py passes it and then waits for nothing, while
/// our work may not even have been launched. So that work is finished, as for the host.
constexpr std::int64_t kNoStream = -1;

ElementType element_type(DType dtype) {
  const TypeCode code = is_signed(dtype)     ? kInt
                        : is_unsigned(dtype) ? kUInt
                        : is_float(dtype)    ? kFloat
                        : is_complex(dtype)  ? kComplex
                                             : kBool;
  return {code, static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

bool is_cuda_memory(Place place) {
  return place.type == kCuda || place.type == kCudaHost || place.type == kCudaManaged;
}

Device cuda_device(Place place) { return {fmt::format("cuda:{}", place.id)}; }

std::string describe(Place place) {
  return fmt::format("({}, {})", static_cast<int>(place.type), place.id);
}

std::pair<std::int32_t, std::int32_t> to_pair(nb::handle object, const char* what) {
  const auto fits = [&](int i) { return PyIndex_Check(PyTuple_GET_ITEM(object.ptr(), i)) != 0; };
  if (!nb::isinstance<nb::tuple>(object) || nb::len(object) != 2 || !fits(0) || !fits(1)) {
    fail<TypeError>("{} must be a tuple of two integers, not {}", what, nb::repr(object).c_str());
  }
  const auto item = [&](int i) {
    const std::int64_t number = to_integer<ValueError>(object[i], what);
    if (!std::in_range<std::int32_t>(number)) {
      fail<ValueError>("{} {} is out of bounds", what, number);
    }
    return static_cast<std::int32_t>(number);
  };
  return {item(0), item(1)};
}

Place to_place(nb::handle object, const char* what) {
  const auto [type, id] = to_pair(object, what);
  return {static_cast<DeviceType>(type), id};
}

// Export.

Place place_of(const Array& array) {
  const int index = array.device().info().index;
  if (!is_cuda(array.device())) return host_can_reach(array) ? kHost : Place{kOpenCl, index};
  if (array.memory_kind() == MemoryKind::Device) return {kCuda, index};
  return {array.memory_kind() == MemoryKind::Host ? kCudaHost : kCudaManaged, 0};
}

/// Pinned and managed memory serve the host and their device alike.
bool serves(const Array& array, Place place) {
  if (place == kHost) return host_can_reach(array);
  return place == place_of(array) ||
         (is_cuda(array.device()) && place == Place{kCuda, array.device().info().index});
}

Array copy_to(const Array& array, Place place) {
  const auto on = [&](Device device, MemoryKind kind) {
    return asarray(array, {.device = device, .memory = kind});
  };
  const auto moved = [&] {
    if (place == kHost) return on("cpu", MemoryKind::Device);
    if (place.type == kCuda) return on(cuda_device(place), MemoryKind::Device);
    return on(is_cuda(array.device()) ? array.device() : cuda_device(place),
              place.type == kCudaHost ? MemoryKind::Host : MemoryKind::Shared);
  }();
  return moved.storage() == array.storage() ? copy(array) : moved;
}

std::int64_t to_stream(nb::handle object, Place place) {
  if (place == kHost) {
    if (object.is_none()) return kNoStream;
    fail<ValueError>("__dlpack__: stream must be None for the CPU, not {}",
                     nb::repr(object).c_str());
  }
  if (object.is_none()) return kLegacyStream;
  const std::int64_t stream = to_integer<ValueError>(object, "__dlpack__: stream");
  if (stream == 0 || stream < kNoStream) {
    fail<ValueError>(
        "__dlpack__: stream must be None, -1, 1 (the legacy default stream), 2 or the handle of a "
        "stream, not {}",
        stream);
  }
  return stream;
}

/// Holds nothing of Python's, so any thread may delete it at any time.
template <class Managed>
struct Exported {
  std::unique_ptr<runtime::UnorderedUse> unordered_use;
  Export memory;
  Managed managed = {};
};

template <class Managed>
void destroy_capsule(PyObject* capsule) {
  // A consumer renames the capsule, and then calls the deleter itself.
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
nb::object make_capsule(const Array& array, Place place, std::int64_t stream, bool copied) {
  std::unique_ptr<Exported<Managed>> exported(new Exported<Managed>{
      stream == kNoStream ? std::make_unique<runtime::UnorderedUse>(array.storage()) : nullptr,
      Export(array)});
  if (stream != kNoStream) order_consumer(array.device(), stream);

  // The export holds the layout, which never changes.
  const Layout& layout = *exported->memory.array().layout();
  Managed& managed = exported->managed;
  managed.tensor = {.data = exported->memory.data(),
                    .place = place,
                    .ndim = layout.ndim(),
                    .type = element_type(array.dtype()),
                    .shape = layout.shape().begin(),
                    .strides = layout.strides().begin(),
                    .byte_offset = 0};
  managed.context = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->context); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (!array.writeable()) managed.flags |= kReadOnly;
    if (copied) managed.flags |= kIsCopied;
  }
  nb::object capsule = checked(PyCapsule_New(&managed, Managed::kName, destroy_capsule<Managed>));
  static_cast<void>(exported.release());
  return capsule;
}

// Import.

/// NumPy reports the device that its memory came from, but to its users it is always on the host.
Place place_of(nb::handle producer) {
  if (is_numpy_array(producer)) return kHost;
  return to_place(producer.attr("__dlpack_device__")(), "the result of __dlpack_device__");
}

bool is_usable(Place place) { return place.type == kCpu || is_cuda_memory(place); }

void require_usable(Place place) {
  if (is_usable(place)) return;
  fail<BufferError>("DLPack: memory of device {} cannot be shared: only the CPU's and CUDA's can",
                    describe(place));
}

PointerOwner locate(Place place, const void* data, bool empty) {
  require_usable(place);
  if (place.type == kCpu) return {Device("cpu"), MemoryKind::Device};
  if (place.type == kCuda) return {cuda_device(place), MemoryKind::Device};
  // Pinned and managed memory have the id 0, whichever device they belong to.
  const MemoryKind kind = place.type == kCudaHost ? MemoryKind::Host : MemoryKind::Shared;
  if (empty) return {cuda_device(place), kind};
  if (const std::optional<PointerOwner> owner = find_cuda_pointer(data)) return *owner;
  fail<BufferError>("DLPack: the tensor claims device {}, but CUDA does not know its address",
                    describe(place));
}

DType dtype_in(ElementType type) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (element_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  fail<BufferError>("DLPack: no dtype has code {}, {} bits and {} lanes: convert the tensor first",
                    static_cast<int>(type.code), type.bits, type.lanes);
}

ForeignMemory read_tensor(const Tensor& tensor, bool on_host) {
  if (tensor.ndim < 0 || tensor.ndim > kMaxAxes) {
    fail<BufferError>("DLPack: an array has 0 to {} axes, not {}", kMaxAxes, tensor.ndim);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail<BufferError>("DLPack: the shape is null");
  const DType dtype = dtype_in(tensor.type);
  std::optional<Dims> strides;
  if (tensor.strides != nullptr) strides = Dims(std::span(tensor.strides, tensor.ndim));
  const ForeignLayout layout("DLPack", dtype, Shape(std::span(tensor.shape, tensor.ndim)), strides,
                             itemsize(dtype));
  if (!layout.empty() && tensor.data == nullptr) {
    fail<BufferError>("DLPack: a tensor of shape {} has a null address", to_string(layout.shape));
  }
  void* data = layout.empty() ? nullptr
                              : byte_at(tensor.data, static_cast<std::int64_t>(tensor.byte_offset));
  const Place claimed = on_host ? kHost : tensor.place;
  const PointerOwner place = locate(claimed, data, layout.empty());
  if (claimed.type == kCpu) {
    require_host_memory("DLPack", data, layout);
  } else if (!layout.empty()) {
    require_cuda_memory("DLPack", data, layout);
  }
  return {.data = data,
          .dtype = dtype,
          .shape = layout.shape,
          .strides = layout.strides,
          .device = place.device,
          .kind = place.kind};
}

/// Deleters may touch Python, so the memory leaks once Python has ended.
template <class Managed>
void call_deleter(Managed* managed) {
  if (const GilScope gil; gil && managed->deleter != nullptr) {
    // An array may be dropped while an exception is on its way.
    const nb::error_scope pending;
    managed->deleter(managed);
  }
}

template <class Managed>
ForeignMemory consume(nb::handle capsule, bool on_host) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (PyCapsule_SetName(capsule.ptr(), Managed::kUsedName) != 0) throw nb::python_error();
  // From here on the deleter runs exactly once, also for a tensor that is refused.
  std::shared_ptr<void> owner(managed, call_deleter<Managed>);
  // A legacy capsule cannot say whether it may be written, so it may not, as in NumPy.
  bool writeable = false;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      fail<BufferError>("DLPack: version 1 was asked for, but the producer gave version {}",
                        managed->major);
    }
    writeable = (managed->flags & kReadOnly) == 0;
  }
  ForeignMemory memory = read_tensor(managed->tensor, on_host);
  memory.writeable = writeable;
  memory.owner = std::move(owner);
  return memory;
}

ForeignMemory consume(nb::handle producer, nb::handle capsule) {
  const auto named = [&](const char* name) { return PyCapsule_IsValid(capsule.ptr(), name) != 0; };
  const bool on_host = is_numpy_array(producer);
  if (named(Versioned::kName)) return consume<Versioned>(capsule, on_host);
  if (named(Legacy::kName)) return consume<Legacy>(capsule, on_host);
  fail<BufferError>("DLPack: __dlpack__ of {} gave {}, not an unused DLPack capsule",
                    class_name(producer), nb::repr(capsule).c_str());
}

/// None means the legacy stream too, but it is all that producers of pinned memory accept.
nb::object stream_for(Place place) {
  return place.type == kCuda ? nb::cast(kLegacyStream) : nb::none();
}

}  // namespace

nb::object export_dlpack(nb::handle self, const Array& array, const DLPackRequest& request) {
  const bool versioned = !request.max_version.is_none() &&
                         to_pair(request.max_version, "__dlpack__: max_version").first >= 1;
  const Place place = request.dl_device.is_none()
                          ? place_of(array)
                          : to_place(request.dl_device, "__dlpack__: dl_device");
  if (place != kHost && !(is_cuda_memory(place) && place.id >= 0)) {
    fail<BufferError>(
        "__dlpack__: cannot export {} memory of {} to DLPack device {}: ask for a copy on the CPU "
        "with dl_device=(1, 0), or device='cpu' in from_dlpack",
        name(array.memory_kind()), array.device().filter(), describe(place));
  }
  const std::int64_t stream = to_stream(request.stream, place);

  // Some consumers ignore the read-only flag, so a value gives a copy.
  const bool copied = request.copy == true || is_value(self) || !serves(array, place);
  if (copied && request.copy == false) {
    if (is_value(self)) {
      fail<BufferError>("__dlpack__: copy=False, but a scalar result is never shared: pass None");
    }
    fail<BufferError>("__dlpack__: copy=False, but DLPack device {} cannot reach {} memory of {}",
                      describe(place), name(array.memory_kind()), array.device().filter());
  }
  const Array exported = copied ? copy_to(array, place) : array;
  if (versioned) return make_capsule<Versioned>(exported, place, stream, copied);
  if (!exported.writeable()) {
    fail<BufferError>(
        "__dlpack__: a legacy capsule cannot mark an array as read-only: pass max_version=(1, 0), "
        "or copy the array");
  }
  return make_capsule<Legacy>(exported, place, stream, copied);
}

nb::tuple export_dlpack_device(const Array& array) {
  const Place place = place_of(array);
  return nb::make_tuple(static_cast<int>(place.type), place.id);
}

ForeignMemory import_dlpack(nb::handle producer) {
  const Place place = place_of(producer);
  require_usable(place);
  const nb::object method = producer.attr("__dlpack__");
  nb::object capsule;
  try {
    capsule = method(nb::arg("stream") = stream_for(place),
                     nb::arg("max_version") = nb::make_tuple(1, 0), nb::arg("copy") = false);
  } catch (const nb::python_error& error) {
    // The standard's way to find a producer from before version 1.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = method(nb::arg("stream") = stream_for(place));
  }
  return consume(producer, capsule);
}

ForeignMemory import_dlpack_copy(nb::handle producer, bool may_move) {
  const Place source = place_of(producer);
  if (!may_move) require_usable(source);
  const bool stays = is_usable(source);
  const nb::object capsule = producer.attr("__dlpack__")(
      nb::arg("stream") = stream_for(source), nb::arg("max_version") = nb::make_tuple(1, 0),
      nb::arg("dl_device") = stays ? nb::object(nb::none()) : nb::make_tuple(1, 0),
      nb::arg("copy") = true);
  return consume(producer, capsule);
}

Device dlpack_device(nb::handle producer) {
  const Place place = place_of(producer);
  // Only the address tells whose pinned or managed memory it is.
  if (place.type == kCudaHost || place.type == kCudaManaged) return import_dlpack(producer).device;
  return locate(place, nullptr, true).device;
}

}  // namespace striate::python
