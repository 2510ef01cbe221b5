#include "ops/recording/elements.h"

#include "core/error.h"
#include "ops/recording/record.h"

namespace striate::ops {
namespace {

using fusion::Single;

/// How to apply one operation to numbers of certain types. It touches no array, so it needs no
/// lock.
struct Recipe {
  std::uint32_t key;
  Single single;
  /// Null if the result needs an array.
  std::unique_ptr<device::Executable> kernel = {};
};

std::unique_ptr<Recipe> make_recipe(std::uint32_t key, runtime::DeviceState& device, Op op,
                                    std::span<const OperandType> types) {
  const auto [operands, result] = resolve(op, types, {});
  auto recipe = std::make_unique<Recipe>(
      Recipe{key, {fusion::Node::Kind::Apply, op, {}, result, 1, Single::Form::Repeated, result}});
  for (std::size_t i = 0; i < types.size(); ++i) {
    recipe->single.inputs[i] = {Single::Form::Constant,
                                types[i].weak ? operands[i] : types[i].dtype, operands[i]};
  }
  if (HostNumber::suits(result))
    recipe->kernel = std::move(device.backend().build({generate(recipe->single)})[0]);
  return recipe;
}

/// Recipes are kept for good. Null if the key's slots have all been taken by others.
const Recipe* recipe_for(std::uint32_t key, runtime::DeviceState& device, Op op,
                         std::span<const OperandType> types) {
  constexpr int kBits = 10;
  constexpr int kSlotsEach = 8;
  static constinit std::array<std::atomic<const Recipe*>, (1 << kBits) + kSlotsEach> table{};
  for (auto& slot : std::span(table).subspan(key * 0x9e37'79b9 >> (32 - kBits), kSlotsEach)) {
    const Recipe* kept = slot.load(std::memory_order_acquire);
    if (kept == nullptr) {
      std::unique_ptr<Recipe> fresh = make_recipe(key, device, op, types);
      if (slot.compare_exchange_strong(kept, fresh.get())) return fresh.release();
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
  const Recipe* recipe = recipe_for(key, *device, op, std::span(types).first(operands.size()));
  if (recipe == nullptr || recipe->kernel == nullptr) return false;

  Single::Words words{};
  int word = Single::kSizeWords;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto [number, scalar] = operands[i];
    const DType dtype = recipe->single.inputs[i].dtype;
    if (types[i].weak && is_integer(dtype) && is_integer(scalar->dtype()) && !scalar->fits(dtype))
      return false;
    const Constant value = number != nullptr ? number->value : to_constant(*scalar, dtype);
    words[word++] = value.re;
    if (is_complex(dtype)) words[word++] = value.im;
  }
  result = {device, recipe->single.result, {}};
  void* const output = &result.value;
  recipe->kernel->run_here(std::span(&output, 1), words.data());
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
