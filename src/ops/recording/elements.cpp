#include "ops/recording/elements.h"

#include "core/error.h"
#include "ops/recording/record.h"

namespace striate::ops {
namespace {

using fusion::Single;

/// The resolved dtypes and the kernel of one operation on numbers of certain types. It is
/// immutable, so that arithmetic on numbers takes no lock.
struct Promotion {
  std::uint32_t key;
  Single single;
  /// Shares ownership of the device's kernel for `single`. Null if the result needs an array.
  runtime::SingleCache::Kernel kernel = {};
};

/// Null if the device's lock is taken, since arithmetic on numbers must not wait for it.
std::unique_ptr<Promotion> promote(std::uint32_t key, runtime::DeviceState& device, Op op,
                                   std::span<const OperandType> types) {
  const auto [operands, result] = resolve(op, types, {});
  Single single{fusion::Node::Kind::Apply, op, {}, result, 1, Single::Form::Repeated, result};
  for (std::size_t i = 0; i < types.size(); ++i) {
    single.inputs[i] = {Single::Form::Constant, types[i].weak ? operands[i] : types[i].dtype,
                        operands[i]};
  }
  if (!HostNumber::suits(result)) return std::make_unique<Promotion>(Promotion{key, single});
  const std::unique_lock lock(device.mutex(), std::try_to_lock);
  if (!lock) return nullptr;
  return std::make_unique<Promotion>(Promotion{key, single, device.plans().singles().get(single)});
}

/// Looks up a promotion, or adds one that is never freed. Null if other keys have taken all its
/// slots, or if it is new and the device's lock is taken.
const Promotion* promotion_for(std::uint32_t key, runtime::DeviceState& device, Op op,
                               std::span<const OperandType> types) {
  constexpr int kBits = 10;
  constexpr int kSlotsEach = 8;
  static constinit std::array<std::atomic<const Promotion*>, (1 << kBits) + kSlotsEach> table{};
  for (auto& slot : std::span(table).subspan(key * 0x9e37'79b9 >> (32 - kBits), kSlotsEach)) {
    const Promotion* kept = slot.load(std::memory_order_acquire);
    if (kept == nullptr) {
      std::unique_ptr<Promotion> fresh = promote(key, device, op, types);
      if (!fresh || slot.compare_exchange_strong(kept, fresh.get())) return fresh.release();
    }
    if (kept->key == key) return kept;
  }
  return nullptr;
}

std::int64_t offset_of(const Array& x, std::span<const std::int64_t> position) {
  const std::int64_t* extents = x.layout()->shape().begin();
  const std::int64_t* strides = x.layout()->strides().begin();
  std::int64_t shift = 0;
  for (int axis = 0; axis < std::ssize(position); ++axis)
    shift += wrap_position(position[axis], axis, extents[axis]) * strides[axis];
  return x.offset() + shift * itemsize(x.dtype());
}

}  // namespace

void refuse_position(std::int64_t position, int axis, std::int64_t extent) {
  fail<IndexError>("index {} is out of bounds for axis {} with size {}", position, axis, extent);
}

bool try_read(const Array& x, std::span<const std::int64_t> position, HostNumber& number) {
  if (!HostNumber::suits(x.dtype()) || x.storage()->kind != MemoryKind::Device) return false;
  number.device = &device_state_of(x);
  number.dtype = x.dtype();
  const std::int64_t offset = offset_of(x, position);
  return current_queue_state(device_state_of(x)).at_once([&](runtime::Immediate& immediate) {
    return immediate.read(*x.storage(), offset, number);
  });
}

bool try_write(const Array& x, std::span<const std::int64_t> position, const HostNumber& number) {
  if (!x.writeable() || number.dtype != x.dtype() || number.device != &device_state_of(x))
    return false;
  const std::int64_t offset = offset_of(x, position);
  return current_queue_state(device_state_of(x)).at_once([&](runtime::Immediate& immediate) {
    return immediate.write(*x.storage(), offset, number);
  });
}

bool try_apply(Op op, std::span<const NumberOperand> operands, HostNumber& result) {
  std::array<OperandType, Single::kMostInputs> types{};
  runtime::DeviceState* device = nullptr;
  auto key = static_cast<std::uint32_t>(op);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto [number, scalar] = operands[i];
    types[i].dtype = number != nullptr ? number->dtype : scalar->dtype();
    types[i].weak = number == nullptr && scalar->weak();
    key |= (static_cast<std::uint32_t>(types[i].dtype) << 1 | (types[i].weak ? 1 : 0))
           << (10 + 7 * i);
    if (number == nullptr) continue;
    if (device != nullptr && device != number->device) return false;
    device = number->device;
  }
  // `apply` has more to check for a power.
  if (op == Op::Pow || device->backend().immediate_mode() == device::ImmediateMode::Never)
    return false;
  const Promotion* promotion =
      promotion_for(key, *device, op, std::span(types).first(operands.size()));
  if (promotion == nullptr || promotion->kernel == nullptr) return false;

  Single::Words words{};
  int word = Single::kSizeWords;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto [number, scalar] = operands[i];
    const DType dtype = promotion->single.inputs[i].dtype;
    if (types[i].weak && is_integer(dtype) && is_integer(scalar->dtype()) && !scalar->fits(dtype))
      return false;
    const Constant value = number != nullptr ? number->value : to_constant(*scalar, dtype);
    words[word++] = value.re;
    if (is_complex(dtype)) words[word++] = value.im;
  }
  result = {device, promotion->single.result, {}};
  void* const output = &result.value;
  promotion->kernel->run_here(std::span(&output, 1), words.data());
  return true;
}

Array to_array(const HostNumber& number) {
  Array array = make_array(*number.device, Layout::of_scalar(), number.dtype);
  runtime::Storage& storage = *array.storage();
  std::memcpy(storage.value.data(), &number.value, sizeof number.value);
  storage.holds_value.store(true, std::memory_order_release);
  return array;
}

}  // namespace striate::ops
