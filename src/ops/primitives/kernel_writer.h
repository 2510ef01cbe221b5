#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "device/backend.h"
#include "fusion/schedules/context.h"
#include "ir/collectives.h"
#include "ir/register.h"
#include "striate/array.h"

/// Writing and launching a primitive's kernel.
namespace striate::primitives {

using ir::Number;
using ir::Register;
using ir::Value;

/// An array inside a kernel. Indices count its elements from the first.
struct Buffer {
  ir::Builder* builder = nullptr;
  int id = -1;
  DType dtype = DType::Bool;

  explicit operator bool() const { return id >= 0; }
  Number load(Value index, Value mask = {}) const;
  /// Casts the number to the buffer's dtype first.
  void store(Value index, const Number& number, Value mask = {}) const;
  void store(Value index, Value value, Value mask = {}) const {
    store(index, Number{value.type(), value}, mask);
  }
};

/// How the items of a launch map to the device.
enum class Form : std::uint8_t {
  Groups,  // groups of cooperating items; only for a `simt` target
  Items,   // independent items, which a CPU runs as SIMD lanes
  Few,     // likewise, but long-running: a CPU gives each to a thread
};

/// One launch of a primitive. `count` is the number of groups or of items, as `form` says.
struct Launch {
  std::string_view name;
  /// All that the kernel depends on, beyond the form and the arrays' dtypes and presence.
  Dims variant = {};
  std::vector<std::optional<Array>> arrays;
  Dims words = {};
  Form form = Form::Items;
  std::int64_t count = 1;
  /// For `Form::Items`: how many items a CPU's thread takes at a time.
  std::int64_t grain = 64;
  /// Whether its kernel writes nothing if a check of its inputs has failed.
  bool guarded = false;
};

/// A kernel under construction.
class KernelWriter {
 public:
  KernelWriter(const Launch& launch, const device::Target& target);

  ir::Builder builder;
  const device::Target target;

  /// The first `count` of the launch's arrays, or of its words. Words are Int64.
  template <std::size_t count>
  std::array<Buffer, count> arrays() const {
    return first<count>(buffers_);
  }
  template <std::size_t count>
  std::array<Value, count> words() const {
    return first<count>(words_);
  }
  const Buffer& array(int number) const { return buffers_[number]; }
  Value word(int number) const { return words_[number]; }
  Value integer(std::int64_t value, DType type = DType::Int64);

  /// Runs `body` for each item of the launch. The mask is false for padding, and may be absent.
  void each(const std::function<void(Value item, Value mask)>& body);

 private:
  template <std::size_t count, class T>
  static std::array<T, count> first(const std::vector<T>& all) {
    std::array<T, count> result;
    std::copy_n(all.begin(), count, result.begin());
    return result;
  }

  Form form_;
  std::vector<Buffer> buffers_;
  std::vector<Value> words_;
  Value count_;
  Value grain_;
};

/// For Int64 operands that fit 32 bits, which a GPU divides several times as fast.
inline Value small_quotient(Value a, Value b) {
  return convert(convert(a, DType::UInt32) / convert(b, DType::UInt32), DType::Int64);
}

/// Detects writes to an array, for a kernel that trusts what an earlier one counted in it. If
/// another thread has written the array in between, the work must be done again on a copy.
class WriteDetector {
 public:
  explicit WriteDetector(const Array& array);
  bool disturbed() const;

 private:
  const runtime::Storage& storage_;
  std::uint32_t version_;
};

device::Target target_of(const Array& array);
/// A new C-contiguous array on the device of another.
Array scratch(const Array& beside, const Shape& shape, DType dtype);

/// Runs the kernel on the current queue, in order with lazy work. `generate` is called once for
/// each variant and device.
void run(const Launch& launch, const std::function<void(KernelWriter&)>& generate);

}  // namespace striate::primitives
