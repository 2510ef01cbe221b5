#include "backends/opencl/program.h"

#include <algorithm>
#include <thread>

#include "core/error.h"
#include "device/process/task_threads.h"
#include "device/process/threads.h"

namespace striate::opencl {
namespace {

constexpr unsigned kMostBuilders = 8;

struct Builders {
  device::TaskThreads threads{"striate-build",
                              std::clamp(std::thread::hardware_concurrency(), 1U, kMostBuilders)};
};

void on_builder(std::function<void()> work) {
  device::per_process<Builders>().threads.call(std::move(work));
}

cl_int build(const Context& context, cl_program program, const std::string& options) {
  return api().clBuildProgram(program, 1, &context.properties().device, options.c_str(), nullptr,
                              nullptr);
}

}  // namespace

Owned<cl_program> compile(const Context& context, const std::string& source,
                          const std::string& options, const std::string& users_name) {
  const char* text = source.c_str();
  Owned<cl_program> program(
      api().clCreateProgramWithSource.create(context.handle(), 1, &text, nullptr));
  cl_int result = CL_SUCCESS;
  on_builder([&] { result = build(context, program.get(), options); });
  if (result == CL_SUCCESS) return program;
  // Running out of resources is no fault of the source.
  if (result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY)
    check(result, "clBuildProgram");
  const std::string log = query_text(api().clGetProgramBuildInfo, program.get(),
                                     context.properties().device, CL_PROGRAM_BUILD_LOG);
  if (!users_name.empty()) {
    fail<KernelError>("{}: compiling it as OpenCL C failed with error {}:\n{}", users_name, result,
                      log);
  }
  fail<DeviceError>("OpenCL: compiling a kernel failed with error {}:\n{}", result, log);
}

Owned<cl_program> load(const Context& context, const std::string& binary,
                       const std::string& options) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program;
  on_builder([&] {
    program.reset(api().clCreateProgramWithBinary(context.handle(), 1, &context.properties().device,
                                                  &size, &bytes, nullptr, nullptr));
    if (program && build(context, program.get(), options) != CL_SUCCESS) program.reset();
  });
  return program;
}

std::string binary_of(cl_program program) {
  std::string binary(query<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                     0);
  char* bytes = binary.data();
  api().clGetProgramInfo.checked(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr);
  return binary;
}

device::Executable::Usage usage_of(const Context& context, cl_kernel kernel) {
  const Properties& properties = context.properties();
  const auto& function = api().clGetKernelWorkGroupInfo;
  device::Executable::Usage usage;
  usage.local_bytes =
      query<std::int64_t>(function, kernel, properties.device, CL_KERNEL_LOCAL_MEM_SIZE);
  // NVIDIA's driver can answer 256 for a kernel that it launches with more.
  if (!properties.info.vendor.starts_with("NVIDIA")) {
    usage.max_group_size = static_cast<int>(
        query<std::size_t>(function, kernel, properties.device, CL_KERNEL_WORK_GROUP_SIZE));
  }
  return usage;
}

}  // namespace striate::opencl
