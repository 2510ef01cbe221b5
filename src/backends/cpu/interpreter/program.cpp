#include "backends/cpu/interpreter/program.h"

#include "backends/cpu/isa.h"
#include "core/error.h"
#include "ir/traits.h"

namespace striate::cpu {
namespace {

using ir::Code;
using ir::kNone;
using Kind = Bytecode::Kind;

/// Turns the tree of instructions into a list of steps.
class Flattener {
 public:
  Flattener(const ir::Kernel& kernel, Program& program) : kernel_(kernel), program_(program) {
    for (const ir::Instruction& instruction : kernel.instructions) {
      sizes_.push_back(instruction.varying ? itemsize(instruction.type) : 0);
    }
    add_block(kernel.body);
  }

  const std::vector<int>& sizes() const { return sizes_; }

 private:
  void add_block(const std::vector<ir::Id>& block) {
    for (const ir::Id id : block) add(id);
  }

  static Bytecode copy(Kind kind, int out, int in, DType type) {
    return {.kind = kind,
            .size = static_cast<std::uint8_t>(itemsize(type)),
            .out = out,
            .in = {in, kNone, kNone, kNone},
            .function = instruction_set().blocks.copy(itemsize(type))};
  }

  /// A register that has the value in every lane.
  int spread(int id) {
    if (id == kNone || kernel_[id].varying) return id;
    sizes_.push_back(itemsize(kernel_[id].type));
    const int temporary = static_cast<int>(sizes_.size()) - 1;
    move(temporary, id);
    return temporary;
  }

  void move(int out, int in) {
    const bool varying = sizes_[out] > 0;
    Bytecode step = copy(varying && !kernel_[in].varying ? Kind::Spread : Kind::Copy, out, in,
                         kernel_[in].type);
    step.varying = varying;
    program_.steps.push_back(step);
  }

  /// A step with the instruction's own operands.
  Bytecode plain(Kind kind, ir::Id id) const {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode step = copy(kind, id, kNone, instruction.type);
    step.varying = instruction.varying;
    step.width = instruction.width;
    step.buffer = static_cast<int>(instruction.attribute);
    for (int i = 0; i < std::min(4, instruction.operands.size()); ++i) {
      step.in[i] = static_cast<int>(instruction.operands[i]);
    }
    if (step.in[0] != kNone) step.index_size = itemsize(kernel_[step.in[0]].type);
    return step;
  }

  void add_spread(Bytecode step) {
    for (int& in : step.in) in = spread(in);
    step.varying = true;
    program_.steps.push_back(step);
  }

  void add_call(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode step = plain(Kind::Call, id);
    const bool binary = has_two_like_operands(instruction.code);
    Uniform uniform = Uniform::Neither;
    if (step.varying && binary) {
      if (!kernel_[step.in[0]].varying) uniform = Uniform::First;
      if (!kernel_[step.in[1]].varying) uniform = Uniform::Second;
    }
    step.function = block_function(kernel_, id, uniform);
    step.varying && !binary ? add_spread(step) : program_.steps.push_back(step);
  }

  void add_store(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode step =
        plain(kernel_.group_size > 0 || instruction.varying ? Kind::Scatter : Kind::Store, id);
    step.out = step.in[3] = kNone;
    if (step.kind == Kind::Store) return program_.steps.push_back(step);
    for (; step.offset < instruction.width; ++step.offset) {
      step.in[2] = static_cast<int>(instruction.operands[2 + step.offset]);
      add_spread(step);
    }
  }

  void add_lane_access(ir::Id id) {
    const bool loads = kernel_[id].code == Code::LoadLanes;
    Bytecode step = plain(loads ? Kind::LoadLanes : Kind::StoreLanes, id);
    (loads ? step.in[2] : step.out) = kNone;
    if (step.in[3] != kNone) {
      step.kind = loads ? Kind::LoadMasked : Kind::StoreMasked;
      step.in[2] = spread(step.in[2]);
      step.in[3] = spread(step.in[3]);
    }
    program_.steps.push_back(step);
  }

  void add_atomic(ir::Id id) {
    Bytecode step = plain(Kind::Atomic, id);
    step.atomic = kernel_[id].atomic;
    step.type = kernel_[id].type;
    step.shared = step.buffer < kernel_.passed_buffers;
    add_spread(step);
  }

  /// Returns the number of the step.
  int add_jump(Kind kind, std::int64_t condition = kNone) {
    ensure(condition == kNone || !kernel_[condition].varying, "lanes in lock step branch together");
    program_.steps.push_back(
        {.kind = kind, .in = {static_cast<int>(condition), kNone, kNone, kNone}});
    return static_cast<int>(program_.steps.size()) - 1;
  }

  void add_if(const ir::Instruction& instruction) {
    const int skip = add_jump(Kind::Skip, instruction.operands[0]);
    add_block(instruction.body);
    const int end = add_jump(Kind::Label);
    program_.steps[skip].offset = end;
  }

  void add_open_loop(const ir::Instruction& loop) {
    const int start = add_jump(Kind::Label);
    std::vector<int> exits;
    for (const ir::Id id : loop.body) {
      if (kernel_[id].code == Code::Exit) {
        exits.push_back(add_jump(Kind::Exit, kernel_[id].operands[0]));
      } else {
        add(id);
      }
    }
    const int end = add_jump(Kind::Again);
    program_.steps[end].offset = start;
    for (const int exit : exits) program_.steps[exit].offset = end;
  }

  void add_loop(ir::Id id, Kind head, Kind tail) {
    std::vector<Bytecode>& steps = program_.steps;
    Bytecode step = plain(head, id);
    const int first = static_cast<int>(steps.size());
    if (head == Kind::Lanes) step.out = kNone;
    steps.push_back(step);
    if (head == Kind::Lanes && uses_lane_numbers(id)) steps.push_back(plain(Kind::Iota, id));
    add_block(kernel_[id].body);
    steps[first].offset = static_cast<int>(steps.size());
    step.kind = tail;
    step.offset = first;
    if (tail == Kind::Repeat) step.in[0] = step.in[2];
    steps.push_back(step);
  }

  bool uses_lane_numbers(ir::Id loop) const {
    bool used = false;
    ir::walk(kernel_, kernel_[loop].body, [&](ir::Id id) {
      const Dims& operands = kernel_[id].operands;
      used |= kernel_[id].code != Code::LoadLanes &&
              std::find(operands.begin(), operands.end(), loop) != operands.end();
    });
    return used;
  }

  void add(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    const auto operand = [&](int i) { return static_cast<int>(instruction.operands[i]); };
    std::vector<Bytecode>& steps = program_.steps;
    switch (instruction.code) {
      case Code::Constant:
      case Code::Barrier:
      case Code::LoadVector: return;
      case Code::Argument: program_.arguments.emplace_back(id, instruction.attribute); return;
      case Code::GroupId: return program_.group_ids.push_back(id);
      case Code::ItemId: return steps.push_back(plain(Kind::Iota, id));
      case Code::Bitcast:
      case Code::Read:
      case Code::Variable: return move(id, operand(0));
      case Code::Assign: return move(operand(0), operand(1));
      case Code::Load:
        return instruction.varying ? add_spread(plain(Kind::Gather, id))
                                   : steps.push_back(plain(Kind::Load, id));
      case Code::Extract: {
        // The builder puts these right after their vector, so each can load its own element.
        Bytecode step = plain(Kind::Gather, operand(0));
        step.out = id;
        step.offset = static_cast<int>(instruction.attribute);
        return add_spread(step);
      }
      case Code::Store:
      case Code::StoreVector: return add_store(id);
      case Code::LoadLanes:
      case Code::StoreLanes: return add_lane_access(id);
      case Code::Atomic: return add_atomic(id);
      case Code::Fence: return steps.push_back({.kind = Kind::Fence});
      case Code::Any: return steps.push_back(plain(Kind::Any, id));
      case Code::Fold:
        steps.push_back(plain(Kind::Fold, id));
        steps.back().size = itemsize(kernel_.buffers[instruction.attribute].type);
        steps.back().function = block_function(kernel_, id);
        return;
      case Code::Shuffle:
        if (!instruction.varying) return move(id, operand(0));
        steps.push_back(plain(Kind::Shuffle, id));
        steps.back().offset = static_cast<int>(instruction.attribute);
        return;
      case Code::ShuffleFrom: return add_spread(plain(Kind::ShuffleFrom, id));
      case Code::Match:
        add_spread(plain(Kind::Match, id));
        steps.back().offset = (1 << instruction.attribute) - 1;
        return;
      case Code::If: return add_if(instruction);
      case Code::Loop: return add_open_loop(instruction);
      case Code::For: return add_loop(id, Kind::Loop, Kind::Repeat);
      case Code::Lanes: return add_loop(id, Kind::Lanes, Kind::NextBlock);
      default: return add_call(id);
    }
  }

  const ir::Kernel& kernel_;
  Program& program_;
  std::vector<int> sizes_;
};

}  // namespace

Program::Program(const ir::Kernel& kernel) : block(kernel.group_size) {
  const Flattener flattener(kernel, *this);
  if (!kernel.ordered_accesses)
    bypass_registers(steps, kernel, static_cast<int>(flattener.sizes().size()));
  allocate_registers(*this, flattener.sizes());
  for (std::size_t id = 0; id < kernel.instructions.size(); ++id) {
    const ir::Instruction& instruction = kernel.instructions[id];
    if (instruction.code == Code::Constant) uniforms[homes[id] / 8] = instruction.attribute;
  }
}

}  // namespace striate::cpu
