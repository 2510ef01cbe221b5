#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "striate/array.h"
#include "striate/elementwise.h"
#include "striate/memory.h"
#include "striate/reduction.h"
#include "striate/tracer.h"

/// Launching users' kernels, whether traced or written in CUDA C or OpenCL C. To write a kernel in
/// C++, see kernel.h.
namespace striate {

/// How a kernel is compiled.
struct KernelOptions {
  /// Lets a kernel whose items cooperate run on a range that is not a multiple of its group. The
  /// padding items then run only uniform control flow and barriers.
  bool masked = false;
  /// Allows fused multiply-add, and the device's quick division, roots and math functions.
  bool fastmath = false;
  bool bounds_check = true;
};

struct LaunchOptions {
  /// Items in a group, for each axis of the range. By default striate chooses.
  std::optional<Shape> group = {};
  STRIATE_QUEUE_OPTIONS
};

using Argument = std::variant<Array, Scalar>;

/// A kernel as it is compiled for one kind of launch.
struct KernelInfo {
  std::string source;
  Shape group;
  /// The registers that each item uses, or null where the driver does not tell.
  std::optional<int> registers;
  /// The local memory that each group uses.
  std::int64_t local_bytes;
};

/// A kernel, as a function that makes a tracer's calls. It is traced and compiled at the first
/// launch of each kind: device, rank and group, and the dtypes, ranks and layouts of the arguments.
/// Copies share what has been compiled. Thread-safe; `body` runs on the launching thread, with no
/// lock held.
class TracedKernel {
 public:
  TracedKernel(std::string name, std::function<void(trace::Tracer&)> body,
               KernelOptions options = {});

  /// Runs the body once for each index of `range`, on the arrays' device; with no arrays, on the
  /// queue's or the default one. The launch is ordered with lazy operations by what it reads and
  /// writes.
  Event launch(const Shape& range, std::span<const Argument> arguments,
               const LaunchOptions& options = {}) const;
  /// Compiles as `launch` would, and runs nothing.
  KernelInfo inspect(const Shape& range, std::span<const Argument> arguments,
                     const LaunchOptions& options = {}) const;

  struct Cache;

 private:
  std::shared_ptr<Cache> cache_;
};

/// A function of up to eight numbers, as an elementwise operation that broadcasts and fuses. Its
/// body may use numbers, variables and control flow, and ends with `set_result`.
class TracedFunction {
 public:
  TracedFunction(std::string name, std::function<void(trace::Tracer&)> body, bool fastmath = false);

  Array apply(std::span<const Operand> operands, const ApplyOptions& options = {}) const;
  /// Reduces over axes with a function of two numbers, which must be associative, and whose result
  /// has the dtype of its operands. `initial` comes first, and is needed if there are no elements.
  /// `where` is not supported.
  Array reduce(const Array& x, const ReduceOptions& options) const;

  struct Cache;

 private:
  std::shared_ptr<Cache> cache_;
};

struct RawLaunchOptions {
  std::optional<Shape> group = {};
  /// CUDA's dynamic shared memory.
  int local_bytes = 0;
  STRIATE_QUEUE_OPTIONS
};

/// A kernel in CUDA C or OpenCL C, whichever its arrays' device takes. It is compiled at its first
/// launch on each device.
class RawKernel {
 public:
  RawKernel(std::string source, std::string name, std::vector<std::string> compiler_options = {});

  /// Launches the kernel. `range` counts items and has up to three axes; the last is x. It is
  /// rounded up to whole groups. An array is passed as the address of its first element, and must
  /// be contiguous; it counts as written unless it is read-only. Weak numbers are passed as int64,
  /// float64 or complex128.
  Event launch(const Shape& range, std::span<const Argument> arguments,
               const RawLaunchOptions& options = {}) const;

  struct Cache;

 private:
  std::shared_ptr<Cache> cache_;
};

/// An array over host memory for one launch on a CPU, or on an OpenCL device that is one. A launch
/// that has such an argument finishes before it returns. Throws ValueError on other devices.
Array host_argument(const HostBuffer& buffer, DType dtype, Device device);

/// Sets the function that receives the text of kernels' `print`, which by default goes to standard
/// output. The handler is called at a wait, on the waiting thread, with no lock held.
void set_print_handler(std::function<void(const std::string&)> handler);

}  // namespace striate
