#include "bindings/interop/dlpack.h"

#include <dlpack/dlpack.h>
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

/// The version whose features are used. Later headers only add what is neither made nor taken here.
constexpr DLPackVersion kVersion = {1, 0};
static_assert(DLPACK_MAJOR_VERSION == kVersion.major);

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
/// The names of a capsule before and after a consumer takes its tensor.
template <class Managed>
constexpr const char* kName = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsedName =
    kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

bool operator==(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && a.device_id == b.device_id;
}
bool operator==(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

constexpr DLDevice kHost = {kDLCPU, 0};
/// The stream number which asks that no stream be made to wait. mpi4py passes it and then waits for
/// nothing, while our work may not even have been launched. So that work is finished, as for the
/// host.
constexpr std::int64_t kNoStream = -1;

DLDataType element_type(DType dtype) {
  const DLDataTypeCode code = is_signed(dtype)     ? kDLInt
                              : is_unsigned(dtype) ? kDLUInt
                              : is_float(dtype)    ? kDLFloat
                              : is_complex(dtype)  ? kDLComplex
                                                   : kDLBool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

bool is_cuda_memory(DLDevice place) {
  return place.device_type == kDLCUDA || place.device_type == kDLCUDAHost ||
         place.device_type == kDLCUDAManaged;
}

Device cuda_device(DLDevice place) { return {fmt::format("cuda:{}", place.device_id)}; }

std::string describe(DLDevice place) {
  return fmt::format("({}, {})", static_cast<int>(place.device_type), place.device_id);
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

DLDevice to_place(nb::handle object, const char* what) {
  const auto [type, id] = to_pair(object, what);
  return {static_cast<DLDeviceType>(type), id};
}

nb::tuple to_tuple(DLDevice place) {
  return nb::make_tuple(static_cast<int>(place.device_type), place.device_id);
}

// Export.

DLDevice place_of(const Array& array) {
  const int index = array.device().info().index;
  if (!is_cuda(array.device())) return host_can_reach(array) ? kHost : DLDevice{kDLOpenCL, index};
  if (array.memory_kind() == MemoryKind::Device) return {kDLCUDA, index};
  return {array.memory_kind() == MemoryKind::Host ? kDLCUDAHost : kDLCUDAManaged, 0};
}

/// Whether `place` can use the array's memory with no copy. Pinned and managed memory serve the
/// host and their device alike.
bool serves(const Array& array, DLDevice place) {
  if (place == kHost) return host_can_reach(array);
  return place == place_of(array) ||
         (is_cuda(array.device()) && place == DLDevice{kDLCUDA, array.device().info().index});
}

Array copy_to(const Array& array, DLDevice place) {
  const auto on = [&](Device device, MemoryKind kind) {
    return asarray(array, {.device = device, .memory = kind});
  };
  const auto moved = [&] {
    if (place == kHost) return on("cpu", MemoryKind::Device);
    if (place.device_type == kDLCUDA) return on(cuda_device(place), MemoryKind::Device);
    return on(is_cuda(array.device()) ? array.device() : cuda_device(place),
              place.device_type == kDLCUDAHost ? MemoryKind::Host : MemoryKind::Shared);
  }();
  return moved.storage() == array.storage() ? copy(array) : moved;
}

std::int64_t to_stream(nb::handle object, DLDevice place) {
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

/// What a capsule of ours owns. It holds nothing of Python's, so any thread may delete it at any
/// time.
template <class Managed>
struct Exported {
  std::unique_ptr<runtime::UnorderedUse> unordered_use;
  Export memory;
  Managed managed = {};
};

template <class Managed>
void destroy_capsule(PyObject* capsule) {
  // A consumer renames the capsule, and then calls the deleter itself.
  if (PyCapsule_IsValid(capsule, kName<Managed>) == 0) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName<Managed>));
  managed->deleter(managed);
}

template <class Managed>
nb::object make_capsule(const Array& array, DLDevice place, std::int64_t stream, bool copied) {
  std::unique_ptr<Exported<Managed>> exported(new Exported<Managed>{
      stream == kNoStream ? std::make_unique<runtime::UnorderedUse>(array.storage()) : nullptr,
      Export(array)});
  if (stream != kNoStream) order_consumer(array.device(), stream);

  // The export holds the layout, which never changes. Consumers only read it.
  const Layout& layout = *exported->memory.array().layout();
  Managed& managed = exported->managed;
  managed.dl_tensor = {.data = exported->memory.data(),
                       .device = place,
                       .ndim = layout.ndim(),
                       .dtype = element_type(array.dtype()),
                       .shape = const_cast<std::int64_t*>(layout.shape().begin()),
                       .strides = const_cast<std::int64_t*>(layout.strides().begin()),
                       .byte_offset = 0};
  managed.manager_ctx = exported.get();
  managed.deleter = [](Managed* self) {
    delete static_cast<Exported<Managed>*>(self->manager_ctx);
  };
  if constexpr (kIsVersioned<Managed>) {
    managed.version = kVersion;
    if (!array.writeable()) managed.flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
    if (copied) managed.flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  }
  nb::object capsule = checked(PyCapsule_New(&managed, kName<Managed>, destroy_capsule<Managed>));
  static_cast<void>(exported.release());
  return capsule;
}

// Import.

/// NumPy reports the device that its memory came from, but to its users it is always on the host.
DLDevice place_of(nb::handle producer) {
  if (is_numpy_array(producer)) return kHost;
  return to_place(producer.attr("__dlpack_device__")(), "the result of __dlpack_device__");
}

bool is_usable(DLDevice place) { return place.device_type == kDLCPU || is_cuda_memory(place); }

void require_usable(DLDevice place) {
  if (is_usable(place)) return;
  fail<BufferError>("DLPack: memory of device {} cannot be shared: only the CPU's and CUDA's can",
                    describe(place));
}

PointerOwner locate(DLDevice place, const void* data, bool empty) {
  require_usable(place);
  if (place.device_type == kDLCPU) return {Device("cpu"), MemoryKind::Device};
  if (place.device_type == kDLCUDA) return {cuda_device(place), MemoryKind::Device};
  // Pinned and managed memory have the id 0, whichever device they belong to.
  const MemoryKind kind = place.device_type == kDLCUDAHost ? MemoryKind::Host : MemoryKind::Shared;
  if (empty) return {cuda_device(place), kind};
  if (const std::optional<PointerOwner> owner = find_cuda_pointer(data)) return *owner;
  fail<BufferError>("DLPack: the tensor claims device {}, but CUDA does not know its address",
                    describe(place));
}

DType dtype_in(DLDataType type) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (element_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  fail<BufferError>("DLPack: no dtype has code {}, {} bits and {} lanes: convert the tensor first",
                    static_cast<int>(type.code), type.bits, type.lanes);
}

ForeignMemory read_tensor(const DLTensor& tensor, bool on_host) {
  if (tensor.ndim < 0 || tensor.ndim > kMaxAxes) {
    fail<BufferError>("DLPack: an array has 0 to {} axes, not {}", kMaxAxes, tensor.ndim);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail<BufferError>("DLPack: the shape is null");
  const DType dtype = dtype_in(tensor.dtype);
  std::optional<Dims> strides;
  if (tensor.strides != nullptr) strides = Dims(std::span(tensor.strides, tensor.ndim));
  const ForeignLayout layout("DLPack", dtype, Shape(std::span(tensor.shape, tensor.ndim)), strides,
                             itemsize(dtype));
  if (!layout.empty() && tensor.data == nullptr) {
    fail<BufferError>("DLPack: a tensor of shape {} has a null address", to_string(layout.shape));
  }
  void* data = layout.empty() ? nullptr
                              : byte_at(tensor.data, static_cast<std::int64_t>(tensor.byte_offset));
  const DLDevice claimed = on_host ? kHost : tensor.device;
  const PointerOwner place = locate(claimed, data, layout.empty());
  if (claimed.device_type == kDLCPU) {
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
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kName<Managed>));
  if (PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>) != 0) throw nb::python_error();
  // From here on the deleter runs exactly once, also for a tensor that is refused.
  std::shared_ptr<void> owner(managed, call_deleter<Managed>);
  // A legacy capsule cannot say whether it may be written, so it may not, as in NumPy.
  bool writeable = false;
  if constexpr (kIsVersioned<Managed>) {
    if (managed->version.major != kVersion.major) {
      fail<BufferError>("DLPack: version 1 was asked for, but the producer gave version {}",
                        managed->version.major);
    }
    writeable = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0;
  }
  ForeignMemory memory = read_tensor(managed->dl_tensor, on_host);
  memory.writeable = writeable;
  memory.owner = std::move(owner);
  return memory;
}

ForeignMemory consume(nb::handle producer, nb::handle capsule) {
  const auto named = [&](const char* name) { return PyCapsule_IsValid(capsule.ptr(), name) != 0; };
  const bool on_host = is_numpy_array(producer);
  if (named(kName<DLManagedTensorVersioned>))
    return consume<DLManagedTensorVersioned>(capsule, on_host);
  if (named(kName<DLManagedTensor>)) return consume<DLManagedTensor>(capsule, on_host);
  fail<BufferError>("DLPack: __dlpack__ of {} gave {}, not an unused DLPack capsule",
                    class_name(producer), nb::repr(capsule).c_str());
}

nb::tuple max_version() { return nb::make_tuple(kVersion.major, kVersion.minor); }

/// The `stream` to pass to a producer. None also means the legacy stream, and is all that producers
/// of pinned memory accept.
nb::object stream_for(DLDevice place) {
  return place.device_type == kDLCUDA ? nb::cast(kLegacyStream) : nb::none();
}

}  // namespace

nb::object export_dlpack(nb::handle self, const Array& array, const DLPackRequest& request) {
  const bool versioned = !request.max_version.is_none() &&
                         to_pair(request.max_version, "__dlpack__: max_version").first >= 1;
  const DLDevice place = request.dl_device.is_none()
                             ? place_of(array)
                             : to_place(request.dl_device, "__dlpack__: dl_device");
  if (place != kHost && !(is_cuda_memory(place) && place.device_id >= 0)) {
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
  if (versioned) return make_capsule<DLManagedTensorVersioned>(exported, place, stream, copied);
  if (!exported.writeable()) {
    fail<BufferError>(
        "__dlpack__: a legacy capsule cannot mark an array as read-only: pass max_version=(1, 0), "
        "or copy the array");
  }
  return make_capsule<DLManagedTensor>(exported, place, stream, copied);
}

nb::tuple export_dlpack_device(const Array& array) { return to_tuple(place_of(array)); }

ForeignMemory import_dlpack(nb::handle producer) {
  const DLDevice place = place_of(producer);
  require_usable(place);
  const nb::object method = producer.attr("__dlpack__");
  nb::object capsule;
  try {
    capsule = method(nb::arg("stream") = stream_for(place), nb::arg("max_version") = max_version(),
                     nb::arg("copy") = false);
  } catch (const nb::python_error& error) {
    // The standard's way to find a producer from before version 1.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = method(nb::arg("stream") = stream_for(place));
  }
  return consume(producer, capsule);
}

ForeignMemory import_dlpack_copy(nb::handle producer, bool may_move) {
  const DLDevice source = place_of(producer);
  if (!may_move) require_usable(source);
  const bool stays = is_usable(source);
  const nb::object capsule = producer.attr("__dlpack__")(
      nb::arg("stream") = stream_for(source), nb::arg("max_version") = max_version(),
      nb::arg("dl_device") = stays ? nb::object(nb::none()) : to_tuple(kHost),
      nb::arg("copy") = true);
  return consume(producer, capsule);
}

Device dlpack_device(nb::handle producer) {
  const DLDevice place = place_of(producer);
  // Only the address tells whose pinned or managed memory it is.
  if (place.device_type == kDLCUDAHost || place.device_type == kDLCUDAManaged)
    return import_dlpack(producer).device;
  return locate(place, nullptr, true).device;
}

}  // namespace striate::python
