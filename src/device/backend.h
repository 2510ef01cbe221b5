#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "striate/queue.h"

/// What a back end implements. Back ends live until the process ends, and are never destroyed. They
/// keep no track of what is in flight: the layers above keep memory and kernels until work is done.
namespace striate::device {

/// A place in memory. The offset stays apart because some drivers give opaque handles.
struct Pointer {
  void* block = nullptr;
  std::int64_t offset = 0;
  /// Whether `block` is an address in host memory that did not come from this back end.
  bool foreign = false;

  std::byte* address() const { return static_cast<std::byte*>(block) + offset; }
};

/// `height` runs of `width` bytes. Pitches are at least the width, and matter only with several
/// rows.
struct Rows {
  std::int64_t width;
  std::int64_t height = 1;
  std::int64_t to_pitch = 0;
  std::int64_t from_pitch = 0;

  bool is_one_run() const { return height == 1 || (to_pitch == width && from_pitch == width); }
};

/// What happens while one item of a user's kernel waits in a loop for another.
enum class ForwardProgress : std::uint8_t {
  /// The device runs the other items, as far as the library knows.
  Independent,
  /// The back end runs the items in turn, so the kernel must be made resumable.
  ByTurns,
  /// An item runs to its end or its barrier before the next starts, so the wait may never end.
  None,
};

/// What a device can do, and what it needs. The layers above the back ends ask this, and never
/// test a back end's name or a device's type.
struct Target {
  /// Whether it runs groups of items, rather than threads with lane loops.
  bool simt = false;
  /// Groups that a launch needs to fill the device. Reductions split by this, so it must not depend
  /// on the number of threads in use.
  int saturating_groups = 0;

  /// The most items in a group, a power of two, and the most local memory. The defaults are CUDA's.
  int max_group_size = 1024;
  int local_bytes = 48 << 10;
  /// The 64-bit words that a launch may pass, and how many of them each buffer takes.
  int argument_words = 512;
  int words_per_buffer = 1;
  /// Whether kernels may use `ir::Code::Shuffle`. Otherwise items exchange values in local memory.
  bool shuffles = true;
  /// Whether `ir::AtomicKind::Add` takes floats.
  bool float_atomics = true;
  /// Whether a kernel may reach memory by its address, without being passed the buffer.
  bool addresses = true;

  // Users' kernels.

  ForwardProgress forward_progress = ForwardProgress::Independent;
  /// Whether the items of a user's kernel must become lane loops.
  bool items_as_lanes = false;
  /// Whether users' kernels run in the race checker.
  bool checks_races = false;
  /// Whether a block that holds a barrier must also end with one. Otherwise PoCL can send a whole
  /// group the way of its first item, at a branch that ends such a block.
  bool needs_closing_barriers = false;
  /// Whether kernels given as source text expect a default group that divides their range, as is
  /// the custom in OpenCL C and not in CUDA C.
  bool groups_divide_range = false;

  // Memory and streams.

  /// Whether the device is the host's processor, so that its memory is the host's.
  bool on_host_processor = false;
  /// Whether a kernel's atomics work on memory of the kind `Host`.
  bool host_memory_atomics = true;
  /// Whether kernels can use device memory that another library has allocated.
  bool foreign_memory = true;
  /// Whether other libraries have streams on the device, which a queue can wrap, and whose work on
  /// shared arrays may still be in flight.
  bool foreign_streams = false;

  friend bool operator==(const Target&, const Target&) = default;
};

/// The index space of a kernel that is given as source text, with the fastest axis first.
struct Grid {
  std::array<std::int64_t, 3> groups = {1, 1, 1};
  std::array<int, 3> group = {1, 1, 1};
  int local_bytes = 0;
};

/// A parameter of a kernel that is given as source text: a buffer, or else the bytes of a number.
struct Parameter {
  std::optional<Pointer> buffer;
  std::array<std::uint64_t, 2> words = {};
  int size = 0;
};

/// Contiguous rows of a real dtype of 2 to 8 bytes, to be sorted stably with NaN last.
struct SortJob {
  DType dtype;
  std::int64_t rows;
  std::int64_t length;
  /// Whether `out` gets each element's position in its row as an Int64, instead of the element.
  bool positions;
  /// Only the ranks from `first` to `last` must be in order. The others need only be on the correct
  /// side of them.
  std::int64_t first;
  std::int64_t last;
  Pointer in = {};
  Pointer out = {};
  Pointer scratch = {};

  /// For keys that do not fit beside their positions in `out`.
  std::int64_t scratch_bytes() const {
    return positions && (itemsize(dtype) == 8 || length > UINT32_MAX) ? 16 * rows * length : 0;
  }
};

struct Gemm;
struct Factorisation;
struct Fourier;
struct Compaction;

/// A call of a vendor's library, ready to run.
struct Routine {
  /// Takes the stream's native handle, and the job's buffers with the workspace after them. A
  /// workspace of no bytes is a null pointer.
  std::function<void(std::uintptr_t stream, std::span<const Pointer> buffers)> run;
  std::int64_t workspace_bytes = 0;
  /// On the host: whether the call may take more than a fraction of a second.
  bool lengthy = false;
};

/// A kernel in the form that its back end runs.
class Executable {
 public:
  virtual ~Executable() = default;

  /// How many executables have been made. Their serial numbers count from 1.
  static std::uint64_t count() { return count_; }
  std::uint64_t serial() const { return serial_; }

  /// The kernel's use of resources, as far as the driver reports it.
  struct Usage {
    std::optional<int> registers;
    std::optional<std::int64_t> local_bytes;
    std::optional<int> max_group_size;
    /// For a kernel with a grid barrier: how many groups can run at once.
    std::optional<std::int64_t> max_groups;
  };
  virtual Usage usage() const { return {}; }
  /// Says that the next launch is long enough to be worth waiting for machine code.
  virtual void expect_long_run() {}
  /// For a back end with `ImmediateMode`: runs group 0 on this thread. The buffers are addresses.
  virtual void run_here(std::span<void* const> /*buffers*/, const std::uint64_t* /*words*/) {}
  /// For a kernel from `build_source`: throws TypeError if the driver knows that the parameters do
  /// not fit it.
  virtual void check(std::span<const Parameter> /*parameters*/) const {}

 private:
  static inline std::atomic<std::uint64_t> count_ = 0;
  std::uint64_t serial_ = ++count_;
};

/// The memory that each group of a launch touches. The groups take `grain` elements each, in order,
/// from `rows` rows of `row_length`.
struct Footprint {
  /// Row `r` stays within the bytes from `low + r * step` up to `high + r * step` of its buffer.
  struct Access {
    int buffer;
    bool writes;
    std::int64_t low;
    std::int64_t high;
    /// Never negative.
    std::int64_t step;
  };
  std::int64_t rows;
  std::int64_t row_length;
  std::int64_t grain;
  /// About how much the whole launch reads and writes.
  std::int64_t bytes;
  std::vector<Access> accesses = {};

  std::int64_t groups() const { return (rows * row_length + grain - 1) / grain; }
};

struct KernelLaunch {
  Executable* kernel;
  std::int64_t groups;
  std::span<const Pointer> buffers;
  std::span<const std::uint64_t> words;
  const Footprint* footprint;
};

using Deadline = std::chrono::steady_clock::time_point;

/// The point at which a stream has done the work before it. Thread-safe, and outlives its stream.
class Signal {
 public:
  virtual ~Signal() = default;

  /// `done` does not block. Both throw DeviceError if the work has failed.
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// Waits until the work is done or the deadline passes, and returns whether it is done. It must
  /// respond as quickly as `wait`. By default it spins, as NVIDIA's drivers do in their own waits.
  virtual bool wait_until(Deadline deadline) {
    while (!done()) {
      if (Deadline::clock::now() >= deadline) return false;
    }
    return true;
  }
  /// Both signals must be timed and done, and come from one device.
  virtual double seconds_since(const Signal& earlier) = 0;
};

/// Work that runs in the order of submission. One thread at a time calls it, but not always the
/// same one. Destroying it lets its work finish, and does not wait.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void launch(Executable& kernel, std::int64_t groups, std::span<const Pointer> buffers,
                      std::span<const std::uint64_t> words) = 0;
  /// For a device whose target is not `simt`: has the effect of the launches in turn, but may
  /// interleave their groups. The footprints must last until the work is done.
  virtual void launch_in_bands(std::span<const KernelLaunch> /*launches*/) {}
  /// For a kernel from `build_source`.
  virtual void launch_source(Executable& /*kernel*/, const Grid& /*grid*/,
                             std::span<const Parameter> /*parameters*/) {}
  /// The sides do not overlap, and at most one is foreign. A side that is not foreign belongs to
  /// this device or to one that it `copies_from`. The caller keeps both until a later signal is
  /// done.
  virtual void copy(Pointer to, Pointer from, const Rows& rows) = 0;
  /// For a device whose target is not `simt`.
  virtual void sort(const SortJob& /*job*/) {}
  /// Runs a routine that this stream's back end has prepared.
  virtual void call(const Routine& routine, std::span<const Pointer> buffers) {
    routine.run(native_handle(), buffers);
  }
  /// For shared memory. It is only a hint.
  virtual void prefetch(Pointer /*start*/, std::int64_t /*bytes*/, bool /*to_host*/) {}

  /// Calls `work` on this stream. A stream that computes on the calling thread defers the first
  /// call that may last long beyond the deadline, and all later calls. Returns a function that
  /// makes the deferred calls, or null.
  virtual std::function<void()> run_briefly(const std::function<void(Stream&)>& work,
                                            Deadline /*deadline*/) {
    work(*this);
    return nullptr;
  }

  /// A signal for the work so far. Also makes sure that this work starts.
  virtual std::shared_ptr<Signal> signal(bool timed) = 0;
  /// Makes later work wait on the device. This back end `copies_from` the signal's.
  virtual void wait_for(Signal& signal) = 0;

  virtual std::uintptr_t native_handle() const = 0;
};

/// When small operations are done at once, on the caller's thread.
enum class ImmediateMode : std::uint8_t { Never, InLoops, Always };

/// One device. All members are thread-safe. Driver failures throw DeviceError. A member with a
/// default body needs overriding only if the device has the matching capability.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual Target target() const = 0;
  /// The target of users' kernels, where the back end runs those in another way than the library's.
  virtual Target user_target() const { return target(); }
  /// Whether streams do their work on the calling thread, and the host reaches all its memory.
  virtual bool is_host() const { return false; }
  virtual ImmediateMode immediate_mode() const { return ImmediateMode::Never; }
  /// Whether blocks are addresses, as opposed to handles.
  virtual bool has_addresses() const { return true; }
  virtual std::optional<std::int64_t> free_memory() const = 0;

  enum class StreamKind : std::uint8_t { Default, Own, Foreign };
  /// Only a foreign stream has a handle. Throws ValueError if the back end takes no foreign
  /// streams, or rejects this handle.
  virtual std::unique_ptr<Stream> make_stream(StreamKind kind, std::uintptr_t handle) = 0;
  /// Whether this device's streams can wait for the other's signals, and copy its memory.
  virtual bool copies_from(const Backend& other) const { return &other == this; }

  /// Aligned to 64 bytes at least. Null when memory has run out. The device must have this kind of
  /// memory. Shared and host memory are addresses that the host can use with no further call.
  virtual void* allocate(MemoryKind kind, std::int64_t bytes) = 0;
  virtual void release(MemoryKind kind, void* block, std::int64_t bytes) noexcept = 0;
  /// For shared memory. It is only a hint.
  virtual void advise(Pointer /*start*/, std::int64_t /*bytes*/, Advice /*advice*/) {}

  virtual std::string source(const ir::Kernel& kernel) const = 0;
  /// Takes all the kernels that a plan lacks at once, so that they can compile in parallel.
  virtual std::vector<std::unique_ptr<Executable>> build(std::vector<ir::Kernel> kernels) = 0;

  /// Compiles a user's CUDA C or OpenCL C. Null if the back end has no such language. Throws
  /// KernelError with the compiler's message.
  virtual std::unique_ptr<Executable> build_source(const std::string& /*source*/,
                                                   const std::string& /*name*/,
                                                   const std::vector<std::string>& /*options*/) {
    return nullptr;
  }

  /// Null if the vendor's libraries have no routine for the job, or a slow one; for a Gemm that
  /// does not depend on the batch. The first call loads the libraries, and if one is missing throws
  /// DeviceError, saying what to install.
  virtual std::optional<Routine> prepare_gemm(const Gemm& /*job*/) { return {}; }
  virtual std::optional<Routine> prepare_factorisation(const Factorisation& /*job*/) { return {}; }
  virtual std::optional<Routine> prepare_fourier(const Fourier& /*job*/) { return {}; }
  /// For a device whose target is not `simt`.
  virtual Routine prepare_compaction(const Compaction& /*job*/) { return {}; }

  virtual void pin(void* /*address*/, std::int64_t /*bytes*/) {}
  virtual void unpin(void* /*address*/) noexcept {}
  /// Whether one pinned range, made by anyone, holds all these bytes.
  virtual bool is_pinned(const void* /*address*/, std::int64_t /*bytes*/) const { return false; }

  /// A handle that lets another process open this device memory. It includes the address's offset
  /// in the driver's allocation.
  virtual std::string ipc_handle(Pointer /*start*/) { return {}; }
  /// The address that the handle stands for. Dropping the pointer's last copy closes it. Throws
  /// ValueError if the handle is malformed, or if the allocation ends before `bytes`.
  virtual std::shared_ptr<void> open_ipc(const std::string& /*handle*/, std::int64_t /*bytes*/) {
    return {};
  }

  /// The counts are positive, and their sum is at most the compute units.
  virtual std::vector<Backend*> partition(std::span<const int> /*counts*/) { return {}; }
  virtual bool can_access_peer(const Backend& /*peer*/) const { return false; }
  /// Setting it twice is no error.
  virtual void set_peer_access(Backend& /*peer*/, bool /*enabled*/) {}
};

/// The devices that a driver offers, or why there are none and what to install.
struct Discovery {
  std::vector<Backend*> devices;
  std::string why_none;
};

}  // namespace striate::device
