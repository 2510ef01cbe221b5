// The interpreter's register allocation. Values take as few registers as possible, so that they
// stay in the first-level cache, and where possible they stay in the arrays themselves.

#include <algorithm>
#include <utility>

#include "backends/cpu/interpreter/program.h"

namespace striate::cpu {
namespace {

using ir::kNone;
using Kind = Bytecode::Kind;

constexpr int kCacheBytes = 32 << 10;
constexpr int kLargestBlock = 1024;
constexpr int kSmallestBlock = 256;
constexpr int kLineBytes = 64;

/// A register's live range: the bytecodes from its first write to its last use.
struct Life {
  int first = -1;
  int last = -1;
};

std::vector<Life> find_lives(const std::vector<Bytecode>& bytecodes, std::size_t register_count) {
  std::vector<Life> lives(register_count);
  for (int time = 0; time < std::ssize(bytecodes); ++time) {
    const Bytecode& bytecode = bytecodes[time];
    for (const int id :
         {bytecode.out, bytecode.in[0], bytecode.in[1], bytecode.in[2], bytecode.in[3]}) {
      if (id == kNone) continue;
      if (lives[id].first < 0 && id == bytecode.out) lives[id].first = time;
      lives[id].last = time;
    }
    if (bytecode.kind != Kind::Repeat && bytecode.kind != Kind::NextBlock &&
        bytecode.kind != Kind::Again) {
      continue;
    }
    // A value that a loop takes from outside must live through all its iterations.
    for (Life& life : lives) {
      if (life.first < bytecode.offset && life.last > bytecode.offset) life.last = time;
    }
  }
  return lives;
}

/// Whether a bytecode of this kind reads or writes an element of its buffer for each lane.
bool accesses_lanes(Kind kind) {
  switch (kind) {
    case Kind::LoadLanes:
    case Kind::ViewLanes:
    case Kind::StoreLanes:
    case Kind::LoadMasked:
    case Kind::StoreMasked:
    case Kind::Atomic:
    case Kind::Gather:
    case Kind::Scatter: return true;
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
    case Kind::Shuffle:
    case Kind::ShuffleFrom:
    case Kind::Match:
    case Kind::Loop:
    case Kind::Repeat:
    case Kind::Lanes:
    case Kind::NextBlock:
    case Kind::Label:
    case Kind::Again:
    case Kind::Skip:
    case Kind::Exit: break;
  }
  return false;
}

}  // namespace

void bypass_registers(std::vector<Bytecode>& bytecodes, const ir::Kernel& kernel,
                      int register_count) {
  const std::vector<Life> lives = find_lives(bytecodes, register_count);
  const auto contiguous = [&](const Bytecode& bytecode) {
    return kernel[bytecode.in[1]].code == ir::Code::Constant &&
           kernel[bytecode.in[1]].attribute == 1;
  };
  const auto any_bytecode = [&](int first, int end, const auto& test) {
    return first < end && std::any_of(bytecodes.begin() + first, bytecodes.begin() + end, test);
  };

  // A load needs no copy unless its buffer changes while its value is still wanted.
  for (int time = 0; time < std::ssize(bytecodes); ++time) {
    Bytecode& load = bytecodes[time];
    if (load.kind != Kind::LoadLanes || !contiguous(load)) continue;
    const auto overwrites = [&](const Bytecode& bytecode) {
      return bytecode.kind == Kind::StoreLanes && bytecode.buffer == load.buffer;
    };
    if (!any_bytecode(time, lives[load.out].last, overwrites)) load.kind = Kind::ViewLanes;
  }

  // A call can write straight to the array if nothing reads the old elements after it.
  std::vector<int> views(bytecodes.size(), -1);
  std::vector<bool> dropped(bytecodes.size());
  for (int time = 0; time < std::ssize(bytecodes); ++time) {
    const Bytecode& store = bytecodes[time];
    if (store.kind != Kind::StoreLanes || !store.varying || !contiguous(store)) continue;
    const int made = lives[store.in[2]].first;
    if (bytecodes[made].kind != Kind::Call || views[made] >= 0 || lives[store.in[0]].first > made)
      continue;
    const auto interferes = [&](const Bytecode& bytecode) {
      return bytecode.is_control() ||
             (accesses_lanes(bytecode.kind) && bytecode.buffer == store.buffer);
    };
    const auto still_viewed = [&](const Bytecode& bytecode) {
      return bytecode.kind == Kind::ViewLanes && bytecode.buffer == store.buffer &&
             lives[bytecode.out].last > made;
    };
    if (any_bytecode(made, time, interferes) || any_bytecode(0, made, still_viewed)) continue;
    views[made] = time;
    dropped[time] = true;
  }

  std::vector<Bytecode> result;
  std::vector<int> moved(bytecodes.size());
  for (std::size_t time = 0; time < bytecodes.size(); ++time) {
    if (views[time] >= 0) {
      Bytecode& view = result.emplace_back(bytecodes[views[time]]);
      view.kind = Kind::ViewLanes;
      view.out = std::exchange(view.in[2], kNone);
    }
    moved[time] = static_cast<int>(result.size());
    if (!dropped[time]) result.push_back(bytecodes[time]);
  }
  for (Bytecode& bytecode : result) {
    if (bytecode.is_control()) bytecode.offset = moved[bytecode.offset];
  }
  bytecodes = std::move(result);
}

void allocate_registers(Program& program, const std::vector<int>& sizes) {
  const std::vector<Life> lives = find_lives(program.bytecodes, sizes.size());
  // Slots are reused only at one element size, at which a Call may write over its own input.
  std::vector<int> slots(sizes.size(), -1);
  std::vector<std::pair<int, int>> size_and_last_use;
  for (int time = 0; time < std::ssize(program.bytecodes); ++time) {
    const Bytecode& bytecode = program.bytecodes[time];
    if (bytecode.out == kNone || sizes[bytecode.out] == 0 || lives[bytecode.out].first != time ||
        bytecode.kind == Kind::ViewLanes) {
      continue;
    }
    const int free_by = bytecode.kind == Kind::Call ? time : time - 1;
    auto slot =
        std::find_if(size_and_last_use.begin(), size_and_last_use.end(), [&](const auto& entry) {
          return entry.first == sizes[bytecode.out] && entry.second <= free_by;
        });
    if (slot == size_and_last_use.end()) slot = size_and_last_use.emplace(slot);
    *slot = {sizes[bytecode.out], lives[bytecode.out].last};
    slots[bytecode.out] = static_cast<int>(slot - size_and_last_use.begin());
  }

  if (program.block == 0) {
    int lane_bytes = 0;
    for (const auto& slot : size_and_last_use) lane_bytes += slot.first;
    program.block = kLargestBlock;
    while (program.block > kSmallestBlock && program.block * lane_bytes > kCacheBytes)
      program.block /= 2;
  }

  program.homes.resize(sizes.size());
  for (std::size_t id = 0; id < sizes.size(); ++id) {
    if (sizes[id] == 0) program.homes[id] = 8 * static_cast<int>(program.uniforms.size());
    if (sizes[id] == 0) program.uniforms.push_back(0);
  }
  program.bytes = (std::ssize(program.uniforms) * 8 / kLineBytes + 1) * kLineBytes;
  std::vector<int> starts;
  for (const auto& slot : size_and_last_use) {
    starts.push_back(static_cast<int>(program.bytes));
    program.bytes += std::int64_t{slot.first} * program.block;
  }
  for (std::size_t id = 0; id < sizes.size(); ++id) {
    if (slots[id] >= 0) program.homes[id] = starts[slots[id]];
  }
}

}  // namespace striate::cpu
