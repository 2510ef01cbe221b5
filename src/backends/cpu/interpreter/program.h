#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/cpu/blocks.h"

namespace striate::cpu {

/// One step of the interpreter. Its operands are registers: a uniform value has one element, and a
/// varying one has an element for each lane of a block.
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

    LoadLanes,   // (index, stride)
    ViewLanes,   // points `out` at contiguous elements instead of copying them
    StoreLanes,  // (index, stride, value)

    // These go lane by lane. `offset` is added to each index.
    LoadMasked,   // (index, stride, none, mask)
    StoreMasked,  // (index, stride, value, mask)
    Atomic,       // (index, mask, value, expected)
    Gather,       // (index, mask)
    Scatter,      // (index, mask, value)
    Shuffle,      // (value), at the distance `offset`
    ShuffleFrom,  // (value, position)
    Match,        // (value), by the bits that are set in `offset`

    // `offset` is the step to jump to, or the one before it.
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
  /// For an Atomic: what it does to which type, and whether other threads reach its buffer.
  ir::AtomicKind atomic = ir::AtomicKind::Add;
  DType type = DType::Bool;
  bool shared = false;
  int out = ir::kNone;
  std::array<int, 4> in = {ir::kNone, ir::kNone, ir::kNone, ir::kNone};
  int buffer = 0;
  int offset = 0;
  BlockFunction function = nullptr;

  /// Whether it is control flow, whose `offset` is a step.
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

/// A kernel as the interpreter runs it. Registers are numbered as the instructions are, with
/// temporaries after them.
struct Program {
  explicit Program(const ir::Kernel& kernel);

  std::vector<Bytecode> steps;
  /// Lanes in a block. A group of items is one block, in lock step, so barriers need no work.
  int block = 0;
  /// Where each register lies in a thread's memory, and how much of that there is.
  std::vector<int> homes;
  std::int64_t bytes = 0;
  /// The first value of the uniform registers, which lie at the start: the constants.
  std::vector<std::uint64_t> uniforms;
  /// Pairs of a register and its launch word.
  std::vector<std::pair<int, int>> arguments;
  std::vector<int> group_ids;
};

/// Gives the registers their homes. `sizes` has the bytes in an element of each varying register,
/// and 0 for a uniform one.
void allocate_registers(Program& program, const std::vector<int>& sizes);

/// Lets steps read and write arrays in place, where the order of accesses allows it.
void bypass_registers(std::vector<Bytecode>& steps, const ir::Kernel& kernel, int register_count);

/// Runs the groups from `first` to `end`. `buffers` includes the local ones.
void interpret(const Program& program, std::byte* memory, void* const* buffers,
               const std::uint64_t* words, std::int64_t first, std::int64_t end);

}  // namespace striate::cpu
