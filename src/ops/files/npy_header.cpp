#include "ops/files/npy_header.h"

#include <charconv>
#include <optional>

#include "core/error.h"
#include "core/layout.h"

namespace striate::ops {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The elements start at a multiple of this, so that a file can be mapped.
constexpr std::size_t kAlignment = 64;
/// NumPy pads the header so that the outermost extent can grow to this many digits.
constexpr std::size_t kGrowthDigits = 21;
/// NumPy's own limit on a header. Only structured dtypes need more.
constexpr std::size_t kLongestText = 10'000;

/// NumPy's kind and size, such as "f8".
std::string type_code(DType dtype) {
  const char kind = is_complex(dtype)    ? 'c'
                    : is_float(dtype)    ? 'f'
                    : is_signed(dtype)   ? 'i'
                    : is_unsigned(dtype) ? 'u'
                                         : 'b';
  return fmt::format("{}{}", kind, itemsize(dtype));
}

/// Takes a description such as "<f8". With any mark but '>' the bytes are in the host's order.
void set_type(NpyHeader& header, std::string_view description) {
  const bool marked = description.find_first_of("<>=|") == 0;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (description.substr(marked ? 1 : 0) != type_code(static_cast<DType>(i))) continue;
    header.dtype = static_cast<DType>(i);
    header.big_endian = description.starts_with('>');
    return;
  }
  fail<ValueError>("no dtype holds its elements, which are '{}'", description);
}

/// Reads the few Python literals that a header of numbers is made of.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  NpyHeader header() {
    std::optional<std::string_view> description;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) fail<ValueError>("no dtype holds its elements, which are records");
        description = string();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else if (key == "shape") {
        shape = tuple();
      } else {
        fail<ValueError>("its header has the unknown key '{}'", key);
      }
      if (!comes("}")) expect(",");
    }
    skip_spaces();
    if (!rest_.empty()) refuse("its end");
    if (!description || !fortran_order || !shape)
      fail<ValueError>("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    NpyHeader header = {.fortran_order = *fortran_order, .shape = *shape};
    set_type(header, *description);
    element_count(header.shape);
    return header;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail<ValueError>("its header is damaged: expected {} after {} characters", expected,
                     text_.size() - rest_.size());
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool comes(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!comes(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(fmt::format("'{}'", token));
  }

  /// Accepts only printable ASCII, so that a message may quote the result.
  std::string_view string() {
    if (!comes("'") && !comes("\"")) refuse("a string");
    const std::size_t end = rest_.find(rest_[0], 1);
    const std::string_view contents = rest_.substr(1, end - 1);
    const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
    if (end == std::string_view::npos || !std::ranges::all_of(contents, is_printable))
      refuse("a string");
    rest_.remove_prefix(end + 1);
    return contents;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) refuse("True or False");
    return false;
  }

  std::int64_t extent() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) refuse("a length from 0 to 2**63 - 1");
    rest_.remove_prefix(end - rest_.data());
    // Python 2 marked its long integers.
    accept("L");
    return value;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      shape.push_back(extent());
      if (shape.size() == 1 || !comes(")")) expect(",");
    }
    return shape;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::string format_npy_header(const NpyHeader& header) {
  const auto& [dtype, big_endian, fortran_order, shape] = header;
  const char mark = itemsize(dtype) == 1 ? '|' : big_endian ? '>' : '<';
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': {}, }}", mark, type_code(dtype),
                  fortran_order ? "True" : "False", to_string(shape));
  if (!shape.empty())
    text.append(kGrowthDigits - std::to_string(fortran_order ? shape.back() : shape[0]).size(),
                ' ');
  // The version and the length take two bytes each, and the newline one.
  const std::size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append(kAlignment - unpadded % kAlignment, ' ');
  text.push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

NpyHeader read_npy_header(const std::function<std::string(std::size_t count)>& read) {
  const auto read_all = [&](std::size_t count) {
    std::string bytes = read(count);
    if (bytes.size() < count) fail<ValueError>("it is cut short within its header");
    return bytes;
  };
  const std::string magic = read(kMagic.size());
  if (magic.empty()) fail<ValueError>("it is empty");
  if (magic.starts_with("PK")) fail<ValueError>("it is an archive, such as .npz; unzip it first");
  if (magic != kMagic) fail<ValueError>("it is not a .npy file");

  const std::string version = read_all(2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0)
    fail<ValueError>("it has format {}.{}, not 1.0 to 3.0", major, minor);

  std::size_t length = 0;
  int shift = 0;
  for (const char byte : read_all(major == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  if (length > kLongestText)
    fail<ValueError>("its header claims {} bytes, and the limit is {}", length, kLongestText);
  // Format 3 is format 2 in UTF-8, which matters only to the names of fields.
  const std::string text = read_all(length);
  return Parser(text).header();
}

}  // namespace striate::ops
