#include "backends/opencl/context.h"

namespace striate::opencl {
namespace {

/// 0 asks for the alignment of the largest type, which is 128 bytes.
constexpr cl_uint kDefaultAlignment = 0;

cl_mem buffer_of(device::Pointer pointer) { return static_cast<cl_mem>(pointer.block); }

void copy_buffers(cl_command_queue queue, device::Pointer to, device::Pointer from,
                  std::size_t bytes) {
  if (to.foreign) {
    api().clEnqueueReadBuffer.checked(queue, buffer_of(from), CL_FALSE, from.offset, bytes,
                                      to.address(), 0, nullptr, nullptr);
  } else if (from.foreign) {
    api().clEnqueueWriteBuffer.checked(queue, buffer_of(to), CL_FALSE, to.offset, bytes,
                                       from.address(), 0, nullptr, nullptr);
  } else {
    api().clEnqueueCopyBuffer.checked(queue, buffer_of(from), buffer_of(to), from.offset, to.offset,
                                      bytes, 0, nullptr, nullptr);
  }
}

}  // namespace

Context::Context(const device::Backend& backend, const Properties& properties)
    : backend_(backend), properties_(properties), model_(properties.memory_model) {
  if (model_ == MemoryModel::Usm) usm_ = UsmApi{properties.platform};
  const cl_context_properties options[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(properties.platform), 0};
  handle_ = api().clCreateContext.create(options, 1, &properties.device, nullptr, nullptr);
}

void* Context::allocate(MemoryKind kind, std::size_t bytes) const {
  const Api& cl = api();
  cl_int status = CL_SUCCESS;
  void* block = nullptr;
  if (model_ == MemoryModel::Buffers) {
    block = cl.clCreateBuffer(handle_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
  } else if (model_ == MemoryModel::Svm) {
    const cl_ulong grain = kind == MemoryKind::Device ? 0 : properties_.fine_grain;
    block = cl.clSVMAlloc(handle_, CL_MEM_READ_WRITE | grain, bytes, kDefaultAlignment);
  } else if (kind == MemoryKind::Host) {
    block = usm_->clHostMemAllocINTEL(handle_, nullptr, bytes, kDefaultAlignment, &status);
  } else {
    const auto& function =
        kind == MemoryKind::Shared ? usm_->clSharedMemAllocINTEL : usm_->clDeviceMemAllocINTEL;
    block = function(handle_, properties_.device, nullptr, bytes, kDefaultAlignment, &status);
  }
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE: return nullptr;
    default: check(status, "allocating memory");
  }
  if (block != nullptr && model_ != MemoryModel::Buffers) {
    const std::lock_guard lock(allocations_mutex_);
    allocations_[block] = {kind, bytes};
  }
  return block;
}

void Context::release(void* block) const noexcept {
  if (!drivers_alive()) return;
  {
    const std::lock_guard lock(allocations_mutex_);
    allocations_.erase(block);
  }
  switch (model_) {
    case MemoryModel::Usm: usm_->clMemFreeINTEL(handle_, block); break;
    case MemoryModel::Svm: api().clSVMFree(handle_, block); break;
    case MemoryModel::Buffers: api().clReleaseMemObject(static_cast<cl_mem>(block)); break;
  }
}

std::optional<MemoryKind> Context::kind_of(void* block) const {
  const std::lock_guard lock(allocations_mutex_);
  const auto found = allocations_.find(block);
  return found == allocations_.end() ? std::nullopt : std::optional(found->second.kind);
}

cl_mem Context::buffer_over(void* block) const {
  const Api& cl = api();
  if (model_ == MemoryModel::Buffers) return static_cast<cl_mem>(block);
  if (model_ == MemoryModel::Usm) return nullptr;
  const std::lock_guard lock(allocations_mutex_);
  const auto found = allocations_.find(block);
  if (found == allocations_.end()) return nullptr;
  Allocation& allocation = found->second;
  if (!allocation.buffer) {
    allocation.buffer.reset(cl.clCreateBuffer.create(
        handle_, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, allocation.bytes, block));
  }
  return allocation.buffer.get();
}

void Context::pass(cl_kernel kernel, cl_uint index, device::Pointer buffer) const {
  const Api& cl = api();
  switch (model_) {
    case MemoryModel::Usm:
      usm_->clSetKernelArgMemPointerINTEL.checked(kernel, index, buffer.address());
      break;
    case MemoryModel::Svm:
      cl.clSetKernelArgSVMPointer.checked(kernel, index, buffer.address());
      break;
    case MemoryModel::Buffers:
      cl.clSetKernelArg.checked(kernel, index, sizeof(cl_mem), &buffer.block);
      break;
  }
}

void Context::copy(cl_command_queue queue, device::Pointer to, device::Pointer from,
                   std::size_t bytes) const {
  const Api& cl = api();
  if (model_ == MemoryModel::Buffers) return copy_buffers(queue, to, from, bytes);
  const auto& function = usm_ ? usm_->clEnqueueMemcpyINTEL : cl.clEnqueueSVMMemcpy;
  function.checked(queue, CL_FALSE, to.address(), from.address(), bytes, 0, nullptr, nullptr);
}

void Context::prefetch(cl_command_queue queue, device::Pointer start, std::size_t bytes,
                       bool to_host) const {
  if (!usm_ || !drivers_alive()) return;
  // The extension leaves it to the driver which flags it takes, and a refused hint does no harm.
  usm_->clEnqueueMigrateMemINTEL(queue, start.address(), bytes,
                                 to_host ? CL_MIGRATE_MEM_OBJECT_HOST : 0, 0, nullptr, nullptr);
}

}  // namespace striate::opencl
