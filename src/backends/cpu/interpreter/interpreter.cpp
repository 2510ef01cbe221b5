#include <atomic>
#include <cstring>

#include "backends/cpu/interpreter/atomics.h"
#include "backends/cpu/interpreter/program.h"
#include "core/error.h"

namespace striate::cpu {
namespace {

using ir::kNone;
using Kind = Bytecode::Kind;

constexpr std::int64_t kZero = 0;
constexpr std::int64_t kOne = 1;

std::int64_t read_index(const std::byte* at, int size, std::int64_t lane = 0) {
  return size == 8 ? reinterpret_cast<const std::int64_t*>(at)[lane]
                   : reinterpret_cast<const std::int32_t*>(at)[lane];
}

class Interpreter {
 public:
  Interpreter(const Program& program, std::byte** registers, void* const* buffers)
      : program_(program), registers_(registers), buffers_(buffers), count_(program.block) {}

  void run() {
    const Bytecode* steps = program_.steps.data();
    const Bytecode* end = steps + program_.steps.size();
    for (const Bytecode* step = steps; step < end; ++step) {
      if (step->kind == Kind::Call) {
        step->function(out(*step), in(*step, 0), in(*step, 1), in(*step, 2),
                       step->varying ? count_ : 1);
      } else if (!step->is_control()) {
        move(*step);
      } else if (jumps(*step)) {
        step = steps + step->offset;
      }
    }
  }

 private:
  std::byte* out(const Bytecode& step) const { return registers_[step.out]; }
  /// Null for an absent operand: the table has an entry before its first.
  std::byte* in(const Bytecode& step, int i) const { return registers_[step.in[i]]; }
  std::int64_t index(const Bytecode& step, int i) const {
    return read_index(in(step, i), step.index_size);
  }
  std::byte* address(const Bytecode& step, std::int64_t element) const {
    return static_cast<std::byte*>(buffers_[step.buffer]) + element * step.size;
  }
  std::byte* block_address(const Bytecode& step) const {
    return address(step, index(step, 0) + first_lane_ * index(step, 1));
  }
  bool enabled(const Bytecode& step, std::int64_t lane = 0) const {
    return step.in[1] == kNone || in(step, 1)[lane] != std::byte{0};
  }

  void move(const Bytecode& step) {
    switch (step.kind) {
      case Kind::Copy:
        if (!step.varying) return void(std::memcpy(out(step), in(step, 0), 8));
        return step.function(out(step), in(step, 0), &kOne, &kOne, count_);
      case Kind::Spread: return step.function(out(step), in(step, 0), &kZero, &kOne, count_);
      case Kind::Iota: return step.size == 4 ? iota<std::int32_t>(step) : iota<std::int64_t>(step);
      case Kind::Load:
        if (!enabled(step)) return void(std::memset(out(step), 0, 8));
        return step.function(out(step), address(step, index(step, 0)), &kZero, &kZero, 1);
      case Kind::Store:
        if (!enabled(step)) return;
        return step.function(address(step, index(step, 0)), in(step, 2), &kZero, &kZero, 1);
      case Kind::Fold:
        return step.function(out(step), address(step, index(step, 0)), in(step, 2), nullptr,
                             index(step, 1));
      case Kind::Any:
        *out(step) = std::byte{std::memchr(in(step, 0), 1, count_) != nullptr};
        return;
      case Kind::Match: return match(step);
      case Kind::Fence: return std::atomic_thread_fence(std::memory_order_seq_cst);
      case Kind::LoadLanes:
        return step.function(out(step), block_address(step), in(step, 1), &kOne, count_);
      case Kind::ViewLanes: registers_[step.out] = block_address(step); return;
      case Kind::StoreLanes:
        return step.function(block_address(step), in(step, 2), step.varying ? &kOne : &kZero,
                             in(step, 1), count_);
      default:
        switch (step.size) {
          case 1: return move_items<std::uint8_t>(step);
          case 2: return move_items<std::uint16_t>(step);
          case 4: return move_items<std::uint32_t>(step);
          default: return move_items<std::uint64_t>(step);
        }
    }
  }

  template <class T>
  void iota(const Bytecode& step) {
    for (int lane = 0; lane < count_; ++lane)
      reinterpret_cast<T*>(out(step))[lane] = first_lane_ + lane;
  }

  void match(const Bytecode& step) {
    const auto* values = reinterpret_cast<const std::int32_t*>(in(step, 0));
    for (int item = 0; item < count_; ++item) {
      const std::int32_t* others = values + (item & -ir::kSubGroupSize);
      std::uint32_t lanes = 0;
      for (int lane = 0; lane < ir::kSubGroupSize; ++lane)
        lanes |= std::uint32_t{((others[lane] ^ values[item]) & step.offset) == 0} << lane;
      reinterpret_cast<std::uint32_t*>(out(step))[item] = lanes;
    }
  }

  template <class T>
  void move_masked(const Bytecode& step) {
    const bool loads = step.kind == Kind::LoadMasked;
    auto* elements = reinterpret_cast<T*>(block_address(step));
    auto* values = reinterpret_cast<T*>(loads ? out(step) : in(step, 2));
    const std::int64_t stride = index(step, 1);
    const std::byte* mask = in(step, 3);
    if (std::memchr(mask, 0, count_) == nullptr) {
      return loads ? step.function(values, elements, &stride, &kOne, count_)
                   : step.function(elements, values, &kOne, &stride, count_);
    }
    for (int lane = 0; lane < count_; ++lane) {
      const bool on = mask[lane] != std::byte{0};
      if (loads) {
        values[lane] = on ? elements[lane * stride] : 0;
      } else if (on) {
        elements[lane * stride] = values[lane];
      }
    }
  }

  template <class T>
  void update_atomically(const Bytecode& step) {
    const auto input = [&](int i, int lane) {
      return step.in[i] == kNone ? 0 : reinterpret_cast<const T*>(in(step, i))[lane];
    };
    auto* old = reinterpret_cast<T*>(out(step));
    for (int lane = 0; lane < count_; ++lane) {
      old[lane] = 0;
      if (!enabled(step, lane)) continue;
      std::byte* element = address(step, read_index(in(step, 0), step.index_size, lane));
      old[lane] = apply_atomic(step.atomic, step.type, element, input(2, lane), input(3, lane),
                               step.shared);
    }
  }

  template <class T>
  void move_items(const Bytecode& step) {
    if (step.kind == Kind::LoadMasked || step.kind == Kind::StoreMasked)
      return move_masked<T>(step);
    if (step.kind == Kind::Atomic) return update_atomically<T>(step);
    auto* result = reinterpret_cast<T*>(out(step));
    for (int item = 0; item < count_; ++item) {
      if (step.kind == Kind::Shuffle) {
        result[item] = reinterpret_cast<const T*>(in(step, 0))[item ^ step.offset];
      } else if (step.kind == Kind::ShuffleFrom) {
        const std::int64_t lane = read_index(in(step, 1), 4, item) & (ir::kSubGroupSize - 1);
        result[item] = reinterpret_cast<const T*>(in(step, 0))[(item & -ir::kSubGroupSize) + lane];
      } else if (enabled(step, item)) {
        T* vector =
            reinterpret_cast<T*>(address(step, read_index(in(step, 0), step.index_size, item)));
        ensure(step.width == 1 ||
                   (reinterpret_cast<std::uintptr_t>(vector) & (step.width * sizeof(T) - 1)) == 0,
               "vector accesses are aligned");
        if (step.kind == Kind::Gather) {
          result[item] = vector[step.offset];
        } else {
          vector[step.offset] = reinterpret_cast<const T*>(in(step, 2))[item];
        }
      } else if (step.kind == Kind::Gather) {
        result[item] = 0;
      }
    }
  }

  bool jumps(const Bytecode& step) {
    if (step.kind == Kind::Label || step.kind == Kind::Again) return step.kind == Kind::Again;
    if (step.kind == Kind::Skip || step.kind == Kind::Exit) {
      return (*in(step, 0) != std::byte{0}) == (step.kind == Kind::Exit);
    }
    if (step.kind == Kind::Lanes || step.kind == Kind::NextBlock) {
      first_lane_ = step.kind == Kind::Lanes ? 0 : first_lane_ + count_;
      count_ = std::min<std::int64_t>(program_.block, index(step, 0) - first_lane_);
      return (count_ > 0) == (step.kind == Kind::NextBlock);
    }
    // A narrower counter lies in the low bytes.
    auto& counter = *reinterpret_cast<std::int64_t*>(out(step));
    counter = index(step, 0) + (step.kind == Kind::Repeat ? counter : 0);
    return (counter < index(step, 1)) == (step.kind == Kind::Repeat);
  }

  const Program& program_;
  std::byte** registers_;
  void* const* buffers_;
  std::int64_t first_lane_ = 0;
  std::int64_t count_;
};

}  // namespace

void interpret(const Program& program, std::byte* memory, void* const* buffers,
               const std::uint64_t* words, std::int64_t first, std::int64_t end) {
  thread_local std::vector<std::byte*> table;
  table.resize(program.homes.size() + 1);
  std::byte** registers = table.data() + 1;
  for (std::size_t id = 0; id < program.homes.size(); ++id)
    registers[id] = memory + program.homes[id];
  std::memcpy(memory, program.uniforms.data(), 8 * program.uniforms.size());
  for (const auto& [id, word] : program.arguments) std::memcpy(registers[id], words + word, 8);

  Interpreter interpreter(program, registers, buffers);
  for (std::int64_t group = first; group < end; ++group) {
    for (const int id : program.group_ids) std::memcpy(registers[id], &group, 8);
    interpreter.run();
  }
}

}  // namespace striate::cpu
