// Errors at compile time, and the code with which a running kernel sends faults and text.

#include "core/error.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::AtomicKind;

/// An exception's message would end at a zero byte.
std::string with_zeros_spelled(std::string text) {
  for (std::size_t at = text.find('\0'); at != std::string::npos; at = text.find('\0', at))
    text.replace(at, 1, "\\x00");
  return text;
}

/// Appends a real value as two words.
void append_words(std::vector<Value>& words, Value value) {
  const DType type = value.type();
  if (itemsize(type) == 8) {
    const Value bits = bitcast(value, DType::UInt64);
    words.push_back(convert(bits, DType::UInt32));
    words.push_back(convert(bits >> 32, DType::UInt32));
    return;
  }
  words.push_back(is_float(type) ? bitcast(value, DType::UInt32) : convert(value, DType::UInt32));
  words.push_back(is_signed(type) ? convert(convert(value, DType::Int32) >> 31, DType::UInt32)
                                  : words.back().like(0));
}

void append_words(State& state, std::vector<Value>& words, Number x) {
  const DType dtype = state[x].value.dtype;
  const bool small = dtype == DType::Int64 && state.limits(x).fits_32_bits();
  const ir::Number number = state.converted(x, small ? DType::Int32 : dtype);
  append_words(words, number.re);
  if (number.im.present()) append_words(words, number.im);
}

Value add_sender(State& state, Sender sender) {
  sender.place = with_zeros_spelled(std::move(sender.place));
  sender.text = with_zeros_spelled(std::move(sender.text));
  state.senders.push_back(std::move(sender));
  return state.builder.constant_bits(DType::UInt32, state.senders.size() - 1);
}

}  // namespace

void Tracer::locate(const Location& location) {
  State& state = *state_;
  if (location.line != state.location.line || location.file != state.location.file) {
    std::vector<std::string>& sites = state.builder.kernel().sites;
    sites.push_back(fmt::format("{}:{}", location.file, location.line));
    state.builder.set_site(static_cast<int>(sites.size()) - 1);
  }
  state.location = location;
}

std::string State::place() const {
  const std::string subject =
      fmt::format("{} '{}'", setting.is_function ? "function" : "kernel", setting.name);
  return location.line > 0 ? fmt::format("{}, {}:{}", subject, location.file, location.line)
                           : subject;
}

void Tracer::fail(const std::string& message) const {
  const Location& at = state_->location;
  std::string text = fmt::format("{}: {}", state_->place(), message);
  if (const std::size_t indent = at.text.find_first_not_of(" \t"); indent != std::string::npos) {
    const std::size_t end = at.text.find_last_not_of(" \t\r\n") + 1;
    const std::size_t column =
        std::clamp<std::size_t>(at.column, indent, std::max(end, indent + 1) - 1);
    const std::size_t width =
        std::clamp<std::size_t>(at.end_column, column + 1, std::max(end, column + 1)) - column;
    text += fmt::format("\n    {}\n    {}{}", at.text.substr(indent, end - indent),
                        std::string(column - indent, ' '), std::string(width, '^'));
  }
  throw KernelError(with_zeros_spelled(text));
}

void State::report(Value bad, Sender sender, std::span<const Number> integers) {
  const auto word = [&](int number) { return builder.constant(DType::Int32, number); };
  const Value number = add_sender(*this, std::move(sender));
  builder.when(both(bad, mask()), [&] {
    const Value ticket = convert(launch_word, DType::UInt32);
    const Value before =
        builder.atomic(AtomicKind::Exchange, fault_slot, word(kFaultTicket), ticket);
    builder.when(before != ticket, [&] {
      std::vector<Value> words;
      for (const Number x : integers) append_words(*this, words, x);
      builder.store(fault_slot, word(kFaultSender), number);
      builder.store(fault_slot, word(kFaultMark),
                    builder.constant_bits(DType::UInt32, runtime::kSerialMark));
      for (int i = 0; i < std::ssize(words); ++i)
        builder.store(fault_slot, word(kFaultNumbers + i), words[i]);
    });
  });
}

Value State::has_faulted() {
  const Value zero = builder.constant(DType::UInt32, 0);
  const Value word = builder.constant(DType::Int32, kFaultTicket);
  return builder.atomic(AtomicKind::Or, fault_slot, word, zero) ==
         convert(launch_word, DType::UInt32);
}

void Tracer::check(Number condition, const std::string& message) {
  State& state = *state_;
  state.require_kernel("assert");
  state.report(~state.truth(condition), {Sender::Kind::Assertion, state.place(),
                                         message.empty() ? "assertion failed" : message});
}

void Tracer::raise(int kind, const std::string& message) {
  State& state = *state_;
  state.require_kernel("raise");
  state.report(state.builder.constant(DType::Bool, 1),
               {Sender::Kind::Raised, state.place(), message, kind});
  state.leave(0);
}

void Tracer::print(std::span<const std::variant<std::string, Number>> pieces) {
  State& state = *state_;
  ir::Builder& builder = state.builder;
  state.require_kernel("print");
  Sender sender{Sender::Kind::Print, state.place()};
  std::vector<Value> words{convert(state.launch_word >> 32, DType::UInt32) + 1, {}};
  for (const auto& piece : pieces) {
    if (const auto* text = std::get_if<std::string>(&piece)) {
      sender.pieces.emplace_back(*text);
    } else {
      sender.pieces.emplace_back(dtype(std::get<Number>(piece)));
      append_words(state, words, std::get<Number>(piece));
    }
  }
  words[1] = add_sender(state, std::move(sender));

  constexpr int capacity = kReportWords - kFirstPrintWord;
  const Value cursor = builder.constant(DType::Int32, kPrintCursor);
  const Value length = words[0].like(static_cast<double>(words.size()));
  // Once the buffer is full the cursor stops, or it would wrap.
  const Value has_room = both(builder.load(state.reports, cursor) <= capacity, state.mask());
  builder.when(has_room, [&] {
    const Value start = builder.atomic(AtomicKind::Add, state.reports, cursor, length);
    builder.when(start + length <= capacity, [&] {
      for (int i = 0; i < std::ssize(words); ++i) {
        builder.store(state.reports, convert(start, DType::Int32) + (kFirstPrintWord + i),
                      words[i]);
      }
    });
  });
}

}  // namespace striate::trace
