#include <bit>
#include <map>
#include <mutex>

#include "core/constant.h"
#include "core/error.h"
#include "device/counters.h"
#include "device/process/fork.h"
#include "kernels/launch/binding.h"
#include "runtime/queue/kernel_task.h"
#include "runtime/queue/scopes.h"
#include "striate/launch.h"

namespace striate {

using runtime::DeviceState;

struct RawKernel::Cache {
  struct Built {
    std::shared_ptr<device::Executable> executable;
    int max_group_size;
    device::Uses launches = {};
  };

  Cache(std::string source, std::string name, std::vector<std::string> options)
      : source(std::move(source)), name(std::move(name)), options(std::move(options)) {}
  ~Cache() {
    for (auto& [device, kernel] : built) {
      runtime::retire(std::move(kernel.executable), std::move(kernel.launches));
    }
  }

  Built& on(DeviceState& device) {
    const std::lock_guard lock(mutex);
    if (const auto found = built.find(&device); found != built.end()) return found->second;
    std::shared_ptr executable = device.backend().build_source(source, name, options);
    if (!executable) {
      fail<ValueError>(
          "{}: {} runs neither CUDA C nor OpenCL C; move the arrays to a CUDA or OpenCL device",
          name, device.filter());
    }
    ++device::counters().compiles;
    const int limit =
        executable->usage().max_group_size.value_or(device.backend().info().max_group_size);
    return built.emplace(&device, Built{std::move(executable), limit}).first->second;
  }

  const std::string source;
  const std::string name;
  const std::vector<std::string> options;
  device::FreedByFork<> mutex;
  std::map<DeviceState*, Built> built;
};

namespace {

constexpr int kMostAxes = 3;
constexpr int kDefaultGroupSize = 256;
/// CUDA's limit on a group's extent in z.
constexpr std::int64_t kDeepestDefaultGroup = 64;

void check_shapes(const std::string& name, const Shape& range, const RawLaunchOptions& options) {
  if (range.size() > kMostAxes ||
      std::ranges::any_of(range, [](auto extent) { return extent < 0; })) {
    fail<ValueError>("{}: the range is {}; expected up to {} extents, none negative", name,
                     to_string(range), kMostAxes);
  }
  const std::optional<Shape>& group = options.group;
  if (group && (group->size() != range.size() ||
                std::ranges::any_of(*group, [](auto extent) { return extent < 1; }))) {
    fail<ValueError>(
        "{}: the group is {}; expected a positive extent for each axis of the range {}", name,
        to_string(*group), to_string(range));
  }
  if (options.local_bytes < 0) {
    fail<ValueError>("{}: local_bytes is {}; expected 0 or more", name, options.local_bytes);
  }
}

Shape default_group(const DeviceState& device, const Shape& range, int max_group_size) {
  std::int64_t items_left = std::min(max_group_size, kDefaultGroupSize);
  const bool divides = device.backend().target().groups_divide_range;
  Shape group = range;
  for (int axis = range.size() - 1; axis >= 0; --axis) {
    if (range.size() == kMostAxes && axis == 0)
      items_left = std::min(items_left, kDeepestDefaultGroup);
    group[axis] = std::clamp<std::int64_t>(range[axis], 1, items_left);
    while (divides && range[axis] % group[axis] != 0) --group[axis];
    items_left /= group[axis];
  }
  return group;
}

device::Grid make_grid(const std::string& name, const Shape& range, const Shape& group,
                       int max_group_size) {
  device::Grid grid;
  std::int64_t items_left = max_group_size;
  for (int i = 0; i < range.size(); ++i) {
    const int axis = range.size() - 1 - i;
    if (group[axis] > items_left) {
      fail<ValueError>("{}: the group {} is too large: this kernel can have {} items in one", name,
                       to_string(group), max_group_size);
    }
    items_left /= group[axis];
    grid.group[i] = static_cast<int>(group[axis]);
    grid.groups[i] = range[axis] / group[axis] + (range[axis] % group[axis] != 0 ? 1 : 0);
  }
  return grid;
}

/// The bits of a float16, from the bits of the equal float32. The scaling changes the exponent's
/// bias to that of a float16.
std::uint64_t float16_bits(std::uint64_t single) {
  const float scaled = std::bit_cast<float>(static_cast<std::uint32_t>(single)) * 0x1p-112F;
  const auto bits = std::bit_cast<std::uint32_t>(scaled);
  return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff);
}

device::Parameter number_parameter(const Scalar& number) {
  const DType dtype = number.dtype();
  auto [re, im] = to_constant(number, dtype);
  if (dtype == DType::Float16) re = float16_bits(re);
  if (dtype == DType::Complex64) re |= im << 32;
  return {.buffer = {}, .words = {re, im}, .size = itemsize(dtype)};
}

/// The parameter's pointer is not known until the storage has memory.
device::Parameter array_parameter(const std::string& name, std::size_t position,
                                  const Array& array) {
  if (const Flags flags = array.flags(); !flags.c_contiguous && !flags.f_contiguous) {
    fail<ValueError>(
        "{}: argument {} must be contiguous, but has shape {} and strides {}; pass a copy", name,
        position, to_string(array.shape()), to_string(array.strides()));
  }
  return {.buffer = device::Pointer{}};
}

}  // namespace

RawKernel::RawKernel(std::string source, std::string name,
                     std::vector<std::string> compiler_options)
    : cache_(std::make_shared<Cache>(std::move(source), std::move(name),
                                     std::move(compiler_options))) {
  if (cache_->name.empty())
    fail<ValueError>("RawKernel: the name is empty; give that of the kernel in the source");
}

Event RawKernel::launch(const Shape& range, std::span<const Argument> arguments,
                        const RawLaunchOptions& options) const {
  const std::string& name = cache_->name;
  check_shapes(name, range, options);
  const CallScope call(options.queue, options.depends);
  DeviceState& device = trace::device_state_for(name, arguments);
  runtime::QueueState& queue = runtime::current_queue_state(device);

  std::vector<device::Parameter> parameters;
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument)) {
      parameters.push_back(array_parameter(name, parameters.size(), *array));
    } else {
      parameters.push_back(number_parameter(std::get<Scalar>(argument)));
    }
  }

  const BlockingRegion blocking;
  Cache::Built& kernel = cache_->on(device);
  const Shape group = options.group.value_or(default_group(device, range, kernel.max_group_size));
  device::Grid grid = make_grid(name, range, group, kernel.max_group_size);
  grid.local_bytes = options.local_bytes;
  kernel.executable->check(parameters);
  if (std::ranges::count(range, 0) > 0) return runtime::unowned_queue(queue).barrier();

  runtime::KernelTask task(queue, name, kernel.executable.get());
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument))
      task.add_array(*array, array->writeable());
  }
  Event event = task.submit([&](const std::vector<device::Pointer>& buffers) {
    auto buffer = buffers.begin();
    for (device::Parameter& parameter : parameters) {
      if (parameter.buffer) parameter.buffer = *buffer++;
    }
    return [executable = kernel.executable, grid, parameters = std::move(parameters)](
               device::Stream& stream) { stream.launch_source(*executable, grid, parameters); };
  });
  {
    const std::lock_guard lock(cache_->mutex);
    kernel.launches.read({&queue.channel(), queue.channel().last_tick()});
  }
  task.start(event);
  return event;
}

}  // namespace striate
