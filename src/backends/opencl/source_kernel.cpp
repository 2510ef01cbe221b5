#include "backends/opencl/source_kernel.h"

#include <algorithm>

#include "backends/opencl/program.h"
#include "core/error.h"
#include "device/counters.h"
#include "device/disk_cache.h"

namespace striate::opencl {
namespace {

constexpr char kBuffer = 'b';
constexpr char kLocal = 'l';
constexpr char kNumber = 'n';

/// A letter for the kind of each parameter. Drivers need answer this query only for a program that
/// they have compiled from source.
std::string signature_of(cl_kernel kernel) {
  std::string signature;
  const auto count = query<cl_uint>(api().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i) {
    switch (query<cl_uint>(api().clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER)) {
      case CL_KERNEL_ARG_ADDRESS_LOCAL: signature += kLocal; break;
      case CL_KERNEL_ARG_ADDRESS_PRIVATE: signature += kNumber; break;
      default: signature += kBuffer;
    }
  }
  return signature;
}

}  // namespace

SourceKernel::SourceKernel(const Context& context, const std::string& source, std::string name,
                           const std::vector<std::string>& options)
    : context_(context), name_(std::move(name)) {
  std::string all = "-cl-kernel-arg-info";
  for (const std::string& option : options) all += ' ' + option;
  const device::HoldExit hold;
  const Digest key = Digest::of(
      fmt::format("{}{}\n{}\n{}", context.properties().compiler_identity, all, name_, source));
  if (const auto entry = device::cache_read(key); entry && load_entry(*entry, all)) {
    ++device::counters().disk_hits;
    return;
  }
  const Owned<cl_program> program = compile(context, source, all, name_);
  ++device::counters().compiler_runs;
  create_kernel(program.get());
  signature_ = signature_of(handle_.get());
  // The cache would miss a change in a header.
  if (source.find("include") != std::string::npos) return;
  if (const std::string binary = binary_of(program.get()); !binary.empty()) {
    device::cache_write(key, signature_ + '\n' + binary);
  }
}

bool SourceKernel::load_entry(const std::string& entry, const std::string& options) {
  const std::size_t end = entry.find('\n');
  const Owned<cl_program> program = load(context_, entry.substr(end + 1), options);
  if (!program) return false;
  create_kernel(program.get());
  signature_ = entry.substr(0, end);
  return true;
}

void SourceKernel::create_kernel(cl_program program) {
  cl_int status = CL_SUCCESS;
  handle_.reset(api().clCreateKernel(program, name_.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) {
    fail<KernelError>("{}: the source has no __kernel function of this name", name_);
  }
  opencl::check(status, "clCreateKernel");
  // Asked later, the driver would also count the local memory of the last launch.
  usage_ = usage_of(context_, handle_.get());
}

void SourceKernel::check(std::span<const device::Parameter> parameters) const {
  const std::size_t count = signature_.size() - std::ranges::count(signature_, kLocal);
  if (parameters.size() != count) {
    fail<TypeError>("{}: the kernel takes {} arguments, but got {}", name_, count,
                    parameters.size());
  }
  const std::lock_guard lock(mutex_);
  std::size_t position = 0;
  for (cl_uint index = 0; index < signature_.size(); ++index) {
    if (signature_[index] == kLocal) continue;
    check_one(index, position, parameters[position]);
    ++position;
  }
}

void SourceKernel::check_one(cl_uint index, std::size_t position,
                             const device::Parameter& given) const {
  if (given.buffer.has_value() != (signature_[index] == kBuffer)) {
    fail<TypeError>("{}: argument {} is {}, but the kernel takes {}", name_, position,
                    given.buffer ? "an array" : "a number", given.buffer ? "a number" : "an array");
  }
  const Properties& properties = context_.properties();
  if (given.buffer && given.buffer->offset != 0 &&
      properties.memory_model == MemoryModel::Buffers) {
    fail<ValueError>(
        "{}: argument {} starts {} bytes into its allocation, and opencl:{} can pass only whole "
        "ones; pass a copy, or the whole array and an offset",
        name_, position, given.buffer->offset, properties.info.index);
  }
  if (!given.buffer && api().clSetKernelArg(handle_.get(), index, given.size, given.words.data()) ==
                           CL_INVALID_ARG_SIZE) {
    fail<TypeError>(
        "{}: argument {} is a number of {} bytes, but the kernel takes another size; give it the "
        "parameter's dtype",
        name_, position, given.size);
  }
}

void SourceKernel::launch(cl_command_queue queue, const device::Grid& grid,
                          std::span<const device::Parameter> parameters) {
  const Api& cl = api();
  // Some drivers abort when local memory runs out.
  const std::int64_t needed =
      *usage_.local_bytes + std::ranges::count(signature_, kLocal) * grid.local_bytes;
  if (const std::int64_t capacity = context_.properties().info.local_memory_bytes;
      needed > capacity) {
    fail<ValueError>("{}: it needs {} bytes of local memory, but the device has {}", name_, needed,
                     capacity);
  }
  const std::lock_guard lock(mutex_);
  auto next = parameters.begin();
  for (cl_uint index = 0; index < signature_.size(); ++index) {
    if (signature_[index] == kLocal) {
      if (grid.local_bytes == 0) {
        fail<ValueError>("{}: the kernel takes a __local pointer; give its size as local_bytes",
                         name_);
      }
      cl.clSetKernelArg.checked(handle_.get(), index, grid.local_bytes, nullptr);
    } else if (const device::Parameter& given = *next++; given.buffer) {
      context_.pass(handle_.get(), index, *given.buffer);
    } else {
      cl.clSetKernelArg.checked(handle_.get(), index, given.size, given.words.data());
    }
  }
  std::array<std::size_t, 3> group{};
  std::array<std::size_t, 3> items{};
  for (std::size_t axis = 0; axis < group.size(); ++axis) {
    group[axis] = grid.group[axis];
    items[axis] = grid.groups[axis] * group[axis];
  }
  cl.clEnqueueNDRangeKernel.checked(queue, handle_.get(), group.size(), nullptr, items.data(),
                                    group.data(), 0, nullptr, nullptr);
}

}  // namespace striate::opencl
