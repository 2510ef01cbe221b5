#pragma once

#include <string_view>

#include "numerics/random/samplers.h"
#include "runtime/memory/storage.h"
#include "striate/elementwise.h"
#include "striate/error.h"
#include "striate/random.h"

namespace striate::random {

using Parameters = std::initializer_list<std::reference_wrapper<const Parameter>>;

/// The values that NumPy allows for a parameter. Only the first two domains let NaN through.
enum class Domain : std::uint8_t {
  NonNegative,
  Positive,
  PositiveNumber,
  AboveOne,
  Probability,
  PositiveProbability,
  ProbabilityBelowOne,
};

/// A parameter on the device, in the dtype that it is used in. A single number stays a constant.
struct Input {
  operator Operand() const { return array ? Operand(*array) : Operand(number); }

  DType dtype;
  std::optional<Array> array = {};
  Scalar number = 0;
};
inline Input input(const Array& array) { return {array.dtype(), array}; }
inline Input word(std::uint64_t number) { return {DType::UInt64, {}, number}; }

/// One call of a generator's method: its queue, device and shape, and the checks of its parameters.
class Draw {
 public:
  /// `parameters` broadcast to the draw's shape. `others` only help to choose the device.
  Draw(Generator& generator, std::string_view name, DrawOptions options, Parameters parameters = {},
       Parameters others = {});

  const Shape& shape() const { return shape_; }
  Device device() const { return device_; }

  /// Throws Failure, now or at a later wait, if the test holds for any elements of the parameters.
  /// `test` is generic: it is called with numbers on the host, or with arrays on the device.
  template <class Failure = ValueError, class Test, std::same_as<Parameter>... Each>
  void refuse(const std::string& message, const Test& test, const Each&... parameters) {
    const auto spread = [&](const auto* x) {
      return [&]<std::size_t... i>(std::index_sequence<i...>) { return test(x[i]...); }
      (std::index_sequence_for<Each...>());
    };
    refuse_where({parameters...}, spread, spread, message,
                 [](const std::string& text) { return std::make_exception_ptr(Failure(text)); });
  }
  void require(const Parameter& parameter, std::string_view name, Domain domain);
  /// Throws TypeError for an array of floats. As in NumPy, a single float is truncated.
  void require_whole(const Parameter& parameter, std::string_view name) const;
  /// As `require_whole`, and the value must also be a count that fits Int64.
  void require_trials(const Parameter& parameter, std::string_view name);

  Input real(const Parameter& parameter, DType dtype = DType::Float64) const;
  /// The parameter as Int64, or wrapped to UInt64.
  Input whole(const Parameter& parameter, DType dtype = DType::Int64) const;
  Array array(const Input& input) const;

  /// Takes fresh Philox blocks from the generator, and records the sampler on them. The sampler's
  /// random words have the size of `real`.
  Array sample(const Shape& shape, const Sampler& sampler, std::initializer_list<Input> inputs = {},
               DType real = DType::Float64);
  Array sample(const Sampler& sampler, std::initializer_list<Input> inputs = {}) {
    return sample(shape_, sampler, inputs);
  }

  /// The call's result, which cannot be read if a check fails.
  Array finish(const Array& result, const std::optional<Array>& out = {});

 private:
  void refuse_where(Parameters parameters, const std::function<bool(const long double*)>& on_host,
                    const std::function<Array(const Array*)>& on_device, const std::string& message,
                    std::exception_ptr (*failure)(const std::string&));

  Generator& generator_;
  std::string_view name_;
  DrawOptions options_;
  CallScope call_;
  Device device_;
  Shape shape_;
  std::vector<std::shared_ptr<runtime::Check>> checks_;
};

/// The sum along the last axis, without that many elements at its end.
Parameter row_sums(const Parameter& parameter, std::int64_t skipped = 0);

}  // namespace striate::random
