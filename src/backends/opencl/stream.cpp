#include "backends/opencl/stream.h"

#include <future>
#include <mutex>
#include <set>

#include "backends/opencl/row_copier.h"
#include "backends/opencl/source_kernel.h"
#include "core/blocking.h"
#include "device/faults.h"
#include "device/process/exit_handler.h"
#include "striate/error.h"

namespace striate::opencl {
namespace {

/// An event's execution status, which is negative if the work has failed.
cl_int status_of(cl_event event) {
  return query<cl_int>(api().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

Owned<cl_event> mark(cl_command_queue queue) {
  cl_event event = nullptr;
  api().clEnqueueMarkerWithWaitList.checked(queue, 0, nullptr, &event);
  Owned<cl_event> marker(event);
  api().clFlush.checked(queue);
  return marker;
}

/// The work that `exit` must wait for. Drivers for CPUs compile and run kernels on threads of their
/// own, which crash if the driver's static objects are destroyed under them.
class Unfinished {
 public:
  static Unfinished& instance() { return device::per_process<Unfinished>(); }

  void add(cl_command_queue queue) {
    const std::lock_guard lock(mutex_);
    queues_.insert(queue);
  }

  /// Keeps only the end of the work of a queue that is about to be released.
  void remove(cl_command_queue queue) {
    const std::lock_guard lock(mutex_);
    queues_.erase(queue);
    std::erase_if(ends_, [](const auto& end) { return status_of(end.get()) <= CL_COMPLETE; });
    ends_.push_back(mark(queue));
  }

  void finish() {
    const std::lock_guard lock(mutex_);
    for (cl_command_queue queue : queues_) api().clFinish(queue);
    for (const Owned<cl_event>& end : ends_) {
      cl_event event = end.get();
      api().clWaitForEvents(1, &event);
    }
  }

 private:
  std::mutex mutex_;
  std::set<cl_command_queue> queues_;
  std::vector<Owned<cl_event>> ends_;
};

void finish_drivers() {
  Unfinished::instance().finish();
  abandon_drivers();
}
[[maybe_unused]] const bool kFinishesAtExit =
    (device::before_exit(device::ExitStage::FinishDrivers, finish_drivers), true);

class Marker final : public device::Signal {
 public:
  Marker(cl_command_queue queue, bool on_processor)
      : event_(mark(queue)), on_processor_(on_processor) {}

  cl_event handle() const { return event_.get(); }

  bool done() override {
    const cl_int status = status_of(handle());
    if (status < 0) check(status, "work on the device");
    return status == CL_COMPLETE;
  }

  void wait() override {
    if (done()) return;
    const BlockingRegion region;
    cl_event event = handle();
    api().clWaitForEvents.checked(1, &event);
  }

  bool wait_until(device::Deadline deadline) override {
    if (!on_processor_) return Signal::wait_until(deadline);
    if (done()) return true;
    // Spinning would take a core from the work.
    auto promise = std::make_unique<std::promise<void>>();
    const std::future<void> ended = promise->get_future();
    const auto keep_promise = [](cl_event, cl_int, void* given) {
      std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(given))->set_value();
    };
    api().clSetEventCallback.checked(handle(), CL_COMPLETE, +keep_promise, promise.get());
    std::ignore = promise.release();
    if (ended.wait_until(deadline) == std::future_status::timeout) return false;
    wait();
    return true;
  }

  double seconds_since(const Signal& earlier) override {
    return 1e-9 *
           static_cast<double>(nanoseconds() - static_cast<const Marker&>(earlier).nanoseconds());
  }

 private:
  std::int64_t nanoseconds() const {
    return query<std::int64_t>(api().clGetEventProfilingInfo, handle(), CL_PROFILING_COMMAND_END);
  }

  Owned<cl_event> event_;
  const bool on_processor_;
};

class CommandQueue final : public device::Stream {
 public:
  explicit CommandQueue(const Context& context)
      : context_(context),
        queue_(api().clCreateCommandQueue.create(context.handle(), context.properties().device,
                                                 CL_QUEUE_PROFILING_ENABLE)),
        copier_(context, queue_.get()) {
    Unfinished::instance().add(queue_.get());
  }

  ~CommandQueue() override {
    try {
      if (drivers_alive()) Unfinished::instance().remove(queue_.get());
    } catch (const DeviceError&) {
      // A queue that has failed has no work left to wait for.
      return;
    }
  }

  void launch(device::Executable& kernel, std::int64_t groups,
              std::span<const device::Pointer> buffers,
              std::span<const std::uint64_t> words) override {
    device::may_fail(device::FaultPoint::Launch);
    static_cast<Kernel&>(kernel).launch(queue_.get(), groups, buffers, words);
    // A driver may otherwise hold the kernel back until someone waits for it.
    api().clFlush.checked(queue_.get());
  }

  void launch_source(device::Executable& kernel, const device::Grid& grid,
                     std::span<const device::Parameter> parameters) override {
    context_.retry(
        [&] { static_cast<SourceKernel&>(kernel).launch(queue_.get(), grid, parameters); });
    api().clFlush.checked(queue_.get());
  }

  void copy(device::Pointer to, device::Pointer from, const device::Rows& rows) override {
    context_.retry([&] { copier_.copy(to, from, rows); });
  }

  void prefetch(device::Pointer start, std::int64_t bytes, bool to_host) override {
    context_.prefetch(queue_.get(), start, bytes, to_host);
  }

  std::shared_ptr<device::Signal> signal(bool /*timed*/) override {
    return std::make_shared<Marker>(queue_.get(), context_.properties().info.type == "cpu");
  }

  void wait_for(device::Signal& signal) override {
    cl_event event = static_cast<Marker&>(signal).handle();
    api().clEnqueueBarrierWithWaitList.checked(queue_.get(), 1, &event, nullptr);
  }

  std::uintptr_t native_handle() const override {
    return reinterpret_cast<std::uintptr_t>(queue_.get());
  }

 private:
  const Context& context_;
  Owned<cl_command_queue> queue_;
  RowCopier copier_;
};

}  // namespace

std::unique_ptr<device::Stream> make_stream(const Context& context) {
  return std::make_unique<CommandQueue>(context);
}

}  // namespace striate::opencl
