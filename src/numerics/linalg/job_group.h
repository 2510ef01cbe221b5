#pragma once

#include "device/process/threads.h"
#include "numerics/linalg/portable.h"
#include "striate/kernel.h"

/// What the portable kernels share.
namespace striate::linalg::portable {

/// The items that do one job together: a group, or for short columns a single item.
class JobGroup {
 public:
  explicit JobGroup(Item item) : item_(item) {}

  /// Launches the kernel with one `JobGroup` for each job, of a size that suits columns of
  /// `length`.
  template <class Kernel, class... Arguments>
  static void launch(const Kernel& kernel, std::int64_t jobs, std::int64_t length,
                     const Array& first, const Arguments&... others) {
    const int size = size_for(first, length);
    size == 1 ? kernel.launch({jobs}, first, others...)
              : kernel.launch({jobs, size}, first, others..., {.group = Shape{1, size}});
  }

  Val job() const { return item_.global_id(0); }
  /// Shares a range among the items.
  void each(const Term& begin, const Term& end, const std::function<void(Val)>& body) const;
  /// Runs the body in one of the items.
  void once(const Statements& body) const;
  // A barrier and a reduction. All the items must reach them.
  void meet() const;
  Val reduce(const Val& x, Op op = Op::Add) const;

 private:
  static int size_for(const Array& beside, std::int64_t length);
  bool alone() const { return item_.rank() == 1; }

  Item item_;
};

/// The kernel of this body, which is made once. It has no bounds checks.
template <auto body>
const auto& kernel_of(const char* name) {
  return device::on_first_use(
      [&] { return new auto(kernel(name, body, {.bounds_check = false})); });
}

Val zero_of(DType dtype);
/// The square of the absolute value.
Val squared(const Val& x);
/// Divides by a real number, without the reciprocal of a complex division, which could overflow.
Val divided(const Val& x, const Val& divisor);

}  // namespace striate::linalg::portable
