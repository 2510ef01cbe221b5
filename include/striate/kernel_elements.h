#pragma once

#include "striate/kernel_formats.h"
#include "striate/kernel_values.h"
#include "striate/memory.h"

/// Arrays of structs, variants and optionals for kernels: `MemoryOf` on the host, and `ViewOf`
/// inside a kernel.
namespace striate {

/// A plain struct of numbers, which may be in nested structs and C arrays, and have their natural
/// alignment; or a `std::variant` or `std::optional` of real numbers and `std::monostate`.
template <class T>
concept Compound = detail::Record<T> || detail::Union<T>;

namespace detail {
/// Allocates `length` elements of `stride` bytes. Throws ValueError if the length is negative or
/// too large.
Memory allocate_elements(std::int64_t length, std::int64_t stride, const MemoryOptions& options);
/// A strided view of each field. Throws TypeError for one that is not aligned to its size.
std::vector<Array> field_arrays(const Memory& bytes, std::int64_t stride,
                                const std::vector<Field>& fields);
}  // namespace detail

/// A run of structs or unions in one allocation. Copies and slices share it.
template <Compound T>
class MemoryOf {
  using Format = detail::Format<T>;
  using Stored = typename Format::Stored;
  static constexpr std::int64_t kStride = sizeof(Stored);

 public:
  /// Allocates `length` elements, whose values are undefined.
  explicit MemoryOf(std::int64_t length, const MemoryOptions& options = {})
      : MemoryOf(detail::allocate_elements(length, kStride, options)) {}
  explicit MemoryOf(const std::vector<T>& values, const MemoryOptions& options = {})
      : MemoryOf(std::ssize(values), options) {
    assign(values);
  }

  std::int64_t size() const { return bytes_.size() / kStride; }
  Device device() const { return bytes_.device(); }
  const Memory& bytes() const { return bytes_; }
  /// A slice with step 1.
  MemoryOf operator[](const Index& range) const {
    return MemoryOf(Memory(bytes_.view(DType::UInt8, Shape{size(), kStride})(range)));
  }

  /// Copies `values` into the memory. There must be one value for each element.
  void assign(const std::vector<T>& values) const {
    std::vector<Stored> stored;
    stored.reserve(values.size());
    for (const T& value : values) stored.push_back(Format::pack(value));
    current_queue(device()).memcpy(bytes_, stored);
  }
  /// Waits for the values, and copies them to the host.
  std::vector<T> to_vector() const {
    std::vector<Stored> stored(size());
    bytes_.elements().copy_to_host(stored.data());
    std::vector<T> values;
    values.reserve(stored.size());
    for (const Stored& element : stored) values.push_back(Format::unpack(element));
    return values;
  }

  /// One member of every struct, as a view for the array functions.
  template <Element Member, std::same_as<T> Struct>
  Array field(Member Struct::*member) const {
    return fields_[detail::find_field(Format::fields(),
                                      {dtype_of<Member>(), detail::offset_of(member)})];
  }
  /// A strided view of each field. A kernel is passed these.
  const std::vector<Array>& fields() const { return fields_; }

 private:
  explicit MemoryOf(const Memory& bytes)
      : bytes_(bytes), fields_(detail::field_arrays(bytes, kStride, Format::fields())) {}

  Memory bytes_;
  std::vector<Array> fields_;
};

namespace detail {

/// The fields of some elements. Subscripts are applied only when a field is used, so that unused
/// fields cost nothing.
struct FieldViews {
  View select(std::size_t field) const;

  // For a union, whose fields are its bits and its index.
  Val index() const;
  Val holds(std::size_t index, bool wanted = true) const;
  Val read(std::size_t index, DType dtype) const;
  void write(std::size_t index, const std::optional<Val>& value) const;

  std::vector<Field> fields;
  std::vector<View> views = {};
  std::vector<trace::Subscript> subscripts = {};
  /// The offset in bytes of a nested struct within the element.
  std::size_t start = 0;
};

}  // namespace detail

/// A `MemoryOf<T>` inside a kernel, a slice of it, or a reference to one element.
template <Compound T>
class ViewOf {
 public:
  explicit ViewOf(detail::FieldViews parts) : parts_(std::move(parts)) {}
  ViewOf(const ViewOf&) = default;
  /// An element cannot be assigned as a whole. Assign each field, or use `emplace`.
  ViewOf& operator=(const ViewOf&) = delete;

  Val size() const { return parts_.select(0).size(); }
  ViewOf operator()(const Subscript& subscript) const {
    ViewOf part = *this;
    part.parts_.subscripts.push_back(subscript.value);
    return part;
  }

  /// A member of a struct: `bodies(i)[&Body::mass] *= 2`.
  template <class Member, std::same_as<T> Struct>
  auto operator[](Member Struct::*member) const {
    return part<Member>(detail::offset_of(member));
  }
  /// One entry of a member that is a C array.
  template <class Member, std::size_t Length, std::same_as<T> Struct>
  auto entry(Member (Struct::*member)[Length], std::size_t position) const {
    if (position >= Length)
      detail::tracer().fail("entry: the position is past the end of the member");
    return part<Member>(detail::offset_of(member) + position * sizeof(Member));
  }

  // For an element that is a union. An optional's alternatives are std::monostate and its type.
  Val index() const requires detail::Union<T> { return parts_.index(); }
  template <class Alternative>
  Val holds() const {
    return parts_.holds(index_of<Alternative>());
  }
  Val has_value() const { return parts_.holds(index_of<std::monostate>(), false); }
  /// Returns the element's value, and asserts that it holds this alternative.
  template <Element Alternative>
  Val get(const Site& site = Site::current()) const {
    detail::tracer_at(site);
    return parts_.read(index_of<Alternative>(), dtype_of<Alternative>());
  }
  template <Element Alternative>
  void emplace(const Term& value) const {
    parts_.write(index_of<Alternative>(), cast(value, dtype_of<Alternative>()));
  }
  void reset() const { parts_.write(index_of<std::monostate>(), std::nullopt); }

 private:
  template <class Member>
  auto part(std::size_t offset) const {
    if constexpr (Element<Member>) {
      return parts_.select(
          detail::find_field(parts_.fields, {dtype_of<Member>(), parts_.start + offset}));
    } else {
      detail::FieldViews nested = parts_;
      nested.start += offset;
      return ViewOf<Member>(std::move(nested));
    }
  }
  template <class Alternative>
  static std::size_t index_of() {
    return typename detail::Format<T>::Variant(std::in_place_type<Alternative>).index();
  }

  detail::FieldViews parts_;
};

}  // namespace striate
