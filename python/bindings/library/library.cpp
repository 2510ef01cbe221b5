// Bindings of the library's functions that the package wraps one for one. The package has already
// made arrays of the arguments, and returns the caller's `out` itself.

#include <nanobind/stl/pair.h>

#include "bindings/array/operands.h"
#include "bindings/array/selectors.h"
#include "bindings/casters.h"
#include "ops/indexing/indexing.h"
#include "ops/recording/record.h"
#include "striate/accumulate.h"
#include "striate/editing.h"
#include "striate/grids.h"
#include "striate/joining.h"
#include "striate/matrices.h"
#include "striate/products.h"
#include "striate/sets.h"
#include "striate/sorting.h"
#include "striate/splitting.h"
#include "striate/views.h"

namespace striate::python {
namespace {

/// Converts a sequence of integers, which may be longer than `to_dims` allows.
std::vector<std::int64_t> to_integers(nb::handle sequence, const char* what) {
  std::vector<std::int64_t> values;
  for (const nb::handle item : sequence) values.push_back(to_integer<ValueError>(item, what));
  return values;
}

/// Converts a count, or a tuple of indices, which are clamped as the ends of a slice are.
Sections to_sections(nb::handle object) {
  if (!nb::isinstance<nb::tuple>(object))
    return to_integer<ValueError>(object, "the number of sections");
  std::vector<std::int64_t> indices;
  for (PyObject* item : items_of(object)) {
    indices.push_back(PyNumber_AsSsize_t(item, nullptr));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return indices;
}

/// Returns the indices, with a check that they lie in [-size, size). `message` has `{}` where the
/// index goes.
Array checked_indices(In indices, std::int64_t size, const std::string& message) {
  return ops::checked(indices, -size, size, [=](std::int64_t index) {
    return std::make_exception_ptr(IndexError(fmt::format(fmt::runtime(message), index)));
  });
}

void bind_indexing(nb::module_& module) {
  module.def("gather", [](std::string_view name, In x, nb::handle key) {
    return gather(x, to_selectors(key, x.device()), {.name = name});
  });
  module.def("scatter", [](std::string_view name, In x, nb::handle key, nb::handle value) {
    scatter(x, to_selectors(key, x.device()), *AnyOperand(value, x.device(), x.dtype()),
            {.name = name});
  });
  module.def("apply_at", [](nb::handle ufunc, In x, nb::handle key, nb::handle value) {
    std::optional<AnyOperand> operand;
    if (!value.is_none()) operand.emplace(value, x.device());
    apply_at(op_of(ufunc), x, to_selectors(key, x.device()),
             operand ? std::optional(**operand) : std::nullopt);
  });
  module.def("take", [](In x, nb::handle indices, Integer axis) {
    return take(x, to_selector(indices, x.device()), axis);
  });
  module.def("take_along_axis", [](In x, nb::handle indices, Integer axis) {
    return take_along_axis(x, to_selector(indices, x.device()), axis);
  });
  module.def("put_along_axis", [](In x, nb::handle indices, nb::handle values, Integer axis) {
    put_along_axis(x, to_selector(indices, x.device()), *AnyOperand(values, x.device(), x.dtype()),
                   axis);
  });
  module.def("flatnonzero", [](In x) { return flatnonzero(x); });
  module.def("nonzero", [](In x) { return nonzero(x); });
  module.def("checked_indices", checked_indices);
  module.def("ravel_multi_index", [](nb::handle indices, const Shape& shape, nb::handle order) {
    return wrap_result(ravel_multi_index(to_arrays(indices), shape, to_order(order)));
  });
  module.def("unravel_index", [](In positions, const Shape& shape, nb::handle order) {
    nb::list indices;
    for (Array& axis : unravel_index(positions, shape, to_order(order)))
      indices.append(wrap_result(std::move(axis)));
    return nb::tuple(indices);
  });
  module.def("choose", [](In which, nb::handle choices) {
    return is_array(choices) ? choose(which, array_of(choices)) : choose(which, to_arrays(choices));
  });
  module.def("select", [](nb::handle conditions, nb::handle choices, In otherwise) {
    return select(to_arrays(conditions), to_arrays(choices), otherwise);
  });
  module.def("place", [](In x, In mask, In values) { place(x, mask, values); });
}

void bind_arranging(nb::module_& module) {
  for (const auto& [name, join] : {std::pair("concat", &concat), std::pair("stack", &stack)}) {
    module.def(name, [join = join](nb::handle arrays, Integer axis, nb::handle out,
                                   std::optional<DType> dtype, Casting casting) {
      const Output output(out);
      return output.finish(join(to_arrays(arrays), {axis, output.array(), dtype, casting}));
    });
  }
  for (const auto& [name, cut] :
       {std::pair("split", &split), std::pair("array_split", &array_split)}) {
    module.def(name, [cut = cut](nb::handle x, nb::handle sections, Integer axis) {
      nb::list parts;
      for (Array& part : cut(to_array(x), to_sections(sections), axis, {}))
        parts.append(wrap_from(x, std::move(part)));
      return parts;
    });
  }
  module.attr("indexings") = choices<Indexing>({{"xy", Indexing::XY}, {"ij", Indexing::IJ}});
  module.def("meshgrid", [](const nb::list& given, bool copy, bool sparse, int indexing) {
    std::vector<Array> coordinates;
    for (const nb::handle x : given) coordinates.push_back(viewable(x));
    nb::list mesh;
    for (Array& x : meshgrid(coordinates, {copy, sparse, static_cast<Indexing>(indexing)}))
      mesh.append(wrap_from(given[mesh.size()], std::move(x)));
    return nb::tuple(mesh);
  });
  module.def("roll",
             [](In x, const Dims& shifts, const Dims& axes) { return roll(x, shifts, axes); });
  module.def("tile", [](In x, const Dims& counts) { return tile(x, counts); });
  module.def("resize", [](In x, const Shape& shape) { return resize(x, shape); });
  module.def("insert", [](In x, In positions, In values, Integer axis) {
    return insert(x, positions, values, axis);
  });
  module.def("delete", [](In x, nb::handle which, Integer axis) {
    return erase(x, to_selector(which, x.device()), axis);
  });
  module.def("trim_zeros",
             [](nb::handle x, const std::optional<Dims>& axes, bool front, bool back) {
               return wrap_from(x, trim_zeros(viewable(x), {axes, front, back}));
             });
  module.def("repeat", [](In x, nb::handle counts, Integer axis) {
    return repeat(x, *AnyOperand(counts, x.device()), axis);
  });
  for (const auto& [name, make] : {std::pair("eye", &eye), std::pair("tri", &tri)}) {
    module.def(name, [make = make](Integer rows, Integer columns, Integer k,
                                   std::optional<DType> dtype, std::optional<Device> device,
                                   std::optional<Order> order, std::optional<MemoryKind> memory) {
      return make(rows, columns, k, {dtype, device, order.value_or(Order::C), memory});
    });
  }
  module.def("tril", [](In x, Integer k) { return tril(x, k); });
  module.def("triu", [](In x, Integer k) { return triu(x, k); });
  module.def("diagonal", [](nb::handle x, Integer k, Integer first, Integer second) {
    return wrap_from(x, diagonal(viewable(x), k, first, second));
  });
  module.def("reinterpret", [](nb::handle x, DType dtype, nb::handle type) {
    return wrap_from(x, reinterpret(viewable(x), dtype), type);
  });
  module.def("as_strided",
             [](nb::handle x, const Shape& shape, const Dims& strides, bool writeable) {
               return wrap_from(x, as_strided(viewable(x), shape, strides, writeable));
             });
}

void bind_sorting(nb::module_& module) {
  module.def("sort", [](In x, Integer axis, bool descending) {
    return sort(x, {axis, descending});
  });
  module.def("argsort", [](In x, Integer axis, bool descending) {
    return argsort(x, {axis, descending});
  });
  module.def("select_ranks", [](In x, nb::handle ranks, Integer axis) {
    return partition(x, to_integers(ranks, "kth"), axis);
  });
  module.def("argselect_ranks", [](In x, nb::handle ranks, Integer axis) {
    return argpartition(x, to_integers(ranks, "kth"), axis);
  });
  module.def("lexsort",
             [](nb::handle keys, Integer axis) { return lexsort(to_arrays(keys), axis); });
  module.def("searchsorted", [](In sorted, In values, bool right) {
    return searchsorted(sorted, values, right ? Side::Right : Side::Left);
  });
  module.def("digitize", [](In x, In edges, bool right) {
    return wrap_result(digitize(x, edges, right ? Side::Right : Side::Left));
  });
}

void bind_sets(nb::module_& module) {
  module.def("isin", [](In x, In members) { return isin(x, members); });
  module.def("union1d", [](In a, In b) { return union1d(a, b); });
  module.def("setdiff1d",
             [](In a, In b, bool assume_unique) { return setdiff1d(a, b, assume_unique); });
  module.def("setxor1d", [](In a, In b) { return setxor1d(a, b); });
  module.def("intersect1d", [](In a, In b, bool with_indices) {
    const auto [values, indices] = intersect1d(a, b, with_indices);
    return indices ? nb::object(nb::make_tuple(values, indices->first, indices->second))
                   : nb::cast(values);
  });
  module.def("unique", [](In x, std::optional<std::int64_t> axis, bool indices, bool inverse,
                          bool counts, bool equal_nan) {
    const Unique parts = unique(x, {axis, indices, inverse, counts, equal_nan});
    std::vector<Array> asked{parts.values};
    for (const std::optional<Array>& part : {parts.indices, parts.inverse, parts.counts}) {
      if (part) asked.push_back(*part);
    }
    return asked;
  });
}

void bind_arithmetic(nb::module_& module) {
  module.def("identity", [](nb::handle ufunc) -> nb::object {
    const std::optional<Scalar> value = identity(op_of(ufunc));
    if (!value) return nb::none();
    const nb::float_ number(value->real());
    return is_float(value->dtype())        ? nb::object(number)
           : value->dtype() == DType::Bool ? nb::object(nb::bool_(number))
                                           : nb::int_(number);
  });
  module.def("accumulate",
             [](nb::handle ufunc, In x, Integer axis, std::optional<DType> dtype, nb::handle out) {
               const Output output(out);
               return output.finish(accumulate(op_of(ufunc), x, {axis, dtype, output.array()}));
             });
  module.def("reduceat", [](nb::handle ufunc, In x, In starts, Integer axis,
                            std::optional<DType> dtype, nb::handle out) {
    const Output output(out);
    return output.finish(reduceat(op_of(ufunc), x, starts, {axis, dtype, output.array()}));
  });
  module.def("modf", [](In x) { return modf(x); });
  module.def("frexp", [](In x) { return frexp(x); });
  module.def("matmul", [](In a, In b, nb::handle out, std::optional<DType> dtype, Casting casting) {
    const Output output(out);
    return output.finish(matmul(a, b, {output.array(), dtype, casting}));
  });
  module.def("dot", [](nb::handle first, nb::handle second, nb::handle out) {
    // The result is never a view, so a value needs no copy.
    const Array a = to_array(first);
    const Array b = to_array(second);
    const Output output(out);
    // With a number `dot` is `multiply`, and has a ufunc's rule for `out`.
    const Casting casting = a.ndim() == 0 || b.ndim() == 0 ? Casting::SameKind : Casting::Unsafe;
    return output.finish(dot(a, b, {.out = output.array(), .casting = casting}));
  });
  module.def("vecdot", [](In a, In b, Integer axis, nb::handle out, std::optional<DType> dtype,
                          Casting casting) {
    const Output output(out);
    return output.finish(vecdot(a, b, axis, {output.array(), dtype, casting}));
  });
  module.def("tensordot", [](In a, In b, const Dims& a_axes, const Dims& b_axes) {
    return tensordot(a, b, a_axes, b_axes);
  });
  module.def("kron", [](In a, In b) { return wrap_result(kron(a, b)); });
  module.def("einsum",
             [](std::string_view subscripts, nb::handle operands, DType dtype, nb::handle path) {
               EinsumOptions options{dtype};
               for (const nb::handle step : path)
                 options.path.emplace_back(to_integers(step, "einsum: the position"));
               return einsum(subscripts, to_arrays(operands), options);
             });
  module.attr("path_searches") =
      choices<PathSearch>({{"greedy", PathSearch::Greedy}, {"optimal", PathSearch::Optimal}});
  module.def("einsum_path", [](std::string_view subscripts, nb::handle operands, int search,
                               std::optional<std::int64_t> memory_limit) {
    return einsum_path(subscripts, to_arrays(operands),
                       {static_cast<PathSearch>(search), memory_limit});
  });
}

}  // namespace

void bind_library(nb::module_& module) {
  bind_indexing(module);
  bind_arranging(module);
  bind_sorting(module);
  bind_sets(module);
  bind_arithmetic(module);
  module.def("deliver", [](std::string_view name, nb::handle result, nb::handle out) {
    const Output output(out);
    const Array array = to_array(result);
    if (out.is_none() && array.ndim() > 0) return nb::borrow(result);
    // A value must have a storage that nothing else can write.
    return output.finish(ops::deliver(name, output.array() ? array : copy(array), output.array()));
  });
}

}  // namespace striate::python
