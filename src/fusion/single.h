#pragma once

#include "fusion/spec.h"

namespace striate::fusion {

/// One node over operands that each have one stride, as a kernel for one thread of a CPU. It needs
/// no plan, and serves every length. A reduction has one result, and its length is never split.
///
/// The kernel's buffers are the output and then the views. Its words are the length, the output's
/// stride, a stride for each input, and then the constants.
struct Single {
  static constexpr int kMostInputs = 3;
  static constexpr int kSizeWords = 2 + kMostInputs;
  using Words = std::array<std::uint64_t, kSizeWords + 2 * kMostInputs>;

  enum class Form : std::uint8_t { Absent, Constant, Repeated, Contiguous, Strided };
  struct Operand {
    Form form = Form::Absent;
    DType dtype = DType::Bool;
    /// The dtype that an input is cast to before use.
    DType type = DType::Bool;
  };

  Node::Kind kind;
  Op op;
  Reduction reduction;
  DType result;
  /// From `length_class`.
  std::uint8_t length;
  Form output_form;
  DType output_dtype;
  std::array<Operand, kMostInputs> inputs = {};

  static Form form_of(std::int64_t stride) {
    return stride == 0 ? Form::Repeated : stride == 1 ? Form::Contiguous : Form::Strided;
  }
};

/// Classifies a length. Lengths of one class can share a kernel.
std::uint8_t length_class(Node::Kind kind, std::int64_t length);

/// Builds the kernel, which gives the same bits as a plan's kernels would.
ir::Kernel generate(const Single& single);

}  // namespace striate::fusion
