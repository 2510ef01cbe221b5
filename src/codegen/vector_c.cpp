#include <algorithm>

#include "codegen/printer.h"
#include "codegen/vector_c_printer.h"
#include "ir/traits.h"
#include "striate/op.h"

namespace striate::codegen {
namespace {

using ir::Code;

/// Counting its turns would be much of the work of a loop this short.
constexpr std::size_t kTinyBody = 12;
constexpr int kUnrolledTurns = 16;

bool is_tiny_loop(const ir::Kernel& kernel, const ir::Instruction& loop) {
  const auto is_constant = [&](std::int64_t id) { return kernel[id].code == Code::Constant; };
  const auto is_small = [&](ir::Id id) {
    const ir::Instruction& instruction = kernel[id];
    const Code code = instruction.code;
    if (code == Code::LoadLanes) {
      return instruction.operands[3] == ir::kNone && is_contiguous(kernel, instruction);
    }
    return is_cheap(code) || code == Code::Read || code == Code::Assign ||
           (code == Code::Load && !instruction.varying);
  };
  return std::ranges::all_of(loop.operands, is_constant) && loop.body.size() <= kTinyBody &&
         std::ranges::all_of(loop.body, is_small);
}

/// What a call computes, for those who read the source.
std::string_view label(const ir::Instruction& instruction) {
  switch (instruction.code) {
    case Code::Math: return name(static_cast<Op>(instruction.attribute));
    case Code::Min: return "minimum";
    case Code::Max: return "maximum";
    case Code::Div: return "divide";
    case Code::Popcount: return "popcount";
    case Code::Clz: return "clz";
    case Code::Sqrt: return "sqrt";
    case Code::Fma: return "fma";
    case Code::Convert: return "float16";
    default: return "rounding";
  }
}

}  // namespace

std::string VectorPrinter::source() && {
  open("void {}(void* const* buffers, const u64* words, const block* calls, i64 first, i64 end)",
       kernel_.name);
  for (std::size_t i = 0; i < kernel_.buffers.size(); ++i) {
    line("{0}* const p{1} = buffers[{1}];", type_name(kernel_.buffers[i].type), i);
  }
  for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) {
    line("const {0} a{1} = *(const {0}*)&words[{1}];", type_name(kernel_.arguments[i]), i);
  }
  open("for (i64 group = first; group < end; ++group)");
  print_block(kernel_.body);
  close();
  // Nothing else orders streaming stores before the word that the groups are done.
  if (std::ranges::any_of(kernel_.buffers, &ir::Buffer::streamed))
    line(R"(__asm__ volatile("sfence" ::: "memory");)");
  close();

  const std::string function = std::exchange(text_, {});
  print_types("_Bool");
  line("typedef void (*block)(void*, const void*, const void*, const void*, i64);");
  for (const auto& [type, lanes] : vector_types_) {
    line("typedef {0} {0}x{1} __attribute__((vector_size({2}), aligned(1)));", type_name(type),
         lanes, itemsize(type) * lanes);
  }
  for (const auto& entry : intrinsics_) line("{}", entry.second);
  return text_ + "\n" + function;
}

void VectorPrinter::print(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  switch (instruction.code) {
    case Code::Lanes: return print_lanes(instruction);
    case Code::For: return print_for(id);
    case Code::Barrier: return line("// barrier");
    case Code::Fence:
      // One thread runs the whole group.
      if (static_cast<ir::Scope>(instruction.attribute) == ir::Scope::Group) return;
      return line("__atomic_thread_fence(__ATOMIC_SEQ_CST);");
    case Code::Any: return line("const b1 {} = {};", name(id), any(instruction.operands[0]));
    case Code::Fold: return print_fold(id);
    case Code::LoadLanes: return print_load_lanes(id);
    case Code::StoreLanes: return print_store_lanes(instruction);
    case Code::Atomic: return print_atomic(id);
    default: break;
  }
  if (is_call(instruction)) return print_call(id);
  if (!instruction.varying) return CPrinter::print(id);
  switch (instruction.code) {
    case Code::Load: return print_gather(id);
    case Code::Store: return print_scatter(instruction);
    case Code::Variable: return define(id, parts(instruction.operands[0]), "");
    case Code::Assign: {
      const Parts variable = parts(instruction.operands[0]);
      const Parts value = parts(instruction.operands[1]);
      for (std::size_t i = 0; i < value.size(); ++i) line("{} = {};", variable[i], value[i]);
      return;
    }
    default: return define(id, vector_expression(instruction));
  }
}

std::string VectorPrinter::expression(const ir::Instruction& instruction) const {
  if (instruction.code == Code::GroupId) return "group";
  const std::string_view function = library_function(instruction.code);
  if (function.empty()) return CPrinter::expression(instruction);
  const auto argument = [&](int i) { return operand(instruction, i); };
  return fmt::format("__builtin_{}{}({})", function, instruction.type == DType::Float32 ? "f" : "",
                     join(each(instruction.operands.size(), argument)));
}

std::string VectorPrinter::reinterpret(const std::string& value, DType from, DType to) const {
  return fmt::format("((union {{ {} from; {} to; }}){{{}}}).to", type_name(from), type_name(to),
                     value);
}

void VectorPrinter::print_lanes(const ir::Instruction& loop) {
  shape_ = choose_lane_shape(kernel_, loop, vector_bytes_);
  const std::string count = operand(loop, 0);
  open("");
  line("i64 lane = 0;");
  if (shape_.copies > 0) {
    width_ = shape_.copies * shape_.lanes;
    partial_ = false;
    open("for (; lane + {0} <= {1}; lane += {0})", width_, count);
    print_block(loop.body);
    close();
  }
  if (shape_.has_tail) {
    width_ = shape_.lanes;
    partial_ = true;
    open("for (; lane < {}; lane += {})", count, width_);
    line("const u64 live = ~0ul >> (64 - ({0} - lane < {1} ? {0} - lane : {1}));", count, width_);
    print_block(loop.body);
    close();
  }
  close();
}

void VectorPrinter::print_for(ir::Id id) {
  if (kernel_.may_unroll && is_tiny_loop(kernel_, kernel_[id]))
    line("#pragma GCC unroll {}", kUnrolledTurns);
  ++open_loops_;
  CPrinter::print(id);
  --open_loops_;
}

void VectorPrinter::print_fold(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const bool centred = instruction.operands[2] != ir::kNone;
  line("{} r{};", type_name(instruction.type), id);
  line("calls[{0}](&r{0}, &{1}, {2}, 0, {3});  // fold", id, element(instruction),
       centred ? fmt::format("&(f64){{{}}}", operand(instruction, 2)) : "0",
       operand(instruction, 1));
  line("const {0} v{1} = r{1};", type_name(instruction.type), id);
}

/// Whether the library's block function does this instruction, for want of a quick spelling in C.
bool VectorPrinter::is_call(const ir::Instruction& instruction) const {
  const Code code = instruction.code;
  switch (code) {
    case Code::Convert:
      return instruction.type == DType::Float16 || operand_type(instruction) == DType::Float16;
    case Code::Min:
    case Code::Max: return !instruction.varying && is_float(instruction.type);
    case Code::Div:
      // The compiler turns division by a constant into multiplication.
      return instruction.varying && is_integer(instruction.type) &&
             (kernel_[instruction.operands[1]].code != Code::Constant ||
              itemsize(instruction.type) < 4);
    case Code::Math:
    case Code::Popcount:
    case Code::Clz: return true;
    case Code::Abs: return false;
    default: return traits(code).domain == ir::Domain::Floats && !has_instruction(instruction);
  }
}

void VectorPrinter::print_call(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const bool varying = instruction.varying;
  const auto type = [&](DType dtype) {
    return varying ? vector(dtype) : std::string(type_name(dtype));
  };
  // The parts of an operand lie side by side in an array, which is one block.
  const auto input = [&](int i) -> std::string {
    if (i >= instruction.operands.size()) return "0";
    return fmt::format("({}[]){{{}}}", type(operand_type(instruction, i)),
                       varying ? join(parts(instruction.operands[i])) : operand(instruction, i));
  };
  const int count = varying ? part_count(instruction.type) : 1;
  line("{} r{}[{}];", type(instruction.type), id, count);
  line("calls[{0}](r{0}, {1}, {2});  // {3}", id, join(each(3, input)), varying ? width_ : 1,
       label(instruction));
  if (!varying) return line("const {} {} = r{}[0];", type(instruction.type), name(id), id);
  define(id, each(count, [&](int i) { return fmt::format("r{}[{}]", id, i); }));
}

int VectorPrinter::lanes(DType type) const {
  return std::min(shape_.lanes, vector_bytes_ / itemsize(type));
}

std::string VectorPrinter::vector(DType type, int lane_count) {
  if (type == DType::Bool) type = shape_.mask_type;
  vector_types_.emplace(type, lane_count);
  return fmt::format("{}x{}", type_name(type), lane_count);
}

std::string VectorPrinter::spread(const std::string& scalar, DType type) {
  if (type == DType::Bool) {
    return fmt::format("(({}){{}} - ({}){})", vector(type), type_name(shape_.mask_type), scalar);
  }
  // Subtracting zero spreads a scalar and keeps the sign of its zero.
  return fmt::format("({} - ({}){{}})", scalar, vector(type));
}

VectorPrinter::Parts VectorPrinter::lane_numbers(DType type) {
  return each(part_count(type), [&](int part) {
    const auto number = [&](int lane) { return std::to_string(part * lanes(type) + lane); };
    return fmt::format("(({}){{{}}} + ({})lane)", vector(type), join(each(lanes(type), number)),
                       type_name(type));
  });
}

VectorPrinter::Parts VectorPrinter::parts(std::int64_t id) {
  const ir::Instruction& instruction = kernel_[id];
  if (instruction.code == Code::Lanes) return lane_numbers(instruction.type);
  return each(part_count(instruction.type), [&](int part) {
    return instruction.varying ? fmt::format("v{}_{}", id, part)
                               : spread(name(id), instruction.type);
  });
}

void VectorPrinter::define(ir::Id id, const Parts& values, std::string_view qualifier) {
  for (std::size_t part = 0; part < values.size(); ++part) {
    line("{}{} v{}_{} = {};", qualifier, vector(kernel_[id].type), id, part, values[part]);
  }
}

std::string VectorPrinter::join(const Parts& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : separator).append(item);
  return text;
}

std::string print_vector_c(const ir::Kernel& kernel, int vector_bytes) {
  return VectorPrinter(kernel, vector_bytes).source();
}

}  // namespace striate::codegen
