// Loads and stores in lane loops. A lane that is masked off, or past the count, touches no
// memory: its address may be out of bounds.

#include "codegen/vector_c_printer.h"

namespace striate::codegen {
namespace {

using ir::Code;
using ir::kNone;

constexpr int kLineBytes = 64;
/// Indices share their terms, so following them all the way could take exponential time.
constexpr int kIndexDepth = 12;

std::string all_bits(int count) { return fmt::format("{:#x}ul", UINT64_MAX >> (64 - count)); }

}  // namespace

/// A bit for each active one of `count` lanes, or nothing if all are sure to be. The lanes are
/// whole masks, or half of one.
std::string VectorPrinter::mask_bits(std::int64_t mask, int first, int count) {
  Parts terms;
  if (mask != kNone && !kernel_[mask].varying) terms.push_back("-(u64)" + name(mask));
  if (mask != kNone && kernel_[mask].varying) {
    const Parts masks = parts(mask);
    const auto piece = [&](int i) {
      const int shift = i * shape_.lanes - first % shape_.lanes;
      return fmt::format(
          "{}({}){}", sign_bits(), masks[first / shape_.lanes + i],
          shift == 0 ? "" : fmt::format(" {} {}", shift > 0 ? "<<" : ">>", std::abs(shift)));
    };
    terms.push_back("(" + join(each(std::max(count / shape_.lanes, 1), piece), " | ") + ")");
  }
  if (partial_) terms.push_back(first == 0 ? "live" : fmt::format("live >> {}", first));
  return terms.empty() ? "" : fmt::format("({} & {})", join(terms, " & "), all_bits(count));
}

/// The element of a LoadLanes or StoreLanes for one of the lanes that run together.
std::string VectorPrinter::lane_element(const ir::Instruction& instruction,
                                        const std::string& lane) const {
  return fmt::format("p{}[{} + (lane + {}){}]", instruction.attribute, operand(instruction, 0),
                     lane,
                     is_contiguous(kernel_, instruction) ? "" : " * " + operand(instruction, 1));
}

/// A value in lane `i`. If it varies, this declares an array for it.
std::string VectorPrinter::lane_value(std::int64_t id, std::string_view array) {
  if (!kernel_[id].varying) return name(id);
  const DType type = kernel_[id].type;
  line("const {} {}[] = {{{}}};", vector(type), array, join(parts(id)));
  return fmt::format("((const {}*){})[i]", type_name(type), array);
}

/// Opens a loop in which `i` is each active lane in turn.
void VectorPrinter::open_lane_by_lane(const std::string& bits, int count) {
  if (bits.empty()) return open("for (i64 i = 0; i < {}; ++i)", count);
  open("for (u64 rest = {}; rest != 0; rest &= rest - 1)", bits);
  line("const i64 i = __builtin_ctzl(rest);");
}

/// The same, with a quicker loop for when all the lanes are active.
void VectorPrinter::for_each_lane(const std::string& bits, const std::function<void()>& body) {
  if (!bits.empty()) open("if ({} == {})", bits, all_bits(width_));
  line("#pragma GCC unroll 4");
  open_lane_by_lane("", width_);
  body();
  close();
  if (bits.empty()) return;
  close();
  line("else");
  open_lane_by_lane(bits, width_);
  body();
  close();
}

bool VectorPrinter::is_masked_move(const ir::Instruction& instruction) const {
  return vector_bytes_ == 64 && is_contiguous(kernel_, instruction) &&
         lanes(instruction.type) * itemsize(instruction.type) >= 16;
}

/// A guess at how much a uniform index grows from this group to the next; nothing for no growth.
std::string VectorPrinter::step_between_groups(std::int64_t id, int depth) const {
  const ir::Instruction& instruction = kernel_[id];
  const Code code = instruction.code;
  if (code == Code::GroupId) return "1l";
  if (depth == kIndexDepth) return "";
  const auto step = [&](int i) { return step_between_groups(instruction.operands[i], depth + 1); };
  if (code == Code::Convert) return step(0);
  if ((code != Code::Add && code != Code::Sub && code != Code::Mul) ||
      !is_integer(instruction.type))
    return "";
  Parts terms;
  for (int i = 0; i < 2; ++i) {
    std::string term = step(i);
    if (term.empty()) continue;
    if (code == Code::Mul) term += " * " + operand(instruction, 1 - i);
    terms.push_back(code == Code::Sub && i == 1 ? "-" + term : term);
  }
  return terms.empty() ? "" : "(" + join(terms, " + ") + ")";
}

/// A kernel that is written for a GPU hops through memory from one short row to the next, which a
/// processor's own prefetcher cannot follow. So each access fetches what it will need in the next
/// group. A prefetch never faults.
void VectorPrinter::print_prefetches(const ir::Instruction& instruction) {
  if (!kernel_.prefetches || open_loops_ == 0 || !is_passed(instruction) ||
      !is_contiguous(kernel_, instruction))
    return;
  const std::string step = step_between_groups(instruction.operands[0]);
  if (step.empty()) return;
  for (int first = 0; first < width_; first += kLineBytes / itemsize(instruction.type)) {
    line("__builtin_prefetch(&{});",
         lane_element(instruction, fmt::format("{} + {}", first, step)));
  }
}

void VectorPrinter::print_load_lanes(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  print_prefetches(instruction);
  const std::string type = vector(instruction.type);
  const int count = lanes(instruction.type);
  const Parts names = parts(id);
  for (int first = 0; first < width_; first += count) {
    const std::string& result = names[first / count];
    const auto at = [&](int i) { return lane_element(instruction, std::to_string(first + i)); };
    const std::string whole = is_contiguous(kernel_, instruction)
                                  ? fmt::format("*(const {}*)&{}", type, at(0))
                                  : fmt::format("({}){{{}}}", type, join(each(count, at)));
    const std::string bits = mask_bits(instruction.operands[3], first, count);
    if (bits.empty()) {
      line("const {} {} = {};", type, result, whole);
    } else if (is_masked_move(instruction)) {
      line("const {} {} = {}(&{}, {});", type, result, masked_load(instruction.type), at(0), bits);
    } else {
      line("{} {};", type, result);
      line("if (__builtin_expect({} == {}, 1)) {} = {};", bits, all_bits(count), result, whole);
      open("else");
      line("{} loaded[{}] = {{}};", type_name(instruction.type), count);
      open_lane_by_lane(bits, count);
      line("loaded[i] = {};", lane_element(instruction, fmt::format("{} + i", first)));
      close();
      line("{} = *({}*)loaded;", result, type);
      close();
    }
  }
}

/// Stores a whole vector at a small constant stride, as that many masked moves, if AVX-512 can.
bool VectorPrinter::print_spread_store(const ir::Instruction& instruction, const std::string& value,
                                       int first) {
  const ir::Instruction& step = kernel_[instruction.operands[1]];
  const int count = lanes(instruction.type);
  if (step.code != Code::Constant || (step.attribute != 2 && step.attribute != 4) ||
      count * itemsize(instruction.type) != 64) {
    return false;
  }
  const int stride = static_cast<int>(step.attribute);
  const std::uint64_t bits = (UINT64_MAX >> (64 - count)) / ((1U << stride) - 1);
  for (int done = 0; done < count; done += count / stride) {
    const auto element = [&](int i) { return fmt::format("{}[{}]", value, done + i / stride); };
    line("{}(&{}, {:#x}, ({}){{{}}});", masked_store(instruction.type),
         lane_element(instruction, std::to_string(first + done)), bits, vector(instruction.type),
         join(each(count, element)));
  }
  return true;
}

void VectorPrinter::print_store_lanes(const ir::Instruction& instruction) {
  print_prefetches(instruction);
  const std::string type = vector(instruction.type);
  const int count = lanes(instruction.type);
  const Parts values = parts(instruction.operands[2]);
  const bool streams = kernel_.buffers[instruction.attribute].streamed &&
                       count * itemsize(instruction.type) == vector_bytes_;
  for (int first = 0; first < width_; first += count) {
    const std::string& value = values[first / count];
    const std::string start = lane_element(instruction, std::to_string(first));
    const std::string whole = fmt::format("*({}*)&{} = {};", type, start, value);
    const std::string bits = mask_bits(instruction.operands[3], first, count);
    const bool adjacent = is_contiguous(kernel_, instruction);
    if (bits.empty() && print_spread_store(instruction, value, first)) continue;
    if (adjacent && bits.empty() && streams) {
      line("{}(&{}, {});", streaming_store(instruction.type), start, value);
    } else if (adjacent && bits.empty()) {
      line("{}", whole);
    } else if (is_masked_move(instruction)) {
      line("{}(&{}, {}, {});", masked_store(instruction.type), start, bits, value);
    } else {
      if (adjacent) line("if (__builtin_expect({} == {}, 1)) {}", bits, all_bits(count), whole);
      open("{}", adjacent ? "else" : "");
      line("const {} stored = {};", type, value);
      open_lane_by_lane(bits, count);
      line("{} = stored[i];", lane_element(instruction, fmt::format("{} + i", first)));
      close();
      close();
    }
  }
}

void VectorPrinter::print_gather(ir::Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const DType type = instruction.type;
  const std::int64_t mask = instruction.operands[1];
  const int count = part_count(type);
  if (!kernel_[instruction.operands[0]].varying) {
    line("const {} r{} = {} ? {} : 0;", type_name(type), id, any(mask), element(instruction));
    const DType bits = signed_type(itemsize(type));
    const Parts masks = convert(parts(mask), shape_.mask_type, bits);
    return define(id, each(count, [&](int i) {
                    return fmt::format("({})({} & ({}){})", vector(type), masks[i], vector(bits),
                                       spread(fmt::format("r{}", id), type));
                  }));
  }

  const Parts names = parts(id);
  line("{} {};", vector(type), join(names));
  const std::string bits = mask_bits(mask, 0, width_);
  // Vectors that are built in registers need not wait for their elements to pass through memory.
  open("{}", bits.empty()
                 ? ""
                 : fmt::format("if (__builtin_expect({} == {}, 1))", bits, all_bits(width_)));
  const Parts indices = parts(instruction.operands[0]);
  const int index_lanes = lanes(operand_type(instruction));
  for (int part = 0; part < count; ++part) {
    const auto at = [&](int i) {
      const int lane = part * lanes(type) + i;
      return fmt::format("p{}[{}[{}]]", instruction.attribute, indices[lane / index_lanes],
                         lane % index_lanes);
    };
    line("{} = ({}){{{}}};", names[part], vector(type), join(each(lanes(type), at)));
  }
  close();
  if (bits.empty()) return;
  open("else");
  const std::string index = lane_value(instruction.operands[0], "indices");
  line("{} loaded[{}] = {{}};", vector(type), count);
  open_lane_by_lane(bits, width_);
  line("(({}*)loaded)[i] = p{}[{}];", type_name(type), instruction.attribute, index);
  close();
  for (int part = 0; part < count; ++part) line("{} = loaded[{}];", names[part], part);
  close();
}

void VectorPrinter::print_scatter(const ir::Instruction& instruction) {
  open("");
  const std::string index = lane_value(instruction.operands[0], "indices");
  const std::string value = lane_value(instruction.operands[2], "values");
  for_each_lane(mask_bits(instruction.operands[1], 0, width_),
                [&] { line("p{}[{}] = {};", instruction.attribute, index, value); });
  close();
}

}  // namespace striate::codegen
