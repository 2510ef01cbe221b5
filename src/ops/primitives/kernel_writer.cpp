#include "ops/primitives/kernel_writer.h"

#include "core/error.h"
#include "fusion/strategy.h"
#include "ops/recording/record.h"
#include "runtime/queue/kernel_task.h"

namespace striate::primitives {

using ir::part_count;

/// A CPU takes about as long to interpret this many iterations of a scalar loop as to compile it.
constexpr std::int64_t kLongLoop = 1 << 19;

Number Buffer::load(Value index, Value mask) const {
  Number number{dtype, {}};
  const int parts = part_count(dtype);
  for (int i = 0; i < parts; ++i)
    part(number, i) = ir::from_memory(builder->load(id, index * parts + i, mask), dtype);
  return number;
}

void Buffer::store(Value index, const Number& number, Value mask) const {
  const Number stored = cast(number, dtype);
  const int parts = part_count(dtype);
  for (int i = 0; i < parts; ++i)
    builder->store(id, index * parts + i, ir::to_memory(part(stored, i), dtype), mask);
}

KernelWriter::KernelWriter(const Launch& launch, const device::Target& target)
    : builder(fmt::format("striate_{}", launch.name), target.simt ? fusion::group_size(target) : 0),
      target(target),
      form_(launch.form) {
  builder.kernel().interprets_slowly = true;
  for (const std::optional<Array>& array : launch.arrays) {
    buffers_.push_back(
        array ? Buffer{&builder, builder.buffer(ir::memory_type(array->dtype())), array->dtype()}
              : Buffer{});
  }
  for (int i = 0; i < launch.words.size(); ++i) words_.push_back(builder.argument(DType::Int64));
  count_ = builder.argument(DType::Int64);
  grain_ = builder.argument(DType::Int64);
}

Value KernelWriter::integer(std::int64_t value, DType type) {
  return builder.constant_bits(type, static_cast<std::uint64_t>(value));
}

void KernelWriter::each(const std::function<void(Value, Value)>& body) {
  const Value group = builder.group_id(DType::Int64);
  if (target.simt) {
    const Value item = group * builder.kernel().group_size + builder.item_id(DType::Int64);
    return body(item, item < count_);
  }
  if (form_ == Form::Few) return body(group, {});
  const Value first = group * grain_;
  builder.lanes(min(grain_, count_ - first),
                [&](Value lane) { body(first + convert(lane, DType::Int64), {}); });
}

WriteDetector::WriteDetector(const Array& array)
    : storage_(*array.storage()), version_(storage_.version) {}
bool WriteDetector::disturbed() const { return storage_.version != version_; }

device::Target target_of(const Array& array) {
  return ops::device_state_of(array).backend().target();
}

Array scratch(const Array& beside, const Shape& shape, DType dtype) {
  return make_array(ops::device_state_of(beside), Layout::c_order(shape), dtype);
}

void run(const Launch& launch, const std::function<void(KernelWriter&)>& generate) {
  const Array& any = **std::ranges::find_if(launch.arrays, &std::optional<Array>::has_value);
  runtime::DeviceState& device = ops::device_state_of(any);
  const device::Target target = target_of(any);
  Hasher key;
  key.add(launch.name.data(), launch.name.size());
  key.add(launch.variant.begin(), launch.variant.size());
  key.add_each(launch.form, target.simt, launch.words.size());
  for (const std::optional<Array>& array : launch.arrays)
    key.add_each(array ? static_cast<int>(array->dtype()) : -1);
  const runtime::Primitive& kernel = [&]() -> const runtime::Primitive& {
    const runtime::DeviceLock lock(device);
    return device.plans().primitive(key.digest(), [&] {
      KernelWriter writer(launch, target);
      generate(writer);
      return std::move(writer.builder).finish();
    });
  }();

  runtime::KernelTask task(current_queue_state(device), launch.name, kernel.executable.get());
  auto written = kernel.written.begin();
  for (const std::optional<Array>& array : launch.arrays) {
    if (!array) continue;
    task.add_array(*array, *written++, launch.guarded);
    if (launch.form == Form::Few && array->size() >= kLongLoop)
      kernel.executable->expect_long_run();
  }
  std::vector<std::uint64_t> words(launch.words.begin(), launch.words.end());
  words.push_back(launch.count);
  words.push_back(launch.grain);
  const std::int64_t per_group = launch.form == Form::Groups ? 1
                                 : target.simt               ? fusion::group_size(target)
                                 : launch.form == Form::Few  ? 1
                                                             : launch.grain;
  const auto bind = [&](std::vector<device::Pointer> buffers) {
    return [&kernel, groups = ceil_div(launch.count, per_group), buffers = std::move(buffers),
            words = std::move(words)](device::Stream& stream) {
      stream.launch(*kernel.executable, groups, buffers, words);
    };
  };
  task.run(std::cref(bind));
}

}  // namespace striate::primitives
