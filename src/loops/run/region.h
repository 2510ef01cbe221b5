#pragma once

#include <atomic>
#include <memory>

#include "loops/ir/program.h"

namespace striate::loops {

struct Frame;

/// A traced region and its machine code. Each function is compiled when it is first called.
/// Thread-safe.
class Region {
 public:
  /// Compiles the entry. Throws Unsupported.
  explicit Region(std::unique_ptr<Program> program);
  ~Region();

  /// Runs a function on this thread, and returns its status.
  int call(int function, Frame& frame, const std::int64_t* arguments);
  /// The words of a function's arguments, and whether it may be cancelled.
  struct Signature {
    int words;
    bool cancellable;
  };
  Signature signature(int function);
  std::vector<LoopReport> reports() const;

 private:
  struct Code;
  using Table = std::vector<std::atomic<Code*>>;
  Code& code_of(int function);
  Code& compile(int function);

  const std::unique_ptr<Program> program_;
  std::vector<std::unique_ptr<Code>> codes_;
  /// The last is current. The others are kept, since a thread may still be reading one.
  std::deque<Table> tables_;
  std::atomic<Table*> table_;
};

}  // namespace striate::loops
