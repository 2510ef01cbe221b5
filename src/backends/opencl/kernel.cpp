#include "backends/opencl/kernel.h"

#include "backends/opencl/program.h"
#include "codegen/opencl.h"
#include "codegen/ptx.h"
#include "core/error.h"
#include "device/counters.h"
#include "device/disk_cache.h"

namespace striate::opencl {
namespace {

/// ROCm refuses a launch of 2^32 items, and NVIDIA's driver one of 2^31 groups.
constexpr std::int64_t kMostItems = 1 << 30;

/// Whether a fence must order accesses beyond a group.
bool needs_wide_fence(const ir::Kernel& kernel) {
  bool found = false;
  walk(kernel, kernel.body, [&](ir::Id id) {
    const ir::Instruction& each = kernel[id];
    found |=
        each.code == ir::Code::Fence && static_cast<ir::Scope>(each.attribute) != ir::Scope::Group;
  });
  return found;
}

void require_support(const Properties& properties, const ir::Kernel& kernel) {
  const DeviceInfo& info = properties.info;
  if (!info.has("float64") && codegen::uses_float64(kernel)) {
    fail<TypeError>(
        "opencl:{} ({}) has no float64, which this operation computes in, as complex64 math "
        "functions do: move the arrays to another device",
        info.index, info.name);
  }
  if (!info.has("atomic64") && codegen::uses_atomic64(kernel)) {
    fail<TypeError>(
        "{}: opencl:{} ({}) has no 64-bit atomics; use a dtype of 32 bits, or another device",
        kernel.name, info.index, info.name);
  }
  if (properties.dialect.fences == codegen::OpenclDialect::Fences::None &&
      needs_wide_fence(kernel)) {
    fail<TypeError>(
        "{}: opencl:{} ({}) has no fence that covers more than a group; give fences and ordered "
        "atomics the scope \"group\", or use another device",
        kernel.name, info.index, info.name);
  }
  const device::Target& target = properties.target;
  const std::int64_t words =
      kernel.passed_buffers * target.words_per_buffer + std::ssize(kernel.arguments);
  if (words > target.argument_words) {
    fail<DeviceError>(
        "opencl:{} ({}) takes {} kernel arguments, and one operation needs {}: use fewer axes",
        info.index, info.name, target.argument_words, words);
  }
}

Owned<cl_program> compile_cached(const Context& context, const std::string& source,
                                 const std::string& options) {
  const Digest key = Digest::of(context.properties().compiler_identity + source);
  if (const std::optional<std::string> binary = device::cache_read(key)) {
    if (Owned<cl_program> program = load(context, *binary, options)) {
      ++device::counters().disk_hits;
      return program;
    }
  }
  Owned<cl_program> program = compile(context, source, options);
  ++device::counters().compiler_runs;
  std::string binary = binary_of(program.get());
  // NVIDIA's binaries are PTX.
  if (codegen::may_lose_sign(binary)) {
    program = compile(context, source, options + " -cl-opt-disable");
    binary = binary_of(program.get());
  }
  if (!binary.empty()) device::cache_write(key, binary);
  return program;
}

}  // namespace

Kernel::Kernel(const Context& context, const ir::Kernel& kernel)
    : context_(context),
      name_(kernel.name),
      group_size_(kernel.group_size),
      word_types_(kernel.arguments) {
  const Properties& properties = context.properties();
  require_support(properties, kernel);
  walk(kernel, kernel.body, [&](ir::Id id) {
    const ir::Instruction& each = kernel[id];
    if (each.code == ir::Code::Atomic && kernel.buffers[each.attribute].local_size == 0 &&
        !properties.without_atomics.empty())
      atomic_buffers_.push_back(each.attribute);
  });
  const bool scoped = codegen::uses_scoped_atomics(kernel, properties.dialect);
  const device::HoldExit hold;
  const Owned<cl_program> program =
      compile_cached(context, codegen::print_opencl(kernel, properties.dialect),
                     scoped ? properties.scoped_build_options : properties.build_options);
  handle_.reset(api().clCreateKernel.create(program.get(), kernel.name.c_str()));
}

Kernel::Usage Kernel::usage() const { return usage_of(context_, handle_.get()); }

void Kernel::launch(cl_command_queue queue, std::int64_t groups,
                    std::span<const device::Pointer> buffers,
                    std::span<const std::uint64_t> words) {
  ensure(words.size() == word_types_.size(), "a launch passes all of its kernel's words");
  require_atomics(buffers);
  const std::int64_t most = kMostItems / static_cast<std::int64_t>(group_size_);
  for (std::int64_t first = 0; first < groups; first += most)
    context_.retry([&] { enqueue(queue, first, std::min(most, groups - first), buffers, words); });
}

void Kernel::require_atomics(std::span<const device::Pointer> buffers) const {
  const Properties& properties = context_.properties();
  for (const std::size_t number : atomic_buffers_) {
    const std::optional<MemoryKind> kind = context_.kind_of(buffers[number].block);
    if (!kind || std::ranges::count(properties.without_atomics, *kind) == 0) continue;
    fail<TypeError>(
        "{}: opencl:{} ({}) has no atomics in memory of kind {}; use an array in device memory",
        name_, properties.info.index, properties.info.name,
        *kind == MemoryKind::Host ? "host" : "shared");
  }
}

void Kernel::enqueue(cl_command_queue queue, std::int64_t first_group, std::int64_t groups,
                     std::span<const device::Pointer> buffers,
                     std::span<const std::uint64_t> words) {
  const Api& cl = api();
  const std::lock_guard lock(mutex_);
  cl_uint index = 0;
  for (const device::Pointer buffer : buffers) {
    context_.pass(handle_.get(), index++, buffer);
    if (context_.properties().dialect.offsets) {
      cl.clSetKernelArg.checked(handle_.get(), index++, sizeof buffer.offset, &buffer.offset);
    }
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    cl.clSetKernelArg.checked(handle_.get(), index++, itemsize(word_types_[i]), &words[i]);
  }
  if (first_group != first_group_) {
    cl.clSetKernelArg.checked(handle_.get(), index, sizeof first_group, &first_group);
    first_group_ = first_group;
  }
  const std::size_t items = groups * group_size_;
  cl.clEnqueueNDRangeKernel.checked(queue, handle_.get(), 1, nullptr, &items, &group_size_, 0,
                                    nullptr, nullptr);
}

}  // namespace striate::opencl
