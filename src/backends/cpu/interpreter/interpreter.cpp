// Runs the bytecode of a `Program`.

#include <atomic>
#include <bit>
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
    const Bytecode* bytecodes = program_.bytecodes.data();
    const Bytecode* end = bytecodes + program_.bytecodes.size();
    for (const Bytecode* bytecode = bytecodes; bytecode < end; ++bytecode) {
      if (bytecode->kind == Kind::Call) {
        bytecode->function(out(*bytecode), in(*bytecode, 0), in(*bytecode, 1), in(*bytecode, 2),
                           bytecode->varying ? count_ : 1);
      } else if (!bytecode->is_control()) {
        move(*bytecode);
      } else if (jumps(*bytecode)) {
        bytecode = bytecodes + bytecode->offset;
      }
    }
  }

 private:
  std::byte* out(const Bytecode& bytecode) const { return registers_[bytecode.out]; }
  /// The register of operand `i`, or null if the operand is absent: the table has a null entry at
  /// the index `kNone`.
  std::byte* in(const Bytecode& bytecode, int i) const { return registers_[bytecode.in[i]]; }
  std::int64_t index(const Bytecode& bytecode, int i) const {
    return read_index(in(bytecode, i), bytecode.index_size);
  }
  std::byte* address(const Bytecode& bytecode, std::int64_t element) const {
    return static_cast<std::byte*>(buffers_[bytecode.buffer]) + element * bytecode.size;
  }
  std::byte* block_address(const Bytecode& bytecode) const {
    return address(bytecode, index(bytecode, 0) + first_lane_ * index(bytecode, 1));
  }
  bool enabled(const Bytecode& bytecode, std::int64_t lane = 0) const {
    return bytecode.in[1] == kNone || in(bytecode, 1)[lane] != std::byte{0};
  }

  void move(const Bytecode& bytecode) {
    switch (bytecode.kind) {
      case Kind::Copy:
        if (!bytecode.varying) return void(std::memcpy(out(bytecode), in(bytecode, 0), 8));
        return bytecode.function(out(bytecode), in(bytecode, 0), &kOne, &kOne, count_);
      case Kind::Spread:
        return bytecode.function(out(bytecode), in(bytecode, 0), &kZero, &kOne, count_);
      case Kind::Iota:
        return bytecode.size == 4 ? iota<std::int32_t>(bytecode) : iota<std::int64_t>(bytecode);
      case Kind::Load:
        if (!enabled(bytecode)) return void(std::memset(out(bytecode), 0, 8));
        return bytecode.function(out(bytecode), address(bytecode, index(bytecode, 0)), &kZero,
                                 &kZero, 1);
      case Kind::Store:
        if (!enabled(bytecode)) return;
        return bytecode.function(address(bytecode, index(bytecode, 0)), in(bytecode, 2), &kZero,
                                 &kZero, 1);
      case Kind::Fold:
        return bytecode.function(out(bytecode), address(bytecode, index(bytecode, 0)),
                                 in(bytecode, 2), nullptr, index(bytecode, 1));
      case Kind::Any:
        *out(bytecode) = std::byte{std::memchr(in(bytecode, 0), 1, count_) != nullptr};
        return;
      case Kind::Match: return match(bytecode);
      case Kind::Overflows: *out(bytecode) = std::byte{overflows(bytecode)}; return;
      case Kind::CallC: return call<std::int64_t, 1, 2, 3>(bytecode);
      case Kind::CallMath:
        return bytecode.in[2] == kNone ? call<double, 1>(bytecode) : call<double, 1, 2>(bytecode);
      case Kind::Fence: return std::atomic_thread_fence(std::memory_order_seq_cst);
      case Kind::LoadLanes:
        return bytecode.function(out(bytecode), block_address(bytecode), in(bytecode, 1), &kOne,
                                 count_);
      case Kind::ViewLanes: registers_[bytecode.out] = block_address(bytecode); return;
      case Kind::StoreLanes:
        return bytecode.function(block_address(bytecode), in(bytecode, 2),
                                 bytecode.varying ? &kOne : &kZero, in(bytecode, 1), count_);
      default:
        switch (bytecode.size) {
          case 1: return move_items<std::uint8_t>(bytecode);
          case 2: return move_items<std::uint16_t>(bytecode);
          case 4: return move_items<std::uint32_t>(bytecode);
          default: return move_items<std::uint64_t>(bytecode);
        }
    }
  }

  bool overflows(const Bytecode& bytecode) const {
    const std::int64_t a = index(bytecode, 0);
    const std::int64_t b = index(bytecode, 1);
    std::int64_t result = 0;
    switch (static_cast<ir::Code>(bytecode.offset)) {
      case ir::Code::Add: return __builtin_add_overflow(a, b, &result);
      case ir::Code::Sub: return __builtin_sub_overflow(a, b, &result);
      default: return __builtin_mul_overflow(a, b, &result);
    }
  }

  template <class T, int... operands>
  void call(const Bytecode& bytecode) {
    const auto function =
        std::bit_cast<T (*)(decltype(void(operands), T{})...)>(index(bytecode, 0));
    *reinterpret_cast<T*>(out(bytecode)) =
        function(*reinterpret_cast<T*>(in(bytecode, operands))...);
  }

  template <class T>
  void iota(const Bytecode& bytecode) {
    for (int lane = 0; lane < count_; ++lane)
      reinterpret_cast<T*>(out(bytecode))[lane] = first_lane_ + lane;
  }

  void match(const Bytecode& bytecode) {
    const auto* values = reinterpret_cast<const std::int32_t*>(in(bytecode, 0));
    for (int item = 0; item < count_; ++item) {
      const std::int32_t* others = values + (item & -ir::kSubGroupSize);
      std::uint32_t members = 0;
      for (int member = 0; member < ir::kSubGroupSize; ++member)
        members |= std::uint32_t{((others[member] ^ values[item]) & bytecode.offset) == 0}
                   << member;
      reinterpret_cast<std::uint32_t*>(out(bytecode))[item] = members;
    }
  }

  template <class T>
  void move_masked(const Bytecode& bytecode) {
    const bool loads = bytecode.kind == Kind::LoadMasked;
    auto* elements = reinterpret_cast<T*>(block_address(bytecode));
    auto* values = reinterpret_cast<T*>(loads ? out(bytecode) : in(bytecode, 2));
    const std::int64_t stride = index(bytecode, 1);
    const std::byte* mask = in(bytecode, 3);
    if (std::memchr(mask, 0, count_) == nullptr) {
      return loads ? bytecode.function(values, elements, &stride, &kOne, count_)
                   : bytecode.function(elements, values, &kOne, &stride, count_);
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
  void update_atomically(const Bytecode& bytecode) {
    const auto input = [&](int i, int lane) {
      return bytecode.in[i] == kNone ? 0 : reinterpret_cast<const T*>(in(bytecode, i))[lane];
    };
    auto* old = reinterpret_cast<T*>(out(bytecode));
    for (int lane = 0; lane < count_; ++lane) {
      old[lane] = 0;
      if (!enabled(bytecode, lane)) continue;
      std::byte* element =
          address(bytecode, read_index(in(bytecode, 0), bytecode.index_size, lane));
      old[lane] = apply_atomic(bytecode.atomic, bytecode.type, element, input(2, lane),
                               input(3, lane), bytecode.shared);
    }
  }

  template <class T>
  void move_items(const Bytecode& bytecode) {
    if (bytecode.kind == Kind::LoadMasked || bytecode.kind == Kind::StoreMasked)
      return move_masked<T>(bytecode);
    if (bytecode.kind == Kind::Atomic) return update_atomically<T>(bytecode);
    auto* result = reinterpret_cast<T*>(out(bytecode));
    for (int item = 0; item < count_; ++item) {
      if (bytecode.kind == Kind::Shuffle) {
        result[item] = reinterpret_cast<const T*>(in(bytecode, 0))[item ^ bytecode.offset];
      } else if (bytecode.kind == Kind::ShuffleFrom) {
        const std::int64_t member = read_index(in(bytecode, 1), 4, item) & (ir::kSubGroupSize - 1);
        result[item] =
            reinterpret_cast<const T*>(in(bytecode, 0))[(item & -ir::kSubGroupSize) + member];
      } else if (enabled(bytecode, item)) {
        T* vector = reinterpret_cast<T*>(
            address(bytecode, read_index(in(bytecode, 0), bytecode.index_size, item)));
        ensure(bytecode.width == 1 || (reinterpret_cast<std::uintptr_t>(vector) &
                                       (bytecode.width * sizeof(T) - 1)) == 0,
               "vector accesses are aligned");
        if (bytecode.kind == Kind::Gather) {
          result[item] = vector[bytecode.offset];
        } else {
          vector[bytecode.offset] = reinterpret_cast<const T*>(in(bytecode, 2))[item];
        }
      } else if (bytecode.kind == Kind::Gather) {
        result[item] = 0;
      }
    }
  }

  /// Runs a control-flow bytecode, and returns whether its jump is taken.
  bool jumps(const Bytecode& bytecode) {
    if (bytecode.kind == Kind::Label || bytecode.kind == Kind::Again)
      return bytecode.kind == Kind::Again;
    if (bytecode.kind == Kind::Skip || bytecode.kind == Kind::Exit) {
      return (*in(bytecode, 0) != std::byte{0}) == (bytecode.kind == Kind::Exit);
    }
    if (bytecode.kind == Kind::Lanes || bytecode.kind == Kind::NextBlock) {
      first_lane_ = bytecode.kind == Kind::Lanes ? 0 : first_lane_ + count_;
      count_ = std::min<std::int64_t>(program_.block, index(bytecode, 0) - first_lane_);
      return (count_ > 0) == (bytecode.kind == Kind::NextBlock);
    }
    // A narrower counter lies in the low bytes.
    auto& counter = *reinterpret_cast<std::int64_t*>(out(bytecode));
    counter = index(bytecode, 0) + (bytecode.kind == Kind::Repeat ? counter : 0);
    return (counter < index(bytecode, 1)) == (bytecode.kind == Kind::Repeat);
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
  // A kernel may call another, so it takes the thread's table for as long as it runs.
  thread_local std::vector<std::byte*> spare;
  std::vector<std::byte*> table = std::move(spare);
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
  spare = std::move(table);
}

}  // namespace striate::cpu
