#pragma once

namespace striate {

/// Marks a stretch in which this thread may wait or compute for long. Python's bindings hook it to
/// let go of the GIL. Regions may nest.
class BlockingRegion {
 public:
  struct Hooks {
    /// `enter` returns null if it had nothing to release. `leave` is then not called.
    void* (*enter)() = nullptr;
    void (*leave)(void* token) = nullptr;
  };
  /// Call before any other thread uses the library.
  static void set_hooks(Hooks hooks);

  BlockingRegion();
  ~BlockingRegion();
  BlockingRegion(const BlockingRegion&) = delete;
  BlockingRegion& operator=(const BlockingRegion&) = delete;

 private:
  void* token_;
};

}  // namespace striate
