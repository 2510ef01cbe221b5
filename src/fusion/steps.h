#pragma once

#include <optional>
#include <span>

#include "fusion/plan.h"

/// A tape of small operations as a list of steps, which one group of a GPU runs in order. That
/// takes one launch and no plan, and the kernel depends only on which forms of step occur. The
/// results have the bits that a plan's kernels would give.
namespace striate::fusion {

inline constexpr int kMostSteps = 256;
inline constexpr int kStepInputs = 4;
/// The kernel has one buffer for each of these types, all at the address of the list.
inline constexpr std::array kStepBuffers{
    DType::UInt64, DType::UInt32, DType::UInt16,  DType::UInt8,   DType::Int64,  DType::Int32,
    DType::Int16,  DType::Int8,   DType::Float64, DType::Float32, DType::Float16};

/// All that a step's code depends on.
struct StepForm {
  struct Operand {
    Input::Kind kind = Input::Kind::None;
    DType dtype = DType::Bool;
    /// The dtype that an input is cast to before use.
    DType type = DType::Bool;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted ordering.
    friend auto operator<=>(const Operand&, const Operand&) = default;
  };
  Node::Kind kind;
  Op op;
  Reduction reduction;
  DType result;
  DType output;
  std::array<Operand, kStepInputs> inputs = {};

  // NOLINTNEXTLINE(modernize-use-nullptr)
  friend auto operator<=>(const StepForm&, const StepForm&) = default;
};

/// A step as the kernel reads it. Its elements are walked as a matrix, row by row.
struct Step {
  /// For a constant, its real and imaginary parts. For a view, the index of its first element in
  /// its buffer, and then its column and row strides, which have 32 bits each.
  struct Operand {
    std::uint64_t first;
    std::uint64_t second;
  };
  std::uint32_t form;
  std::uint32_t count;
  /// A reduction has one row, and keeps the size of its team here instead.
  std::uint64_t columns;
  /// The output, and then the inputs.
  std::array<Operand, 1 + kStepInputs> operands;
};

/// A tape as steps, with the memory that they need. If there are temporaries, the last block holds
/// them all.
struct StepList : Placement {
  /// Until `encode`, the steps lack the addresses of their views, and `Step::form` indexes `forms`.
  std::vector<Step> steps;
  std::vector<StepForm> forms;
  /// The node of each step.
  std::vector<int> nodes;
  /// For each storage, its offset in the block of temporaries, or -1.
  std::vector<std::int64_t> scratch;
  /// The elements of all steps. Each element of a costly operation counts several times.
  std::int64_t work = 0;
};

/// Empty if the tape is too long, or an operation is too large for a step or has no form of step.
std::optional<StepList> list_steps(const Tape& tape, const device::Target& target);

std::int64_t bytes_moved(const StepList& list, const Tape& tape);

/// Writes the list for the kernel of `forms`, which are sorted. `starts` has the address of each
/// storage.
void encode(const StepList& list, const Tape& tape, std::span<const StepForm> forms,
            std::span<const std::byte* const> starts, Step* destination);

/// Builds the kernel that runs steps of these forms. Its one launch word is the number of steps.
ir::Kernel generate(std::span<const StepForm> forms);

}  // namespace striate::fusion
