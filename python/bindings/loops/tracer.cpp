// The tracer of compiled loops, for the front end in `striate._loops`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/casters.h"
#include "bindings/kernels/tracer.h"
#include "bindings/loops/variant.h"
#include "core/settings.h"
#include "loops/tracer/kernel_arrays.h"
#include "loops/tracer/slot.h"

namespace striate::python {
namespace {

using loops::Expr;
using loops::Number;
using loops::Tensor;
using loops::Trace;
using loops::Value;
using Class = nb::class_<LoopTracer>;

/// Binds a function whose first parameter is the trace.
template <class Result, class... Parameters>
void def(Class& type, const char* name, Result (*function)(Trace&, Parameters...)) {
  type.def(name, [function](LoopTracer& self, Parameters... arguments) {
    return function(self.trace, std::move(arguments)...);
  });
}

Expr index_of(const Number& x) { return x.as(DType::Int64); }
Number python_bool(Expr x) { return {x, true}; }

std::vector<Number> python_ints(const loops::Exprs& all) {
  std::vector<Number> numbers;
  for (const Expr x : all) numbers.push_back(loops::python_int(x));
  return numbers;
}

loops::Exprs indices_of(Trace& trace, const std::vector<Number>& numbers) {
  loops::Exprs all;
  for (const Number& x : numbers) all.push_back(to_index(trace, x));
  return all;
}

/// A slice is a list of its three parts.
loops::Subscripts subscripts_of(const nb::list& items) {
  loops::Subscripts subscripts;
  for (const nb::handle item : items) {
    if (item.is_none() || item.is(nb::ellipsis())) {
      subscripts.emplace_back(item.is_none() ? loops::Marker::NewAxis : loops::Marker::Ellipsis);
    } else if (nb::isinstance<nb::list>(item)) {
      const auto parts = nb::cast<std::vector<std::optional<Number>>>(item);
      subscripts.emplace_back(loops::Slice{parts[0], parts[1], parts[2]});
    } else {
      std::visit([&](auto x) { subscripts.emplace_back(std::move(x)); }, nb::cast<Value>(item));
    }
  }
  return subscripts;
}

void bind_values(nb::module_& module) {
  nb::class_<Number>(module, "LoopNumber")
      .def_prop_ro("types",
                   [](const Number& x) {
                     std::vector<std::pair<DType, bool>> types;
                     for (const auto [dtype, weak] : loops::each_type(x.types))
                       types.emplace_back(dtype, weak);
                     return types;
                   })
      .def_prop_ro("known", [](const Number& x) {
        return x.registers.size() == 1 ? known(x.registers.begin()->second) : std::nullopt;
      });
  nb::class_<Tensor>(module, "LoopTensor")
      .def_prop_ro("dtype", [](const Tensor& x) { return x.dtype; })
      .def_prop_ro("ndim", [](const Tensor& x) { return x.mask ? 1 : x.ndim(); })
      .def_prop_ro("shape", [](const Tensor& x) { return python_ints(x.shape); })
      .def_prop_ro("order", [](const Tensor& x) { return order_of(x); })
      .def_prop_ro("is_stored", [](const Tensor& x) { return static_cast<bool>(x.array); })
      .def_ro("writeable", &Tensor::writeable);
  nb::class_<loops::Join>(module, "LoopJoin")
      .def("sees", [](const loops::Join& join, const Value& x) { return sees(join, x); });
  nb::class_<loops::Slot>(module, "LoopSlot").def(nb::init()).def("restart", &loops::Slot::restart);
  nb::class_<Trace::Mark>(module, "LoopMark");  // NOLINT(bugprone-unused-raii)
  nb::enum_<Path::Step>(module, "LoopStep")
      .value("argument", Path::Step::Argument)
      .value("constant", Path::Step::Constant)
      .value("globals", Path::Step::Globals)
      .value("global_", Path::Step::Global)
      .value("attribute", Path::Step::Attribute)
      .value("item", Path::Step::Item)
      .value("cell", Path::Step::Cell)
      .value("identical", Path::Step::Identical)
      .value("length", Path::Step::Length)
      .value("item_types", Path::Step::ItemTypes)
      .value("entry", Path::Step::Entry);
  nb::enum_<Path::Detail>(module, "LoopDetail")
      .value("size", Path::Detail::Size)
      .value("unit", Path::Detail::Unit)
      .value("extent", Path::Detail::Extent)
      .value("exact", Path::Detail::Value);
}

void bind_inputs_and_exits(Class& type) {
  type.def(
      "read",
      [](LoopTracer& self, Path::Step step, int parent, nb::handle key, Path::Detail detail) {
        const int index =
            nb::isinstance<nb::int_>(key) && step != Path::Step::Constant ? nb::cast<int>(key) : 0;
        const std::optional<Value> value = self.inputs.read(
            self.variant.paths.emplace_back(Path{step, parent, index, key, detail}));
        const int path = static_cast<int>(self.variant.paths.size()) - 1;
        const nb::handle object = self.inputs.object(path);
        self.kept.append(nb::make_tuple(key, object.type()));
        return nb::make_tuple(path, object, value, self.inputs.refusal());
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  type.def("restart", &LoopTracer::restart);
  type.def("pin", [](LoopTracer& self, int path) {
    self.kept.append(self.variant.paths[path].pinned = self.inputs.object(path));
  });
  type.def("use_default_device", [](LoopTracer& self) { self.variant.uses_default_device = true; });
  def(
      type, "make_striate_arrays", +[](Trace& trace) { trace.make_striate_arrays(); });

  // A leaf is a value, an input's path, or a list of one constant, and may have a condition.
  type.def(
      "checkpoint",
      [](LoopTracer& self, const std::vector<std::pair<nb::handle, std::optional<Number>>>& leaves,
         nb::handle build) {
        Exit exit{{}, build};
        loops::Exprs words;
        for (const auto& [item, condition] : leaves) {
          if (nb::isinstance<nb::list>(item)) {
            self.kept.append(item);
            exit.leaves.push_back({.is = Leaf::Is::Constant, .constant = items_of(item)[0]});
          } else if (nb::isinstance<nb::int_>(item)) {
            exit.leaves.push_back({.is = Leaf::Is::Input, .number = nb::cast<int>(item)});
          } else {
            if (condition) words.push_back(truth(*condition));
            exit.leaves.push_back(Leaf::of(nb::cast<Value>(item), words));
            exit.leaves.back().is_optional = condition.has_value();
          }
        }
        self.kept.append(build);
        self.trace.checkpoint(static_cast<int>(self.variant.exits.size()), std::move(words));
        self.variant.exits.push_back(std::move(exit));
      },
      nb::arg(), nb::arg().none());
  def(
      type, "require", +[](Trace& trace, const Number& x) { trace.require(truth(x)); });
  def(
      type, "exit", +[](Trace& trace, bool raises) { trace.exit(raises); });
  def(
      type, "unreachable", +[](Trace& trace) { trace.unreachable(); });
  def(
      type, "poll", +[](Trace& trace) { trace.poll(); });
  def(
      type, "forbid_effects", +[](Trace& trace, bool forbid) { trace.forbid_effects(forbid); });
}

void bind_control(Class& type) {
  def(
      type, "add_source", +[](Trace& trace, std::string place) {
        trace.program().loops.push_back({std::move(place)});
        return std::ssize(trace.program().loops) - 1;
      });
  def(
      type, "set_source", +[](Trace& trace, int source) { return trace.set_source(source); });
  def(
      type, "begin_if", +[](Trace& trace, const Number& x) { trace.begin_if(truth(x)); });
  def(
      type, "begin_else", +[](Trace& trace) { trace.begin_else(); });
  def(
      type, "is_idle", +[](Trace& trace) { return trace.is_idle(); });
  def(
      type, "cancel", +[](Trace& trace) { trace.cancel(); });
  type.def(
      "begin_for", [](LoopTracer& self, const Number& begin, const Number& end, bool promised) {
        if (promised)
          self.variant.checks_races = self.trace.program().checks_races = checks_races();
        const loops::Order order = promised ? loops::Order::Promised : loops::Order::Given;
        return loops::python_int(
            self.trace.begin_for(index_of(begin), index_of(end), order, loops::Guarding::Hopeful));
      });
  def(
      type, "begin_loop", +[](Trace& trace) { trace.begin_loop(); });
  def(
      type, "begin_block", +[](Trace& trace) { return trace.begin_block(); });
  def(
      type, "leave", +[](Trace& trace, int label) { trace.leave(label); });
  def(
      type, "end", +[](Trace& trace) { trace.end(); });
  def(
      type, "placeholder", +[](Trace& trace) { return trace.placeholder(); });
  def(
      type, "mark", +[](Trace& trace) { return trace.mark(); });
  def(
      type, "rollback", +[](Trace& trace, const Trace::Mark& mark) { trace.rollback(mark); });

  def(
      type, "join", +[](Trace& trace) { return loops::Join(trace); });
  type.def("widen", [](LoopTracer& self, loops::Slot& slot, const loops::Join& join, const Value& x,
                       bool again) { return slot.widen(self.trace, join, x, again); });
  type.def("declare", [](LoopTracer& self, loops::Slot& slot, const loops::Join& join) {
    slot.declare(self.trace, join);
  });
  def(
      type, "assign_slot",
      +[](Trace& trace, const loops::Slot& slot, int placeholder, const Value& x) {
        slot.assign(trace, placeholder, x);
      });
  def(
      type, "read_slot", +[](Trace& trace, const loops::Slot& slot) { return slot.read(trace); });
}

void bind_numbers(Class& type) {
  def(
      type, "constant", +[](Trace& trace, const Scalar& x) {
        return Number(trace.pool().constant(x, x.dtype()), x.weak());
      });
  def(
      type, "apply",
      +[](Trace& trace, std::string_view op, std::vector<Value> operands, bool as_operator) {
        return elementwise(trace, loops::op_named(op), std::move(operands), as_operator);
      });
  def(
      type, "as_striates", +[](Trace& trace, Number x) {
        x.is_striates = trace.pool().truth(true);
        return x;
      });
  def(
      type, "truth", +[](Trace&, const Number& x) { return python_bool(truth(x)); });
  def(
      type, "negation", +[](Trace&, const Number& x) { return python_bool(negation(truth(x))); });
  def(
      type, "choose", +[](Trace&, const Number& condition, const Number& a, const Number& b) {
        return choose(truth(condition), a, b);
      });
  def(
      type, "is_cheap", +[](Trace&, const Number& x, const loops::Join& join) {
        return is_cheap(x, join.first_symbol);
      });
  def(
      type, "to_index",
      +[](Trace& trace, const Number& x) { return loops::python_int(to_index(trace, x)); });
  def(
      type, "to_scalar", +[](Trace& trace, const Number& x, DType dtype, bool wraps) {
        return Number(wraps ? x.as(dtype) : to_element(trace, x, dtype), false);
      });
  def(type, "to_python", &loops::to_python);
  def(type, "item", &loops::item);
  def(type, "extreme", &loops::extreme);
  def(
      type, "math", +[](Trace& trace, std::string_view function, const std::vector<Number>& x) {
        return call_math(trace, function, x);
      });
  def(
      type, "locate", +[](Trace& trace, const Number& x, const Number& extent) {
        return loops::python_int(locate(trace, to_index(trace, x), index_of(extent)));
      });
  // The quotient and the remainder of a position by an extent that is known to be positive.
  def(
      type, "split_index", +[](Trace&, const Number& x, const Number& extent) {
        const Expr divisor = max(index_of(extent), like(index_of(extent), 1));
        return std::pair(loops::python_int(floor_divide(index_of(x), divisor)),
                         loops::python_int(loops::apply(Op::Remainder, {index_of(x), divisor})));
      });
  // `start + step * i`, which is known to fit.
  def(
      type, "stepped", +[](Trace&, const Number& start, const Number& step, const Number& i) {
        return loops::python_int(index_of(start) + index_of(step) * index_of(i));
      });
}

void bind_arrays(Class& type) {
  def(type, "stored", &loops::stored);
  def(type, "dense", &loops::dense);
  def(type, "astype", &loops::astype);
  def(type, "transposed", &loops::transposed);
  def(type, "packed", &loops::packed);
  def(type, "matmul", &loops::matmul);
  def(type, "assign_result", &loops::assign_result);
  def(type, "from_items", &loops::from_items);
  def(type, "diagonal", &loops::diagonal);
  def(type, "search", &loops::search);
  def(
      type, "scan", +[](Trace& trace, std::string_view op, const Tensor& x, std::int64_t axis) {
        return scan(trace, loops::op_named(op), x, axis);
      });
  def(
      type, "sorted",
      +[](Trace& trace, const Tensor& x, std::int64_t axis, bool positions, bool stable) {
        using enum loops::Sorting;
        return sorted(trace, x, axis,
                      !positions ? Values
                      : stable   ? StablePositions
                                 : DistinctPositions);
      });
  def(type, "concatenate", &loops::concatenate);
  def(
      type, "part", +[](Trace& trace, const Value& x, bool imaginary) {
        return std::visit([&](const auto& own) { return Value(part_of(trace, own, imaginary)); },
                          x);
      });
  def(
      type, "get_item", +[](Trace& trace, const Tensor& x, const nb::list& key) {
        return get_item(trace, x, subscripts_of(key));
      });
  def(
      type, "set_item",
      +[](Trace& trace, const Tensor& x, const nb::list& key, const Value& value) {
        set_item(trace, x, subscripts_of(key), value);
      });
  def(
      type, "item_at", +[](Trace& trace, const Tensor& x, const Number& position) {
        return item_at(trace, x, index_of(position));
      });
  def(
      type, "reshaped", +[](Trace& trace, const Tensor& x, const std::vector<Number>& shape) {
        return reshaped(trace, x, indices_of(trace, shape));
      });
  def(
      type, "new_shape", +[](Trace& trace, const std::vector<Number>& shape) {
        return python_ints(new_shape(trace, shape));
      });
  def(
      type, "allocate",
      +[](Trace& trace, const std::vector<Number>& shape, const std::vector<int>& order,
          DType dtype) { return allocate(trace, dtype, indices_of(trace, shape), order); });
  def(
      type, "filled",
      +[](Trace& trace, const std::vector<Number>& shape, const std::vector<int>& order,
          DType dtype,
          const Number& x) { return filled(trace, indices_of(trace, shape), order, dtype, x); });
  def(
      type, "ramp",
      +[](Trace& trace, const Number& start, const Number& step, const Number& count) {
        return ramp(trace, index_of(start), index_of(step), index_of(count));
      });
  def(
      type, "triangle", +[](Trace& trace, const Tensor& x, const Number& k, bool lower) {
        return triangle(trace, x, to_index(trace, k), lower);
      });
  def(
      type, "reduce",
      +[](Trace& trace, nb::handle fold, const Tensor& x,
          const std::optional<std::vector<std::int64_t>>& axes, bool keepdims) {
        using enum loops::Fold;
        static constexpr std::pair<std::string_view, loops::Fold> kFolds[] = {
            {"sum", Sum}, {"prod", Prod}, {"min", Min},       {"max", Max},      {"mean", Mean},
            {"any", Any}, {"all", All},   {"argmin", ArgMin}, {"argmax", ArgMax}};
        return reduce(trace, to_choice<loops::Fold>(fold, "a fold", kFolds), x, axes, keepdims);
      });
}

/// The contents of a `_core.ArrayTracer`, which traces the array operations of a kernel.
struct ArrayTracer : LoopTracer {
  explicit ArrayTracer(nb::object lent)
      : LoopTracer({}, {}), kernel(std::move(lent)), arrays_(borrowed_tracer(kernel), trace) {}

  loops::KernelArrays& arrays() {
    borrowed_tracer(kernel);
    return arrays_;
  }

  nb::object kernel;

 private:
  loops::KernelArrays arrays_;
};

void bind_array_tracer(nb::module_& module) {
  nb::class_<ArrayTracer, LoopTracer>(module, "ArrayTracer")
      .def(nb::init<nb::object>())
      .def("number", [](ArrayTracer& self, int x) { return self.arrays().number({x}); })
      .def("tensor", [](ArrayTracer& self, int view) { return self.arrays().tensor({view}); })
      .def(
          "finish",
          [](ArrayTracer& self, const std::optional<Value>& result) {
            return std::visit([](auto handle) { return handle.id; }, self.arrays().finish(result));
          },
          nb::arg().none());
}

}  // namespace

bool checks_races() { return setting("STRIATE_CHECK") == "1"; }

void bind_loop_tracer(nb::module_& module) {
  nb::exception<loops::Unsupported>(module, "Unsupported");            // NOLINT(bugprone-*)
  nb::exception<loops::UnexpectedEffect>(module, "UnexpectedEffect");  // NOLINT(bugprone-*)
  bind_values(module);
  Class type(module, "LoopTracer");
  bind_inputs_and_exits(type);
  bind_control(type);
  bind_numbers(type);
  bind_arrays(type);
  bind_object_tracer(module, type);
  bind_array_tracer(module);
}

}  // namespace striate::python
