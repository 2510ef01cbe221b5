#include "codegen/gpu_printer.h"
#include "codegen/printer.h"

namespace striate::codegen {
namespace {

using ir::Code;

constexpr std::string_view kPrelude =
    R"(template <class T, int N> struct alignas(sizeof(T) * N) Pack { T e[N]; };
__device__ inline f32 widen(f16 x) { f32 r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(x)); return r; }
__device__ inline f16 narrow(f32 x) { f16 r; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(x)); return r; }
)";

constexpr std::string_view kFlips =
    R"(__device__ inline u32 flip32(u32 x) { u32 r; asm("not.b32 %0, %1;" : "=r"(r) : "r"(x)); return r; }
__device__ inline u64 flip64(u64 x) { u64 r; asm("not.b64 %0, %1;" : "=l"(r) : "l"(x)); return r; }
__device__ inline u32 hide32(u32 x) { u32 r; asm("mov.b32 %0, %1;" : "=r"(r) : "r"(x)); return r; }
)";

constexpr std::string_view kQuickFunctions =
    R"(__device__ inline f32 native_divide(f32 x, f32 y) { f32 r; asm("div.approx.ftz.f32 %0, %1, %2;" : "=f"(r) : "f"(x), "f"(y)); return r; }
__device__ inline f32 native_sqrt(f32 x) { f32 r; asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x)); return r; }
__device__ inline f32 native_rsqrt(f32 x) { f32 r; asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x)); return r; }
__device__ inline f32 native_exp(f32 x) { return __expf(x); }
__device__ inline f32 native_log(f32 x) { return __logf(x); }
__device__ inline f32 native_sin(f32 x) { return __sinf(x); }
__device__ inline f32 native_cos(f32 x) { return __cosf(x); }
__device__ inline f32 native_powr(f32 x, f32 y) { return __powf(x, y); }
)";

// In global memory the hardware flushes subnormal operands and sums. A term of 2^-101 or more
// absorbs any subnormal and cannot cancel to one, so only smaller terms take the loop.
constexpr std::string_view kExactAdd = R"(__device__ inline f32 add_exactly(f32* p, f32 x) {
  if (!(fabsf(x) < 0x1p-101f)) return atomicAdd(p, x);
  for (i32 old = *(volatile i32*)p;;) {
    const i32 sum = __float_as_int(__int_as_float(old) + x);
    const i32 seen = sum == old ? old : atomicCAS((i32*)p, old, sum);
    if (seen == old) return __int_as_float(old);
    old = seen;
  }
}
)";

// A cooperative launch leaves the address of its workspace in two registers, where CUDA's own
// cooperative groups find it. The workspace's second word counts arrivals. The increments of one
// barrier add up to 2^31, so the last arrival flips the top bit.
constexpr std::string_view kGridBarrier = R"(__device__ inline void grid_barrier() {
  __syncthreads();
  if (threadIdx.x == 0) {
    u32 high, low;
    asm("mov.u32 %0, %%envreg1;" : "=r"(high));
    asm("mov.u32 %0, %%envreg2;" : "=r"(low));
    u32* const arrivals = (u32*)((u64)high << 32 | low) + 1;
    __threadfence();
    const u32 before = atomicAdd(arrivals, blockIdx.x == 0 ? 0x80000001u - gridDim.x : 1u);
    while ((before ^ *(volatile u32*)arrivals) >> 31 == 0) {}
    __threadfence();
  }
  __syncthreads();
}
)";

std::string_view atomic_name(ir::AtomicKind kind) {
  switch (kind) {
    case ir::AtomicKind::Add: return "Add";
    case ir::AtomicKind::Min: return "Min";
    case ir::AtomicKind::Max: return "Max";
    case ir::AtomicKind::And: return "And";
    case ir::AtomicKind::Or: return "Or";
    case ir::AtomicKind::Xor: return "Xor";
    case ir::AtomicKind::Exchange: return "Exch";
    case ir::AtomicKind::CompareExchange: return "CAS";
  }
  return {};
}

class CudaPrinter final : public GpuPrinter {
 public:
  using GpuPrinter::GpuPrinter;

  std::string source() && {
    print_types("bool");
    text_ += kPrelude;
    if (uses_flips()) text_ += kFlips;
    text_ += extremes("__device__ inline", "asm");
    text_ += divisors("__device__ inline", "asm");
    if (kernel_.fast_math) text_ += kQuickFunctions;
    if (uses(Code::Match)) text_ += fmt::format(kAlikeInBit, "__device__ inline", "asm");
    if (uses(Code::Atomic)) text_ += kExactAdd;
    if (uses(Code::GridBarrier)) text_ += kGridBarrier;
    std::string parameters;
    for (int i = 0; i < kernel_.passed_buffers; ++i) {
      const ir::Buffer& buffer = kernel_.buffers[i];
      parameters += buffer.written ? fmt::format(", {}* p{}", type_name(buffer.type), i)
                                   : fmt::format(", const {}* {}p{}", type_name(buffer.type),
                                                 kernel_.aliased ? "" : "__restrict__ ", i);
    }
    parameters += word_parameters();
    line("");
    line("extern \"C\" __global__ void __launch_bounds__({}{})", kernel_.group_size,
         kernel_.wanted_groups > 0 ? fmt::format(", {}", kernel_.wanted_groups) : "");
    open("{}({})", kernel_.name, parameters.erase(0, 2));
    print_body("__shared__");
    return std::move(text_);
  }

 private:
  void print(ir::Id id) override {
    constexpr std::string_view scopes[] = {"_block", "", "_system"};
    switch (kernel_[id].code) {
      case Code::Barrier: return line("__syncthreads();");
      case Code::GridBarrier: return line("grid_barrier();");
      case Code::Fence: return line("__threadfence{}();", scopes[kernel_[id].attribute]);
      default: return GpuPrinter::print(id);
    }
  }

  std::string expression(const ir::Instruction& instruction) const override {
    const auto x = [&](int i) { return operand(instruction, i); };
    switch (instruction.code) {
      case Code::GroupId: return "blockIdx.x";
      case Code::ItemId: return "threadIdx.x";
      case Code::Extract: return fmt::format("{}.e[{}]", x(0), instruction.attribute);
      case Code::Shuffle:
        return fmt::format("__shfl_xor_sync(~0u, {}, {})", x(0), instruction.attribute);
      case Code::ShuffleFrom: return fmt::format("__shfl_sync(~0u, {}, {})", x(0), x(1));
      case Code::Popcount:
      case Code::Clz:
        return fmt::format("{}{}({})", instruction.code == Code::Clz ? "__clz" : "__popc",
                           operand_type(instruction) == DType::UInt64 ? "ll" : "", x(0));
      case Code::Min:
      case Code::Max:
        if (!is_float(instruction.type)) break;
        // The hardware orders -0 below +0, but drops NaN.
        return fmt::format("{0} != {0} || {1} != {1} ? {0} + {1} : {2}", x(0), x(1),
                           call(instruction.code == Code::Min ? "fmin" : "fmax", instruction));
      default: break;
    }
    return GpuPrinter::expression(instruction);
  }

  bool only_reads(const ir::Instruction& atomic) const {
    const auto is_zero = [&](int i) {
      const ir::Instruction& value = kernel_[atomic.operands[i]];
      return value.code == Code::Constant && value.attribute == 0;
    };
    if (atomic.atomic == ir::AtomicKind::CompareExchange) return is_zero(2) && is_zero(3);
    return atomic.atomic == ir::AtomicKind::Or && is_zero(2);
  }

  std::string atomic_call(const ir::Instruction& atomic, const std::string& values) const override {
    if (is_float(atomic.type) && atomic.atomic == ir::AtomicKind::Add) {
      const bool flushes = atomic.type == DType::Float32 && !is_local(atomic);
      return fmt::format("{}(&{}, {})", flushes ? "add_exactly" : "atomicAdd", element(atomic),
                         values);
    }
    // Over PCIe an atomic writes back what it read, which would undo a store of the host's.
    if (only_reads(atomic))
      return fmt::format("*(volatile {}*)&{}", type_name(atomic_word(atomic)), element(atomic));
    // There are no overloads for `long`.
    const DType word = atomic_word(atomic);
    return fmt::format("atomic{}(({}{}*)&{}, {})", atomic_name(atomic.atomic),
                       is_signed(word) ? "" : "unsigned ",
                       itemsize(word) == 8 ? "long long" : "int", element(atomic), values);
  }

  std::string function_name(std::string_view function, DType type) const override {
    return fmt::format("{}{}", function, type == DType::Float32 ? "f" : "");
  }

  std::string vector_type(const ir::Instruction& access) const override {
    return fmt::format("Pack<{}, {}>", type_name(access.type), access.width);
  }
  std::string vector_pointer(const ir::Instruction& access) const override {
    return vector_type(access) + "*";
  }
  std::string vector_value(const ir::Instruction& access,
                           const std::string& elements) const override {
    return fmt::format("{}{{{{{}}}}}", vector_type(access), elements);
  }

  std::string reinterpret(const std::string& value, DType from, DType to) const override {
    const std::string_view function = from == DType::Float32   ? "__float_as_int"
                                      : from == DType::Float64 ? "__double_as_longlong"
                                      : to == DType::Float32   ? "__int_as_float"
                                                               : "__longlong_as_double";
    return fmt::format("{}({})", function, value);
  }
};

}  // namespace

std::string print_cuda(const ir::Kernel& kernel) { return CudaPrinter(kernel).source(); }

}  // namespace striate::codegen
