#include "backends/opencl/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <set>
#include <sstream>

#include "core/error.h"
#include "core/settings.h"

namespace striate::opencl {
namespace {

constexpr int kGroupsPerComputeUnit = 8;
/// The least that the schedules work with. OpenCL's full profile promises this much local memory.
constexpr int kLeastGroupSize = 32;
constexpr int kLeastLocalBytes = 32 << 10;
/// A CPU offers more local memory than this, but more no longer fits the first-level cache.
constexpr std::int64_t kMostLocalBytes = 48 << 10;

using Names = std::set<std::string, std::less<>>;

Names names_in(std::string_view text, std::string_view separator) {
  const std::vector<std::string> parts = split(text, separator);
  return {parts.begin(), parts.end()};
}

Names disabled_features() {
  Names names = names_in(setting("STRIATE_OPENCL_DISABLE"), ",");
  const Names known{"usm", "svm", "float64", "fences", "host_atomics"};
  for (const std::string& name : names) {
    if (!known.contains(name)) {
      fail<DeviceError>("STRIATE_OPENCL_DISABLE lists '{}': expected any of {}", name,
                        fmt::join(known, ", "));
    }
  }
  return names;
}

class Inspector {
 public:
  Inspector(cl_platform_id platform, cl_device_id device)
      : found_{platform, device},
        platform_name_(query_text(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME)),
        extensions_(names_in(text(CL_DEVICE_EXTENSIONS), " ")),
        disabled_(disabled_features()) {}

  Properties inspect(int index) && {
    describe(index);
    require_basics();
    choose_memory_model();
    list_capabilities();
    choose_target();
    found_.dialect.fences = fences();
    choose_compiler_options();
    return std::move(found_);
  }

 private:
  template <class T>
  T get(cl_uint name) const {
    return query<T>(api().clGetDeviceInfo, found_.device, name);
  }
  template <class T>
  std::vector<T> list(cl_uint name) const {
    return query_list<T>(api().clGetDeviceInfo, found_.device, name);
  }
  std::string text(cl_uint name) const {
    return query_text(api().clGetDeviceInfo, found_.device, name);
  }
  int count(cl_uint name) const { return static_cast<int>(get<cl_uint>(name)); }
  std::int64_t bytes(cl_uint name) const { return get<std::int64_t>(name); }

  bool at_least(std::string_view version) const { return version_ >= version; }
  bool nvidia() const { return platform_name_ == "NVIDIA CUDA"; }
  bool pocl() const { return platform_name_ == "Portable Computing Language"; }

  void describe(int index) {
    // The text is "OpenCL <major>.<minor> <anything>".
    std::istringstream(text(CL_DEVICE_VERSION)) >> version_ >> version_;
    const auto type = get<cl_ulong>(CL_DEVICE_TYPE);
    found_.info = {.backend = "opencl",
                   .type = (type & CL_DEVICE_TYPE_GPU) != 0   ? "gpu"
                           : (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu"
                                                              : "accelerator",
                   .index = index,
                   .name = text(CL_DEVICE_NAME),
                   .vendor = text(CL_DEVICE_VENDOR),
                   .driver_version = fmt::format("{} {}", platform_name_, text(CL_DRIVER_VERSION)),
                   .architecture = "OpenCL " + version_,
                   .capabilities = {},
                   .compute_units = count(CL_DEVICE_MAX_COMPUTE_UNITS),
                   .clock_mhz = count(CL_DEVICE_MAX_CLOCK_FREQUENCY),
                   .max_group_size = static_cast<int>(
                       std::min(get<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                list<std::size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0))),
                   .sub_group_size = sub_group_size(),
                   .memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
                   .max_allocation_bytes = bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                   .local_memory_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE),
                   .cache_bytes = bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)};
  }

  int sub_group_size() const {
    if (nvidia()) return ir::kSubGroupSize;
    if (extensions_.contains("cl_amd_device_attribute_query")) {
      return count(CL_DEVICE_WAVEFRONT_WIDTH_AMD);
    }
    if (!at_least("3.0")) return 1;
    return static_cast<int>(get<std::size_t>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
  }

  void require_basics() const {
    const DeviceInfo& info = found_.info;
    if (count(CL_DEVICE_AVAILABLE) == 0 || count(CL_DEVICE_COMPILER_AVAILABLE) == 0) {
      fail<DeviceError>("{} is unavailable, or has no compiler", info.name);
    }
    if (!at_least("1.2") || info.max_group_size < kLeastGroupSize ||
        info.local_memory_bytes < kLeastLocalBytes) {
      fail<DeviceError>(
          "{} has {}, groups of {} and {} bytes of local memory, where striate needs 1.2, {} and "
          "{}",
          info.name, info.architecture, info.max_group_size, info.local_memory_bytes,
          kLeastGroupSize, kLeastLocalBytes);
    }
  }

  bool usm_reaches(cl_uint kind) const {
    return extensions_.contains("cl_intel_unified_shared_memory") && !disabled_.contains("usm") &&
           (get<cl_ulong>(kind) & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL) != 0;
  }
  bool svm_has(cl_ulong grain) const {
    return at_least("2.0") && !disabled_.contains("svm") &&
           (get<cl_ulong>(CL_DEVICE_SVM_CAPABILITIES) & grain) != 0;
  }

  void choose_memory_model() {
    found_.memory_model = usm_reaches(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) ? MemoryModel::Usm
                          : svm_has(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)         ? MemoryModel::Svm
                                                                       : MemoryModel::Buffers;
    found_.dialect.offsets = found_.memory_model == MemoryModel::Buffers;
    // Without this flag, a running kernel and the host need not see each other's atomics.
    if (svm_has(CL_DEVICE_SVM_ATOMICS)) found_.fine_grain |= CL_MEM_SVM_ATOMICS;
    if (found_.memory_model != MemoryModel::Usm) return;
    for (const auto& [kind, name] :
         {std::pair{MemoryKind::Host, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL},
          std::pair{MemoryKind::Shared, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL}}) {
      if (disabled_.contains("host_atomics") ||
          (get<cl_ulong>(name) & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL) == 0)
        found_.without_atomics.push_back(kind);
    }
  }

  /// OpenCL C 2.0 has every scope and order, and 3.0 makes them optional.
  codegen::OpenclDialect::Fences fences() const {
    using enum codegen::OpenclDialect::Fences;
    if (disabled_.contains("fences")) return None;
    if (nvidia()) return Ptx;
    if (pocl() && found_.info.type == "cpu") return Processor;
    if (!at_least("3.0"))
      return text(CL_DEVICE_OPENCL_C_VERSION).starts_with("OpenCL C 2") ? System : None;
    const auto of_fences = get<cl_ulong>(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES);
    const cl_ulong of_both = of_fences & get<cl_ulong>(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES);
    if ((of_fences & CL_DEVICE_ATOMIC_ORDER_SEQ_CST) == 0 ||
        (of_both & CL_DEVICE_ATOMIC_SCOPE_DEVICE) == 0)
      return None;
    return (of_both & CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES) != 0 ? System : Device;
  }

  void list_capabilities() {
    const auto offer = [&](const char* capability, bool present) {
      if (present) found_.info.capabilities.emplace_back(capability);
    };
    const auto host_reaches = [&](cl_uint usm_kind) {
      return found_.memory_model == MemoryModel::Usm ? usm_reaches(usm_kind)
                                                     : svm_has(CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    };
    offer("float64", extensions_.contains("cl_khr_fp64") && !disabled_.contains("float64"));
    offer("atomic64", extensions_.contains("cl_khr_int64_base_atomics") &&
                          extensions_.contains("cl_khr_int64_extended_atomics"));
    offer("shared_memory", host_reaches(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL));
    offer("host_memory", host_reaches(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL));
    offer("sub_devices",
          std::ranges::count(list<cl_device_partition_property>(CL_DEVICE_PARTITION_PROPERTIES),
                             CL_DEVICE_PARTITION_BY_COUNTS) > 0);
  }

  void choose_target() {
    const DeviceInfo& info = found_.info;
    const bool processor = info.type == "cpu";
    found_.target = {
        .simt = true,
        .saturating_groups = kGroupsPerComputeUnit * info.compute_units,
        .max_group_size = static_cast<int>(std::bit_floor<unsigned>(info.max_group_size)),
        .local_bytes = static_cast<int>(std::min(info.local_memory_bytes, kMostLocalBytes)),
        // The id of the first group takes a word.
        .argument_words = static_cast<int>(bytes(CL_DEVICE_MAX_PARAMETER_SIZE) / 8) - 1,
        .words_per_buffer = found_.dialect.offsets ? 2 : 1,
        .shuffles = nvidia(),
        .float_atomics = false,
        .addresses = false,
        // OpenCL promises no progress, but only on a processor do items surely run one by one.
        .forward_progress =
            processor ? device::ForwardProgress::None : device::ForwardProgress::Independent,
        .needs_closing_barriers = processor,
        .groups_divide_range = true,
        .on_host_processor = processor,
        // OpenCL does not promise atomics in host memory on a GPU.
        .host_memory_atomics = processor,
        .foreign_memory = false};
  }

  void choose_compiler_options() {
    std::string& options = found_.build_options;
    // Some drivers would print a count of warnings.
    options = "-w";
    if ((get<cl_ulong>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    found_.scoped_build_options = options + (at_least("3.0") ? " -cl-std=CL3.0" : " -cl-std=CL2.0");
    options += " -cl-std=CL1.2";
    found_.dialect.pocl = pocl();
    found_.dialect.repeats_loads = pocl() && std::atoi(text(CL_DRIVER_VERSION).c_str()) >= 7;
    // PoCL parses all of Clang's opencl-c.h for each program, which takes longer than compiling
    // most kernels. This is the header's include guard. Since Clang 14, which PoCL needs for
    // OpenCL 3.0, the header holds nothing but declarations of functions.
    if (found_.dialect.pocl && at_least("3.0")) options += " -D_OPENCL_H_";
    found_.compiler_identity =
        fmt::format("{}\n{}\n{}\n{}\n",
                    query_text(api().clGetPlatformInfo, found_.platform, CL_PLATFORM_VERSION),
                    found_.info.driver_version, found_.info.name, options);
  }

  Properties found_;
  const std::string platform_name_;
  const Names extensions_;
  const Names disabled_;
  std::string version_;
};

}  // namespace

Properties Properties::of(cl_platform_id platform, cl_device_id device, int index) {
  return Inspector(platform, device).inspect(index);
}

}  // namespace striate::opencl
