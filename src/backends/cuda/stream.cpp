#include "backends/cuda/stream.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "backends/cuda/memory.h"
#include "backends/cuda/module.h"
#include "core/blocking.h"
#include "device/faults.h"

namespace striate::cuda {
namespace {

using enum device::Caller;

class Stream : public device::Stream {
 public:
  Stream(Context& context, EventPool& events, CUstream stream)
      : context_(context), stream_(stream), driver_(context.driver()), events_(events) {}

  void launch(device::Executable& kernel, std::int64_t groups,
              std::span<const device::Pointer> buffers,
              std::span<const std::uint64_t> words) override {
    device::may_fail(device::FaultPoint::Launch);
    values_.clear();
    for (const device::Pointer& buffer : buffers) values_.push_back(unified(buffer.address()));
    values_.insert(values_.end(), words.begin(), words.end());
    // The driver reads each parameter at its declared size, so a narrow one takes the low bytes.
    parameters_.clear();
    for (std::uint64_t& value : values_) parameters_.push_back(&value);
    // A kernel's first launch may load its code, and enlarge the items' stacks.
    context_.retry(Task, [&] {
      static_cast<const PrintedModule&>(kernel).launch(stream_, groups, parameters_);
    });
  }

  void launch_source(device::Executable& kernel, const device::Grid& grid,
                     std::span<const device::Parameter> parameters) override {
    values_.clear();
    for (const device::Parameter& parameter : parameters) {
      values_.push_back(parameter.buffer ? unified(parameter.buffer->address())
                                         : parameter.words[0]);
      values_.push_back(parameter.words[1]);
    }
    parameters_.clear();
    for (std::size_t i = 0; i < values_.size(); i += 2) parameters_.push_back(&values_[i]);
    context_.retry(
        Task, [&] { static_cast<const SourceModule&>(kernel).launch(stream_, grid, parameters_); });
  }

  /// The driver tells from the addresses where each side is, another device included.
  void copy(device::Pointer to, device::Pointer from, const device::Rows& rows) override {
    if (rows.width == 0 || rows.height == 0) return;
    const Context::Scope scope(context_);
    const CUdeviceptr target = unified(to.address());
    const CUdeviceptr source = unified(from.address());
    if (rows.is_one_run()) {
      return copy_run(target, source, rows.width * rows.height);
    }
    if (try_copy_pitched(target, source, rows)) return;
    for (std::int64_t row = 0; row < rows.height; ++row) {
      copy_run(target + row * rows.to_pitch, source + row * rows.from_pitch, rows.width);
    }
  }

  void call(const device::Routine& routine, std::span<const device::Pointer> buffers) override {
    // Some routines wait for the device.
    const BlockingRegion region;
    const Context::Scope scope(context_);
    routine.run(native_handle(), buffers);
  }

  void prefetch(device::Pointer start, std::int64_t bytes, bool to_host) override {
    const Context::Scope scope(context_);
    if (bytes == 0 || !takes_hints(context_)) return;
    driver_.check(driver_.cuMemPrefetchAsync(unified(start.address()), bytes,
                                             to_host ? kHostDevice : context_.device(), stream_),
                  "cuMemPrefetchAsync");
  }

  std::shared_ptr<device::Signal> signal(bool timed) override {
    return context_.retry(Task, [&] { return std::make_shared<Signal>(events_, stream_, timed); });
  }

  void wait_for(device::Signal& signal) override {
    const Context::Scope scope(context_);
    driver_.check(driver_.cuStreamWaitEvent(stream_, static_cast<Signal&>(signal).event(), 0),
                  "cuStreamWaitEvent");
  }

  std::uintptr_t native_handle() const override { return std::bit_cast<std::uintptr_t>(stream_); }

 protected:
  Context& context_;
  CUstream const stream_;

 private:
  void copy_run(CUdeviceptr target, CUdeviceptr source, std::int64_t bytes) {
    driver_.check(driver_.cuMemcpyAsync(target, source, bytes, stream_), "cuMemcpyAsync");
  }

  /// Copies all rows in one call, or returns false. The driver limits pitches, and within a device
  /// it may refuse those that it did not choose.
  bool try_copy_pitched(CUdeviceptr target, CUdeviceptr source, const device::Rows& rows) {
    const int limit = driver_.attribute(context_.device(), Attribute::MaxPitch);
    if (std::max(rows.to_pitch, rows.from_pitch) > limit) return false;
    const Memcpy2D copy = {
        .from = {.address = source, .pitch = static_cast<std::size_t>(rows.from_pitch)},
        .to = {.address = target, .pitch = static_cast<std::size_t>(rows.to_pitch)},
        .width = static_cast<std::size_t>(rows.width),
        .height = static_cast<std::size_t>(rows.height),
    };
    const CUresult result = driver_.cuMemcpy2DAsync(&copy, stream_);
    if (result == kInvalidValue) return false;
    driver_.check(result, "cuMemcpy2DAsync");
    return true;
  }

  const Driver& driver_;
  EventPool& events_;
  // A launch's parameters and a pointer to each, kept so that launches do not allocate.
  std::vector<std::uint64_t> values_;
  std::vector<void*> parameters_;
};

class OwnStream final : public Stream {
 public:
  using Stream::Stream;
  ~OwnStream() override {
    context_.dispose([&](const Driver& driver) { driver.cuStreamDestroy(stream_); });
  }
};

/// CUDA's per-thread default stream. Its handle names a different stream on each thread, while a
/// queue must keep its order whichever thread submits. So each piece of work waits for the one
/// before.
class PerThreadStream final : public device::Stream {
 public:
  PerThreadStream(Context& context, EventPool& events)
      : stream_(context, events, std::bit_cast<CUstream>(kPerThreadStream)) {}

  void launch(device::Executable& kernel, std::int64_t groups,
              std::span<const device::Pointer> buffers,
              std::span<const std::uint64_t> words) override {
    in_order([&] { stream_.launch(kernel, groups, buffers, words); });
  }
  void launch_source(device::Executable& kernel, const device::Grid& grid,
                     std::span<const device::Parameter> parameters) override {
    in_order([&] { stream_.launch_source(kernel, grid, parameters); });
  }
  void copy(device::Pointer to, device::Pointer from, const device::Rows& rows) override {
    in_order([&] { stream_.copy(to, from, rows); });
  }
  void call(const device::Routine& routine, std::span<const device::Pointer> buffers) override {
    in_order([&] { stream_.call(routine, buffers); });
  }
  void prefetch(device::Pointer start, std::int64_t bytes, bool to_host) override {
    in_order([&] { stream_.prefetch(start, bytes, to_host); });
  }
  std::shared_ptr<device::Signal> signal(bool timed) override {
    if (latest_) stream_.wait_for(*latest_);
    latest_ = stream_.signal(timed);
    return latest_;
  }
  void wait_for(device::Signal& signal) override {
    in_order([&] { stream_.wait_for(signal); });
  }
  std::uintptr_t native_handle() const override { return kPerThreadStream; }

 private:
  template <class Submit>
  void in_order(const Submit& submit) {
    if (latest_) stream_.wait_for(*latest_);
    submit();
    latest_ = stream_.signal(false);
  }

  cuda::Stream stream_;
  std::shared_ptr<device::Signal> latest_;
};

void check_belongs(Context& context, std::uintptr_t handle) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  CUcontext owner = nullptr;
  if (const CUresult result = driver.cuStreamGetCtx(std::bit_cast<CUstream>(handle), &owner);
      result != kSuccess) {
    fail<ValueError>("cannot wrap stream {:#x}: {}. Pass the handle of a live CUDA stream", handle,
                     driver.describe(result));
  }
  if (owner != context.handle()) {
    fail<ValueError>(
        "cannot wrap stream {:#x}: it does not belong to this device's primary context. Name the "
        "device on which it was made",
        handle);
  }
}

}  // namespace

std::unique_ptr<device::Stream> create_stream(Context& context, EventPool& events) {
  const Driver& driver = context.driver();
  const Context::Scope scope(context);
  CUstream stream = nullptr;
  driver.check(driver.cuStreamCreate(&stream, kStreamNonBlocking), "cuStreamCreate");
  return std::make_unique<OwnStream>(context, events, stream);
}

std::unique_ptr<device::Stream> wrap_stream(Context& context, EventPool& events,
                                            std::uintptr_t handle) {
  if (handle == kPerThreadStream) return std::make_unique<PerThreadStream>(context, events);
  // Every context has a legacy stream, so the default queue can exist before the context does.
  if (handle != kLegacyStream) check_belongs(context, handle);
  return std::make_unique<Stream>(context, events, std::bit_cast<CUstream>(handle));
}

}  // namespace striate::cuda
