#pragma once

#include <functional>
#include <mutex>

#include "backends/cuda/signal.h"
#include "device/jobs/linear_algebra.h"

/// cuBLAS and cuSOLVER for one device. The device's context must be current in `prepare`, and when
/// a routine runs.
///
/// Both libraries choose their methods by the scratch memory that they find free. So calls that
/// overlap on the device must not share any, or their bits would depend on the other queues.
namespace striate::cuda {

/// cuBLAS or cuSOLVER, loaded at first use, with a pool of its handles. Each handle serves one call
/// at a time, so that a call that waits for its stream holds up no other. Thread-safe.
class AlgebraLibrary {
 public:
  struct Names {
    ToolkitLibrary library;
    const char* create;
    const char* set_stream;
    /// The library's status for a failed allocation.
    int out_of_memory;
  };
  /// With `events`, a handle passes to another stream only once its work has ended.
  AlgebraLibrary(Context& context, const Names& names, int toolkit_major,
                 EventPool* events = nullptr)
      : context_(context), names_(names), major_(toolkit_major), events_(events) {}

  /// Calls the function of this name, and returns its status. Its parameters must have exactly the
  /// arguments' types.
  template <class... Arguments>
  int attempt(const std::string& name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...);
  }
  /// Throws MemoryError or DeviceError unless the status is a success.
  void check(const std::string& name, int status) const;
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) {
    check(name, attempt(name, arguments...));
  }
  /// Looks up a function. Throws DeviceError if the library is missing, or too old to have it.
  void* find(const std::string& name);

  /// Calls `use` with a handle that submits to the stream. With no stream, `use` must submit
  /// nothing.
  void with_handle(std::optional<std::uintptr_t> stream,
                   const std::function<void(void* handle)>& use);

 private:
  struct Handle {
    void* native = nullptr;
    std::uintptr_t stream = 0;
    /// Marks the end of the work that the handle last submitted to `stream`.
    std::shared_ptr<Signal> end = {};
  };
  Handle take(std::optional<std::uintptr_t> stream);

  Context& context_;
  const Names names_;
  const int major_;
  EventPool* const events_;
  std::mutex mutex_;
  void* library_ = nullptr;
  std::vector<Handle> idle_;
};

/// Matrix products by cuBLAS. Thread-safe.
class Cublas {
 public:
  Cublas(Context& context, int toolkit_major);
  /// A routine for the job, or null for a tiny product, which a generated kernel does faster.
  std::optional<device::Routine> prepare(const device::Gemm& job);

 private:
  Context& context_;
  AlgebraLibrary library_;
  std::atomic<bool> started_ = false;
};

/// Factorisations by cuSOLVER. Thread-safe.
class Cusolver {
 public:
  Cusolver(EventPool& events, int toolkit_major);
  /// A routine for the job. Null for a size that cuSOLVER cannot take, and for a batch of many
  /// small matrices, which the portable kernels do faster.
  std::optional<device::Routine> prepare(const device::Factorisation& job);

 private:
  Context& context_;
  AlgebraLibrary library_;
};

}  // namespace striate::cuda
