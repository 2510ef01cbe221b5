#pragma once

// Devices from OpenCL 1.2 on are served, and those of 1.2 have only the old way to make a queue.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device/process/threads.h"

/// The OpenCL functions that striate calls. They are looked up at run time, and only their types
/// come from Khronos's headers, so nothing links against OpenCL.
namespace striate::opencl {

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
  /// Calls a function that returns its status, and throws DeviceError if it fails.
  void checked(Parameters... arguments) const { check((*this)(arguments...), name); }
  /// Calls a function whose last parameter, which is left out here, receives its status. Throws
  /// DeviceError if it fails.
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
#define STRIATE_OPENCL_FUNCTION(name) \
  Function<decltype(::name)> name { #name, find(#name) }

/// The ICD loader, which passes each call on to the driver of its first argument.
struct Api {
  void* find(const char* name) const;

  void* library;
  /// A driver's threads and handles do not survive `fork`.
  int fork_depth = device::fork_depth();

  STRIATE_OPENCL_FUNCTION(clGetPlatformIDs);
  STRIATE_OPENCL_FUNCTION(clGetPlatformInfo);
  STRIATE_OPENCL_FUNCTION(clGetExtensionFunctionAddressForPlatform);
  STRIATE_OPENCL_FUNCTION(clGetDeviceIDs);
  STRIATE_OPENCL_FUNCTION(clGetDeviceInfo);
  STRIATE_OPENCL_FUNCTION(clCreateSubDevices);
  STRIATE_OPENCL_FUNCTION(clCreateContext);

  STRIATE_OPENCL_FUNCTION(clCreateCommandQueue);
  STRIATE_OPENCL_FUNCTION(clReleaseCommandQueue);
  STRIATE_OPENCL_FUNCTION(clFlush);
  STRIATE_OPENCL_FUNCTION(clFinish);
  STRIATE_OPENCL_FUNCTION(clEnqueueMarkerWithWaitList);
  STRIATE_OPENCL_FUNCTION(clEnqueueBarrierWithWaitList);
  STRIATE_OPENCL_FUNCTION(clSetEventCallback);
  STRIATE_OPENCL_FUNCTION(clWaitForEvents);
  STRIATE_OPENCL_FUNCTION(clGetEventInfo);
  STRIATE_OPENCL_FUNCTION(clGetEventProfilingInfo);
  STRIATE_OPENCL_FUNCTION(clReleaseEvent);

  STRIATE_OPENCL_FUNCTION(clCreateBuffer);
  STRIATE_OPENCL_FUNCTION(clReleaseMemObject);
  STRIATE_OPENCL_FUNCTION(clEnqueueReadBuffer);
  STRIATE_OPENCL_FUNCTION(clEnqueueWriteBuffer);
  STRIATE_OPENCL_FUNCTION(clEnqueueCopyBuffer);
  STRIATE_OPENCL_FUNCTION(clEnqueueCopyBufferRect);

  STRIATE_OPENCL_FUNCTION(clSVMAlloc);
  STRIATE_OPENCL_FUNCTION(clSVMFree);
  STRIATE_OPENCL_FUNCTION(clEnqueueSVMMemcpy);
  STRIATE_OPENCL_FUNCTION(clSetKernelArgSVMPointer);

  STRIATE_OPENCL_FUNCTION(clCreateProgramWithSource);
  STRIATE_OPENCL_FUNCTION(clCreateProgramWithBinary);
  STRIATE_OPENCL_FUNCTION(clBuildProgram);
  STRIATE_OPENCL_FUNCTION(clGetProgramInfo);
  STRIATE_OPENCL_FUNCTION(clGetProgramBuildInfo);
  STRIATE_OPENCL_FUNCTION(clReleaseProgram);
  STRIATE_OPENCL_FUNCTION(clCreateKernel);
  STRIATE_OPENCL_FUNCTION(clGetKernelInfo);
  STRIATE_OPENCL_FUNCTION(clGetKernelArgInfo);
  STRIATE_OPENCL_FUNCTION(clGetKernelWorkGroupInfo);
  STRIATE_OPENCL_FUNCTION(clSetKernelArg);
  STRIATE_OPENCL_FUNCTION(clEnqueueNDRangeKernel);
  STRIATE_OPENCL_FUNCTION(clReleaseKernel);
};

/// The entry points of `cl_intel_unified_shared_memory`, which are looked up for each platform.
struct UsmApi {
  void* find(const char* name) const;

  cl_platform_id platform;

  STRIATE_OPENCL_FUNCTION(clHostMemAllocINTEL);
  STRIATE_OPENCL_FUNCTION(clDeviceMemAllocINTEL);
  STRIATE_OPENCL_FUNCTION(clSharedMemAllocINTEL);
  STRIATE_OPENCL_FUNCTION(clMemFreeINTEL);
  STRIATE_OPENCL_FUNCTION(clSetKernelArgMemPointerINTEL);
  STRIATE_OPENCL_FUNCTION(clEnqueueMemcpyINTEL);
  STRIATE_OPENCL_FUNCTION(clEnqueueMigrateMemINTEL);
};

#undef STRIATE_OPENCL_FUNCTION

/// Opens the loader on the first call. Throws DeviceError if it is missing, or in a forked child.
const Api& api();

/// Whether objects still need releasing. A forked child's are its parent's, and at exit the drivers
/// take themselves apart.
bool drivers_alive();
/// Makes `drivers_alive` false from now on. It is called at exit.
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

// These three return the answer of a `clGet...Info` function. `keys` are its first arguments.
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
