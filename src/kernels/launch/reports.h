#pragma once

#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "device/process/fork.h"
#include "runtime/devices/device_state.h"

namespace striate::trace {

/// A place in a kernel that can send a fault or a line of text to the host.
struct Sender {
  enum class Kind : std::uint8_t { Index, IndexArray, Assertion, Value, Raised, Print };
  Kind kind;
  /// The kernel and the line.
  std::string place;
  /// The array's name, or the message.
  std::string text = {};
  /// For an index: the axis, and how many extents of the array follow the index and its bound.
  /// For `Raised`, `axis` is its kind.
  int axis = 0;
  int ndim = 0;
  std::vector<std::variant<std::string, DType>> pieces = {};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted ordering.
  friend auto operator<=>(const Sender&, const Sender&) = default;
};

/// A kernel's fault, in the 32-bit words of its check's slot (runtime/errors/checks.h). The item
/// that first puts the launch's ticket there fills in the rest. Each number takes two words, the
/// low one first.
enum FaultWord : std::uint8_t {
  kFaultSender = 2 * runtime::kSlotValue,
  kFaultTicket = 2 * runtime::kSlotSerial,
  kFaultMark,
  kFaultNumbers = 2 * runtime::kSlotDetails,
};

/// The layout of a device's print buffer, in 32-bit words: a count of the words in use, and then
/// records. A record has the kernel's number plus one, the sender, and the printed numbers.
inline constexpr int kPrintCursor = 0;
inline constexpr int kFirstPrintWord = 1;
inline constexpr int kReportWords = 1 << 18;

/// Keeps a kernel's senders for the rest of the process, and returns the kernel's number. Equal
/// lists share a number, so defining a kernel again and again takes no more memory.
std::uint64_t register_senders(std::vector<Sender> senders);

/// The error that the kernel of this number has left in a slot.
std::exception_ptr read_fault(std::uint64_t kernel, const std::int64_t* slot);

/// The memory through which one device's kernels print. The host reads it after each wait. There is
/// one for each device, which any thread may use and which is never freed.
class Reports {
 public:
  static Reports& of(runtime::DeviceState& device);

  runtime::Storage& storage() const { return *words_.storage(); }
  /// Whether the host cannot read `storage` in place, so that launches must be ordered with its
  /// copy.
  bool needs_copy() const { return !storage().host_reaches(); }

  /// Runs `launch`, which submits a kernel that may print, and remembers the kernel's end.
  Event watch(const std::function<Event()>& launch);

 private:
  explicit Reports(runtime::DeviceState& device);
  static void collect_all();
  /// The text that has been printed, unless kernels are still running.
  std::string collect();

  Array words_;
  /// Recursive, since a launch may run a foreign deleter, and that may wait.
  device::FreedByFork<std::recursive_mutex> mutex_;
  device::Uses launches_;
  std::atomic<bool> unread_ = false;
};

}  // namespace striate::trace
