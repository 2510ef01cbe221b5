// Where the interpreter keeps its values: in as few registers as possible, so that they stay in the
// first-level cache, and where it can in the arrays themselves.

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

/// The steps from a register's first write to its last use.
struct Life {
  int first = -1;
  int last = -1;
};

std::vector<Life> find_lives(const std::vector<Bytecode>& steps, std::size_t register_count) {
  std::vector<Life> lives(register_count);
  for (int time = 0; time < std::ssize(steps); ++time) {
    const Bytecode& step = steps[time];
    for (const int id : {step.out, step.in[0], step.in[1], step.in[2], step.in[3]}) {
      if (id == kNone) continue;
      if (lives[id].first < 0 && id == step.out) lives[id].first = time;
      lives[id].last = time;
    }
    if (step.kind != Kind::Repeat && step.kind != Kind::NextBlock && step.kind != Kind::Again) {
      continue;
    }
    // What a loop takes from outside must last through all its turns.
    for (Life& life : lives) {
      if (life.first < step.offset && life.last > step.offset) life.last = time;
    }
  }
  return lives;
}

/// Whether it reads or writes an element of its buffer for each lane.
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

void bypass_registers(std::vector<Bytecode>& steps, const ir::Kernel& kernel, int register_count) {
  const std::vector<Life> lives = find_lives(steps, register_count);
  const auto contiguous = [&](const Bytecode& step) {
    return kernel[step.in[1]].code == ir::Code::Constant && kernel[step.in[1]].attribute == 1;
  };
  const auto any_step = [&](int first, int end, const auto& test) {
    return first < end && std::any_of(steps.begin() + first, steps.begin() + end, test);
  };

  // A load needs no copy unless its buffer changes while its value is still wanted.
  for (int time = 0; time < std::ssize(steps); ++time) {
    Bytecode& load = steps[time];
    if (load.kind != Kind::LoadLanes || !contiguous(load)) continue;
    const auto overwrites = [&](const Bytecode& step) {
      return step.kind == Kind::StoreLanes && step.buffer == load.buffer;
    };
    if (!any_step(time, lives[load.out].last, overwrites)) load.kind = Kind::ViewLanes;
  }

  // A call can write straight to the array if nothing reads the old elements after it.
  std::vector<int> views(steps.size(), -1);
  std::vector<bool> dropped(steps.size());
  for (int time = 0; time < std::ssize(steps); ++time) {
    const Bytecode& store = steps[time];
    if (store.kind != Kind::StoreLanes || !store.varying || !contiguous(store)) continue;
    const int made = lives[store.in[2]].first;
    if (steps[made].kind != Kind::Call || views[made] >= 0 || lives[store.in[0]].first > made)
      continue;
    const auto interferes = [&](const Bytecode& step) {
      return step.is_control() || (accesses_lanes(step.kind) && step.buffer == store.buffer);
    };
    const auto still_viewed = [&](const Bytecode& step) {
      return step.kind == Kind::ViewLanes && step.buffer == store.buffer &&
             lives[step.out].last > made;
    };
    if (any_step(made, time, interferes) || any_step(0, made, still_viewed)) continue;
    views[made] = time;
    dropped[time] = true;
  }

  std::vector<Bytecode> result;
  std::vector<int> moved(steps.size());
  for (std::size_t time = 0; time < steps.size(); ++time) {
    if (views[time] >= 0) {
      Bytecode& view = result.emplace_back(steps[views[time]]);
      view.kind = Kind::ViewLanes;
      view.out = std::exchange(view.in[2], kNone);
    }
    moved[time] = static_cast<int>(result.size());
    if (!dropped[time]) result.push_back(steps[time]);
  }
  for (Bytecode& step : result) {
    if (step.is_control()) step.offset = moved[step.offset];
  }
  steps = std::move(result);
}

void allocate_registers(Program& program, const std::vector<int>& sizes) {
  const std::vector<Life> lives = find_lives(program.steps, sizes.size());
  // Slots are reused only at one element size, at which a step may write over its own input.
  std::vector<int> slots(sizes.size(), -1);
  std::vector<std::pair<int, int>> size_and_last_use;
  for (int time = 0; time < std::ssize(program.steps); ++time) {
    const Bytecode& step = program.steps[time];
    if (step.out == kNone || sizes[step.out] == 0 || lives[step.out].first != time ||
        step.kind == Kind::ViewLanes) {
      continue;
    }
    const int free_by = step.kind == Kind::Call ? time : time - 1;
    auto slot =
        std::find_if(size_and_last_use.begin(), size_and_last_use.end(), [&](const auto& entry) {
          return entry.first == sizes[step.out] && entry.second <= free_by;
        });
    if (slot == size_and_last_use.end()) slot = size_and_last_use.emplace(slot);
    *slot = {sizes[step.out], lives[step.out].last};
    slots[step.out] = static_cast<int>(slot - size_and_last_use.begin());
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
