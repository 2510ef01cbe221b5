#include "ops/primitives/sort.h"

#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "runtime/queue/kernel_task.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

Array as_bits(const Array& x) { return reinterpret(x, unsigned_type(itemsize(x.dtype()))); }

Array sort_on_host(const Array& keys, const SortOptions& options, bool positions) {
  device::SortJob job{keys.dtype(), keys.shape()[0], keys.shape()[1],
                      positions,    options.first,   options.last};
  Array result = scratch(keys, keys.shape(), positions ? DType::Int64 : keys.dtype());
  runtime::KernelTask task(current_queue_state(ops::device_state_of(keys)), "sort");
  task.add_array(keys, false);
  task.add_array(result, true);
  task.add_workspace(job.scratch_bytes());
  task.run([&](const std::vector<device::Pointer>& buffers) {
    job.in = buffers[0];
    job.out = buffers[1];
    job.scratch = buffers[2];
    return [job](device::Stream& stream) { stream.sort(job); };
  });
  return result;
}

Sorted sort_on_host(const Array& given, const SortOptions& options) {
  const Array keys = itemsize(given.dtype()) == 1 ? astype(given, DType::Int16) : given;
  if (!options.positions && !options.payload)
    return {asarray(sort_on_host(keys, options, false), {.dtype = given.dtype()}), {}};
  const Array order = sort_on_host(keys, options, true);
  return {options.keys ? std::optional(ops::take_trusted(given, order, 1)) : std::nullopt,
          options.payload ? ops::take_trusted(*options.payload, order, 1) : order};
}

}  // namespace

Value sort_key(Value bits, DType dtype) {
  const int width = 8 * itemsize(dtype);
  const Value x = convert(bits, width == 64 ? DType::UInt64 : DType::UInt32);
  const auto word = [&](std::uint64_t value) { return x.builder->constant_bits(x.type(), value); };
  const std::uint64_t top = std::uint64_t{1} << (width - 1);
  if (dtype == DType::Bool) return min(x, 1);
  if (is_integer(dtype)) return is_signed(dtype) ? x ^ word(top) : x;
  const int digits = width == 64 ? 52 : width == 32 ? 23 : 10;
  const Value size = x & word(top - 1);
  const Value number = select(x >= word(top), word(top) - size, word(top) + size);
  return select(size > word((top - 1) >> digits << digits), word(2 * top - 1), number);
}

Array from_sort_keys(const Array& keys, DType dtype) {
  const DType word = unsigned_type(itemsize(dtype));
  const Scalar top = Scalar(std::uint64_t{1} << (8 * itemsize(dtype) - 1)).with_dtype(word);
  const Array key = astype(keys, word);
  if (is_float(dtype)) return reinterpret(where(key >= top, key - top, (top - key) | top), dtype);
  return reinterpret(is_signed(dtype) ? key ^ top : key, dtype);
}

Sorted sort(Array keys, SortOptions options) {
  const device::Target target = target_of(keys);
  if (!target.simt) return sort_on_host(keys, options);
  const DType dtype = keys.dtype();
  const DType carried = options.payload ? options.payload->dtype() : DType::Int64;
  keys = as_bits(keys);
  if (options.payload) options.payload = as_bits(*options.payload);
  Sorted sorted = keys.shape()[1] <= bitonic_limit(target)
                      ? bitonic_sort(keys, dtype, options)
                      : radix_sort(std::move(keys), dtype, std::move(options));
  if (sorted.keys) sorted.keys = reinterpret(*sorted.keys, dtype);
  if (sorted.carried) sorted.carried = reinterpret(*sorted.carried, carried);
  return sorted;
}

}  // namespace striate::primitives
