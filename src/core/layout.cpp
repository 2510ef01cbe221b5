#include "core/layout.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "core/error.h"

namespace striate {
namespace {

/// Small enough that a size in bytes never overflows.
constexpr std::int64_t kMaxElements = INT64_MAX / 16;

/// Loops make the same views again and again, so the first layout for each slot is kept forever.
/// Vectors have tables of their own, since their changing lengths would crowd out other layouts.
std::atomic<const Layout*>& slot_for(const Shape& shape, const Dims& strides) {
  constexpr int kBits = 12;
  static constinit std::array<std::array<std::atomic<const Layout*>, 1 << kBits>, 3> tables{};
  constexpr std::uint64_t kMixer = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t hash = 0;
  for (int axis = 0; axis < shape.size(); ++axis)
    hash = ((hash ^ hash >> 32) + strides[axis] + (axis > 0 ? shape[axis] * kMixer : 0)) * kMixer;
  const int table = shape.size() > 1 ? 2 : strides[0] == 1 ? 0 : 1;
  return tables[table][((hash >> (64 - kBits)) + shape[0]) % (1 << kBits)];
}

}  // namespace

std::string to_string(const Dims& dims) {
  std::string text;
  for (const std::int64_t value : dims)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return fmt::format("({}{})", text, dims.size() == 1 ? "," : "");
}

std::int64_t element_count(const Shape& shape) {
  if (shape.size() > kMaxAxes) {
    fail<ValueError>("an array has at most {} axes, but {} were asked for", kMaxAxes, shape.size());
  }
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("negative dimensions are not allowed: {}", to_string(shape));
    empty |= extent == 0;
    if (extent > 0 && (__builtin_mul_overflow(count, extent, &count) || count > kMaxElements)) {
      fail<ValueError>("array is too big: shape {} has 2**59 elements or more", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

constinit const Layout Layout::kScalar;

template <class AxisAt>
bool Layout::is_packed(const AxisAt& axis_at) const {
  if (size_ == 0) return true;
  std::int64_t expected = 1;
  for (int i = 0; i < ndim(); ++i) {
    const std::int64_t axis = axis_at(i);
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

Layout::Layout(const Shape& shape, const Dims& strides)
    : shape_(shape), strides_(strides), size_(element_count(shape_)) {
  if (ndim() == 0) return;
  std::array<std::int64_t, 2 * kMaxAxes> words;  // NOLINT(*-member-init): only the start is used
  std::size_t used = 0;
  for (int axis = 0; axis < ndim(); ++axis) {
    const std::int64_t stride = shape_[axis] > 1 ? strides_[axis] : 0;
    (stride < 0 ? low_ : high_) += stride * (shape_[axis] - 1);
    words[used++] = shape_[axis];
    words[used++] = stride;
  }
  digest_ = Digest::of({reinterpret_cast<const char*>(words.data()), used * sizeof(words[0])});
  c_contiguous_ = is_packed([&](int i) { return ndim() - 1 - i; });
  f_contiguous_ = is_packed([](int i) { return i; });
  dense_ = c_contiguous_ || f_contiguous_;
  if (dense_ || high_ != size_ - 1) return;
  dense_ = is_packed([order = reversed(memory_order())](int i) { return order[i]; });
}

LayoutRef Layout::find_or_make(const Shape& shape, const Dims& strides) {
  std::atomic<const Layout*>& slot = slot_for(shape, strides);
  const Layout* kept = slot.load(std::memory_order_acquire);
  if (kept == nullptr) {
    auto fresh = std::make_unique<const Layout>(shape, strides);
    if (slot.compare_exchange_strong(kept, fresh.get())) return {LayoutRef(), fresh.release()};
  }
  bool same = kept->ndim() == shape.size();
  for (int axis = 0; same && axis < shape.size(); ++axis)
    same = kept->shape_[axis] == shape[axis] && kept->strides_[axis] == strides[axis];
  return same ? LayoutRef(LayoutRef(), kept) : std::make_shared<const Layout>(shape, strides);
}

Dims Layout::memory_order() const {
  Dims order = iota(ndim());
  std::sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
    return std::pair(-std::abs(strides_[a]), a) < std::pair(-std::abs(strides_[b]), b);
  });
  return order;
}

LayoutRef Layout::packed(const Shape& shape, const Dims& order) {
  Dims strides = shape;
  // As in NumPy, a new empty array has strides of 0.
  std::int64_t stride = element_count(shape) > 0 ? 1 : 0;
  for (int i = shape.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return make(shape, strides);
}

LayoutRef Layout::c_order(const Shape& shape) {
  return shape.empty() ? of_scalar() : packed(shape, iota(shape.size()));
}
LayoutRef Layout::f_order(const Shape& shape) {
  return packed(shape, reversed(iota(shape.size())));
}

Dims iota(int count) {
  Dims result;
  for (int i = 0; i < count; ++i) result.push_back(i);
  return result;
}

Dims reversed(Dims dims) {
  std::reverse(dims.begin(), dims.end());
  return dims;
}

Dims take(const Dims& values, const Dims& positions) {
  Dims result;
  for (const std::int64_t position : positions) result.push_back(values[position]);
  return result;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (int i = 0; i < b.size(); ++i) {
    std::int64_t& extent = result[a.size() - b.size() + i];
    if (extent == 1) {
      extent = b[i];
    } else if (b[i] != 1 && b[i] != extent) {
      return std::nullopt;
    }
  }
  return result;
}

LayoutRef broadcast(const LayoutRef& layout, const Shape& shape) {
  if (layout->shape() == shape) return layout;
  Dims strides = Dims::filled(shape.size(), 0);
  const int added = shape.size() - layout->ndim();
  for (int axis = 0; axis < layout->ndim(); ++axis) {
    if (layout->shape()[axis] != 1) strides[added + axis] = layout->strides()[axis];
  }
  return Layout::make(shape, strides);
}

Dims iteration_order(std::span<const Layout* const> operands) {
  const Shape& shape = operands[0]->shape();
  // Null when no operand moves along both axes. If the operands disagree, C order wins.
  const auto lies_inside = [&](std::int64_t axis, std::int64_t other) {
    std::optional<bool> inside;
    for (const Layout* operand : operands) {
      if (operand->shape()[axis] == 1 || operand->shape()[other] == 1) continue;
      const std::int64_t mine = std::abs(operand->strides()[axis]);
      const std::int64_t theirs = std::abs(operand->strides()[other]);
      if (mine != 0 && theirs != 0) inside = inside.value_or(true) && mine < theirs;
    }
    return inside;
  };
  Dims order = iota(shape.size());
  for (int from = shape.size() - 2; from >= 0; --from) {
    int to = from;
    for (int other = from + 1; other < shape.size(); ++other) {
      const std::optional<bool> inside = lies_inside(order[from], order[other]);
      if (inside == false) break;
      if (inside == true) to = other;
    }
    std::rotate(order.begin() + from, order.begin() + from + 1, order.begin() + to + 1);
  }
  return order;
}

std::optional<Dims> reshaped_strides(const Layout& layout, const Shape& shape) {
  if (layout.c_contiguous()) return Layout::c_order(shape)->strides();
  // From the inside out, each new axis takes its extent from a run of old axes with no gaps.
  Dims strides = shape;
  int next = layout.ndim() - 1;
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    for (; run % shape[axis] != 0; --next) {
      if (layout.shape()[next] == 1) continue;
      if (run == 1) {
        stride = layout.strides()[next];
      } else if (layout.strides()[next] != stride * run) {
        return std::nullopt;
      }
      run *= layout.shape()[next];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

int normalize_axis(std::string_view operation, std::int64_t axis, int ndim) {
  if (axis < -ndim || axis >= ndim) {
    fail<AxisError>("{}: axis {} is out of bounds for array of dimension {}", operation, axis,
                    ndim);
  }
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

Dims normalize_axes(std::string_view operation, const Dims& axes, int ndim) {
  Dims result;
  for (const std::int64_t given : axes) {
    const int axis = normalize_axis(operation, given, ndim);
    if (std::find(result.begin(), result.end(), axis) != result.end()) {
      fail<ValueError>("{}: axis {} is repeated in {}", operation, axis, to_string(axes));
    }
    result.push_back(axis);
  }
  return result;
}

AxisMask to_mask(const Dims& axes) {
  AxisMask mask = 0;
  for (const std::int64_t axis : axes) mask |= axis_bit(axis);
  return mask;
}

}  // namespace striate
