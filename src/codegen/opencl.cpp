#include "codegen/opencl.h"

#include <set>

#include "codegen/gpu_printer.h"
#include "codegen/printer.h"

namespace striate::codegen {
namespace {

using ir::Code;
using Fences = OpenclDialect::Fences;

constexpr std::string_view kBuiltins =
    R"(size_t __attribute__((overloadable, const)) get_group_id(uint);
size_t __attribute__((overloadable, const)) get_local_id(uint);
void __attribute__((overloadable, convergent)) barrier(cl_mem_fence_flags);
void __attribute__((overloadable)) mem_fence(cl_mem_fence_flags);
f32 __attribute__((overloadable, pure)) vload_half(size_t, const __private half*);
void __attribute__((overloadable)) vstore_half_rte(f32, size_t, __private half*);
)";

// Arithmetic on `half` is an extension, but every device can load and store it.
constexpr std::string_view kHalves =
    R"(static f32 widen(f16 x) { return vload_half(0, (const __private half*)&x); }
static f16 narrow(f32 x) { f16 r; vstore_half_rte(x, 0, (__private half*)&r); return r; }
)";

// `{0}` is PTX's mode.
constexpr std::string_view kShuffles = R"(static u32 {0}32(u32 x, u32 where) {{
  u32 r;
  __asm__ volatile("shfl.sync.{0}.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(r) : "r"(x), "r"(where));
  return r;
}}
static u64 {0}64(u64 x, u32 where) {{
  return (u64){0}32((u32)(x >> 32), where) << 32 | {0}32((u32)x, where);
}}
)";

constexpr std::string_view kDivisors = R"(#ifdef cl_nv_pragma_unroll
{}#else
#define divisor32(x) (x)
#define divisor64(x) (x)
#endif
)";

constexpr std::string_view kFlips = R"(#ifdef cl_nv_pragma_unroll
u32 flip32(u32 x) { u32 r; __asm__("not.b32 %0, %1;" : "=r"(r) : "r"(x)); return r; }
u64 flip64(u64 x) { u64 r; __asm__("not.b64 %0, %1;" : "=l"(r) : "l"(x)); return r; }
u32 hide32(u32 x) { u32 r; __asm__("mov.b32 %0, %1;" : "=r"(r) : "r"(x)); return r; }
#else
#define hide32(x) ((u32)(x))
#define flip32(x) (~(u32)(x))
#define flip64(x) (~(u64)(x))
#endif
)";

constexpr std::string_view kExtremes = R"(#ifdef cl_nv_pragma_unroll
{}#else
#define minimum(x, y) ((x) < (y) ? (x) : (y))
#define maximum(x, y) ((x) > (y) ? (x) : (y))
#endif
)";

constexpr std::string_view kBothSpaces = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

// `{0}` is the width, `{1}` OpenCL's name of the type, and `{2}` the scope.
constexpr std::string_view kCompareExchange =
    R"(static u{0} compare_exchange{0}(volatile __global atomic_{1}* p, u{0} old, u{0} x) {{
  atomic_compare_exchange_strong_explicit(p, &old, x, memory_order_relaxed, memory_order_relaxed, {2});
  return old;
}}
)";

ir::Scope widest_fence(const ir::Kernel& kernel) {
  ir::Scope widest = ir::Scope::Group;
  walk(kernel, kernel.body, [&](ir::Id id) {
    if (kernel[id].code == Code::Fence)
      widest = std::max(widest, static_cast<ir::Scope>(kernel[id].attribute));
  });
  return widest;
}

/// OpenCL's own name of a type, which its vector types and `as_` operators are named after.
std::string_view builtin_type(DType type) {
  switch (type) {
    case DType::Bool: return "bool";
    case DType::Int8: return "char";
    case DType::Int16: return "short";
    case DType::Int32: return "int";
    case DType::Int64: return "long";
    case DType::UInt8: return "uchar";
    case DType::UInt16: return "ushort";
    case DType::UInt32: return "uint";
    case DType::UInt64: return "ulong";
    case DType::Float16: return "ushort";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    case DType::Complex64:
    case DType::Complex128: break;
  }
  return {};
}

/// The name of an atomic operation in OpenCL C 1.2.
std::string_view atomic_name(ir::AtomicKind kind) {
  switch (kind) {
    case ir::AtomicKind::Add: return "add";
    case ir::AtomicKind::Min: return "min";
    case ir::AtomicKind::Max: return "max";
    case ir::AtomicKind::And: return "and";
    case ir::AtomicKind::Or: return "or";
    case ir::AtomicKind::Xor: return "xor";
    case ir::AtomicKind::Exchange: return "xchg";
    case ir::AtomicKind::CompareExchange: return "cmpxchg";
  }
  return {};
}

std::string_view ptx_level(ir::Scope scope) {
  switch (scope) {
    case ir::Scope::Group: return "cta";
    case ir::Scope::Device: return "gl";
    case ir::Scope::System: return "sys";
  }
  return {};
}

class OpenclPrinter final : public GpuPrinter {
 public:
  OpenclPrinter(const ir::Kernel& kernel, OpenclDialect dialect)
      : GpuPrinter(kernel), dialect_(dialect) {}

  std::string source() && {
    print_prelude();
    std::string parameters;
    for (int i = 0; i < kernel_.passed_buffers; ++i) {
      const ir::Buffer& buffer = kernel_.buffers[i];
      parameters += buffer.written
                        ? fmt::format(", __global {}* p{}", type_name(buffer.type), i)
                        : fmt::format(", __global const {}* {}p{}", type_name(buffer.type),
                                      kernel_.aliased ? "" : "restrict ", i);
      if (dialect_.offsets) parameters += fmt::format(", u64 o{}", i);
    }
    parameters += word_parameters() + ", u64 first_group";
    line("");
    line("__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void", kernel_.group_size);
    open("{}({})", kernel_.name, parameters.erase(0, 2));
    for (int i = 0; dialect_.offsets && i < kernel_.passed_buffers; ++i) {
      line("p{0} += o{0} / sizeof *p{0};", i);
    }
    print_body("__local");
    return std::move(text_);
  }

 private:
  void print_prelude() {
    line("#pragma OPENCL FP_CONTRACT OFF");
    if (uses_float64(kernel_)) line("#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    if (uses_atomic64(kernel_)) {
      line("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
      line("#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable");
    }
    print_types("bool");
    if (dialect_.pocl) declare_builtins();
    const auto is_half = [](const ir::Instruction& each) { return each.type == DType::Float16; };
    if (reaches(kernel_, kernel_.body, is_half)) text_ += kHalves;
    if (uses_flips()) text_ += kFlips;
    if (const std::string nvidias = extremes("static", "__asm__"); !nvidias.empty())
      text_ += fmt::format(kExtremes, nvidias);
    if (const std::string nvidias = divisors("static", "__asm__"); !nvidias.empty())
      text_ += fmt::format(kDivisors, nvidias);
    if (uses(Code::Shuffle)) text_ += fmt::format(kShuffles, "bfly");
    if (uses(Code::ShuffleFrom)) text_ += fmt::format(kShuffles, "idx");
    if (uses(Code::Match)) text_ += fmt::format(kAlikeInBit, "static", "__asm__");
    if (!scoped_) return;
    text_ += fmt::format(kCompareExchange, 32, "uint", scope_name(widest_));
    if (uses_atomic64(kernel_))
      text_ += fmt::format(kCompareExchange, 64, "ulong", scope_name(widest_));
  }

  void declare_builtins() {
    text_ += kBuiltins;
    std::set<std::string> declarations;
    const auto declare = [&](std::string_view function, DType type, int count) {
      if (function.empty()) return;
      declarations.insert(fmt::format("{} __attribute__((overloadable, const)) {}({});\n",
                                      type_name(type), function, parameter_list(type, count)));
    };
    walk(kernel_, kernel_.body, [&](ir::Id id) {
      const ir::Instruction& instruction = kernel_[id];
      const int count = instruction.operands.size();
      const std::string_view quick = quick_function(instruction);
      declare(quick, instruction.type, quick == "native_rsqrt" ? 1 : count);
      declare(math_function(instruction), instruction.type, count);
      if (instruction.code == Code::Popcount) declare("popcount", operand_type(instruction), 1);
      if (instruction.code == Code::Clz) declare("clz", operand_type(instruction), 1);
      if (instruction.code == Code::Atomic) declarations.insert(atomic_declaration(instruction));
      // The corrections around some math functions call these two.
      if (instruction.code != Code::Math) return;
      for (const char* other : {"fabs", "exp"}) declare(other, instruction.type, 1);
    });
    for (const std::string& declaration : declarations) text_ += declaration;
  }

  static std::string parameter_list(DType type, int count) {
    std::string list(type_name(type));
    for (int i = 1; i < count; ++i) list += fmt::format(", {}", type_name(type));
    return list;
  }

  static std::string atomic_function(const ir::Instruction& atomic) {
    return fmt::format("{}_{}", itemsize(atomic.type) == 8 ? "atom" : "atomic",
                       atomic_name(atomic.atomic));
  }
  std::string atomic_pointer(const ir::Instruction& atomic) const {
    return fmt::format("volatile {} {}*", is_local(atomic) ? "__local" : "__global",
                       type_name(atomic_word(atomic)));
  }
  std::string atomic_declaration(const ir::Instruction& atomic) const {
    const DType word = atomic_word(atomic);
    return fmt::format(
        "{} __attribute__((overloadable)) {}({}, {});\n", type_name(word), atomic_function(atomic),
        atomic_pointer(atomic),
        parameter_list(word, atomic.atomic == ir::AtomicKind::CompareExchange ? 2 : 1));
  }
  std::string atomic_call(const ir::Instruction& atomic, const std::string& values) const override {
    if (scoped_ && !is_local(atomic)) return scoped_atomic_call(atomic, values);
    return fmt::format("{}(({})&{}, {})", atomic_function(atomic), atomic_pointer(atomic),
                       element(atomic), values);
  }

  /// Fences synchronise only through atomics whose scope is as wide, and the atomics of OpenCL C
  /// 1.2 have no scope.
  std::string scoped_atomic_call(const ir::Instruction& atomic, const std::string& values) const {
    const std::string pointer = fmt::format("(volatile __global atomic_{}*)&{}",
                                            builtin_type(atomic_word(atomic)), element(atomic));
    if (atomic.atomic == ir::AtomicKind::CompareExchange)
      return fmt::format("compare_exchange{}({}, {})", 8 * itemsize(atomic.type), pointer, values);
    const std::string operation = atomic.atomic == ir::AtomicKind::Exchange
                                      ? "exchange"
                                      : fmt::format("fetch_{}", atomic_name(atomic.atomic));
    return fmt::format("atomic_{}_explicit({}, {}, memory_order_relaxed, {})", operation, pointer,
                       values, scope_name(widest_));
  }

  /// A device without the widest scope shares no memory with the host while a kernel runs.
  std::string_view scope_name(ir::Scope scope) const {
    if (scope == ir::Scope::Group) return "memory_scope_work_group";
    const bool all = scope == ir::Scope::System && dialect_.fences == Fences::System;
    return all ? "memory_scope_all_svm_devices" : "memory_scope_device";
  }

  void print_fence(ir::Scope scope) {
    if (dialect_.fences == Fences::Ptx)
      return line(R"(__asm__ volatile("membar.{};" ::: "memory");)", ptx_level(scope));
    if (dialect_.fences == Fences::Processor) return line("__sync_synchronize();");
    if (!scoped_) return line("mem_fence({});", kBothSpaces);
    line("atomic_work_item_fence({}, memory_order_seq_cst, {});", kBothSpaces, scope_name(scope));
  }

  /// PoCL 7 loads a value again where it is used after a barrier, rather than keep it, even if the
  /// memory has been written meanwhile. It puts barriers in loops too. It leaves volatile loads
  /// alone.
  bool must_be_volatile(const ir::Instruction& load) const {
    const ir::Buffer& buffer = kernel_.buffers[load.attribute];
    return guards_loads_ && (buffer.written || buffer.local_size > 0 || kernel_.aliased);
  }

  std::string volatile_load(const ir::Instruction& load) const {
    const bool per_item = kernel_.buffers[load.attribute].per_item;
    const std::string_view space = per_item ? "__private" : is_local(load) ? "__local" : "__global";
    std::string value =
        fmt::format("*(const volatile {} {}*)&{}", space, type_name(load.type), element(load));
    if (load.operands[1] == ir::kNone) return value;
    return fmt::format("{} ? {} : 0", operand(load, 1), value);
  }

  void print(ir::Id id) override {
    const ir::Instruction& instruction = kernel_[id];
    if (instruction.code == Code::Barrier) return line("barrier({});", kBothSpaces);
    if (instruction.code == Code::Fence)
      return print_fence(static_cast<ir::Scope>(instruction.attribute));
    if (instruction.code == Code::For && dialect_.pocl &&
        !reaches(kernel_, instruction.body, Code::Barrier)) {
      return print_private_loop(id);
    }
    GpuPrinter::print(id);
  }

  /// PoCL puts barriers in each loop that it knows to be uniform, and copies the rest of the kernel
  /// for each barrier that may be skipped, so its compile time doubles with every loop. An item's
  /// id in the second dimension makes the loop look varying, since PoCL does not know that it is 0.
  void print_private_loop(ir::Id id) {
    const ir::Instruction& loop = kernel_[id];
    if (!kernel_.may_unroll) line("#pragma unroll 1");
    open("for ({0} {1} = {2} + ({0})get_local_id(1); {1} < {3}; {1} += {4})", type_name(loop.type),
         name(id), operand(loop, 0), operand(loop, 1), operand(loop, 2));
    print_block(loop.body);
    close();
  }

  std::string expression(const ir::Instruction& instruction) const override {
    switch (instruction.code) {
      case Code::GroupId: return "first_group + get_group_id(0)";
      case Code::ItemId: return "get_local_id(0)";
      case Code::Load:
        if (must_be_volatile(instruction)) return volatile_load(instruction);
        break;
      case Code::Extract:
        return fmt::format("{}.s{:x}", operand(instruction, 0), instruction.attribute);
      case Code::Shuffle:
        return shuffle(instruction, "bfly", std::to_string(instruction.attribute));
      case Code::ShuffleFrom: return shuffle(instruction, "idx", operand(instruction, 1));
      case Code::Popcount: return call("popcount", instruction);
      case Code::Clz: return call("clz", instruction);
      case Code::Math:
        if (dialect_.pocl) return mended(instruction);
        break;
      case Code::Min:
      case Code::Max:
        if (is_float(instruction.type)) return extreme(instruction);
        break;
      default: break;
    }
    return GpuPrinter::expression(instruction);
  }

  /// PoCL's float64 exp, sinh and cosh overflow just before their results do, and its log1p loses
  /// the sign of the smallest subnormal.
  std::string mended(const ir::Instruction& instruction) const {
    const std::string_view function = math_function(instruction);
    const std::string x = operand(instruction, 0);
    std::string plain = GpuPrinter::expression(instruction);
    if (function == "log1p") return fmt::format("fabs({0}) < 0x1p-54f ? {0} : {1}", x, plain);
    if (instruction.type != DType::Float64) return plain;
    if (function == "exp") return fmt::format("{0} > 709 ? exp({0} - 1) * M_E : {1}", x, plain);
    if (function != "sinh" && function != "cosh") return plain;
    // The factor is e^2 / 2.
    return fmt::format("fabs({0}) > 710 ? exp(fabs({0}) - 2) * 3.694528049465325{1} : {2}", x,
                       function == "sinh" ? fmt::format(" * ({} < 0 ? -1 : 1)", x) : "", plain);
  }

  std::string shuffle(const ir::Instruction& instruction, std::string_view mode,
                      const std::string& where) const {
    const DType type = instruction.type;
    const DType bits = itemsize(type) == 8 ? DType::UInt64 : DType::UInt32;
    const std::string x = operand(instruction, 0);
    const std::string moved = fmt::format("{}{}({}, {})", mode, 8 * itemsize(bits),
                                          is_float(type) ? reinterpret(x, type, bits) : x, where);
    return is_float(type) ? reinterpret(moved, bits, type) : moved;
  }

  /// fmin and fmax drop NaN, and may give either zero. Equal operands differ in the sign bit at
  /// most.
  std::string extreme(const ir::Instruction& instruction) const {
    const bool least = instruction.code == Code::Min;
    return fmt::format(
        "{0} == {1} ? as_{2}(as_{3}({0}) {4} as_{3}({1})) : ({0} {5} {1}) | ({0} != {0}) ? {0} : "
        "{1}",
        operand(instruction, 0), operand(instruction, 1), builtin_type(instruction.type),
        builtin_type(unsigned_type(itemsize(instruction.type))), least ? '|' : '&',
        least ? '<' : '>');
  }

  std::string function_name(std::string_view function, DType /*type*/) const override {
    return std::string(function);
  }

  std::string vector_type(const ir::Instruction& access) const override {
    return fmt::format("{}{}", builtin_type(access.type), access.width);
  }
  std::string vector_pointer(const ir::Instruction& access) const override {
    const bool guarded = access.code == Code::LoadVector && must_be_volatile(access);
    return fmt::format("{}__global {}*", guarded ? "volatile " : "", vector_type(access));
  }
  std::string vector_value(const ir::Instruction& access,
                           const std::string& elements) const override {
    return fmt::format("({})({})", vector_type(access), elements);
  }

  std::string reinterpret(const std::string& value, DType from, DType to) const override {
    return fmt::format("as_{}(({}){})", builtin_type(to), type_name(from), value);
  }

  const OpenclDialect dialect_;
  const ir::Scope widest_ = widest_fence(kernel_);
  const bool scoped_ = uses_scoped_atomics(kernel_, dialect_);
  const bool guards_loads_ =
      dialect_.repeats_loads && (uses(Code::Barrier) || uses(Code::For) || uses(Code::Loop));
};

}  // namespace

bool uses_atomic64(const ir::Kernel& kernel) {
  return reaches(kernel, kernel.body, [](const ir::Instruction& each) {
    return each.code == Code::Atomic && itemsize(each.type) == 8;
  });
}

bool uses_scoped_atomics(const ir::Kernel& kernel, const OpenclDialect& dialect) {
  return (dialect.fences == Fences::Device || dialect.fences == Fences::System) &&
         widest_fence(kernel) != ir::Scope::Group;
}

std::string print_opencl(const ir::Kernel& kernel, OpenclDialect dialect) {
  return OpenclPrinter(kernel, dialect).source();
}

}  // namespace striate::codegen
