#include "backends/cpu/interpreter/program.h"

#include <map>

#include "backends/cpu/isa.h"
#include "core/error.h"
#include "ir/traits.h"

namespace striate::cpu {
namespace {

using ir::Code;
using ir::kNone;
using Kind = Bytecode::Kind;

/// Turns the tree of IR instructions into a list of bytecodes.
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

  /// Returns a register that has the value of `id` in every lane.
  int spread(int id) {
    if (id == kNone || kernel_[id].varying) return id;
    sizes_.push_back(itemsize(kernel_[id].type));
    const int temporary = static_cast<int>(sizes_.size()) - 1;
    move(temporary, id);
    return temporary;
  }

  void move(int out, int in) {
    const bool varying = sizes_[out] > 0;
    Bytecode bytecode = copy(varying && !kernel_[in].varying ? Kind::Spread : Kind::Copy, out, in,
                             kernel_[in].type);
    bytecode.varying = varying;
    program_.bytecodes.push_back(bytecode);
  }

  /// A bytecode with the instruction's own operands.
  Bytecode plain(Kind kind, ir::Id id) const {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode bytecode = copy(kind, id, kNone, instruction.type);
    bytecode.varying = instruction.varying;
    bytecode.width = instruction.width;
    bytecode.buffer = static_cast<int>(instruction.attribute);
    for (int i = 0; i < std::min(4, instruction.operands.size()); ++i) {
      bytecode.in[i] = static_cast<int>(instruction.operands[i]);
    }
    if (bytecode.in[0] != kNone) bytecode.index_size = itemsize(kernel_[bytecode.in[0]].type);
    return bytecode;
  }

  void add_spread(Bytecode bytecode) {
    for (int& in : bytecode.in) in = spread(in);
    bytecode.varying = true;
    program_.bytecodes.push_back(bytecode);
  }

  void add_call(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode bytecode = plain(Kind::Call, id);
    const bool binary = has_two_like_operands(instruction.code);
    Uniform uniform = Uniform::Neither;
    if (bytecode.varying && binary) {
      if (!kernel_[bytecode.in[0]].varying) uniform = Uniform::First;
      if (!kernel_[bytecode.in[1]].varying) uniform = Uniform::Second;
    }
    bytecode.function = block_function(kernel_, id, uniform);
    bytecode.varying && !binary ? add_spread(bytecode) : program_.bytecodes.push_back(bytecode);
  }

  void add_store(ir::Id id) {
    const ir::Instruction& instruction = kernel_[id];
    Bytecode bytecode =
        plain(kernel_.group_size > 0 || instruction.varying ? Kind::Scatter : Kind::Store, id);
    bytecode.out = bytecode.in[3] = kNone;
    if (bytecode.kind == Kind::Store) return program_.bytecodes.push_back(bytecode);
    for (; bytecode.offset < instruction.width; ++bytecode.offset) {
      bytecode.in[2] = static_cast<int>(instruction.operands[2 + bytecode.offset]);
      add_spread(bytecode);
    }
  }

  void add_lane_access(ir::Id id) {
    const bool loads = kernel_[id].code == Code::LoadLanes;
    Bytecode bytecode = plain(loads ? Kind::LoadLanes : Kind::StoreLanes, id);
    (loads ? bytecode.in[2] : bytecode.out) = kNone;
    if (bytecode.in[3] != kNone) {
      bytecode.kind = loads ? Kind::LoadMasked : Kind::StoreMasked;
      bytecode.in[2] = spread(bytecode.in[2]);
      bytecode.in[3] = spread(bytecode.in[3]);
    }
    program_.bytecodes.push_back(bytecode);
  }

  void add_atomic(ir::Id id) {
    Bytecode bytecode = plain(Kind::Atomic, id);
    bytecode.atomic = kernel_[id].atomic;
    bytecode.type = kernel_[id].type;
    bytecode.shared = bytecode.buffer < kernel_.passed_buffers;
    add_spread(bytecode);
  }

  /// Adds a control-flow bytecode, and returns its index.
  int add_jump(Kind kind, std::int64_t condition = kNone) {
    ensure(condition == kNone || !kernel_[condition].varying, "lanes in lock step branch together");
    program_.bytecodes.push_back(
        {.kind = kind, .in = {static_cast<int>(condition), kNone, kNone, kNone}});
    return static_cast<int>(program_.bytecodes.size()) - 1;
  }

  void add_if(const ir::Instruction& instruction) {
    const int skip = add_jump(Kind::Skip, instruction.operands[0]);
    add_block(instruction.body);
    const int end = add_jump(Kind::Label);
    program_.bytecodes[skip].offset = end;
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
    program_.bytecodes[end].offset = start;
    for (const int exit : exits) program_.bytecodes[exit].offset = end;
  }

  void add_labelled_block(ir::Id id) {
    add_block(kernel_[id].body);
    const int end = add_jump(Kind::Label);
    for (const int leave : leaves_[id]) program_.bytecodes[leave].offset = end;
  }

  void add_loop(ir::Id id, Kind head, Kind tail) {
    std::vector<Bytecode>& bytecodes = program_.bytecodes;
    Bytecode bytecode = plain(head, id);
    const int first = static_cast<int>(bytecodes.size());
    if (head == Kind::Lanes) bytecode.out = kNone;
    bytecodes.push_back(bytecode);
    if (head == Kind::Lanes && uses_lane_numbers(id)) bytecodes.push_back(plain(Kind::Iota, id));
    add_block(kernel_[id].body);
    bytecodes[first].offset = static_cast<int>(bytecodes.size());
    bytecode.kind = tail;
    bytecode.offset = first;
    if (tail == Kind::Repeat) bytecode.in[0] = bytecode.in[2];
    bytecodes.push_back(bytecode);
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
    std::vector<Bytecode>& bytecodes = program_.bytecodes;
    switch (instruction.code) {
      case Code::Constant:
      case Code::Barrier:
      case Code::LoadVector: return;
      case Code::Argument: program_.arguments.emplace_back(id, instruction.attribute); return;
      case Code::GroupId: return program_.group_ids.push_back(id);
      case Code::ItemId: return bytecodes.push_back(plain(Kind::Iota, id));
      case Code::Bitcast:
      case Code::Read:
      case Code::Variable: return move(id, operand(0));
      case Code::Assign: return move(operand(0), operand(1));
      case Code::Load:
        return instruction.varying ? add_spread(plain(Kind::Gather, id))
                                   : bytecodes.push_back(plain(Kind::Load, id));
      case Code::Extract: {
        // The builder puts each Extract right after its LoadVector, so it can load its own element.
        Bytecode bytecode = plain(Kind::Gather, operand(0));
        bytecode.out = id;
        bytecode.offset = static_cast<int>(instruction.attribute);
        return add_spread(bytecode);
      }
      case Code::Store:
      case Code::StoreVector: return add_store(id);
      case Code::LoadLanes:
      case Code::StoreLanes: return add_lane_access(id);
      case Code::Atomic: return add_atomic(id);
      case Code::Fence: return bytecodes.push_back({.kind = Kind::Fence});
      case Code::Any: return bytecodes.push_back(plain(Kind::Any, id));
      case Code::Fold:
        bytecodes.push_back(plain(Kind::Fold, id));
        bytecodes.back().size = itemsize(kernel_.buffers[instruction.attribute].type);
        bytecodes.back().function = block_function(kernel_, id);
        return;
      case Code::Shuffle:
        if (!instruction.varying) return move(id, operand(0));
        bytecodes.push_back(plain(Kind::Shuffle, id));
        bytecodes.back().offset = static_cast<int>(instruction.attribute);
        return;
      case Code::ShuffleFrom: return add_spread(plain(Kind::ShuffleFrom, id));
      case Code::Match:
        add_spread(plain(Kind::Match, id));
        bytecodes.back().offset = (1 << instruction.attribute) - 1;
        return;
      case Code::Call: return bytecodes.push_back(plain(Kind::CallC, id));
      case Code::CallMath: return bytecodes.push_back(plain(Kind::CallMath, id));
      case Code::Overflows:
        bytecodes.push_back(plain(Kind::Overflows, id));
        bytecodes.back().offset = static_cast<int>(instruction.attribute);
        return;
      case Code::Block: return add_labelled_block(id);
      case Code::Leave:
        return leaves_[instruction.attribute].push_back(add_jump(Kind::Exit, operand(0)));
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
  /// The jumps to the end of each Block.
  std::map<std::uint64_t, std::vector<int>> leaves_;
};

}  // namespace

Program::Program(const ir::Kernel& kernel) : block(kernel.group_size) {
  const Flattener flattener(kernel, *this);
  if (!kernel.ordered_accesses)
    bypass_registers(bytecodes, kernel, static_cast<int>(flattener.sizes().size()));
  allocate_registers(*this, flattener.sizes());
  for (std::size_t id = 0; id < kernel.instructions.size(); ++id) {
    const ir::Instruction& instruction = kernel.instructions[id];
    if (instruction.code == Code::Constant) uniforms[homes[id] / 8] = instruction.attribute;
  }
}

}  // namespace striate::cpu
