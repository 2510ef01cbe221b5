#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

/// Shapes, strides and lists of axes.
namespace striate {

inline constexpr int kMaxAxes = 32;

/// One integer per axis: a shape, strides or a list of axes. Up to six need no allocation.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values)
      : Dims(std::span(values.begin(), values.end())) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  static Dims filled(int count, std::int64_t value) {
    Dims result;
    for (int i = 0; i < count; ++i) result.push_back(value);
    return result;
  }

  int size() const { return spill_.empty() ? size_ : static_cast<int>(spill_.size()); }
  bool empty() const { return size() == 0; }
  std::int64_t* begin() { return spill_.empty() ? inline_ : spill_.data(); }
  std::int64_t* end() { return begin() + size(); }
  const std::int64_t* begin() const { return spill_.empty() ? inline_ : spill_.data(); }
  const std::int64_t* end() const { return begin() + size(); }
  std::int64_t& operator[](std::int64_t i) { return begin()[i]; }
  std::int64_t operator[](std::int64_t i) const { return begin()[i]; }
  std::int64_t& back() { return end()[-1]; }
  std::int64_t back() const { return end()[-1]; }

  void push_back(std::int64_t value) {
    if (size_ < kInline) {
      inline_[size_++] = value;
      return;
    }
    if (spill_.empty()) spill_.assign(inline_, inline_ + kInline);
    spill_.push_back(value);
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  static constexpr int kInline = 6;
  int size_ = 0;
  std::int64_t inline_[kInline] = {};
  std::vector<std::int64_t> spill_;
};

using Shape = Dims;

/// Formats the integers as Python prints a tuple: "(3,)".
std::string to_string(const Dims& dims);

}  // namespace striate
