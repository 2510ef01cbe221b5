#include "codegen/llvm/emitter.h"

#include <algorithm>

#include "ir/traits.h"

namespace striate::codegen {
namespace {

using ir::Code;

/// Counting its turns would be much of the work of a loop this short.
constexpr std::size_t kTinyBody = 12;
constexpr std::int64_t kMostUnrolledTurns = 16;
/// Variables end in registers, so their slots need no alignment.
constexpr int kAnyAlignment = 1;

/// The turns of a For loop that should be unrolled, and 0 for any other.
std::int64_t turns_to_unroll(const ir::Kernel& kernel, const ir::Instruction& loop) {
  const auto is_natural_number = [&](std::int64_t id) {
    const ir::Instruction& bound = kernel[id];
    return bound.code == Code::Constant && bound.attribute >> (8 * itemsize(bound.type) - 1) == 0;
  };
  const auto is_simple = [&](ir::Id id) {
    const ir::Instruction& instruction = kernel[id];
    const Code code = instruction.code;
    if (code == Code::LoadLanes) {
      return instruction.operands[3] == ir::kNone && is_contiguous(kernel, instruction);
    }
    return is_cheap(code) || code == Code::Read || code == Code::Assign ||
           (code == Code::Load && !instruction.varying);
  };
  if (!kernel.may_unroll || !std::ranges::all_of(loop.operands, is_natural_number) ||
      loop.body.size() > kTinyBody || !std::ranges::all_of(loop.body, is_simple)) {
    return 0;
  }
  const auto bound = [&](int i) {
    return static_cast<std::int64_t>(kernel[loop.operands[i]].attribute);
  };
  return bound(1) <= bound(0) ? 0 : (bound(1) - bound(0) - 1) / bound(2) + 1;
}

}  // namespace

std::vector<Import> Emitter::emit() && {
  const LlvmType pointer = module_.pointer_type();
  const LlvmType word = module_.type(DType::Int64);
  const LlvmValue function =
      module_.declare(kEntryPoint, module_.void_type(), {pointer, pointer, word, word});
  set_target(function);
  const auto parameter = [&](int list, std::size_t i, LlvmType type) {
    const LlvmValue at = module_.integer(static_cast<std::int64_t>(i));
    return module_.load(type, module_.offset(LLVMGetParam(function, list), word, at), 8);
  };
  module_.define(function, [&] {
    std::size_t given = 0;
    for (const ir::Buffer& buffer : kernel_.buffers) {
      const std::size_t i = buffers_.size();
      if (buffer.in_registers) {
        buffers_.push_back(
            module_.stack_slot(LLVMArrayType2(module_.type(buffer.type), buffer.local_size)));
      } else {
        const bool shares = kernel_.one_origin && i > 0 && buffer.local_size == 0;
        buffers_.push_back(shares ? buffers_[0] : parameter(0, given++, pointer));
      }
    }
    for (const DType type : kernel_.arguments) {
      const DType stored = type == DType::Bool ? DType::UInt8 : type;
      const LlvmValue value = parameter(1, arguments_.size(), module_.type(stored));
      arguments_.push_back(convert(value, stored, type));
    }
    module_.loop(
        LLVMGetParam(function, 2),
        [&](LlvmValue group) {
          return module_.compare(LLVMIntSLT, group, LLVMGetParam(function, 3));
        },
        [&](LlvmValue group) {
          group_ = group;
          emit(kernel_.body);
          return module_.binary(LLVMAdd, group, module_.integer(1));
        });
    // Nothing else orders streaming stores before the word that the groups are done.
    if (processor_.has_streaming_stores() &&
        std::ranges::any_of(kernel_.buffers, &ir::Buffer::streamed)) {
      module_.intrinsic(processor_.streaming_fence, {}, {});
    }
    LLVMBuildRetVoid(module_.builder());
  });
  return std::move(imports_);
}

void Emitter::set_target(LlvmValue function) {
  module_.add_attribute(function, "target-cpu", processor_.name);
  module_.add_attribute(function, "prefer-vector-width",
                        std::to_string(8 * processor_.vector_bytes));
  module_.add_attribute(function, "no-builtins", "");
}

void Emitter::emit(const std::vector<ir::Id>& block) {
  for (const ir::Id id : block) values_[id] = emit(id);
}

Emitter::Parts Emitter::emit(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const Dims& operands = instruction.operands;
  module_.release_scratch();
  switch (instruction.code) {
    case Code::Constant: return {module_.constant(instruction.type, instruction.attribute)};
    case Code::Argument: return {arguments_[instruction.attribute]};
    case Code::GroupId: return {convert(group_, DType::Int64, instruction.type)};
    case Code::Any: return {any(operands[0])};
    case Code::Fold: return {emit_fold(id)};
    case Code::Load: return emit_load(instruction);
    case Code::LoadLanes: return emit_load_lanes(instruction);
    case Code::Atomic: return emit_atomic(id);
    case Code::Read: return read(operands[0]);
    case Code::Variable:
      values_[id].resize(instruction.varying ? copies_ : 1);
      for (LlvmValue& slot : values_[id]) slot = module_.stack_slot(variable_type(instruction));
      assign(id, operands[0]);
      return values_[id];
    case Code::Assign: assign(operands[0], operands[1]); break;
    case Code::Store: emit_store(instruction); break;
    case Code::StoreLanes: emit_store_lanes(instruction); break;
    case Code::Lanes: emit_lanes(id); break;
    case Code::For: emit_for(id); break;
    case Code::Loop: emit_loop(instruction); break;
    case Code::If: emit_if(instruction); break;
    case Code::Block: emit_block(id); break;
    case Code::Leave:
      jump_if(scalar(operands[0]),
              LLVMValueAsBasicBlock(scalar(static_cast<std::int64_t>(instruction.attribute))));
      break;
    case Code::Overflows: return {overflows(instruction)};
    case Code::Call:
    case Code::CallMath: return {call_address(instruction)};
    // One thread runs the whole group.
    case Code::Barrier: break;
    case Code::Fence:
      if (static_cast<ir::Scope>(instruction.attribute) == ir::Scope::Group) break;
      LLVMBuildFence(module_.builder(), LLVMAtomicOrderingSequentiallyConsistent, 0, "");
      break;
    default: return is_call(instruction) ? emit_call(id) : emit_arithmetic(instruction);
  }
  return {};
}

void Emitter::emit_lanes(ir::Id id) {
  const ir::Instruction& loop = kernel_[id];
  shape_ = choose_lane_shape(kernel_, loop, processor_.vector_bytes);
  const LlvmValue count = index(loop.operands[0]);
  const auto run_lanes = [&](LlvmValue first) {
    first_lane_ = first;
    values_[id] = lane_numbers(loop.type);
    emit(loop.body);
    return LLVMBuildNSWAdd(module_.builder(), first, module_.integer(width()), "");
  };

  LlvmValue done = module_.integer(0);
  if (shape_.copies > 0) {
    copies_ = shape_.copies;
    // With no loop, a buffer in registers is reached at constant places.
    if (count == module_.integer(width())) return void(run_lanes(done));
    const LlvmValue last = module_.binary(LLVMSub, count, module_.integer(width()));
    done = module_.loop(
        done, [&](LlvmValue first) { return module_.compare(LLVMIntSLE, first, last); }, run_lanes);
  }
  if (!shape_.has_tail) return;
  copies_ = 1;
  module_.loop(
      done, [&](LlvmValue first) { return module_.compare(LLVMIntSLT, first, count); },
      [&](LlvmValue first) {
        const LlvmValue left = module_.intrinsic(
            "llvm.smin", {LLVMTypeOf(first)},
            {module_.binary(LLVMSub, count, first), module_.integer(shape_.lanes)});
        live_ = to_mask(module_.compare(
            LLVMIntSLT, module_.integers(shape_.lanes, shape_.mask_type, std::identity()),
            module_.splat(convert(left, DType::Int64, shape_.mask_type), shape_.lanes)));
        return run_lanes(first);
      });
  live_ = nullptr;
}

void Emitter::emit_for(ir::Id id) {
  const ir::Instruction& loop = kernel_[id];
  const std::int64_t turns = turns_to_unroll(kernel_, loop);
  std::int64_t copies = std::clamp<std::int64_t>(turns, 1, kMostUnrolledTurns);
  while (turns % copies != 0) --copies;
  const auto test = [&](LlvmValue counter) {
    return compare(Code::Less, loop.type, counter, scalar(loop.operands[1]));
  };
  const auto body = [&](LlvmValue counter) {
    for (std::int64_t copy = 0; copy < copies; ++copy) {
      values_[id] = {counter};
      emit(loop.body);
      counter = module_.binary(LLVMAdd, counter, scalar(loop.operands[2]));
    }
    return counter;
  };
  const LlvmValue begin = scalar(loop.operands[0]);
  ++open_loops_;
  copies == turns ? body(begin) : module_.loop(begin, test, body);
  --open_loops_;
}

void Emitter::emit_loop(const ir::Instruction& loop) {
  const LLVMBuilderRef builder = module_.builder();
  const LLVMBasicBlockRef top = module_.new_block("loop");
  const LLVMBasicBlockRef end = module_.new_block("endloop");
  LLVMBuildBr(builder, top);
  module_.move_to(top);
  for (const ir::Id id : loop.body) {
    if (kernel_[id].code == Code::Exit) {
      jump_if(scalar(kernel_[id].operands[0]), end);
    } else {
      values_[id] = emit(id);
    }
  }
  LLVMBuildBr(builder, top);
  module_.move_to(end);
}

void Emitter::emit_if(const ir::Instruction& branch) {
  const LlvmValue condition = scalar(branch.operands[0]);
  module_.branch(branch.attribute == ir::kRare ? module_.likely(condition, false) : condition,
                 [&] { emit(branch.body); });
}

void Emitter::emit_block(ir::Id id) {
  const LLVMBasicBlockRef end = module_.new_block("endblock");
  values_[id] = {LLVMBasicBlockAsValue(end)};
  emit(kernel_[id].body);
  LLVMBuildBr(module_.builder(), end);
  module_.move_to(end);
}

void Emitter::jump_if(LlvmValue condition, LLVMBasicBlockRef target) {
  const LLVMBasicBlockRef rest = module_.new_block("stay");
  LLVMBuildCondBr(module_.builder(), condition, target, rest);
  module_.move_to(rest);
}

LlvmType Emitter::variable_type(const ir::Instruction& variable) const {
  return variable.varying ? vector_type(variable.type) : module_.type(variable.type);
}

void Emitter::assign(std::int64_t variable, std::int64_t value) {
  const Parts given = kernel_[variable].varying ? parts(value) : values_[value];
  for (std::size_t i = 0; i < given.size(); ++i)
    module_.store(given[i], values_[variable][i], kAnyAlignment);
}

Emitter::Parts Emitter::read(std::int64_t variable) {
  Parts result = values_[variable];
  for (LlvmValue& part : result)
    part = module_.load(variable_type(kernel_[variable]), part, kAnyAlignment);
  return result;
}

Emitter::Parts Emitter::parts(std::int64_t id) {
  if (kernel_[id].varying) return values_[id];
  const LlvmType element = LLVMGetElementType(vector_type(type_of(id)));
  return Parts(copies_, module_.splat(module_.cast(LLVMSExt, scalar(id), element), shape_.lanes));
}

Emitter::Parts Emitter::operand(const ir::Instruction& instruction, int i) {
  return instruction.varying ? parts(instruction.operands[i]) : values_[instruction.operands[i]];
}

Emitter::Parts Emitter::each_part(const std::function<LlvmValue(int)>& function) const {
  Parts result(copies_);
  for (int part = 0; part < copies_; ++part) result[part] = function(part);
  return result;
}

Emitter::Parts Emitter::lane_numbers(DType type) {
  const LlvmValue first = module_.splat(convert(first_lane_, DType::Int64, type), shape_.lanes);
  return each_part([&](int part) {
    const auto number = [&](int lane) { return part * shape_.lanes + lane; };
    return module_.binary(LLVMAdd, first, module_.integers(shape_.lanes, type, number));
  });
}

}  // namespace striate::codegen
