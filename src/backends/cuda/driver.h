#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <string>

#include "backends/cuda/driver_types.h"
#include "backends/cuda/toolkit.h"
#include "core/error.h"
#include "device/process/threads.h"

namespace striate::cuda {

/// The functions of the CUDA driver API that striate uses, looked up at run time. The table never
/// changes once it is loaded, so threads may share or copy it.
struct Driver {
  /// Loads and initialises the driver. Throws DeviceError, saying what to install.
  static Driver load();

  /// Throws DeviceError unless `result` is success.
  void check(CUresult result, const char* call) const {
    if (result != kSuccess) fail<DeviceError>("CUDA: {} failed: {}", call, describe(result));
  }
  std::string describe(CUresult result) const;
  /// The version of CUDA that the driver supports, such as 13000 for 13.0.
  int version() const;
  /// Whether the driver was initialised before a `fork` made this process. Calls may then hang or
  /// crash.
  bool inherited() const { return device::fork_depth() != fork_depth; }
  /// Throws DeviceError if the driver is `inherited`.
  void check_usable() const;
  int attribute(CUdevice device, Attribute which) const;

  void* library;
  int fork_depth = device::fork_depth();

  // An exported name keeps its signature for ever. The suffixes are those that cuda.h adds in
  // CUDA 12.0: the later `_v2` forms of advice, prefetching and elapsed time are not in its driver.
  CUresult (*cuGetErrorName)(CUresult, const char**) = Symbol{library, "cuGetErrorName"};
  CUresult (*cuGetErrorString)(CUresult, const char**) = Symbol{library, "cuGetErrorString"};
  CUresult (*cuInit)(unsigned flags) = Symbol{library, "cuInit"};
  CUresult (*cuDriverGetVersion)(int*) = Symbol{library, "cuDriverGetVersion"};

  CUresult (*cuDeviceGetCount)(int*) = Symbol{library, "cuDeviceGetCount"};
  CUresult (*cuDeviceGet)(CUdevice*, int ordinal) = Symbol{library, "cuDeviceGet"};
  CUresult (*cuDeviceGetName)(char*, int length, CUdevice) = Symbol{library, "cuDeviceGetName"};
  CUresult (*cuDeviceTotalMem)(std::size_t*, CUdevice) = Symbol{library, "cuDeviceTotalMem_v2"};
  CUresult (*cuDeviceGetAttribute)(int*, Attribute, CUdevice) = Symbol{library,
                                                                       "cuDeviceGetAttribute"};
  CUresult (*cuDeviceCanAccessPeer)(int*, CUdevice, CUdevice peer) = Symbol{
      library, "cuDeviceCanAccessPeer"};

  CUresult (*cuDevicePrimaryCtxRetain)(CUcontext*, CUdevice) = Symbol{library,
                                                                      "cuDevicePrimaryCtxRetain"};
  CUresult (*cuCtxGetCurrent)(CUcontext*) = Symbol{library, "cuCtxGetCurrent"};
  CUresult (*cuCtxSetCurrent)(CUcontext) = Symbol{library, "cuCtxSetCurrent"};
  CUresult (*cuCtxPushCurrent)(CUcontext) = Symbol{library, "cuCtxPushCurrent_v2"};
  CUresult (*cuCtxPopCurrent)(CUcontext*) = Symbol{library, "cuCtxPopCurrent_v2"};
  CUresult (*cuCtxEnablePeerAccess)(CUcontext peer, unsigned flags) = Symbol{
      library, "cuCtxEnablePeerAccess"};
  CUresult (*cuCtxDisablePeerAccess)(CUcontext peer) = Symbol{library, "cuCtxDisablePeerAccess"};

  CUresult (*cuMemGetInfo)(std::size_t* free, std::size_t* total) = Symbol{library,
                                                                           "cuMemGetInfo_v2"};
  CUresult (*cuMemAlloc)(CUdeviceptr*, std::size_t) = Symbol{library, "cuMemAlloc_v2"};
  CUresult (*cuMemAllocManaged)(CUdeviceptr*, std::size_t, unsigned flags) = Symbol{
      library, "cuMemAllocManaged"};
  CUresult (*cuMemFree)(CUdeviceptr) = Symbol{library, "cuMemFree_v2"};
  CUresult (*cuMemHostAlloc)(void**, std::size_t, unsigned flags) = Symbol{library,
                                                                           "cuMemHostAlloc"};
  CUresult (*cuMemFreeHost)(void*) = Symbol{library, "cuMemFreeHost"};
  CUresult (*cuMemHostRegister)(void*, std::size_t, unsigned flags) = Symbol{
      library, "cuMemHostRegister_v2"};
  CUresult (*cuMemHostUnregister)(void*) = Symbol{library, "cuMemHostUnregister"};
  CUresult (*cuMemAdvise)(CUdeviceptr, std::size_t, MemoryAdvice, CUdevice) = Symbol{library,
                                                                                     "cuMemAdvise"};
  CUresult (*cuMemGetAddressRange)(CUdeviceptr* base, std::size_t*, CUdeviceptr) = Symbol{
      library, "cuMemGetAddressRange_v2"};
  CUresult (*cuPointerGetAttributes)(unsigned count, PointerAttribute*, void** values,
                                     CUdeviceptr) = Symbol{library, "cuPointerGetAttributes"};

  CUresult (*cuIpcGetMemHandle)(CUipcMemHandle*, CUdeviceptr) = Symbol{library,
                                                                       "cuIpcGetMemHandle"};
  CUresult (*cuIpcOpenMemHandle)(CUdeviceptr*, CUipcMemHandle, unsigned flags) = Symbol{
      library, "cuIpcOpenMemHandle_v2"};
  CUresult (*cuIpcCloseMemHandle)(CUdeviceptr) = Symbol{library, "cuIpcCloseMemHandle"};

  CUresult (*cuMemcpyAsync)(CUdeviceptr to, CUdeviceptr from, std::size_t, CUstream) = Symbol{
      library, "cuMemcpyAsync"};
  CUresult (*cuMemcpy2DAsync)(const Memcpy2D*, CUstream) = Symbol{library, "cuMemcpy2DAsync_v2"};
  CUresult (*cuMemPrefetchAsync)(CUdeviceptr, std::size_t, CUdevice, CUstream) = Symbol{
      library, "cuMemPrefetchAsync"};

  CUresult (*cuModuleLoadData)(CUmodule*, const void* image) = Symbol{library, "cuModuleLoadData"};
  CUresult (*cuModuleUnload)(CUmodule) = Symbol{library, "cuModuleUnload"};
  CUresult (*cuModuleGetFunction)(CUfunction*, CUmodule, const char* name) = Symbol{
      library, "cuModuleGetFunction"};
  CUresult (*cuFuncGetAttribute)(int*, FunctionAttribute, CUfunction) = Symbol{
      library, "cuFuncGetAttribute"};
  CUresult (*cuFuncSetAttribute)(CUfunction, FunctionAttribute, int) = Symbol{library,
                                                                              "cuFuncSetAttribute"};
  /// Null before CUDA 12.4.
  CUresult (*cuFuncGetParamInfo)(CUfunction, std::size_t index, std::size_t* offset,
                                 std::size_t* size) =
      reinterpret_cast<decltype(cuFuncGetParamInfo)>(dlsym(library, "cuFuncGetParamInfo"));
  CUresult (*cuOccupancyMaxActiveBlocksPerMultiprocessor)(int*, CUfunction, int block_size,
                                                          std::size_t shared_bytes) = Symbol{
      library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  CUresult (*cuLaunchCooperativeKernel)(CUfunction, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream,
                                        void** parameters) = Symbol{library,
                                                                    "cuLaunchCooperativeKernel"};
  CUresult (*cuLaunchKernel)(CUfunction, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream, void** parameters,
                             void** extra) = Symbol{library, "cuLaunchKernel"};

  CUresult (*cuStreamCreate)(CUstream*, unsigned flags) = Symbol{library, "cuStreamCreate"};
  CUresult (*cuStreamDestroy)(CUstream) = Symbol{library, "cuStreamDestroy_v2"};
  CUresult (*cuStreamGetCtx)(CUstream, CUcontext*) = Symbol{library, "cuStreamGetCtx"};
  CUresult (*cuStreamWaitEvent)(CUstream, CUevent, unsigned flags) = Symbol{library,
                                                                            "cuStreamWaitEvent"};

  CUresult (*cuEventCreate)(CUevent*, unsigned flags) = Symbol{library, "cuEventCreate"};
  CUresult (*cuEventRecord)(CUevent, CUstream) = Symbol{library, "cuEventRecord"};
  CUresult (*cuEventQuery)(CUevent) = Symbol{library, "cuEventQuery"};
  CUresult (*cuStreamSynchronize)(CUstream) = Symbol{library, "cuStreamSynchronize"};
  CUresult (*cuEventSynchronize)(CUevent) = Symbol{library, "cuEventSynchronize"};
  CUresult (*cuEventElapsedTime)(float* milliseconds, CUevent start, CUevent end) = Symbol{
      library, "cuEventElapsedTime"};
};

}  // namespace striate::cuda
