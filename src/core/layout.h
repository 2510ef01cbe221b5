#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/hash.h"
#include "striate/dims.h"

namespace striate {

class Layout;
using LayoutRef = std::shared_ptr<const Layout>;

/// A shape with strides, counted in elements. Immutable, so that arrays can share one.
class Layout {
 public:
  /// Throws ValueError for too many axes, a negative extent or a size that overflows.
  Layout(const Shape& shape, const Dims& strides);

  static LayoutRef make(const Shape& shape, const Dims& strides) {
    return shape.empty() ? of_scalar() : find_or_make(shape, strides);
  }
  /// The layout with no axes. It has no reference count, so its references cost nothing to copy.
  static LayoutRef of_scalar() { return {LayoutRef(), &kScalar}; }
  /// No gaps, with the axes nested as `order` lists them, outermost first.
  static LayoutRef packed(const Shape& shape, const Dims& order);
  static LayoutRef c_order(const Shape& shape);
  static LayoutRef f_order(const Shape& shape);

  const Shape& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  int ndim() const { return shape_.size(); }
  std::int64_t size() const { return size_; }
  /// The least and the greatest offset of an element from the first.
  std::int64_t low() const { return low_; }
  std::int64_t high() const { return high_; }
  bool c_contiguous() const { return c_contiguous_; }
  bool f_contiguous() const { return f_contiguous_; }
  /// Contiguous under some order of the axes.
  bool dense() const { return dense_; }
  /// Equal for layouts that address the same elements in the same order.
  const Digest& digest() const { return digest_; }

  /// The axes by falling magnitude of stride; ties stay in order.
  Dims memory_order() const;

 private:
  constexpr Layout() = default;
  static const Layout kScalar;
  static LayoutRef find_or_make(const Shape& shape, const Dims& strides);

  /// `axis_at(i)` is the axis that is `i` from the innermost.
  template <class AxisAt>
  bool is_packed(const AxisAt& axis_at) const;

  Shape shape_;
  Dims strides_;
  std::int64_t size_ = 1;
  std::int64_t low_ = 0;
  std::int64_t high_ = 0;
  Digest digest_;
  bool c_contiguous_ = true;
  bool f_contiguous_ = true;
  bool dense_ = true;
};

/// The number of elements. Throws as the constructor of `Layout` does.
std::int64_t element_count(const Shape& shape);

/// 0, 1, ..., count - 1.
Dims iota(int count);
Dims reversed(Dims dims);
/// `values[i]` for each `i` in `positions`.
Dims take(const Dims& values, const Dims& positions);
inline std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Null if the shapes do not broadcast.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);
/// `layout` must broadcast to `shape`.
LayoutRef broadcast(const LayoutRef& layout, const Shape& shape);

/// How NumPy's iterator would nest the axes of operands of one shape, outermost first. A result in
/// "K" order is packed in this order.
Dims iteration_order(std::span<const Layout* const> operands);

/// The strides that show the same elements, in C order, with a new shape, if there are any.
std::optional<Dims> reshaped_strides(const Layout& layout, const Shape& shape);

/// Wraps a negative axis. Throws AxisError.
int normalize_axis(std::string_view operation, std::int64_t axis, int ndim);
/// Like `normalize_axis`, for a list. Throws ValueError if an axis repeats.
Dims normalize_axes(std::string_view operation, const Dims& axes, int ndim);

/// A set of axes.
using AxisMask = std::uint64_t;
inline AxisMask axis_bit(std::int64_t axis) { return AxisMask{1} << axis; }
inline bool contains(AxisMask mask, std::int64_t axis) { return (mask & axis_bit(axis)) != 0; }
AxisMask to_mask(const Dims& axes);

}  // namespace striate
