#pragma once

#include <memory>
#include <string>
#include <vector>

namespace striate::cuda {

/// NVIDIA's run-time compiler, set up for one architecture. Thread-safe, and needs no driver.
class Nvrtc {
 public:
  /// Finds a library for an architecture such as 90, whose output a driver for CUDA `driver_major`
  /// can run. Throws DeviceError, saying what to install.
  Nvrtc(int architecture, int driver_major);

  /// Compiles generated text to a cubin, or to PTX for the driver to finish if the architecture is
  /// newer than NVRTC. Throws DeviceError with the compiler's log.
  std::string compile(const std::string& source) const;
  /// As `compile`, but goes through the disk cache, and updates `device::counters`.
  std::string compile_cached(const std::string& source) const;

  struct Output {
    std::string image;
    std::string symbol;
  };
  /// Compiles a user's text, with CUDA's own defaults and the toolkit's headers, through the disk
  /// cache. `name` is a kernel's name in C++, such as `fill<float>`. Throws KernelError with the
  /// log.
  Output compile_users(const std::string& source, const std::string& name,
                       const std::vector<std::string>& options) const;

  /// Pays the one-off costs of the first compilation, which reads tens of megabytes of the library.
  void warm_up() const;

 private:
  struct Api;

  /// Runs the compiler. `name` is empty for text that striate generated.
  Output run(const std::string& source, const std::string& name,
             const std::vector<std::string>& options) const;

  std::shared_ptr<const Api> api_;
  bool emits_cubin_ = false;
  /// The options for generated text, and for users' text.
  std::vector<std::string> options_;
  std::vector<std::string> user_options_;
  std::string library_identity_;
};

}  // namespace striate::cuda
