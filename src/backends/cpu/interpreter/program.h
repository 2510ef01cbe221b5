#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/cpu/blocks.h"

/// The CPU's interpreter. A kernel is translated once into a list of bytecodes. Each of those works
/// on a whole block of lanes, which spreads the cost of its dispatch.
namespace striate::cpu {

/// One instruction of the interpreter. Its operands are registers: a uniform value has one element,
/// and a varying one has an element for each lane of a block. The parentheses below list `in`.
struct Bytecode {
  enum class Kind : std::uint8_t {
    Call,  // function(out, in...)
    Copy,
    Spread,  // copies a uniform value to every lane
    Iota,    // the numbers of the lanes
    Load,    // uniform: (index, mask)
    Store,   // uniform: (index, mask, value)
    Fold,    // (index, count, centre)
    Any,
    Fence,
    Overflows,  // (a, b), for the `ir::Code` in `offset`
    CallC,      // (address, a, b, c)
    CallMath,   // (address, x, y)

    LoadLanes,   // (index, stride)
    ViewLanes,   // points `out` at contiguous elements instead of copying them
    StoreLanes,  // (index, stride, value)

    // These go lane by lane. Gather and Scatter add `offset` to each index.
    LoadMasked,   // (index, stride, none, mask)
    StoreMasked,  // (index, stride, value, mask)
    Atomic,       // (index, mask, value, expected)
    Gather,       // (index, mask)
    Scatter,      // (index, mask, value)
    Shuffle,      // (value), at the distance `offset`
    ShuffleFrom,  // (value, position)
    Match,        // (value), by the bits that are set in `offset`

    // Control flow. A jump resumes after the bytecode whose index is `offset`.
    Loop,       // (begin, end)
    Repeat,     // (step, end)
    Lanes,      // (count)
    NextBlock,  // (count)
    Label,      // never jumps
    Again,      // always jumps back
    Skip,       // (condition): jumps unless it holds
    Exit,       // (condition): jumps if it holds
  };
  Kind kind;
  bool varying = false;
  /// Bytes in an element of `out`, or of the buffer.
  std::uint8_t size = 0;
  /// Bytes in an index or a counter.
  std::uint8_t index_size = 8;
  /// Elements in the vector that a Gather or Scatter is part of.
  std::uint8_t width = 1;
  /// For an Atomic: its operation, its type, and whether other threads reach its buffer.
  ir::AtomicKind atomic = ir::AtomicKind::Add;
  DType type = DType::Bool;
  bool shared = false;
  int out = ir::kNone;
  std::array<int, 4> in = {ir::kNone, ir::kNone, ir::kNone, ir::kNone};
  int buffer = 0;
  int offset = 0;
  BlockFunction function = nullptr;

  /// Whether this is control flow, whose `offset` is the index of a bytecode.
  bool is_control() const {
    switch (kind) {
      case Kind::Loop:
      case Kind::Repeat:
      case Kind::Lanes:
      case Kind::NextBlock:
      case Kind::Label:
      case Kind::Again:
      case Kind::Skip:
      case Kind::Exit: return true;
      case Kind::Call:
      case Kind::Copy:
      case Kind::Spread:
      case Kind::Iota:
      case Kind::Load:
      case Kind::Store:
      case Kind::Fold:
      case Kind::Any:
      case Kind::Fence:
      case Kind::Overflows:
      case Kind::CallC:
      case Kind::CallMath:
      case Kind::LoadLanes:
      case Kind::ViewLanes:
      case Kind::StoreLanes:
      case Kind::LoadMasked:
      case Kind::StoreMasked:
      case Kind::Atomic:
      case Kind::Gather:
      case Kind::Scatter:
      case Kind::Shuffle:
      case Kind::ShuffleFrom:
      case Kind::Match: break;
    }
    return false;
  }
};

/// A kernel as the interpreter runs it. Registers are numbered as the IR's instructions are, with
/// temporaries after them. Running a program does not change it, so threads may share one.
struct Program {
  explicit Program(const ir::Kernel& kernel);

  std::vector<Bytecode> bytecodes;
  /// Lanes in a block. A group of items is one block, in lock step, so barriers need no work.
  int block = 0;
  /// The byte offset of each register in a thread's scratch memory, and the size of that memory.
  std::vector<int> homes;
  std::int64_t bytes = 0;
  /// The initial contents of the uniform registers, which lie at the start of the scratch memory.
  /// This is where the constants come from.
  std::vector<std::uint64_t> uniforms;
  /// Pairs of a register and its launch word.
  std::vector<std::pair<int, int>> arguments;
  /// The registers that receive the number of the group.
  std::vector<int> group_ids;
};

/// Lays out the scratch memory, reusing the space of dead registers, and chooses `block` if it is
/// 0. `sizes` has the bytes in an element of each varying register, and 0 for a uniform one.
void allocate_registers(Program& program, const std::vector<int>& sizes);

/// Lets bytecodes read and write arrays in place, where the order of accesses allows it.
void bypass_registers(std::vector<Bytecode>& bytecodes, const ir::Kernel& kernel,
                      int register_count);

/// Runs the groups from `first` to `end` on this thread. `memory` is its scratch memory, of
/// `program.bytes` bytes. `buffers` includes the local ones.
void interpret(const Program& program, std::byte* memory, void* const* buffers,
               const std::uint64_t* words, std::int64_t first, std::int64_t end);

}  // namespace striate::cpu
