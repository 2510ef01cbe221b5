#pragma once

#include <functional>
#include <vector>

#include "ir/scalar/philox.h"

namespace striate::random {

using ir::Value;
using Values = std::vector<Value>;

/// The random bits of one element, or of the neighbours that share a block, inside the IR function
/// that computes them. Its Philox blocks have the counters (number, turn, stream), for turn 0, 1
/// and so on.
class Source {
 public:
  /// Declares the function's first four arguments: the number within the draw, and the key, counter
  /// and stream of the generator's state.
  Source(ir::Builder& builder, DType real);

  ir::Builder& builder;

  /// The first block, as unsigned words of the size of `real`. For a sampler that takes only one.
  Values only() { return words(builder.constant(DType::UInt32, 0)); }
  /// A fresh block of such words each time that the device reaches this point.
  Values next();

  struct Trial {
    Value value;
    Value rejected;
  };
  /// The first value that is not rejected. It gives up after so many trials that only invalid
  /// parameters get that far.
  Value first_accepted(DType type, const std::function<Trial()>& trial);

  /// `select`, but it runs only the side that it needs.
  Value branch(Value condition, const std::function<Value()>& if_true, Value if_false);

 private:
  Values words(Value turn) const;

  DType real_;
  std::array<Value, 2> key_;
  std::array<Value, 2> number_;
  Value stream_;
  Value turn_;
};

}  // namespace striate::random
