#include "bindings/kernels/tracer.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "bindings/casters.h"
#include "core/error.h"

// Python holds handles as integers, and names the values of enums with strings.
namespace striate::python {
namespace {

using trace::Number;
using trace::Tracer;
using trace::View;

/// The contents of a `_core.Tracer`. The pointer is null once its `TracerLoan` has ended.
struct Borrowed {
  Tracer* tracer;

  Tracer* operator->() const {
    if (tracer == nullptr) fail<ValueError>("this tracer's trace has ended");
    return tracer;
  }
};

// Each array lists the names of the values of an enum, in order.
constexpr std::array kOps = {
#define STRIATE_OP(Name, name, ...) #name,
#define STRIATE_MATH STRIATE_OP
#include "striate/ops.def"
};
constexpr std::array kPositions = {"global_id",   "local_id",   "group_id",
                                   "global_size", "local_size", "group_count"};
constexpr std::array kAtomics = {
    "add",  "sub",  "min", "max", "and_", "or_", "xor", "exchange", "compare_exchange",
    "load", "store"};
constexpr std::array kOrders = {"relaxed", "acquire", "release", "acq_rel", "seq_cst"};
constexpr std::array kScopes = {"group", "device", "system"};
constexpr std::array kTeams = {"sub_group", "group"};
constexpr std::array kCollectives = {"reduce", "inclusive_scan", "exclusive_scan"};
constexpr std::array kShuffles = {"shuffle", "shuffle_up", "shuffle_down", "shuffle_xor"};

template <class Enum>
Enum parse(std::span<const char* const> names, std::string_view text) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) fail<InternalError>("the tracer has nothing named '{}'", text);
  return static_cast<Enum>(found - names.begin());
}

/// Python keeps the bytes of a file name that are not UTF-8 as lone surrogates.
std::string to_text(const nb::str& text) {
  const nb::bytes bytes(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace")));
  return {bytes.c_str(), bytes.size()};
}

std::optional<Number> optional_number(std::optional<int> id) {
  return id ? std::optional(Number{*id}) : std::nullopt;
}

nb::object known_integer(const std::optional<Scalar>& value) {
  if (!value || is_inexact(value->dtype())) return nb::none();
  if (value->dtype() == DType::Bool) return nb::bool_(value->bits() != 0);
  if (value->real() < 0) return nb::int_(static_cast<std::int64_t>(value->bits()));
  return nb::int_(value->bits());
}

void bind_numbers(nb::class_<Borrowed>& type) {
  type.def("constant", [](Borrowed& self, const Scalar& x) { return self->constant(x).id; })
      .def("dtype", [](Borrowed& self, int x) { return self->dtype(Number{x}); })
      .def("weak", [](Borrowed& self, int x) { return self->weak({x}); })
      .def("known_integer", [](Borrowed& self, int x) { return known_integer(self->known({x})); })
      .def("require_constant", [](Borrowed& self, int x) { return self->require_constant({x}); })
      .def("apply",
           [](Borrowed& self, std::string_view op, const std::vector<int>& ids) {
             std::vector<Number> operands;
             for (const int id : ids) operands.push_back({id});
             return self->apply(parse<Op>(kOps, op), operands).id;
           })
      .def("cast", [](Borrowed& self, int x, DType dtype,
                      bool weak) { return self->cast({x}, dtype, weak).id; })
      .def("bitcast",
           [](Borrowed& self, int x, DType dtype) { return self->bitcast({x}, dtype).id; })
      .def("part",
           [](Borrowed& self, int x, bool imaginary) { return self->part({x}, imaginary).id; })
      .def("complex", [](Borrowed& self, int x, int y) { return self->complex({x}, {y}).id; })
      .def("fma", [](Borrowed& self, int a, int b, int c) { return self->fma({a}, {b}, {c}).id; })
      .def("popcount", [](Borrowed& self, int x) { return self->popcount({x}).id; })
      .def("clz", [](Borrowed& self, int x) { return self->clz({x}).id; })
      .def("random",
           [](Borrowed& self, int seed, int counter, int stream, DType dtype) {
             return self->random({seed}, {counter}, {stream}, dtype).id;
           })
      .def("random_normal", [](Borrowed& self, int seed, int counter, int stream, DType dtype) {
        return self->random_normal({seed}, {counter}, {stream}, dtype).id;
      });
}

void bind_control(nb::class_<Borrowed>& type) {
  type.def("variable", [](Borrowed& self, std::uint64_t key) { return self->variable(key).id; })
      .def("assign",
           [](Borrowed& self, int variable, int x) { self->assign({variable}, Number{x}); })
      .def("read", [](Borrowed& self, int variable) { return self->read({variable}).id; })
      .def("assign_view", [](Borrowed& self, int variable, int view,
                             int arrival) { self->assign({variable}, View{view}, arrival); })
      .def("read_view", [](Borrowed& self, int variable,
                           bool at_top) { return self->read_view({variable}, at_top).id; })
      .def("begin_if", [](Borrowed& self, int condition) { self->begin_if({condition}); })
      .def("begin_else", [](Borrowed& self) { self->begin_else(); })
      .def("end_if", [](Borrowed& self) { self->end_if(); })
      .def("begin_loop", [](Borrowed& self) { self->begin_loop(); })
      .def("loop_while", [](Borrowed& self, int condition) { self->loop_while({condition}); })
      .def("begin_range", [](Borrowed& self, int start, int stop,
                             int step) { return self->begin_range({start}, {stop}, {step}).id; })
      .def("end_loop", [](Borrowed& self) { self->end_loop(); })
      .def("break_", [](Borrowed& self) { self->break_(); })
      .def("continue_", [](Borrowed& self) { self->continue_(); })
      .def("begin_call", [](Borrowed& self) { self->begin_call(); })
      .def("end_call", [](Borrowed& self) { self->end_call(); })
      .def("return_", [](Borrowed& self) { self->return_(); })
      .def("set_result", [](Borrowed& self, int x) { self->set_result({x}); });
}

using SliceIds = std::tuple<std::optional<int>, std::optional<int>, std::int64_t>;

int index_view(Borrowed& self, int view, const std::vector<std::variant<int, SliceIds>>& ids) {
  std::vector<trace::Subscript> subscripts;
  for (const auto& entry : ids) {
    if (const int* id = std::get_if<int>(&entry)) {
      subscripts.emplace_back(Number{*id});
    } else {
      const auto& [start, stop, step] = std::get<SliceIds>(entry);
      subscripts.emplace_back(trace::Slice{optional_number(start), optional_number(stop), step});
    }
  }
  return self->index({view}, subscripts).id;
}

void bind_arrays(nb::class_<Borrowed>& type) {
  type.def("name",
           [](Borrowed& self, int view, const nb::str& text) { self->name({view}, to_text(text)); })
      .def("ndim", [](Borrowed& self, int view) { return self->ndim({view}); })
      .def("element_dtype", [](Borrowed& self, int view) { return self->dtype(View{view}); })
      .def("extent",
           [](Borrowed& self, int view, int axis) { return self->extent({view}, axis).id; })
      .def("index", index_view)
      .def("permute", [](Borrowed& self, int view,
                         const Dims& axes) { return self->permute({view}, axes).id; })
      .def("reshape",
           [](Borrowed& self, int view, int first, const std::vector<int>& ids) {
             std::vector<Number> extents;
             for (const int id : ids) extents.push_back({id});
             return self->reshape({view}, first, extents).id;
           })
      .def("may_have_gaps", [](Borrowed& self, int view) { return self->may_have_gaps({view}); })
      .def("is_small_temporary",
           [](Borrowed& self, int view) { return self->is_small_temporary({view}); })
      .def("fix_short_extents",
           [](Borrowed& self, int view) {
             self->fix_short_extents({view});
             return view;
           })
      .def("load", [](Borrowed& self, int element) { return self->load({element}).id; })
      .def("store", [](Borrowed& self, int element, int x) { self->store({element}, {x}); })
      .def("atomic",
           [](Borrowed& self, std::string_view kind, int element, int x,
              std::optional<int> expected, std::string_view order, std::string_view scope) {
             return self
                 ->atomic(parse<trace::Atomic>(kAtomics, kind), {element}, {x},
                          optional_number(expected), parse<trace::MemoryOrder>(kOrders, order),
                          parse<trace::MemoryScope>(kScopes, scope))
                 .id;
           })
      .def("fence",
           [](Borrowed& self, std::string_view scope) {
             self->fence(parse<trace::MemoryScope>(kScopes, scope));
           })
      .def("local_array", [](Borrowed& self, const Dims& shape,
                             DType dtype) { return self->local_array(shape, dtype).id; })
      .def("private_array", [](Borrowed& self, const Dims& shape, DType dtype) {
        return self->private_array(shape, dtype).id;
      });
}

void bind_items(nb::class_<Borrowed>& type) {
  type.attr("sub_group_size") = trace::kSubGroupSize;
  type.def("rank", [](Borrowed& self) { return self->rank(); })
      .def("position",
           [](Borrowed& self, std::string_view which, int axis) {
             return self->position(parse<trace::Position>(kPositions, which), axis).id;
           })
      .def("local_linear_id", [](Borrowed& self) { return self->local_linear_id().id; })
      .def("barrier",
           [](Borrowed& self, std::string_view team) {
             self->barrier(parse<trace::Team>(kTeams, team));
           })
      .def("meets_at_counter", [](Borrowed& self) { return self->meets_at_counter(); })
      .def("grid_barrier", [](Borrowed& self) { self->grid_barrier(); })
      .def("meet_at", [](Borrowed& self, int counter) { self->grid_barrier(View{counter}); })
      .def("collective",
           [](Borrowed& self, std::string_view kind, std::string_view team, std::string_view op,
              int x) {
             return self
                 ->collective(parse<trace::Collective>(kCollectives, kind),
                              parse<trace::Team>(kTeams, team), parse<Op>(kOps, op), {x})
                 .id;
           })
      .def("shuffle",
           [](Borrowed& self, std::string_view kind, int x, int where) {
             return self->shuffle(parse<trace::Shuffle>(kShuffles, kind), {x}, {where}).id;
           })
      .def("ballot", [](Borrowed& self, int condition) { return self->ballot({condition}).id; });
}

void print_pieces(Borrowed& self, const std::vector<std::variant<nb::str, int>>& ids) {
  std::vector<std::variant<std::string, Number>> pieces;
  for (const auto& entry : ids) {
    if (const int* id = std::get_if<int>(&entry)) {
      pieces.emplace_back(Number{*id});
    } else {
      pieces.emplace_back(to_text(std::get<nb::str>(entry)));
    }
  }
  self->print(pieces);
}

/// Returns whether an argument of the launch is an array, and its handle.
std::pair<bool, int> launch_argument(Borrowed& self, int index) {
  const std::variant<Number, View> argument = self->argument(index);
  return {std::holds_alternative<View>(argument),
          std::visit([](auto handle) { return handle.id; }, argument)};
}

}  // namespace

Tracer& borrowed_tracer(nb::handle object) { return *nb::cast<Borrowed&>(object).operator->(); }

TracerLoan::TracerLoan(Tracer& tracer) : object_(nb::cast(Borrowed{&tracer})) {}

TracerLoan::~TracerLoan() { nb::inst_ptr<Borrowed>(object_)->tracer = nullptr; }

void bind_tracer(nb::module_& module) {
  nb::class_<Borrowed> type(module, "Tracer", nb::is_final());
  type.def("locate",
           [](Borrowed& self, const nb::str& file, int line, const nb::str& text, int column,
              int end) {
             self->locate({to_text(file), line, to_text(text), column, end});
           })
      .def("fail", [](Borrowed& self, const nb::str& message) { self->fail(to_text(message)); })
      .def("argument", launch_argument)
      .def("print", print_pieces)
      .def("raise_", [](Borrowed& self, int kind,
                        const nb::str& message) { self->raise(kind, to_text(message)); })
      .def("check", [](Borrowed& self, int condition, const nb::str& message) {
        self->check({condition}, to_text(message));
      });
  bind_numbers(type);
  bind_control(type);
  bind_arrays(type);
  bind_items(type);
}

}  // namespace striate::python
