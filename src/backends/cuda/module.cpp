#include "backends/cuda/module.h"

#include <limits>

namespace striate::cuda {
namespace {

constexpr std::int64_t kMaxGroups = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMaxGroupsInYOrZ = 65535;

std::optional<std::vector<int>> parameter_sizes(const Driver& driver, CUfunction function) {
  if (driver.cuFuncGetParamInfo == nullptr) return std::nullopt;
  std::vector<int> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result = driver.cuFuncGetParamInfo(function, sizes.size(), &offset, &size);
    // Asking past the last parameter is the only way to learn how many there are.
    if (result == kInvalidValue) return sizes;
    driver.check(result, "cuFuncGetParamInfo");
    sizes.push_back(static_cast<int>(size));
  }
}

}  // namespace

Module::Module(Context& context, const std::string& image, const std::string& symbol)
    : context_(context) {
  const Driver& driver = context.driver();
  context.load(
      [&] { driver.check(driver.cuModuleLoadData(&module_, image.data()), "cuModuleLoadData"); });
  const Context::Scope scope(context);
  const CUresult result = driver.cuModuleGetFunction(&function_, module_, symbol.c_str());
  if (result != kSuccess) driver.cuModuleUnload(module_);
  driver.check(result, "cuModuleGetFunction");
}

Module::~Module() {
  context_.dispose([&](const Driver& driver) { driver.cuModuleUnload(module_); });
}

int Module::attribute(FunctionAttribute which) const {
  const Driver& driver = context_.driver();
  int value = 0;
  driver.check(driver.cuFuncGetAttribute(&value, which, function_), "cuFuncGetAttribute");
  return value;
}

Module::Usage Module::usage() const {
  const Context::Scope scope(context_);
  return {.registers = attribute(FunctionAttribute::Registers),
          .local_bytes = attribute(FunctionAttribute::SharedBytes),
          .max_group_size = attribute(FunctionAttribute::MaxThreadsPerBlock),
          .max_groups = {}};
}

PrintedModule::PrintedModule(Context& context, const ir::Kernel& kernel, const std::string& image)
    : Module(context, image, kernel.name),
      group_size_(kernel.group_size),
      parameter_count_(kernel.passed_buffers + kernel.arguments.size()),
      has_grid_barrier_(reaches(kernel, kernel.body, ir::Code::GridBarrier)) {}

Module::Usage PrintedModule::usage() const {
  Usage usage = Module::usage();
  if (!has_grid_barrier_) return usage;
  const Driver& driver = context_.driver();
  const Context::Scope scope(context_);
  int resident = 0;
  driver.check(
      driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function_, group_size_, 0),
      "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  usage.max_groups = resident * driver.attribute(context_.device(), Attribute::MultiprocessorCount);
  return usage;
}

void PrintedModule::launch(CUstream stream, std::int64_t groups,
                           std::span<void*> parameters) const {
  ensure(parameters.size() == parameter_count_, "a launch passes all of its kernel's parameters");
  if (groups == 0) return;
  if (groups > kMaxGroups) {
    fail<DeviceError>("CUDA: a launch of {} groups exceeds the limit of {}", groups, kMaxGroups);
  }
  const Driver& driver = context_.driver();
  const Context::Scope scope(context_);
  if (has_grid_barrier_) {
    return driver.check(driver.cuLaunchCooperativeKernel(function_, groups, 1, 1, group_size_, 1, 1,
                                                         0, stream, parameters.data()),
                        "cuLaunchCooperativeKernel");
  }
  driver.check(driver.cuLaunchKernel(function_, groups, 1, 1, group_size_, 1, 1, 0, stream,
                                     parameters.data(), nullptr),
               "cuLaunchKernel");
}

SourceModule::SourceModule(Context& context, const std::string& image, const std::string& symbol,
                           std::string name)
    : Module(context, image, symbol), name_(std::move(name)) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  parameter_sizes_ = parameter_sizes(driver, function_);
  // A kernel gets more than 48 KiB of local memory only if it has asked.
  max_dynamic_bytes_ = driver.attribute(context.device(), Attribute::MaxSharedMemoryPerBlockOptIn) -
                       attribute(FunctionAttribute::SharedBytes);
  driver.check(driver.cuFuncSetAttribute(function_, FunctionAttribute::MaxDynamicSharedBytes,
                                         max_dynamic_bytes_),
               "cuFuncSetAttribute");
}

void SourceModule::check(std::span<const device::Parameter> parameters) const {
  if (!parameter_sizes_) return;
  const std::vector<int>& sizes = *parameter_sizes_;
  if (parameters.size() != sizes.size()) {
    fail<TypeError>("{}: the kernel takes {} arguments, but got {}", name_, sizes.size(),
                    parameters.size());
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const device::Parameter& given = parameters[i];
    if (given.buffer && sizes[i] != sizeof(CUdeviceptr)) {
      fail<TypeError>("{}: argument {} is an array, but the kernel takes a number of {} bytes",
                      name_, i, sizes[i]);
    }
    if (!given.buffer && sizes[i] != given.size) {
      fail<TypeError>(
          "{}: argument {} is a number of {} bytes, but the kernel takes {}; give it the "
          "parameter's dtype",
          name_, i, given.size, sizes[i]);
    }
  }
}

void SourceModule::launch(CUstream stream, const device::Grid& grid,
                          std::span<void*> parameters) const {
  const auto& [x, y, z] = grid.groups;
  if (x > kMaxGroups || y > kMaxGroupsInYOrZ || z > kMaxGroupsInYOrZ) {
    fail<ValueError>(
        "{}: the range has {} groups in x, {} in y and {} in z, where CUDA takes {} in x and {} in "
        "the others",
        name_, x, y, z, kMaxGroups, kMaxGroupsInYOrZ);
  }
  if (grid.local_bytes > max_dynamic_bytes_) {
    fail<ValueError>("{}: local_bytes is {}, but the device has room for {}", name_,
                     grid.local_bytes, max_dynamic_bytes_);
  }
  const Driver& driver = context_.driver();
  const Context::Scope scope(context_);
  driver.check(
      driver.cuLaunchKernel(function_, x, y, z, grid.group[0], grid.group[1], grid.group[2],
                            grid.local_bytes, stream, parameters.data(), nullptr),
      "cuLaunchKernel");
}

}  // namespace striate::cuda
