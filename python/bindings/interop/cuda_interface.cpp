#include "bindings/interop/cuda_interface.h"

#include <string>

#include "bindings/array/array_object.h"
#include "bindings/casters.h"
#include "bindings/interop/addresses.h"
#include "bindings/interop/buffer_protocol.h"
#include "bindings/interop/owner.h"
#include "bindings/interop/sharing.h"
#include "core/error.h"

namespace striate::python {
namespace {

constexpr const char* kName = "__cuda_array_interface__";
constexpr int kVersion = 3;

/// The driver orders the legacy stream, which the default queue uses, against per-thread ones.
bool follows_default_queue(std::int64_t stream) {
  return stream == kLegacyStream || stream == kPerThreadStream;
}

/// A producer's dictionary. Nothing in it is trusted.
class Entries {
 public:
  explicit Entries(nb::object dictionary) : dictionary_(std::move(dictionary)) {
    if (!nb::isinstance<nb::dict>(dictionary_)) {
      fail<BufferError>("{}: expected a dict, not {}", kName, class_name(dictionary_));
    }
  }

  /// The entry for `key`, or None if it is absent.
  nb::object operator[](const char* key) const { return dictionary_.attr("get")(key); }

  [[noreturn]] void refuse(const char* key, const char* expected) const {
    fail<BufferError>("{}: '{}' must be {}, not {}", kName, key, expected,
                      nb::repr((*this)[key]).c_str());
  }

  std::int64_t integer(const char* key) const {
    return integer_in(key, (*this)[key], "an integer");
  }

  Dims integers(const char* key) const {
    constexpr const char* kExpected = "a tuple of integers";
    Dims result;
    for (const nb::handle item : items(key, kExpected)) {
      result.push_back(integer_in(key, item, kExpected));
    }
    return result;
  }

  DType dtype() const {
    const nb::object text = (*this)["typestr"];
    for (int i = 0; i < kDTypeCount; ++i) {
      const auto dtype = static_cast<DType>(i);
      // Some producers give single bytes a byte order.
      const std::string code = nb::cast<std::string>(dtype_object(dtype).attr("str")).substr(1);
      for (const char* order : {"<", "=", "|"}) {
        if (text.equal(nb::cast(order + code))) return dtype;
      }
    }
    refuse("typestr", "that of a number in native byte order");
  }

  /// The address, and whether it is read-only.
  std::pair<std::int64_t, bool> data() const {
    constexpr const char* kExpected = "a pair of an address and a read-only flag";
    const nb::tuple pair = items("data", kExpected);
    if (pair.size() != 2) refuse("data", kExpected);
    return {integer_in("data", pair[0], kExpected), static_cast<bool>(nb::bool_(pair[1]))};
  }

 private:
  nb::tuple items(const char* key, const char* expected) const {
    const nb::object value = (*this)[key];
    if (!nb::isinstance<nb::tuple>(value) && !nb::isinstance<nb::list>(value)) {
      refuse(key, expected);
    }
    return nb::tuple(value);
  }

  std::int64_t integer_in(const char* key, nb::handle object, const char* expected) const {
    if (PyIndex_Check(object.ptr()) == 0) refuse(key, expected);
    return to_integer<BufferError>(object, "__cuda_array_interface__: the integer");
  }

  nb::object dictionary_;
};

PointerOwner locate(std::int64_t address, const ForeignLayout& layout) {
  if (layout.empty()) {
    return {is_cuda(default_device()) ? default_device() : Device("cuda"), MemoryKind::Device};
  }
  return require_cuda_memory(kName, reinterpret_cast<const void*>(address), layout);
}

/// What a producer's dictionary describes, once it has been checked.
struct Offer {
  ForeignMemory memory;
  /// The producer's stream, if there is work to wait for.
  std::optional<std::int64_t> stream;
};

std::optional<Offer> read_offer(nb::handle object) {
  PyObject* dictionary = PyObject_GetAttrString(object.ptr(), kName);
  if (dictionary == nullptr && PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
    PyErr_Clear();
    return {};
  }
  const Entries entries(checked(dictionary));
  const std::int64_t version = entries.integer("version");
  if (version < 0 || version > kVersion) entries.refuse("version", "from 0 to 3");
  if (!entries["mask"].is_none()) entries.refuse("mask", "None");

  std::optional<std::int64_t> stream;
  if (!entries["stream"].is_none()) stream = entries.integer("stream");
  if (stream && *stream <= 0) entries.refuse("stream", "None, 1, 2 or the handle of a stream");

  std::optional<Dims> strides;
  if (!entries["strides"].is_none()) strides = entries.integers("strides");
  const DType dtype = entries.dtype();
  const ForeignLayout layout(kName, dtype, entries.integers("shape"), strides, 1);
  const auto [address, read_only] = entries.data();
  const PointerOwner place = locate(address, layout);
  return Offer{{.data = reinterpret_cast<void*>(address),
                .dtype = dtype,
                .shape = layout.shape,
                .strides = layout.strides,
                .device = place.device,
                .kind = place.kind,
                .writeable = !read_only},
               stream};
}

}  // namespace

void order_consumer(Device device, std::int64_t stream) {
  Queue consumer = device.default_queue();
  if (!follows_default_queue(stream)) {
    consumer = Queue::wrap(device, stream);
    consumer.barrier({device.default_queue().barrier()});
  }
  // The wait must have reached the driver before the consumer submits anything.
  consumer.native_handle();
}

nb::dict export_cuda_interface(nb::handle self, const Array& array) {
  if (!is_cuda(array.device())) {
    PyErr_Format(PyExc_AttributeError, "%s: the memory is on %s, not on a CUDA device", kName,
                 array.device().filter().c_str());
    throw nb::python_error();
  }
  // PyTorch refuses read-only memory, so a value gives a copy. Consumers keep only `self` alive.
  const Array exported = is_value(self) ? copy(array) : array;
  if (is_value(self)) nb::keep_alive_obj(self, wrap(Array(exported)));
  nb::dict entries = array_interface(exported);
  order_consumer(array.device(), kLegacyStream);
  entries["stream"] = kLegacyStream;
  return entries;
}

std::optional<ForeignMemory> import_cuda_interface(nb::handle object) {
  std::optional<Offer> offer = read_offer(object);
  if (!offer) return {};
  ForeignMemory& memory = offer->memory;
  memory.owner = keep_alive(object);
  if (offer->stream && !follows_default_queue(*offer->stream)) {
    const Queue producer = Queue::wrap(memory.device, *offer->stream, memory.owner);
    memory.device.default_queue().barrier({producer.barrier()});
    memory.device.default_queue().native_handle();
  }
  return std::move(memory);
}

std::optional<Device> cuda_interface_device(nb::handle object) {
  const std::optional<Offer> offer = read_offer(object);
  return offer ? std::optional(offer->memory.device) : std::nullopt;
}

}  // namespace striate::python
