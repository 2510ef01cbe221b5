#pragma once

#include <cstdint>

namespace striate::runtime {

/// Spans one call of the library by its user, on one thread. Nested calls are part of the
/// outermost.
///
/// This separates a function's results and temporaries from the arrays that its caller already had.
/// The two differ when an operation fails: see runtime/errors/deferred_errors.h.
class LibraryCall {
 public:
  LibraryCall() : state_(state()) { enter(state_); }
  ~LibraryCall() { leave(state_); }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;

  /// For a scope that cannot have a `LibraryCall` as a member.
  static void enter() { enter(this_thread); }
  static void leave() { leave(this_thread); }

  /// The current call's number, which is unique in the process, or 0 outside all calls.
  static std::uint64_t current() { return this_thread.current; }

  /// Notes that the current call has made an array from host data, such as a list.
  static void note_upload() { this_thread.last_upload = current(); }
  static bool has_uploaded() { return current() != 0 && this_thread.last_upload == current(); }

 private:
  struct State {
    int depth;
    std::uint64_t current;
    std::uint64_t last_number;
    std::uint64_t last_upload;
  };
  /// A thread reserves this many call numbers at a time.
  static constexpr std::uint64_t kNumbers = 1 << 24;

  static void enter(State& state) {
    if (state.depth++ > 0) return;
    if (state.last_number % kNumbers == 0) state.last_number = take_numbers();
    state.current = ++state.last_number;
  }
  static void leave(State& state) {
    if (--state.depth == 0) state.current = 0;
  }
  static std::uint64_t take_numbers();
  /// Finding a thread-local variable takes a function call. The `asm` keeps the compiler from
  /// repeating that call at each use.
  static State& state() {
    State* found = &this_thread;
    asm("" : "+r"(found));
    return *found;
  }

  static constinit thread_local State this_thread;
  State& state_;
};

}  // namespace striate::runtime
