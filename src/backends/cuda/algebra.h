#pragma once

#include <functional>
#include <mutex>

#include "backends/cuda/signal.h"
#include "device/jobs/linear_algebra.h"

/// cuBLAS and cuSOLVER for one device. Its context is current in `prepare`, and when a routine
/// runs.
///
/// Both choose their methods by the scratch memory that they find free. So calls that overlap on
/// the device must not share any, or their bits would depend on the other queues.
namespace striate::cuda {

/// One of those libraries, loaded at first use, with its handles. Each handle serves one call at a
/// time, so that a call that waits for its stream holds up no other. Thread-safe.
class AlgebraLibrary {
 public:
  struct Names {
    ToolkitLibrary library;
    const char* create;
    const char* set_stream;
    /// Its status for a failed allocation.
    int out_of_memory;
  };
  /// With `events`, a handle passes to another stream only once its work has ended.
  AlgebraLibrary(Context& context, const Names& names, int toolkit_major,
                 EventPool* events = nullptr)
      : context_(context), names_(names), major_(toolkit_major), events_(events) {}

  /// Gives the status of the function of this name, whose parameters have exactly the arguments'
  /// types.
  template <class... Arguments>
  int attempt(const std::string& name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...);
  }
  /// Throws unless the status is a success.
  void check(const std::string& name, int status) const;
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) {
    check(name, attempt(name, arguments...));
  }
  /// Throws DeviceError if the library is missing, or too old to have it.
  void* find(const std::string& name);

  /// Calls `use` with a handle that submits to the stream. With no stream, it must submit nothing.
  void with_handle(std::optional<std::uintptr_t> stream,
                   const std::function<void(void* handle)>& use);

 private:
  struct Handle {
    void* native = nullptr;
    std::uintptr_t stream = 0;
    /// The end of the work that it last gave that stream.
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

class Cublas {
 public:
  Cublas(Context& context, int toolkit_major);
  std::optional<device::Routine> prepare(const device::Gemm& job);

 private:
  Context& context_;
  AlgebraLibrary library_;
  std::atomic<bool> started_ = false;
};

class Cusolver {
 public:
  Cusolver(EventPool& events, int toolkit_major);
  /// Null for a size that it cannot take.
  std::optional<device::Routine> prepare(const device::Factorisation& job);

 private:
  Context& context_;
  AlgebraLibrary library_;
};

}  // namespace striate::cuda
