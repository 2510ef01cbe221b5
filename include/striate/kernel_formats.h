#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "striate/dtype.h"
#include "striate/error.h"

/// How structs and unions lie in memory.
namespace striate::detail {

/// One number in a struct or union, with its offset in bytes.
struct Field {
  DType dtype;
  std::size_t offset;
};

/// Describes how a `T` is stored. Each specialisation gives `Stored`, the type in memory;
/// `fields()`, its numbers; and `pack` and `unpack`.
template <class T>
struct Format;

/// Initialises one number of a struct, and so learns its type. C++ hands a flat list of these to
/// the members of nested structs and arrays too.
struct Probe {
  template <Element T>
  operator T() const {
    const std::size_t offset = (*end + alignof(T) - 1) / alignof(T) * alignof(T);
    fields->push_back({dtype_of<T>(), offset});
    *end = offset + sizeof(T);
    return {};
  }

  std::vector<Field>* fields;
  std::size_t* end;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
template <class T, class... Probes>
void probe_all(const Probe& probe, const Probes&... others) {
  if constexpr (requires { T{probe, others...}; }) {
    probe_all<T>(probe, probe, others...);
  } else {
    static_cast<void>(T{others...});
  }
}
#pragma GCC diagnostic pop

template <class T>
concept Record = std::is_class_v<T> && std::is_aggregate_v<T> && std::is_trivially_copyable_v<T> &&
    !std::is_empty_v<T>;

template <Record T>
struct Format<T> {
  using Stored = T;

  static std::vector<Field> fields() {
    std::vector<Field> found;
    std::size_t end = 0;
    probe_all<T>({&found, &end});
    if (found.empty()) throw TypeError("MemoryOf: the members of the struct must be numbers");
    return found;
  }
  static const T& pack(const T& value) { return value; }
  static const T& unpack(const T& stored) { return stored; }
};

template <class T>
concept Alternative = (std::is_arithmetic_v<T> && Element<T>) || std::is_same_v<T, std::monostate>;

/// A variant is stored as two unsigned integers as wide as the widest alternative: the value's
/// bits, and the index.
template <Alternative... Types>
struct Format<std::variant<Types...>> {
  using Variant = std::variant<Types...>;
  static constexpr std::size_t kWidth = std::max({sizeof(Types)...});
  using Stored = std::array<std::uint8_t, 2 * kWidth>;

  static std::vector<Field> fields() {
    return {{unsigned_type(kWidth), 0}, {unsigned_type(kWidth), kWidth}};
  }

  static Stored pack(const Variant& value) {
    Stored stored = {};
    std::visit(
        [&]<class T>(T held) {
          if constexpr (!std::is_empty_v<T>) std::memcpy(stored.data(), &held, sizeof held);
        },
        value);
    stored[kWidth] = static_cast<std::uint8_t>(value.index());
    return stored;
  }

  template <std::size_t Number = 0>
  static Variant unpack(const Stored& stored) {
    if constexpr (Number == sizeof...(Types)) {
      throw ValueError(
          "MemoryOf: an element holds none of its alternatives; write it before reading it");
    } else {
      if (stored[kWidth] != Number) return unpack<Number + 1>(stored);
      std::variant_alternative_t<Number, Variant> held{};
      if constexpr (!std::is_empty_v<decltype(held)>)
        std::memcpy(&held, stored.data(), sizeof held);
      return Variant(std::in_place_index<Number>, held);
    }
  }
};

template <Alternative T>
struct Format<std::optional<T>> : Format<std::variant<std::monostate, T>> {
  using Base = Format<std::variant<std::monostate, T>>;

  static auto pack(const std::optional<T>& value) {
    return value ? Base::pack(*value) : Base::pack(std::monostate());
  }
  static std::optional<T> unpack(const typename Base::Stored& stored) {
    const auto held = Base::unpack(stored);
    return held.index() == 0 ? std::nullopt : std::optional(std::get<1>(held));
  }
};

template <class T>
concept Union = requires {
  typename Format<T>::Variant;
};

template <class T, class Member>
std::size_t offset_of(Member T::*member) {
  const T sample{};
  return reinterpret_cast<const char*>(&(sample.*member)) - reinterpret_cast<const char*>(&sample);
}

/// The position of a field in `fields`. Throws TypeError if it is absent.
std::size_t find_field(const std::vector<Field>& fields, const Field& wanted);

}  // namespace striate::detail
