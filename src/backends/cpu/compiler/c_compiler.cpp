#include "backends/cpu/compiler/c_compiler.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/cpu/compiler/subprocess.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/settings.h"
#include "device/counters.h"
#include "device/disk_cache.h"
#include "device/process/file.h"
#include "device/process/task_threads.h"
#include "device/process/threads.h"

namespace striate::cpu {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTimeLimit(60);

/// A child forked in the middle of `dlopen` or `dlclose` could load nothing more.
std::mutex loader_mutex;
[[maybe_unused]] const int kForkHandlers = device::hold_across_fork<loader_mutex>();

std::string program_identity(const std::string& name) {
  if (name.find('/') != std::string::npos) return device::file_identity(name);
  for (const std::string& folder : split(setting("PATH"), ":")) {
    const fs::path candidate = fs::path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0) return device::file_identity(candidate);
  }
  return "";
}

struct Job {
  std::vector<std::string> command;
  Digest key;
};

Job make_job(const std::string& source, const std::string& march) {
  // As in make, CC may have several words: "ccache gcc".
  std::vector<std::string> command = split(setting("CC"), " \t");
  if (command.empty()) command.emplace_back("cc");
  std::string identity;
  for (const std::string& word : command) identity += program_identity(word) + '\n';

  command.insert(command.end(),
                 {"-x", "c", "-O2", "-march=" + march, "-ffp-contract=off", "-fno-math-errno",
                  "-fno-trapping-math", "-fwrapv", "-fno-strict-aliasing", "-fPIC", "-shared",
                  "-nostdlib", "-pipe", "-w", "-o", kResultPath, "-"});
  for (const std::string& word : command) identity += word + '\n';
  return {std::move(command), Digest::of(identity + source)};
}

/// `dlopen` answers a path that it has seen with the library that it then loaded, and descriptors'
/// numbers are reused. So the path also spells the inode number, which the library's mapping keeps
/// taken, in binary digits that do not change where it leads.
std::string unique_path(const device::File& file) {
  struct stat status {};
  fstat(file.descriptor(), &status);
  // A debugger reads the path too, and to it "self" would be the debugger.
  std::error_code error;
  std::string path = "/proc/" + fs::read_symlink("/proc/self", error).string() + "/fd/";
  for (ino_t digits = status.st_ino; digits != 0; digits /= 2) path += digits % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.descriptor());
}

void unload(void* library) {
  const std::lock_guard lock(loader_mutex);
  dlclose(library);
}

void* open_library(std::string_view image) {
  const device::File file = memory_file(image);
  const std::string path = unique_path(file);
  const std::lock_guard lock(loader_mutex);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail<DeviceError>("cannot load a compiled kernel: {}", dlerror());
  return library;
}

std::shared_ptr<void> load(std::string_view image, const std::string& symbol) {
  const std::shared_ptr<void> library(open_library(image), unload);
  void* address = dlsym(library.get(), symbol.c_str());
  if (address == nullptr) fail<DeviceError>("a compiled kernel does not define `{}`", symbol);
  return {library, address};
}

std::shared_ptr<void> load_entry(const Digest& key, const std::string& symbol) {
  const std::optional<std::string> image = device::cache_read(key);
  if (!image) return nullptr;
  try {
    std::shared_ptr<void> function = load(*image, symbol);
    ++device::counters().disk_hits;
    return function;
  } catch (const DeviceError&) {
    return nullptr;
  }
}

std::string compile(const Job& job, const std::string& source) {
  try {
    return run_program(job.command, source, kTimeLimit);
  } catch (const DeviceError& error) {
    fail<DeviceError>(
        "compiling a CPU kernel needs a working C compiler (install gcc, or set CC): {}",
        error.what());
  }
}

struct Background {
  device::TaskThreads thread{"striate-compile", 1};
};

}  // namespace

std::shared_ptr<void> load_cached(const std::string& source, const std::string& symbol,
                                  const std::string& march) {
  return load_entry(make_job(source, march).key, symbol);
}

std::shared_ptr<void> compile_and_load(const std::string& source, const std::string& symbol,
                                       const std::string& march) {
  const Job job = make_job(source, march);
  if (std::shared_ptr<void> cached = load_entry(job.key, symbol)) return cached;
  const std::string image = compile(job, source);
  std::shared_ptr<void> function = load(image, symbol);
  ++device::counters().compiler_runs;
  device::cache_write(job.key, image);
  return function;
}

void run_in_background(std::function<void()> task) {
  device::per_process<Background>().thread.submit(std::move(task));
}

}  // namespace striate::cpu
