#pragma once

#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "device/fork.h"
#include "runtime/engine.h"

namespace striate::trace {

/// A place in a kernel that can send a fault or a line of text to the host.
struct Sender {
  enum class Kind : std::uint8_t { Index, Assertion, Value, Print };
  Kind kind;
  /// The kernel and the line.
  std::string place;
  /// The array's name, or the message.
  std::string text = {};
  /// For an index: the axis, and how many extents of the array follow the index and its bound.
  int axis = 0;
  int ndim = 0;
  std::vector<std::variant<std::string, DType>> pieces = {};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted ordering.
  friend auto operator<=>(const Sender&, const Sender&) = default;
};

/// The layout of a device's reports, in 32-bit words. Each number takes two, the low one first.
///
/// One fault is kept, by the item that changes the state from empty. Prints are records of the
/// kernel's number plus one, the sender, and the numbers.
enum ReportWord : std::uint8_t {
  kFaultState,
  kFaultKernel,
  kFaultSender,
  kPrintCursor,
  kFaultNumbers
};
enum FaultState : std::uint8_t { kNoFault, kFaultClaimed, kFaultReady };
inline constexpr int kFirstPrintWord = 128;
inline constexpr int kReportWords = 1 << 18;

/// Keeps a kernel's senders for the rest of the process, and gives their number. A kernel that is
/// defined again and again has just one.
std::uint64_t register_senders(std::vector<Sender> senders);

/// The memory through which one device's kernels report. The host looks at it after each wait.
class Reports {
 public:
  static Reports& of(runtime::Engine& engine);

  runtime::Storage& storage() const { return *words_.storage(); }
  /// Whether a launch must be ordered by `storage`, as the host cannot read it in place.
  bool needs_copy() const { return !storage().host_reaches(); }

  /// Runs `launch`, which submits a kernel that may report, and notes where it ends.
  Event watch(const std::function<Event()>& launch);

 private:
  explicit Reports(runtime::Engine& engine);
  static void collect_all();
  /// Appends the text printed, and gives the fault.
  std::exception_ptr collect(std::string& text);

  Array words_;
  /// Recursive, since a launch may run a foreign deleter, and that may wait.
  device::FreedByFork<std::recursive_mutex> mutex_;
  device::Uses launches_;
  std::atomic<bool> unread_ = false;
};

}  // namespace striate::trace
