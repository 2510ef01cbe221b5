#include "backends/cuda/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "backends/cuda/cuda.h"
#include "backends/cuda/toolkit.h"
#include "codegen/ptx.h"
#include "core/error.h"
#include "core/hash.h"
#include "device/counters.h"
#include "device/disk_cache.h"
#include "device/process/file.h"
#include "device/process/threads.h"

namespace striate::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnoptimised = "--ptxas-options=-O0";
constexpr const char* kHeaderAdvice =
    "CUDA's headers come with `pip install 'striate[cuda]'` or the CUDA Toolkit. For a header of "
    "your own, give its folder as the option -I<folder>.";

using nvrtcResult = int;
using nvrtcProgram = struct Program*;

/// All that decides the output, apart from the compiler.
std::string describe_job(const std::string& source, const std::vector<std::string>& options) {
  std::string text;
  for (const std::string& option : options) text += option + '\n';
  return text + source;
}

/// Whether a compilation may read headers other than the toolkit's, whose changes the cache would
/// miss.
bool reads_own_headers(const std::string& source, const std::vector<std::string>& options) {
  const auto finds_headers = [](const std::string& option) {
    return option.starts_with("-I") || option.find("-include") != std::string::npos;
  };
  for (std::size_t at = source.find("include"); at != std::string::npos;
       at = source.find("include", at + 1)) {
    const std::size_t next = source.find_first_not_of(" \t", at + std::strlen("include"));
    if (next != std::string::npos && source[next] == '"') return true;
  }
  return std::ranges::any_of(options, finds_headers);
}

}  // namespace

/// Names and types are those of NVIDIA's nvrtc.h.
struct Nvrtc::Api {
  static Api find(int architecture, int driver_major) {
    void* library =
        open_toolkit_library({"nvrtc", "cuda-nvrtc"}, toolkit_major(architecture, driver_major));
    return {library};
  }

  void check(nvrtcResult result, const char* call) const {
    if (result != 0) fail<DeviceError>("CUDA: {} failed: {}", call, nvrtcGetErrorString(result));
  }

  fs::path path() const {
    Dl_info info{};
    ensure(dladdr(reinterpret_cast<void*>(nvrtcVersion), &info) != 0, "NVRTC is loaded");
    return info.dli_fname;
  }

  std::pair<int, int> version() const {
    std::pair<int, int> version;
    check(nvrtcVersion(&version.first, &version.second), "nvrtcVersion");
    return version;
  }

  /// The newest architecture that NVRTC knows, up to the one given.
  int nearest_architecture(int architecture) const {
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
    std::vector<int> ascending(count);
    check(nvrtcGetSupportedArchs(ascending.data()), "nvrtcGetSupportedArchs");
    const auto newer = std::upper_bound(ascending.begin(), ascending.end(), architecture);
    if (newer == ascending.begin()) {
      fail<DeviceError>("compute capability {}.{} is too old for {}", architecture / 10,
                        architecture % 10, path().string());
    }
    return *std::prev(newer);
  }

  /// Reads one of a program's outputs. Text comes with its terminating zero.
  std::string fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    check(get_size(program, &size), "sizing NVRTC's output");
    std::string bytes(size, 0);
    check(get(program, bytes.data()), "reading NVRTC's output");
    return bytes;
  }

  void* library;
  const char* (*nvrtcGetErrorString)(nvrtcResult) = Symbol{library, "nvrtcGetErrorString"};
  nvrtcResult (*nvrtcVersion)(int* major, int* minor) = Symbol{library, "nvrtcVersion"};
  nvrtcResult (*nvrtcGetNumSupportedArchs)(int*) = Symbol{library, "nvrtcGetNumSupportedArchs"};
  nvrtcResult (*nvrtcGetSupportedArchs)(int*) = Symbol{library, "nvrtcGetSupportedArchs"};
  nvrtcResult (*nvrtcCreateProgram)(nvrtcProgram*, const char* source, const char* name,
                                    int header_count, const char* const* headers,
                                    const char* const* header_names) = Symbol{library,
                                                                              "nvrtcCreateProgram"};
  nvrtcResult (*nvrtcDestroyProgram)(nvrtcProgram*) = Symbol{library, "nvrtcDestroyProgram"};
  nvrtcResult (*nvrtcCompileProgram)(nvrtcProgram, int option_count,
                                     const char* const* options) = Symbol{library,
                                                                          "nvrtcCompileProgram"};
  nvrtcResult (*nvrtcAddNameExpression)(nvrtcProgram, const char*) = Symbol{
      library, "nvrtcAddNameExpression"};
  nvrtcResult (*nvrtcGetLoweredName)(nvrtcProgram, const char* expression,
                                     const char** lowered) = Symbol{library, "nvrtcGetLoweredName"};
  nvrtcResult (*nvrtcGetProgramLogSize)(nvrtcProgram, std::size_t*) = Symbol{
      library, "nvrtcGetProgramLogSize"};
  nvrtcResult (*nvrtcGetProgramLog)(nvrtcProgram, char*) = Symbol{library, "nvrtcGetProgramLog"};
  nvrtcResult (*nvrtcGetCUBINSize)(nvrtcProgram, std::size_t*) = Symbol{library,
                                                                        "nvrtcGetCUBINSize"};
  nvrtcResult (*nvrtcGetCUBIN)(nvrtcProgram, char*) = Symbol{library, "nvrtcGetCUBIN"};
  nvrtcResult (*nvrtcGetPTXSize)(nvrtcProgram, std::size_t*) = Symbol{library, "nvrtcGetPTXSize"};
  nvrtcResult (*nvrtcGetPTX)(nvrtcProgram, char*) = Symbol{library, "nvrtcGetPTX"};
};

Nvrtc::Nvrtc(int architecture, int driver_major)
    : api_(std::make_shared<Api>(Api::find(architecture, driver_major))) {
  const fs::path path = api_->path();
  const std::pair<int, int> version = api_->version();

  // NVRTC opens its builtins by their bare name. Outside the loader's path, that works only if they
  // are loaded already.
  const std::string builtins =
      fmt::format("libnvrtc-builtins.so.{}.{}", version.first, version.second);
  dlopen((path.parent_path() / builtins).c_str(), RTLD_NOW | RTLD_LOCAL);

  const int nearest = api_->nearest_architecture(architecture);
  emits_cubin_ = nearest == architecture;
  options_ = {fmt::format("--gpu-architecture={}_{}", emits_cubin_ ? "sm" : "compute", nearest)};
  // NVRTC's own cache would duplicate the disk cache, and would initialise the driver.
  if (version >= std::pair(12, 9)) options_.emplace_back("--no-cache");

  user_options_ = options_;
  for (const fs::path& folder : header_folders(path))
    user_options_.push_back("--include-path=" + folder.string());

  options_.emplace_back("--fmad=false");
  // Leaving out textures and the device runtime saves a third of a small kernel's compile time.
  if (version >= std::pair(12, 4)) options_.emplace_back("--minimal");
  library_identity_ = device::file_identity(path) + '\n';
}

Nvrtc::Output Nvrtc::run(const std::string& source, const std::string& name,
                         const std::vector<std::string>& options) const {
  const device::HoldExit hold;
  const Api& api = *api_;
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
            "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(
      &program, api.nvrtcDestroyProgram);
  const bool is_users_text = !name.empty();
  if (is_users_text)
    api.check(api.nvrtcAddNameExpression(program, name.c_str()), "nvrtcAddNameExpression");

  std::vector<const char*> texts;
  texts.reserve(options.size());
  for (const std::string& option : options) texts.push_back(option.c_str());
  const nvrtcResult result =
      api.nvrtcCompileProgram(program, static_cast<int>(texts.size()), texts.data());
  if (result != 0) {
    const std::string log = api.fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
    if (is_users_text) {
      const bool lacks_header = log.find("open source file") != std::string::npos;
      fail<KernelError>("{}: compiling it as CUDA C failed:\n{}{}", name, log.c_str(),
                        lacks_header ? kHeaderAdvice : "");
    }
    fail<DeviceError>("CUDA: compiling a kernel failed with {}:\n{}",
                      api.nvrtcGetErrorString(result), log.c_str());
  }
  if (!is_users_text && emits_cubin_ && options.back() != kUnoptimised &&
      codegen::may_lose_sign(api.fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX))) {
    std::vector<std::string> careful = options;
    careful.emplace_back(kUnoptimised);
    return run(source, name, careful);
  }
  const char* symbol = "";
  if (is_users_text)
    api.check(api.nvrtcGetLoweredName(program, name.c_str(), &symbol), "nvrtcGetLoweredName");
  return {emits_cubin_ ? api.fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
                       : api.fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX),
          symbol};
}

std::string Nvrtc::compile(const std::string& source) const {
  return run(source, "", options_).image;
}

std::string Nvrtc::compile_cached(const std::string& source) const {
  const Digest key = Digest::of(library_identity_ + describe_job(source, options_));
  if (std::optional<std::string> image = device::cache_read(key)) {
    ++device::counters().disk_hits;
    return std::move(*image);
  }
  std::string image = compile(source);
  ++device::counters().compiler_runs;
  device::cache_write(key, image);
  return image;
}

Nvrtc::Output Nvrtc::compile_users(const std::string& source, const std::string& name,
                                   const std::vector<std::string>& options) const {
  std::vector<std::string> all = user_options_;
  all.insert(all.end(), options.begin(), options.end());
  const Digest key = Digest::of(library_identity_ + name + '\n' + describe_job(source, all));
  // A cache entry is the symbol on a line, and then the image.
  if (const std::optional<std::string> entry = device::cache_read(key)) {
    ++device::counters().disk_hits;
    const std::size_t end = entry->find('\n');
    return {entry->substr(end + 1), entry->substr(0, end)};
  }
  Output output = run(source, name, all);
  ++device::counters().compiler_runs;
  if (!reads_own_headers(source, options))
    device::cache_write(key, output.symbol + '\n' + output.image);
  return output;
}

void Nvrtc::warm_up() const {
  compile(R"(extern "C" __global__ void warm_up(float* x, int count) {
    for (int i = threadIdx.x; i < count; i += 32) x[i] = expf(x[i]) / x[0];
  })");
}

std::string compile(const std::string& source, int architecture) {
  return Nvrtc(architecture, kNewestMajor).compile(source);
}

}  // namespace striate::cuda
