#pragma once

#include <string>

#include "backends/opencl/context.h"

/// Building programs for one device, and what their kernels have in common.
namespace striate::opencl {

/// Builds a program from source. A failure throws with the compiler's log: KernelError if
/// `users_name` names a user's kernel, and otherwise DeviceError.
Owned<cl_program> compile(const Context& context, const std::string& source,
                          const std::string& options, const std::string& users_name = {});
/// Builds a program from a binary, or returns null if the driver refuses it.
Owned<cl_program> load(const Context& context, const std::string& binary,
                       const std::string& options);
/// The binary of a built program, which is empty if the driver gives none.
std::string binary_of(cl_program program);

device::Executable::Usage usage_of(const Context& context, cl_kernel kernel);

}  // namespace striate::opencl
