#include "ir/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "ir/traits.h"
#include "striate/op.h"

namespace striate::ir {
namespace {

using striate::name;

std::string_view name(AtomicKind kind) {
  switch (kind) {
    case AtomicKind::Add: return "add";
    case AtomicKind::Min: return "min";
    case AtomicKind::Max: return "max";
    case AtomicKind::And: return "and";
    case AtomicKind::Or: return "or";
    case AtomicKind::Xor: return "xor";
    case AtomicKind::Exchange: return "exchange";
    case AtomicKind::CompareExchange: return "compare_exchange";
  }
  return "?";
}

std::string_view name(Scope scope) {
  switch (scope) {
    case Scope::Group: return "group";
    case Scope::Device: return "device";
    case Scope::System: return "system";
  }
  return "?";
}

std::string_view name(FoldKind kind) {
  switch (kind) {
    case FoldKind::Sum: return "sum";
    case FoldKind::Squares: return "squares";
    case FoldKind::Product: return "product";
    case FoldKind::Min: return "min";
    case FoldKind::Max: return "max";
    case FoldKind::ArgMin: return "arg_min";
    case FoldKind::ArgMax: return "arg_max";
  }
  return "?";
}

/// Each float gets the shortest text that reads back as it, and a NaN its bits.
std::string constant_text(DType type, std::uint64_t bits) {
  const auto real = [bits](auto value) {
    return std::isnan(value) ? fmt::format("nan({:#x})", bits) : fmt::format("{}", value);
  };
  if (type == DType::Float64) return real(std::bit_cast<double>(bits));
  if (type == DType::Float32) return real(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (type == DType::Float16) return fmt::format("{:#06x}", bits);
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (!is_signed(type)) return fmt::format("{}", bits);
  const int spare = 64 - 8 * itemsize(type);
  return fmt::format("{}", static_cast<std::int64_t>(bits << spare) >> spare);
}

/// All that an instruction holds besides its type, its operands and its body.
std::string details(const Instruction& instruction) {
  const std::uint64_t attribute = instruction.attribute;
  switch (instruction.code) {
    case Code::Constant: return " " + constant_text(instruction.type, attribute);
    case Code::Math: return fmt::format(" {}", name(static_cast<Op>(attribute)));
    case Code::Fence: return fmt::format(" {}", name(static_cast<Scope>(attribute)));
    case Code::Atomic: return fmt::format(" {} @{}", name(instruction.atomic), attribute);
    case Code::Fold: return fmt::format(" {} @{}", name(instruction.fold), attribute);
    case Code::LoadVector:
    case Code::StoreVector: return fmt::format(" x{} @{}", instruction.width, attribute);
    case Code::Argument:
    case Code::Extract:
    case Code::Shuffle:
    case Code::Match: return fmt::format(" {}", attribute);
    case Code::If: return attribute == kRare ? " rarely" : "";
    case Code::Leave: return fmt::format(" %{}", attribute);
    case Code::Overflows: return fmt::format(" {}", traits(static_cast<Code>(attribute)).name);
    default:
      if (accesses_memory(instruction.code)) return fmt::format(" @{}", attribute);
      if (attribute == 0) return "";
      return attribute == kNoWrap ? " no_wrap" : fmt::format(" {}", attribute);
  }
}

template <class Ids>
std::string list_of(const Ids& ids) {
  std::vector<std::string> names;
  for (const std::int64_t id : ids) names.push_back(id == kNone ? "_" : fmt::format("%{}", id));
  return fmt::format("({})", fmt::join(names, ", "));
}

/// The names of the properties that are set.
std::vector<std::string_view> names_of(const Properties& properties) {
  // A structured binding stops compiling when a property is added, until it is listed here.
  const auto& [aliased, ordered_accesses, fast_math, may_unroll, checked, interprets_slowly,
               interleaves, prefetches, wide_indices, one_origin, branches] = properties;
  std::vector<std::string_view> names;
  if (aliased) names.emplace_back("aliased");
  if (ordered_accesses) names.emplace_back("ordered_accesses");
  if (fast_math) names.emplace_back("fast_math");
  if (may_unroll) names.emplace_back("may_unroll");
  if (checked) names.emplace_back("checked");
  if (interprets_slowly) names.emplace_back("interprets_slowly");
  if (interleaves) names.emplace_back("interleaves");
  if (prefetches) names.emplace_back("prefetches");
  if (wide_indices) names.emplace_back("wide_indices");
  if (one_origin) names.emplace_back("one_origin");
  if (branches) names.emplace_back("branches");
  return names;
}

std::string describe(const Buffer& buffer) {
  std::string text(name(buffer.type));
  text += buffer.local_size == 0
              ? ", passed"
              : fmt::format(", {} per {}", buffer.local_size, buffer.per_item ? "item" : "group");
  if (buffer.in_registers) text += ", in registers";
  if (buffer.alias_set != 0) text += fmt::format(", set {}", buffer.alias_set);
  if (buffer.written) text += ", written";
  if (buffer.streamed) text += ", streamed";
  if (!buffer.label.empty()) text += "  // " + buffer.label;
  return text;
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel) {}

  std::string print() && {
    text_ =
        fmt::format("{} {} {{\n", kernel_.results.empty() ? "kernel" : "function", kernel_.name);
    print_declarations();
    text_ += '\n';
    print_block(kernel_.body, 1);
    if (!kernel_.results.empty()) line(1, "return " + list_of(kernel_.results));
    line(0, "}");
    return std::move(text_);
  }

 private:
  void line(int depth, std::string_view text) {
    text_ += fmt::format("{:{}}{}\n", "", 2 * depth, text);
  }

  void print_declarations() {
    const auto number = [&](std::string_view field, int value) {
      if (value != 0) line(1, fmt::format("{} {}", field, value));
    };
    const auto list = [&](std::string_view field, const std::vector<std::string_view>& words) {
      if (!words.empty()) line(1, fmt::format("{} {}", field, fmt::join(words, ", ")));
    };
    number("group_size", kernel_.group_size);
    number("row_length", kernel_.row_length);
    number("wanted_groups", kernel_.wanted_groups);
    list("properties", names_of(kernel_));
    std::vector<std::string_view> arguments;
    for (const DType type : kernel_.arguments) arguments.push_back(name(type));
    list("arguments", arguments);
    for (std::size_t i = 0; i < kernel_.buffers.size(); ++i)
      line(1, fmt::format("buffer @{}: {}", i, describe(kernel_.buffers[i])));
  }

  void print_block(const std::vector<Id>& block, int depth) {
    for (const Id id : block) {
      const Instruction& instruction = kernel_[id];
      const Traits code = traits(instruction.code);
      const bool owns_body = code.category == Category::Control && instruction.code != Code::Exit;
      std::string text = instruction.varying ? "varying " : "";
      if (code.has_value) text = fmt::format("%{}: {}{} = ", id, text, name(instruction.type));
      text += fmt::format("{}{}", code.name, details(instruction));
      if (!instruction.operands.empty()) text += " " + list_of(instruction.operands);
      if (owns_body) text += " {";
      line(depth, text + site_comment(instruction.site));
      print_block(instruction.body, depth + 1);
      if (owns_body) line(depth, "}");
    }
  }

  /// The line of the user's code, where that changes.
  std::string site_comment(int site) {
    if (site < 0 || site >= std::ssize(kernel_.sites) || site == last_site_) return "";
    last_site_ = site;
    return "  // " + kernel_.sites[site];
  }

  const Kernel& kernel_;
  std::string text_;
  int last_site_ = -1;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Printer(kernel).print(); }

}  // namespace striate::ir
