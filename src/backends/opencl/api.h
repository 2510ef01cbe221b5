#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device/process/threads.h"

/// The part of OpenCL that striate uses. Names, types and values are those of Khronos's cl.h and
/// cl_ext.h, which the build does not need.
namespace striate::opencl {

using cl_int = std::int32_t;
using cl_uint = std::uint32_t;
using cl_ulong = std::uint64_t;
using cl_platform_id = struct _cl_platform_id*;
using cl_device_id = struct _cl_device_id*;
using cl_context = struct _cl_context*;
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;
using cl_program = struct _cl_program*;
using cl_kernel = struct _cl_kernel*;
using cl_event = struct _cl_event*;

inline constexpr cl_int CL_SUCCESS = 0;
inline constexpr cl_int CL_DEVICE_NOT_FOUND = -1;
inline constexpr cl_int CL_MEM_OBJECT_ALLOCATION_FAILURE = -4;
inline constexpr cl_int CL_OUT_OF_RESOURCES = -5;
inline constexpr cl_int CL_OUT_OF_HOST_MEMORY = -6;
inline constexpr cl_int CL_INVALID_KERNEL_NAME = -46;
inline constexpr cl_int CL_INVALID_ARG_SIZE = -51;
inline constexpr cl_int CL_INVALID_BUFFER_SIZE = -61;
inline constexpr cl_int CL_PLATFORM_NOT_FOUND_KHR = -1001;
inline constexpr cl_int CL_COMPLETE = 0;
inline constexpr cl_uint CL_FALSE = 0;

inline constexpr cl_uint CL_PLATFORM_VERSION = 0x0901;
inline constexpr cl_uint CL_PLATFORM_NAME = 0x0902;
inline constexpr cl_uint CL_DEVICE_TYPE = 0x1000;
inline constexpr cl_uint CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002;
inline constexpr cl_uint CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004;
inline constexpr cl_uint CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005;
inline constexpr cl_uint CL_DEVICE_MAX_CLOCK_FREQUENCY = 0x100C;
inline constexpr cl_uint CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
inline constexpr cl_uint CL_DEVICE_MAX_PARAMETER_SIZE = 0x1017;
inline constexpr cl_uint CL_DEVICE_SINGLE_FP_CONFIG = 0x101B;
inline constexpr cl_uint CL_DEVICE_GLOBAL_MEM_CACHE_SIZE = 0x101E;
inline constexpr cl_uint CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F;
inline constexpr cl_uint CL_DEVICE_LOCAL_MEM_SIZE = 0x1023;
inline constexpr cl_uint CL_DEVICE_AVAILABLE = 0x1027;
inline constexpr cl_uint CL_DEVICE_COMPILER_AVAILABLE = 0x1028;
inline constexpr cl_uint CL_DEVICE_NAME = 0x102B;
inline constexpr cl_uint CL_DEVICE_VENDOR = 0x102C;
inline constexpr cl_uint CL_DRIVER_VERSION = 0x102D;
inline constexpr cl_uint CL_DEVICE_VERSION = 0x102F;
inline constexpr cl_uint CL_DEVICE_EXTENSIONS = 0x1030;
inline constexpr cl_uint CL_DEVICE_OPENCL_C_VERSION = 0x103D;
inline constexpr cl_uint CL_DEVICE_PARTITION_PROPERTIES = 0x1044;
inline constexpr cl_uint CL_DEVICE_SVM_CAPABILITIES = 0x1053;
inline constexpr cl_uint CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES = 0x1063;
inline constexpr cl_uint CL_DEVICE_ATOMIC_FENCE_CAPABILITIES = 0x1064;
inline constexpr cl_uint CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 0x1067;
inline constexpr cl_uint CL_DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043;
inline constexpr cl_uint CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL = 0x4190;
inline constexpr cl_uint CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL = 0x4191;
inline constexpr cl_uint CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL = 0x4192;
inline constexpr cl_uint CL_PROGRAM_BINARY_SIZES = 0x1165;
inline constexpr cl_uint CL_PROGRAM_BINARIES = 0x1166;
inline constexpr cl_uint CL_PROGRAM_BUILD_LOG = 0x1183;
inline constexpr cl_uint CL_KERNEL_NUM_ARGS = 0x1191;
inline constexpr cl_uint CL_KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196;
inline constexpr cl_uint CL_KERNEL_ARG_ADDRESS_LOCAL = 0x119C;
inline constexpr cl_uint CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119E;
inline constexpr cl_uint CL_KERNEL_WORK_GROUP_SIZE = 0x11B0;
inline constexpr cl_uint CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2;
inline constexpr cl_uint CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3;
inline constexpr cl_uint CL_PROFILING_COMMAND_END = 0x1283;

inline constexpr std::intptr_t CL_CONTEXT_PLATFORM = 0x1084;
inline constexpr std::intptr_t CL_DEVICE_PARTITION_BY_COUNTS = 0x1087;
inline constexpr std::intptr_t CL_DEVICE_PARTITION_BY_COUNTS_LIST_END = 0;

inline constexpr cl_ulong CL_DEVICE_TYPE_CPU = 1 << 1;
inline constexpr cl_ulong CL_DEVICE_TYPE_GPU = 1 << 2;
inline constexpr cl_ulong CL_DEVICE_TYPE_ALL = 0xFFFFFFFF;
inline constexpr cl_ulong CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7;
inline constexpr cl_ulong CL_DEVICE_SVM_COARSE_GRAIN_BUFFER = 1 << 0;
inline constexpr cl_ulong CL_DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1;
inline constexpr cl_ulong CL_DEVICE_SVM_ATOMICS = 1 << 3;
inline constexpr cl_ulong CL_DEVICE_ATOMIC_ORDER_SEQ_CST = 1 << 2;
inline constexpr cl_ulong CL_DEVICE_ATOMIC_SCOPE_DEVICE = 1 << 5;
inline constexpr cl_ulong CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES = 1 << 6;
inline constexpr cl_ulong CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL = 1 << 0;
inline constexpr cl_ulong CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL = 1 << 1;
inline constexpr cl_ulong CL_QUEUE_PROFILING_ENABLE = 1 << 1;
inline constexpr cl_ulong CL_MEM_READ_WRITE = 1 << 0;
inline constexpr cl_ulong CL_MEM_USE_HOST_PTR = 1 << 3;
inline constexpr cl_ulong CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10;
inline constexpr cl_ulong CL_MEM_SVM_ATOMICS = 1 << 11;
inline constexpr cl_ulong CL_MIGRATE_MEM_OBJECT_HOST = 1 << 0;

/// Throws DeviceError unless `result`, which came from `what`, is a success.
void check(cl_int result, const char* what);

/// An entry point and its name. Calling it directly leaves the result to the caller.
template <class Signature>
struct Function;
template <class Result, class... Parameters>
struct Function<Result(Parameters...)> {
  Result operator()(Parameters... arguments) const {
    return reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
  }
  /// For one that returns its status.
  void checked(Parameters... arguments) const { check((*this)(arguments...), name); }
  /// For one whose last parameter, which is left out here, receives its status.
  template <class... Arguments>
  Result create(Arguments... arguments) const {
    cl_int status = CL_SUCCESS;
    const Result result = (*this)(arguments..., &status);
    check(status, name);
    return result;
  }

  const char* name;
  void* address;
};

/// Declares a member for an entry point, in a class whose `find(name)` gives addresses.
#define STRIATE_OPENCL_FUNCTION(result, name, ...) \
  Function<result(__VA_ARGS__)> name { #name, find(#name) }
/// The last parameters of a command: the events that it waits for, and its own.
#define STRIATE_OPENCL_EVENTS cl_uint, const cl_event*, cl_event*

/// The ICD loader, which passes each call on to the driver of its first argument.
struct Api {
  void* find(const char* name) const;

  void* library;
  /// A driver's threads and handles do not survive `fork`.
  int fork_depth = device::fork_depth();

  using size_t = std::size_t;
  STRIATE_OPENCL_FUNCTION(cl_int, clGetPlatformIDs, cl_uint, cl_platform_id*, cl_uint*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetPlatformInfo, cl_platform_id, cl_uint, size_t, void*,
                          size_t*);
  STRIATE_OPENCL_FUNCTION(void*, clGetExtensionFunctionAddressForPlatform, cl_platform_id,
                          const char*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetDeviceIDs, cl_platform_id, cl_ulong, cl_uint, cl_device_id*,
                          cl_uint*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetDeviceInfo, cl_device_id, cl_uint, size_t, void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clCreateSubDevices, cl_device_id, const std::intptr_t*, cl_uint,
                          cl_device_id*, cl_uint*);
  STRIATE_OPENCL_FUNCTION(cl_context, clCreateContext, const std::intptr_t*, cl_uint,
                          const cl_device_id*, void (*)(const char*, const void*, size_t, void*),
                          void*, cl_int*);

  STRIATE_OPENCL_FUNCTION(cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id,
                          cl_ulong, cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_int, clReleaseCommandQueue, cl_command_queue);
  STRIATE_OPENCL_FUNCTION(cl_int, clFlush, cl_command_queue);
  STRIATE_OPENCL_FUNCTION(cl_int, clFinish, cl_command_queue);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueMarkerWithWaitList, cl_command_queue,
                          STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueBarrierWithWaitList, cl_command_queue,
                          STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clSetEventCallback, cl_event, cl_int,
                          void (*)(cl_event, cl_int, void*), void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clWaitForEvents, cl_uint, const cl_event*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetEventInfo, cl_event, cl_uint, size_t, void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetEventProfilingInfo, cl_event, cl_uint, size_t, void*,
                          size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clReleaseEvent, cl_event);

  STRIATE_OPENCL_FUNCTION(cl_mem, clCreateBuffer, cl_context, cl_ulong, size_t, void*, cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_int, clReleaseMemObject, cl_mem);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t,
                          size_t, void*, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_uint, size_t,
                          size_t, const void*, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t,
                          size_t, size_t, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueCopyBufferRect, cl_command_queue, cl_mem, cl_mem,
                          const size_t*, const size_t*, const size_t*, size_t, size_t, size_t,
                          size_t, STRIATE_OPENCL_EVENTS);

  STRIATE_OPENCL_FUNCTION(void*, clSVMAlloc, cl_context, cl_ulong, size_t, cl_uint);
  STRIATE_OPENCL_FUNCTION(void, clSVMFree, cl_context, void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueSVMMemcpy, cl_command_queue, cl_uint, void*, const void*,
                          size_t, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void*);

  STRIATE_OPENCL_FUNCTION(cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char**,
                          const size_t*, cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_program, clCreateProgramWithBinary, cl_context, cl_uint,
                          const cl_device_id*, const size_t*, const unsigned char**, cl_int*,
                          cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_int, clBuildProgram, cl_program, cl_uint, const cl_device_id*,
                          const char*, void (*)(cl_program, void*), void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetProgramInfo, cl_program, cl_uint, size_t, void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetProgramBuildInfo, cl_program, cl_device_id, cl_uint, size_t,
                          void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clReleaseProgram, cl_program);
  STRIATE_OPENCL_FUNCTION(cl_kernel, clCreateKernel, cl_program, const char*, cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetKernelInfo, cl_kernel, cl_uint, size_t, void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetKernelArgInfo, cl_kernel, cl_uint, cl_uint, size_t, void*,
                          size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, cl_uint,
                          size_t, void*, size_t*);
  STRIATE_OPENCL_FUNCTION(cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint,
                          const size_t*, const size_t*, const size_t*, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clReleaseKernel, cl_kernel);
};

/// The entry points of `cl_intel_unified_shared_memory`, which each platform has its own of.
struct UsmApi {
  void* find(const char* name) const;

  cl_platform_id platform;

  using size_t = std::size_t;
  STRIATE_OPENCL_FUNCTION(void*, clHostMemAllocINTEL, cl_context, const cl_ulong*, size_t, cl_uint,
                          cl_int*);
  STRIATE_OPENCL_FUNCTION(void*, clDeviceMemAllocINTEL, cl_context, cl_device_id, const cl_ulong*,
                          size_t, cl_uint, cl_int*);
  STRIATE_OPENCL_FUNCTION(void*, clSharedMemAllocINTEL, cl_context, cl_device_id, const cl_ulong*,
                          size_t, cl_uint, cl_int*);
  STRIATE_OPENCL_FUNCTION(cl_int, clMemFreeINTEL, cl_context, void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clSetKernelArgMemPointerINTEL, cl_kernel, cl_uint, const void*);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueMemcpyINTEL, cl_command_queue, cl_uint, void*,
                          const void*, size_t, STRIATE_OPENCL_EVENTS);
  STRIATE_OPENCL_FUNCTION(cl_int, clEnqueueMigrateMemINTEL, cl_command_queue, const void*, size_t,
                          cl_ulong, STRIATE_OPENCL_EVENTS);
};

#undef STRIATE_OPENCL_EVENTS
#undef STRIATE_OPENCL_FUNCTION

/// Opens the loader on the first call. Throws DeviceError if it is missing, or in a forked child.
const Api& api();

/// Whether objects still need releasing. A forked child's are its parent's, and at exit the drivers
/// take themselves apart.
bool drivers_alive();
void abandon_drivers();

struct Release {
  void operator()(cl_command_queue queue) const;
  void operator()(cl_event event) const;
  void operator()(cl_mem buffer) const;
  void operator()(cl_program program) const;
  void operator()(cl_kernel kernel) const;
};
/// One reference to an object. The driver keeps the object for as long as commands use it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// The answer of one of the `clGet...Info` functions. `keys` are its first arguments.
template <class T, class Query, class... Keys>
T query(const Query& function, Keys... keys) {
  T value{};
  function.checked(keys..., sizeof value, &value, nullptr);
  return value;
}

template <class T, class Query, class... Keys>
std::vector<T> query_list(const Query& function, Keys... keys) {
  std::size_t bytes = 0;
  function.checked(keys..., 0, nullptr, &bytes);
  std::vector<T> values(bytes / sizeof(T));
  if (bytes > 0) function.checked(keys..., bytes, values.data(), nullptr);
  return values;
}

template <class Query, class... Keys>
std::string query_text(const Query& function, Keys... keys) {
  std::vector<char> text = query_list<char>(function, keys...);
  // Some drivers pad their names with spaces.
  while (!text.empty() && (text.back() == 0 || text.back() == ' ')) text.pop_back();
  return {text.begin(), text.end()};
}

}  // namespace striate::opencl
