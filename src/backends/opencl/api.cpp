#include "backends/opencl/api.h"

#include <dlfcn.h>

#include <atomic>

#include "core/error.h"

namespace striate::opencl {
namespace {

std::atomic<bool> abandoned;

/// Describes the errors that a device or a driver can cause. The others are mistakes of the caller.
const char* meaning(cl_int result) {
  switch (result) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or a kernel faulted";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of host memory";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "earlier work has failed";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return "the kernel or the device does not take a group of this shape";
    case CL_INVALID_GLOBAL_WORK_SIZE:
      return "the device does not take a range of so many items; launch it in parts";
    case CL_DEVICE_PARTITION_FAILED:
    case CL_INVALID_DEVICE_PARTITION_COUNT: return "the device cannot be partitioned in this way";
    default: return "see CL/cl.h";
  }
}

const Api& loaded() {
  static const Api instance = [] {
    void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      fail<DeviceError>("OpenCL's loader is missing ({}), which is Debian's ocl-icd-libopencl1",
                        dlerror());
    }
    return Api{library};
  }();
  return instance;
}

}  // namespace

void check(cl_int result, const char* what) {
  if (result != CL_SUCCESS) {
    fail<DeviceError>("OpenCL: {} failed with error {} ({})", what, result, meaning(result));
  }
}

void* Api::find(const char* name) const {
  void* address = dlsym(library, name);
  if (address == nullptr) fail<DeviceError>("OpenCL's loader is too old ({})", dlerror());
  return address;
}

void* UsmApi::find(const char* name) const {
  void* address = api().clGetExtensionFunctionAddressForPlatform(platform, name);
  if (address == nullptr) fail<DeviceError>("OpenCL: the driver offers USM, but lacks {}", name);
  return address;
}

const Api& api() {
  const Api& instance = loaded();
  if (instance.fork_depth != device::fork_depth()) {
    fail<DeviceError>(
        "OpenCL cannot be used in a process that was forked after its parent listed OpenCL's "
        "devices. Use the CPU device here, or multiprocessing's \"spawn\" start method");
  }
  return instance;
}

bool drivers_alive() { return !abandoned && loaded().fork_depth == device::fork_depth(); }
void abandon_drivers() { abandoned = true; }

void Release::operator()(cl_command_queue queue) const {
  if (drivers_alive()) loaded().clReleaseCommandQueue(queue);
}
void Release::operator()(cl_event event) const {
  if (drivers_alive()) loaded().clReleaseEvent(event);
}
void Release::operator()(cl_mem buffer) const {
  if (drivers_alive()) loaded().clReleaseMemObject(buffer);
}
void Release::operator()(cl_program program) const {
  if (drivers_alive()) loaded().clReleaseProgram(program);
}
void Release::operator()(cl_kernel kernel) const {
  if (drivers_alive()) loaded().clReleaseKernel(kernel);
}

}  // namespace striate::opencl
