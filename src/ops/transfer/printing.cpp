#include <fmt/format.h>

#include <ostream>

#include "striate/array.h"

namespace striate {
namespace {

/// An array with more elements than this prints only the ends of its long axes.
constexpr int kPrintLimit = 1000;
constexpr int kEdgeItems = 3;

template <class T>
std::string text_of(T value) {
  return fmt::format("{}", value);
}
template <class T>
std::string text_of(std::complex<T> value) {
  return fmt::format("{}{:+}j", value.real(), value.imag());
}

std::vector<std::string> elements(const Array& array) {
  const auto read = [&]<class T>(T) {
    std::vector<std::string> texts;
    for (const T value : array.to_vector<T>()) texts.push_back(text_of(value));
    return texts;
  };
  const DType dtype = array.dtype();
  if (dtype == DType::Bool) return read(false);
  if (is_integer(dtype)) return is_signed(dtype) ? read(std::int64_t{}) : read(std::uint64_t{});
  if (is_float(dtype)) return dtype == DType::Float64 ? read(0.0) : read(0.0F);
  return dtype == DType::Complex64 ? read(std::complex<float>()) : read(std::complex<double>());
}

std::string format(const Array& array, bool summarise, int depth) {
  if (array.ndim() == 0) return elements(array)[0];
  std::vector<std::string> items;
  const auto add = [&](const Array& part) {
    if (part.ndim() == 1) {
      for (std::string& text : elements(part)) items.push_back(std::move(text));
      return;
    }
    for (std::int64_t i = 0; i < part.shape()[0]; ++i)
      items.push_back(format(part(i), summarise, depth + 1));
  };
  if (summarise && array.shape()[0] > std::int64_t{2} * kEdgeItems) {
    add(array(slice(0, kEdgeItems)));
    items.emplace_back("...");
    add(array(slice(-kEdgeItems, {})));
  } else {
    add(array);
  }
  const std::string separator = array.ndim() == 1 ? ", " : ",\n" + std::string(depth + 1, ' ');
  return fmt::format("[{}]", fmt::join(items, separator));
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Array& array) {
  return stream << (array.size() == 0 ? "[]" : format(array, array.size() > kPrintLimit, 0));
}

}  // namespace striate
