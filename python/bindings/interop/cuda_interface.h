#pragma once

#include <cstdint>
#include <optional>

#include "bindings/module.h"
#include "striate/sharing.h"

// `__cuda_array_interface__`, version 3, and the order of CUDA streams at any exchange.
namespace striate::python {

inline bool is_cuda(Device device) { return device.info().backend == "cuda"; }

/// DLPack and the CUDA array interface both write a stream as its handle, with small numbers for
/// the default ones.
inline constexpr std::int64_t kLegacyStream = 1;
inline constexpr std::int64_t kPerThreadStream = 2;

/// Makes later work on a consumer's stream wait for what has been exported from `device`.
void order_consumer(Device device, std::int64_t stream);

/// The dictionary for the object `self`, which holds `array`. The storage is shared from then on.
/// Raises AttributeError off CUDA, since consumers probe with `hasattr`.
nb::dict export_cuda_interface(nb::handle self, const Array& array);

/// The memory of an object that has the attribute. Our later work waits for the producer's stream.
std::optional<ForeignMemory> import_cuda_interface(nb::handle object);

/// The device of the memory that `import_cuda_interface` would give. No stream is made to wait.
std::optional<Device> cuda_interface_device(nb::handle object);

}  // namespace striate::python
