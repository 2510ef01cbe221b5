#include "ops/recording/record.h"

#include "core/error.h"

namespace striate::ops {
namespace {

using fusion::Input;
using fusion::Node;

Region region(const Array& array) {
  return {array.layout().get(), array.offset(), itemsize(array.dtype())};
}

bool identical(const Array& a, const Array& b) {
  return a.storage() == b.storage() && a.offset() == b.offset() && a.dtype() == b.dtype() &&
         a.layout()->digest() == b.layout()->digest();
}

/// Whether writing `output` element by element could change what is yet to be read of `input`.
bool interferes(const Array& input, const Array& output) {
  if (input.storage() == output.storage()) {
    return !identical(input, output) && !disjoint(region(input), region(output));
  }
  if (!input.storage()->exposed || !output.storage()->exposed) return false;
  // Exposed storages, whose addresses other code knows, may cover the same memory.
  const auto absolute = [](const Array& array) {
    Region result = region(array);
    result.offset += reinterpret_cast<std::int64_t>(array.storage()->memory);
    return result;
  };
  return !disjoint(absolute(input), absolute(output));
}

Array copy_of(const Array& array) {
  Array result = make_array(device_state_of(array), layout_like(array, Order::K), array.dtype());
  record_copy(array, result);
  return result;
}

/// Whether `input` is a small part, such as a row, of an array that is as large as the output and
/// may well receive the result, as in `a -= a[0]`. Copying the part then spares a temporary for the
/// whole result. Where the copy is not needed, fusion inlines it.
bool is_worth_copying(const Array& input, const Array& output) {
  constexpr std::int64_t kLarge = 1 << 16;
  constexpr std::int64_t kLeastRepeats = 16;
  return output.size() >= kLarge && input.size() <= output.size() / kLeastRepeats &&
         input.storage()->bytes / itemsize(input.dtype()) >= output.size();
}

/// The operands as a node's inputs, with arrays broadcast to the output's shape.
class Sources {
 public:
  Sources() {}  // NOLINT(*-equals-default, *-member-init): see the unions
  ~Sources() { std::destroy_n(widened_, widened_count_); }
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  runtime::Source& add(Input::Kind kind, DType type, const Array* array = nullptr) {
    return *new (&list_[count_++]) runtime::Source{kind, type, array};
  }

  void add(std::span<const Operand> operands, std::span<const DType> types, const Array& output) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      runtime::Source& source = add(Input::Kind::Constant, types[i]);
      auto& [value, dtype] = source.constant;
      dtype = operands[i].weak() ? types[i] : operands[i].dtype();
      const Array* array = operands[i].array();
      if (array == nullptr) {
        value = to_constant(operands[i].scalar(), dtype);
      } else if (!runtime::read_held_value(*array, value)) {
        source.kind = Input::Kind::View;
        source.array = &widen(*array, output);
      }
    }
  }

  std::span<const runtime::Source> list() const { return {list_, count_}; }

 private:
  const Array& widen(const Array& array, const Array& output) {
    if (array.layout() == output.layout() || array.shape() == output.shape()) return array;
    return is_worth_copying(array, output) ? keep(copy_of(array), output) : keep(array, output);
  }

  const Array& keep(const Array& array, const Array& output) {
    std::construct_at(&widened_[widened_count_], array.storage(),
                      broadcast(array.layout(), output.shape()), array.dtype(), array.offset());
    return widened_[widened_count_++];
  }

  // The unions leave these uninitialised: clearing them takes a tenth of a small operation's time.
  union {
    runtime::Source list_[kMaxOperands];
  };
  union {
    Array widened_[kMaxOperands];
  };
  std::size_t count_ = 0;
  std::size_t widened_count_ = 0;
};

}  // namespace

Array view(const Array& base, const Shape& shape, const Dims& strides, std::int64_t shift) {
  return {base.storage(), Layout::make(shape, strides), base.dtype(),
          base.offset() + shift * itemsize(base.dtype()), base.writeable()};
}

DType own_dtype(const Operand& operand) {
  const bool large = operand.weak() && operand.dtype() == DType::Int64 &&
                     !operand.scalar().fits(DType::Int64) && operand.scalar().fits(DType::UInt64);
  return large ? DType::UInt64 : operand.dtype();
}

Order plain_order(const Array& like, Order order) {
  const Layout& layout = *like.layout();
  const bool follows = order == Order::A && layout.f_contiguous() && !layout.c_contiguous();
  return follows || order == Order::F ? Order::F : Order::C;
}

LayoutRef layout_like(const Array& like, Order order) {
  const Layout& layout = *like.layout();
  if (order == Order::K) {
    return layout.dense() && layout.size() > 0
               ? like.layout()
               : Layout::packed(layout.shape(), layout.memory_order());
  }
  return plain_order(like, order) == Order::F ? Layout::f_order(layout.shape())
                                              : Layout::c_order(layout.shape());
}

void record_map(const Node& node, std::span<const Operand> operands, std::span<const DType> types,
                const Array& output, const fusion::FunctionRef* function) {
  Sources sources;
  sources.add(operands, types, output);
  if (output.size() == 0) return;
  const std::span inputs = sources.list();
  const bool overlaps = std::ranges::any_of(inputs, [&](const runtime::Source& source) {
    return source.array != nullptr && interferes(*source.array, output);
  });
  if (!overlaps)
    return current_queue_state(device_state_of(output)).record(node, inputs, output, function);

  // As in NumPy, all the inputs are read before any of the output is written.
  const Array temporary =
      make_array(device_state_of(output), layout_like(output, Order::K), output.dtype());
  current_queue_state(device_state_of(output)).record(node, inputs, temporary, function);
  record_copy(temporary, output);
}

void record_copy(const Operand& value, const Array& output) {
  if (value.array() != nullptr && identical(*value.array(), output)) return;
  const DType type = output.dtype();
  record_map({.kind = Node::Kind::Copy, .result = type}, std::span(&value, 1), std::span(&type, 1),
             output);
}

void record_lookup(const Node& node, std::span<const Operand> operands,
                   std::span<const DType> types, const Array& table, const Array& reach,
                   const Array& output) {
  if (output.size() == 0) return;
  Sources sources;
  sources.add(operands, types, output);
  sources.add(Input::Kind::Table, table.dtype(), &table);
  sources.add(Input::Kind::Reach, reach.dtype(), &reach);
  current_queue_state(device_state_of(output)).record(node, sources.list(), output);
}

Array positions(runtime::DeviceState& device, std::int64_t count) {
  Array result = make_array(device, Layout::c_order({count}), DType::Int64);
  const runtime::Source source{Input::Kind::Position, DType::Int64};
  if (count > 0)
    current_queue_state(device).record({.kind = Node::Kind::Copy, .result = DType::Int64},
                                       std::span(&source, 1), result);
  return result;
}

void require_writeable(std::string_view operation, const Array& array) {
  if (!array.writeable()) {
    fail<ValueError>("{}: the destination, of shape {}, is read-only; write to a copy", operation,
                     to_string(array.shape()));
  }
}

void require_same_device(std::string_view operation, const Array& a, const Array& b) {
  if (a.storage()->device != b.storage()->device) {
    fail<ValueError>("{}: the arrays are on {} and {}; move one with to_device", operation,
                     a.device().filter(), b.device().filter());
  }
}

void require_cast(std::string_view operation, DType from, DType to, Casting casting) {
  if (!can_cast(from, to, casting)) {
    fail<TypeError>("{}: cannot cast from {} to {} with casting rule '{}'", operation, name(from),
                    name(to), name(casting));
  }
}

Dims reduced_axes(std::string_view operation, const Array& x, const Axes& axes) {
  // NumPy lets axis 0 and -1 stand for no axis of a 0-d array.
  const bool none = x.ndim() == 0 && (axes.list == Dims{0} || axes.list == Dims{-1});
  return !axes.list || none ? iota(x.ndim()) : normalize_axes(operation, *axes.list, x.ndim());
}

Array mask_for(std::string_view operation, const Array& where, const Shape& shape) {
  if (where.dtype() != DType::Bool)
    fail<TypeError>("{}: where must hold bool, not {}", operation, name(where.dtype()));
  if (broadcast(where.shape(), shape) != shape) {
    fail<ValueError>("{}: where has shape {}, which does not broadcast to {}", operation,
                     to_string(where.shape()), to_string(shape));
  }
  return {where.storage(), broadcast(where.layout(), shape), where.dtype(), where.offset(), false};
}

Array deliver(std::string_view operation, Array result, const std::optional<Array>& out) {
  if (!out) return result;
  require_writeable(operation, *out);
  require_same_device(operation, result, *out);
  if (out->shape() != result.shape()) {
    fail<ValueError>("{}: out has shape {}, but the result has shape {}", operation,
                     to_string(out->shape()), to_string(result.shape()));
  }
  record_copy(result, *out);
  return *out;
}

}  // namespace striate::ops
