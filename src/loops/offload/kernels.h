#pragma once

#include "loops/offload/host.h"
#include "loops/passes/passes.h"

/// What a kernel can hold, and how it is given its arrays and numbers.
namespace striate::loops {

/// The offset that an array's buffer starts at. The host must know it, so it has none of the
/// kernel's `own` symbols. Null if there is none.
Expr anchor_of(Expr array, const Symbols& own);

/// Adds the grid to the program's kernels, and returns its launch. Throws Unsupported.
Stmt add_kernel(Program& program, Grid grid);

/// The arrays that a kernel's statements allocate. Each worker, which is an item or a group, has
/// blocks of its own for them in memory that the host allocates.
class Scratch {
 public:
  /// `varying` has the symbols of the kernel that the body does not define.
  Scratch(Program& program, Scope scope, Body body, Symbols varying);

  /// A condition under which a kernel can run the body, as far as its allocations and all else go.
  Expr suits_kernel() const { return suits_kernel_; }
  /// No more workers than there is memory for.
  Expr limit(Expr workers) const;
  void place(Host& host, Body& body, Expr worker, Expr workers) const;

 private:
  bool has_array(Expr array) const;

  Program& program_;
  Roots roots_;
  std::int64_t blocks_ = 0;
  /// Of a block, in real numbers.
  Expr length_;
  Expr suits_kernel_;
};

}  // namespace striate::loops
