#include "backends/opencl/kernel.h"

#include "backends/opencl/program.h"
#include "codegen/opencl.h"
#include "codegen/ptx.h"
#include "core/error.h"
#include "device/counters.h"
#include "device/disk_cache.h"

namespace striate::opencl {
namespace {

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
  const device::Target& target = properties.target;
  const std::int64_t words =
      kernel.passed_buffers * target.words_per_buffer + std::ssize(kernel.arguments);
  if (words > target.argument_words) {
    fail<DeviceError>(
        "opencl:{} ({}) takes {} kernel arguments, and one operation needs {}: use fewer axes",
        info.index, info.name, target.argument_words, words);
  }
}

Owned<cl_program> compile_cached(const Context& context, const std::string& source) {
  const std::string& options = context.properties().build_options;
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
    : context_(context), group_size_(kernel.group_size), word_types_(kernel.arguments) {
  require_support(context.properties(), kernel);
  const device::HoldExit hold;
  const Owned<cl_program> program =
      compile_cached(context, codegen::print_opencl(kernel, context.properties().dialect));
  handle_.reset(api().clCreateKernel.create(program.get(), kernel.name.c_str()));
}

Kernel::Usage Kernel::usage() const { return usage_of(context_, handle_.get()); }

void Kernel::launch(cl_command_queue queue, std::int64_t groups,
                    std::span<const device::Pointer> buffers,
                    std::span<const std::uint64_t> words) {
  ensure(words.size() == word_types_.size(), "a launch passes all of its kernel's words");
  if (groups == 0) return;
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
  const std::size_t items = groups * group_size_;
  cl.clEnqueueNDRangeKernel.checked(queue, handle_.get(), 1, nullptr, &items, &group_size_, 0,
                                    nullptr, nullptr);
}

}  // namespace striate::opencl
