#pragma once

#include <string_view>

#include "runtime/queue/scopes.h"
#include "striate/creation.h"
#include "striate/reduction.h"

namespace striate {
struct ApplyOptions;
using runtime::ordered;
}  // namespace striate

/// What the library's functions share: making views and results, and putting nodes on a tape.
namespace striate::ops {

inline runtime::DeviceState& device_state_of(const Array& array) {
  return *array.storage()->device;
}

/// The state of this device, or else of the default one.
inline runtime::DeviceState& device_state_for(const std::optional<Device>& device) {
  return (device ? *device : default_device()).state();
}

/// Another view of the same storage, `shift` elements further on.
Array view(const Array& base, const Shape& shape, const Dims& strides, std::int64_t shift = 0);

/// The dtype of an array made from this operand alone: an integer above int64's range gives uint64.
DType own_dtype(const Operand& operand);

/// Resolves an order to C or F. `A`, in which NumPy makes an edited copy, gives F only if `like` is
/// F-contiguous and not C-contiguous.
Order plain_order(const Array& like, Order order = Order::A);

/// The layout of a new array like `like`.
LayoutRef layout_like(const Array& like, Order order);

/// Where an elementwise operation puts its result: `out`, once it is known to fit, or a new array.
/// Throws unless the operands are on one device and broadcast.
Array result_for(std::string_view operation, std::span<const Operand> operands, DType dtype,
                 const std::optional<Array>& out, Casting casting = Casting::SameKind);

/// The result of an elementwise operation on the operands, put where `out`, `where` and `order`
/// say.
Array place_result(std::string_view operation, const Array& value,
                   std::span<const Operand> operands, const ApplyOptions& options);

/// Records `node` with the operands cast to `types`. They must broadcast to the output's shape, and
/// may overlap it.
void record_map(const fusion::Node& node, std::span<const Operand> operands,
                std::span<const DType> types, const Array& output,
                const fusion::FunctionRef* function = nullptr);
void record_copy(const Operand& value, const Array& output);
/// Records a gather or a search. `table` is the view that its offsets start from, with the shape of
/// the output, and `reach` covers all that it may read.
void record_lookup(const fusion::Node& node, std::span<const Operand> operands,
                   std::span<const DType> types, const Array& table, const Array& reach,
                   const Array& output);

/// A complex array from two real ones of one shape and dtype.
Array from_parts(const Array& re, const Array& im);

/// 0, 1, ..., count - 1 as int64.
Array positions(runtime::DeviceState& device, std::int64_t count);

void require_writeable(std::string_view operation, const Array& array);
void require_same_device(std::string_view operation, const Array& a, const Array& b);
void require_cast(std::string_view operation, DType from, DType to,
                  Casting casting = Casting::SameKind);
/// Throws ValueError if an exponent of an integer power is negative. For an array of signed
/// integers it waits for the device.
void require_natural(const Operand& exponent);

/// The axes that a reduction of x takes.
Dims reduced_axes(std::string_view operation, const Array& x, const Axes& axes);
/// A `where` argument, broadcast to the shape.
Array mask_for(std::string_view operation, const Array& where, const Shape& shape);

/// Stores a finished result in the caller's `out`, if there is one, and returns where it is.
Array deliver(std::string_view operation, Array result, const std::optional<Array>& out);

}  // namespace striate::ops
