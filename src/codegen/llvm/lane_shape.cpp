#include "codegen/llvm/lane_shape.h"

#include <algorithm>
#include <bit>

namespace striate::codegen {
namespace {

using ir::Code;

/// Longer lane loops are interleaved less, or not at all: compile time grows faster than their
/// length.
constexpr int kLongBody = 160;
constexpr int kHugeBody = 480;
/// How often an instruction is taken to run, for each loop and each If around it.
constexpr double kLoopWeight = 16;
constexpr double kIfWeight = 0.5;
constexpr int kSmallestVector = 16;

bool needs_bits(const ir::Instruction& instruction) {
  switch (instruction.code) {
    case Code::LoadLanes:
    case Code::StoreLanes: return instruction.operands[3] != ir::kNone;
    case Code::Load:
    case Code::Store: return instruction.varying;
    default: return instruction.code == Code::Any || instruction.code == Code::Atomic;
  }
}

/// Whether it takes half of a 64-bit product, as hashes and random numbers do in 32-bit lanes.
bool is_narrowed_product(const ir::Kernel& kernel, const ir::Instruction& instruction) {
  if (instruction.code != Code::Convert || instruction.type != DType::UInt32) return false;
  const ir::Instruction& operand = kernel[instruction.operands[0]];
  return operand.code == Code::Mul && operand.type == DType::UInt64;
}

/// What a lane loop is made of.
struct Census {
  int length = 0;
  /// The loads that take an instruction for each lane.
  int scattered = 0;
  int widest = 1;
  bool has_loops = false;
  /// Whether it takes its masks apart into a bit for each lane.
  bool has_bits = false;
  bool has_narrowed_products = false;
  /// The work on 64-bit values, and on the others.
  double wide = 0;
  double narrow = 0;

  void add(const ir::Kernel& kernel, const std::vector<ir::Id>& block, double weight) {
    for (const ir::Id id : block) {
      const ir::Instruction& instruction = kernel[id];
      const Code code = instruction.code;
      const bool loops = code == Code::For || code == Code::Loop;
      ++length;
      scattered += (code == Code::Load && instruction.varying) ||
                   (code == Code::LoadLanes && !is_contiguous(kernel, instruction));
      has_loops |= loops;
      has_bits |= needs_bits(instruction);
      has_narrowed_products |= is_narrowed_product(kernel, instruction);
      if (instruction.varying || code == Code::StoreLanes) {
        const int size = itemsize(instruction.type);
        widest = std::max(widest, size);
        if (instruction.type != DType::Bool) (size == 8 ? wide : narrow) += weight;
      }
      add(kernel, instruction.body, weight * (loops ? kLoopWeight : kIfWeight));
    }
  }
};

}  // namespace

bool is_contiguous(const ir::Kernel& kernel, const ir::Instruction& access) {
  const ir::Instruction& stride = kernel[access.operands[1]];
  return stride.code == Code::Constant && stride.attribute == 1;
}

LaneShape choose_lane_shape(const ir::Kernel& kernel, const ir::Instruction& loop,
                            int vector_bytes) {
  Census census{.has_bits = kernel.wide_indices};
  census.add(kernel, loop.body, 1);
  // A few 64-bit values, such as indices, are no reason to leave the other vectors half empty.
  const bool mixed = census.has_bits || census.has_narrowed_products;
  const int size = !mixed ? census.widest : census.wide > 2 * census.narrow ? 8 : 4;
  LaneShape shape{.mask_type = signed_type(size), .lanes = vector_bytes / size};
  const int length = census.length + census.scattered * shape.lanes;
  if (!kernel.interleaves) {
    shape.copies = 1;
  } else if (length <= kHugeBody) {
    shape.copies = census.has_loops || length > kLongBody ? 2 : 4;
  }

  const ir::Instruction& count = kernel[loop.operands[0]];
  if (count.code != Code::Constant || count.attribute == 0) return shape;
  const std::uint64_t lanes =
      std::max<std::uint64_t>(std::bit_ceil(count.attribute), kSmallestVector / size);
  shape.lanes = static_cast<int>(std::min<std::uint64_t>(shape.lanes, lanes));
  const std::uint64_t vectors = count.attribute / shape.lanes;
  if (count.attribute % shape.lanes == 0) {
    // Fewer copies that divide the count are better than a second copy of the body.
    shape.copies = std::max(shape.copies, 1);
    while (vectors % shape.copies != 0) --shape.copies;
    shape.has_tail = false;
  } else if (vectors < static_cast<std::uint64_t>(shape.copies)) {
    shape.copies = 0;
  }
  return shape;
}

}  // namespace striate::codegen
