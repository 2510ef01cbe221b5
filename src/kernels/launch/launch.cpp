#include "striate/launch.h"

#include "core/error.h"
#include "device/counters.h"
#include "device/process/threads.h"
#include "ir/lower.h"
#include "kernels/launch/binding.h"
#include "kernels/tracer/trace.h"
#include "runtime/queue/kernel_task.h"
#include "runtime/queue/scopes.h"
#include "striate/sharing.h"

namespace striate {
namespace {

using runtime::DeviceState;
using trace::Binding;

constexpr std::int64_t kMostGroups = INT32_MAX;
/// Bounds the variants of a kernel, since a size that is compiled in may differ at every launch.
constexpr std::size_t kMostVariants = 256;

/// A kernel as compiled for one signature, under some conditions.
struct Variant {
  DeviceState* device_state;
  trace::Signature signature;
  std::vector<trace::Condition> conditions;
  std::shared_ptr<device::Executable> executable = {};
  /// The launch words that it takes, in order.
  std::vector<int> used_words = {};
  /// Whether the kernel writes each array among the arguments.
  std::vector<bool> written = {};
  std::vector<std::string> names = {};
  trace::Reports* reports = nullptr;
  bool prints = false;
  bool may_fail = false;
  std::uint64_t number = 0;
  std::optional<std::int64_t> most_groups = {};
  KernelInfo info = {};

  bool serves(const DeviceState& device, const Binding& binding) const {
    return device_state == &device && signature == binding.signature &&
           std::all_of(conditions.begin(), conditions.end(),
                       [&](const auto& condition) { return condition.holds(binding.words); });
  }
};

/// The check of one launch, if its kernel can fail. The destructor lets the check be settled, even
/// if the launch was never made.
struct FaultCheck {
  FaultCheck(runtime::QueueState& queue, const Variant& variant) {
    if (!variant.may_fail) return;
    check =
        queue.device().checks().open(queue, [kernel = variant.number](const std::int64_t* slot) {
          return trace::read_fault(kernel, slot);
        });
  }
  ~FaultCheck() {
    if (check) check->recorded = true;
  }
  FaultCheck(const FaultCheck&) = delete;
  FaultCheck& operator=(const FaultCheck&) = delete;

  std::shared_ptr<runtime::Check> check;
};

void add_arrays(runtime::KernelTask& task, const std::string& name, const Variant& variant,
                std::span<const Argument> arguments) {
  std::size_t buffer = 0;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    if (variant.written[buffer] && !array->writeable()) {
      fail<ValueError>("kernel '{}' writes to {}, which is read-only; pass a copy", name,
                       variant.names[buffer]);
    }
    task.add_array(*array, variant.written[buffer++]);
  }
}

/// Every kernel takes a buffer for its prints and one for its fault, even if it uses neither.
void add_reports(runtime::KernelTask& task, const Variant& variant, const runtime::Check* check) {
  runtime::Storage& prints = variant.reports->storage();
  if (variant.prints && variant.reports->needs_copy()) {
    task.add_report(prints);
  } else {
    task.add_unordered({prints.memory});
  }
  if (check != nullptr) {
    task.add_report(*check->slot->storage(), check->slot->offset());
  } else {
    task.add_unordered({prints.memory});
  }
}

struct Prepared {
  std::shared_ptr<const Variant> variant;
  Binding binding;
};

/// Guards the variants of all kernels. It is never held while tracing, which may need the GIL.
std::mutex mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<mutex>();

}  // namespace

struct TracedKernel::Cache {
  std::string name;
  std::function<void(trace::Tracer&)> body;
  KernelOptions options;
  std::vector<std::shared_ptr<const Variant>> variants;
  std::atomic<bool> cooperative = false;

  ~Cache() {
    for (const auto& variant : variants)
      runtime::retire_code(*variant->device_state, variant->executable);
  }

  Prepared prepare(DeviceState& device, const Shape& range, std::span<const Argument> arguments,
                   const std::optional<Shape>& group) {
    while (true) {
      const bool must_divide = cooperative && !options.masked;
      Binding binding = trace::bind(
          device, range, trace::choose_group(name, device, range, group, must_divide), arguments);
      if (must_divide && !binding.signature.divisible) {
        fail<ValueError>(
            "kernel '{}': the range {} is not a multiple of the group {}, and its items cooperate. "
            "Round the range up, or declare the kernel masked",
            name, to_string(range), to_string(binding.signature.group));
      }
      std::shared_ptr<const Variant> variant = find(device, binding);
      if (!variant) variant = compile(device, binding);
      if (variant) return {std::move(variant), std::move(binding)};
    }
  }

  std::shared_ptr<const Variant> find(const DeviceState& device, const Binding& binding) {
    const std::lock_guard lock(mutex);
    for (auto variant = variants.rbegin(); variant != variants.rend(); ++variant) {
      if ((*variant)->serves(device, binding)) return *variant;
    }
    return nullptr;
  }

  /// Null if the kernel turns out to need a group that divides the range.
  std::shared_ptr<const Variant> compile(DeviceState& device, const Binding& binding) {
    device::Backend& backend = device.backend();
    const device::Target target = backend.user_target();
    trace::Traced traced = trace::trace(
        {name, options, binding.signature, binding.words, target, backend.info()}, body);
    if (traced.cooperative) cooperative = true;
    if (traced.cooperative && !options.masked && !binding.signature.divisible) return nullptr;

    const bool loops = reaches(traced.kernel, traced.kernel.body, ir::Code::For) ||
                       reaches(traced.kernel, traced.kernel.body, ir::Code::Loop);
    auto [kernel, used_words, local_bytes] = [&] {
      const BlockingRegion blocking;
      return ir::lower(std::move(traced.kernel), traced.lowering);
    }();
    if (!backend.is_host() &&
        std::ssize(used_words) + kernel.passed_buffers * target.words_per_buffer >
            target.argument_words) {
      fail<ValueError>(
          "kernel '{}': its arguments, with their shapes and strides, take more than the {} bytes "
          "that {} allows",
          name, 8 * target.argument_words, device.filter());
    }
    auto variant = std::make_shared<Variant>(
        Variant{&device, binding.signature, std::move(traced.conditions)});
    variant->used_words = std::move(used_words);
    variant->info.group = binding.signature.group;
    variant->info.local_bytes = local_bytes;
    for (const ir::Buffer& buffer : kernel.buffers) {
      variant->written.push_back(buffer.written);
      variant->names.push_back(buffer.label);
    }
    for (const trace::Sender& sender : traced.senders)
      (sender.kind == trace::Sender::Kind::Print ? variant->prints : variant->may_fail) = true;
    variant->number = trace::register_senders(std::move(traced.senders));

    const BlockingRegion blocking;
    variant->reports = &trace::Reports::of(device);
    variant->info.source = backend.source(kernel);
    variant->executable = std::move(backend.build({std::move(kernel)})[0]);
    ++device::counters().compiles;
    // A group that starts in the interpreter stays there, for as long as its loops may last.
    if (loops) variant->executable->expect_long_run();
    const device::Executable::Usage usage = variant->executable->usage();
    variant->info.registers = usage.registers;
    if (traced.has_grid_barrier) variant->most_groups = usage.max_groups;
    if (element_count(binding.signature.group) > usage.max_group_size.value_or(INT32_MAX)) {
      fail<ValueError>(
          "kernel '{}': the group {} is too large: {} runs at most {} of its items together", name,
          to_string(binding.signature.group), device.filter(), *usage.max_group_size);
    }
    std::unique_lock lock(mutex);
    variants.push_back(variant);
    if (variants.size() > kMostVariants) {
      const std::shared_ptr<const Variant> oldest = variants.front();
      variants.erase(variants.begin());
      lock.unlock();
      runtime::retire_code(*oldest->device_state, oldest->executable);
    }
    return variant;
  }
};

TracedKernel::TracedKernel(std::string name, std::function<void(trace::Tracer&)> body,
                           KernelOptions options)
    : cache_(std::make_shared<Cache>()) {
  cache_->name = std::move(name);
  cache_->body = std::move(body);
  cache_->options = options;
}

KernelInfo TracedKernel::inspect(const Shape& range, std::span<const Argument> arguments,
                                 const LaunchOptions& options) const {
  const CallScope call(options.queue, {});
  element_count(range);
  return cache_
      ->prepare(trace::device_state_for(cache_->name, arguments), range, arguments, options.group)
      .variant->info;
}

Event TracedKernel::launch(const Shape& range, std::span<const Argument> arguments,
                           const LaunchOptions& options) const {
  const CallScope call(options.queue, options.depends);
  const std::string& name = cache_->name;
  DeviceState& device = trace::device_state_for(name, arguments);
  if (element_count(range) == 0) {
    trace::choose_group(name, device, range, options.group, false);
    return runtime::unowned_queue(current_queue_state(device)).barrier();
  }
  auto [variant, binding] = cache_->prepare(device, range, arguments, options.group);
  if (const std::int64_t most = variant->most_groups.value_or(kMostGroups); binding.groups > most) {
    fail<ValueError>("kernel '{}': the range {} has {} groups, but {} runs at most {}{}", name,
                     to_string(range), binding.groups, device.filter(), most,
                     variant->most_groups ? " with a grid barrier" : "");
  }

  runtime::QueueState& queue = current_queue_state(device);
  runtime::KernelTask task(queue, name, variant->executable.get());
  add_arrays(task, name, *variant, arguments);
  const FaultCheck fault(queue, *variant);
  add_reports(task, *variant, fault.check.get());
  std::vector<std::uint64_t>& words = binding.words;
  words[0] =
      variant->number << 32 | (fault.check ? static_cast<std::uint32_t>(fault.check->serial()) : 0);
  for (std::size_t i = 0; i < variant->used_words.size(); ++i)
    words[i] = words[variant->used_words[i]];
  words.resize(variant->used_words.size());

  const auto bind = [&variant = variant, &binding = binding](std::vector<device::Pointer> buffers) {
    return [executable = variant->executable, groups = binding.groups, buffers = std::move(buffers),
            words = std::move(binding.words)](device::Stream& stream) {
      stream.launch(*executable, groups, buffers, words);
    };
  };
  const auto submit = [&] { return task.submit(std::cref(bind), fault.check); };
  Event event = variant->prints ? variant->reports->watch(std::cref(submit)) : submit();
  task.start(event);
  return event;
}

Array host_argument(const HostBuffer& buffer, DType dtype, Device device) {
  if (!device.state().backend().target().on_host_processor) {
    fail<ValueError>("a kernel on {} cannot use the host's memory; copy it there with asarray",
                     device.filter());
  }
  return wrap({.data = buffer.data,
               .dtype = dtype,
               .shape = buffer.shape,
               .strides = buffer.strides,
               .device = device,
               .kind = device.state().backend().is_host() ? MemoryKind::Device : MemoryKind::Shared,
               .writeable = buffer.writeable,
               .owner = buffer.owner});
}

}  // namespace striate
