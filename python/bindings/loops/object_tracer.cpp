// The tracer's calls of `Service::Object`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/array/dtypes.h"
#include "bindings/casters.h"
#include "bindings/loops/objects.h"

namespace striate::python {
namespace {

using loops::Expr;
using loops::Exprs;
using loops::Number;
using loops::Tensor;
using loops::Trace;
using loops::Value;

constexpr std::int64_t kMostSingleDraws = 4;

Exprs words_of(const std::vector<Number>& numbers) {
  Exprs words;
  for (const Number& x : numbers) words.push_back(x.as(x.type().dtype));
  return words;
}

void serve(LoopTracer& self, Exprs words, Exprs results = {}) {
  self.variant.uses_objects = true;
  loops::Stmt call = make_service(loops::Service::Object, std::move(words));
  call.results = std::move(results);
  self.trace.writer().emit(std::move(call));
}

/// `given` are the words of `Draws::draw`, up to the count. Without a shape, it gives one number.
Value draw(LoopTracer& self, const std::vector<Number>& given, DType dtype,
           const std::optional<std::vector<Number>>& extents, bool only_fills) {
  Trace& trace = self.trace;
  Exprs words = words_of(given);
  const auto one = [&] {
    Exprs own = words;
    own.push_back(trace.pool().integer(-1));
    const Expr x = trace.pool().symbol(dtype);
    serve(self, std::move(own), {x});
    return x;
  };
  if (!extents) return Number(one(), true);
  const Exprs shape = words_of(*extents);
  Tensor array = allocate(trace, dtype, shape, loops::c_order(static_cast<int>(shape.size())));
  const Expr count = size_of(trace.pool(), shape);
  // A short vector may then lie in registers.
  if (!only_fills && shape.size() == 1 && known(count).value_or(INT64_MAX) <= kMostSingleDraws) {
    for (std::int64_t i = 0; i < *known(count); ++i) {
      const Expr x = one();
      trace.writer().store(element_of(array, {trace.pool().integer(i)}), x);
    }
    return array;
  }
  words.insert(words.end(), {count, offset_of(array)});
  serve(self, std::move(words));
  return array;
}

/// One of `values` is itself the value, unless `as_tuple`.
Exprs request_words(LoopTracer& self, Request request, int path, std::int64_t extra,
                    const std::vector<Number>& indices, const std::vector<Value>& values,
                    bool as_tuple) {
  Exit value{{}, as_tuple ? nb::handle(Py_None) : nb::handle()};
  Exprs words = words_of(indices);
  for (const Value& each : values) value.leaves.push_back(Leaf::of(each, words));
  if (as_tuple || !values.empty()) {
    extra = std::ssize(self.variant.exits);
    self.variant.exits.push_back(std::move(value));
  }
  loops::Pool& pool = self.trace.pool();
  words.insert(words.begin(), {pool.integer(static_cast<int>(request)), pool.integer(path),
                               pool.integer(extra), pool.integer(std::ssize(indices))});
  return words;
}

/// It exits unless the number has one of these types.
Number number_from(LoopTracer& self, Exprs words, const nb::list& types) {
  loops::Pool& pool = self.trace.pool();
  const Expr code = pool.symbol(DType::Int64);
  const Expr whole = pool.symbol(DType::Int64);
  const Expr real = pool.symbol(DType::Float64);
  const Expr imaginary = pool.symbol(DType::Float64);
  serve(self, std::move(words), {code, whole, real, imaginary});
  std::optional<Number> result;
  Expr is_expected = pool.truth(false);
  for (const nb::handle type : types) {
    const DType dtype = find_dtype(type[0]).value();
    const Expr wide = is_complex(dtype)
                          ? build(loops::Kind::Complex, DType::Complex128, {real, imaginary})
                      : is_float(dtype) ? real
                                        : whole;
    const Number own(cast(wide, dtype), nb::cast<bool>(type[1]));
    const Expr has_it = equal(code, own.tag);
    result = result ? choose(has_it, own, *result) : own;
    is_expected = either(is_expected, has_it);
  }
  self.trace.require(is_expected);
  return result.value();
}

}  // namespace

void bind_object_tracer(nb::module_& module, nb::class_<LoopTracer>& type) {
  nb::enum_<Draw>(module, "LoopDraw")
      .value("unit", Draw::Unit)
      .value("legacy_gauss", Draw::LegacyGauss)
      .value("legacy_exponential", Draw::LegacyExponential)
      .value("python_gauss", Draw::PythonGauss)
      .value("python_below", Draw::PythonBelow)
      .value("python_bits", Draw::PythonBits)
      .value("real0", Draw::Real0)
      .value("real1", Draw::Real1)
      .value("real2", Draw::Real2)
      .value("whole1", Draw::Whole1)
      .value("binomial", Draw::Binomial)
      .value("bounded", Draw::Bounded)
      .value("permutation", Draw::Permutation);
  type.def("draw", draw, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  type.def("mark_draws", [](LoopTracer& self) {
    self.variant.exits.back().rewinds = true;
    serve(self, {self.trace.pool().integer(static_cast<int>(Draw::Mark))});
  });

  nb::enum_<Request>(module, "LoopRequest")
      .value("length", Request::Length)
      .value("row", Request::Row)
      .value("place", Request::Place)
      .value("is_other_than", Request::IsOtherThan)
      .value("has_rows_of", Request::HasRowsOf)
      .value("is_list", Request::IsList)
      .value("set", Request::Set)
      .value("append", Request::Append)
      .value("drop_last", Request::DropLast);
  type.def("ask", [](LoopTracer& self, Request request, int path,
                     const std::vector<Number>& indices, std::int64_t extra) {
    const Expr answer = self.trace.pool().symbol(DType::Int64, {-1, loops::kOffsets.high});
    serve(self, request_words(self, request, path, extra, indices, {}, false), {answer});
    self.trace.require(at_most(like(answer, 0), answer));
    return loops::python_int(answer);
  });
  type.def("change",
           [](LoopTracer& self, Request request, int path, const std::vector<Number>& indices,
              const std::vector<Value>& values, bool as_tuple) {
             serve(self, request_words(self, request, path, 0, indices, values, as_tuple));
           });
  type.def("number_in", [](LoopTracer& self, int path, const std::vector<Number>& indices,
                           const nb::list& types) {
    return number_from(self, request_words(self, Request::Number, path, 0, indices, {}, false),
                       types);
  });
  type.def("call", [](LoopTracer& self, int path, const std::vector<Value>& arguments,
                      const nb::list& types) {
    return number_from(self, request_words(self, Request::Call, path, 0, {}, arguments, true),
                       types);
  });
  type.def("is_new", [](LoopTracer& self, const Tensor& x) {
    return !x.array || self.trace.is_fresh(x.array);
  });
  type.def("cannot_use_objects", [](LoopTracer& self) {
    std::optional<Device> device = self.inputs.device();
    if (!device && self.variant.uses_default_device) device = default_device();
    return self.variant.uses_objects && device && runs_grids(*device);
  });
}

}  // namespace striate::python
