// Bindings of `striate.linalg`.

#include "striate/linalg.h"

#include <nanobind/stl/tuple.h>

#include "bindings/casters.h"

namespace striate::python {
namespace {

using namespace linalg;

void bind_solving(nb::module_& module) {
  module.def("solve", [](In a, In b) { return solve(a, b); });
  module.def("inv", [](In a) { return inv(a); });
  module.def("tensorsolve", [](In a, In b, const Dims& axes) { return tensorsolve(a, b, axes); });
  module.def("tensorinv", [](In a, Integer count) { return tensorinv(a, count); });
  module.def("det", [](In a) { return det(a); });
  module.def("slogdet", [](In a) {
    const auto [sign, logarithm] = slogdet(a);
    return std::tuple(sign, logarithm);
  });
  module.def("lu_factor", [](In a) {
    const auto [factors, pivots] = lu_factor(a);
    return std::tuple(factors, pivots);
  });
  module.def("lu_solve", [](In factors, In pivots, In b, int form) {
    return lu_solve({factors, pivots}, b, static_cast<Form>(form));
  });
  module.def("lu", [](In a) {
    const auto [rows, l, u] = lu(a);
    return std::tuple(rows, l, u);
  });
}

void bind_decompositions(nb::module_& module) {
  module.def("cholesky", [](In a, bool upper) { return cholesky(a, {upper}); });
  module.def("qr", [](In a, bool complete) {
    const auto [q, r] = qr(a, complete);
    return std::tuple(q, r);
  });
  module.def("householder", [](In a) {
    const auto [packed, scales] = householder(a);
    return std::tuple(packed, scales);
  });
  module.def("eigh", [](In a, bool upper) {
    const auto [values, vectors] = eigh(a, {upper});
    return std::tuple(values, vectors);
  });
  module.def("eigvalsh", [](In a, bool upper) { return eigvalsh(a, {upper}); });
  module.def("eig", [](In a) {
    const auto [values, vectors] = eig(a);
    return std::tuple(values, vectors);
  });
  module.def("eigvals", [](In a) { return eigvals(a); });
  module.def("svd", [](In a, bool full, bool hermitian) {
    const auto [u, s, vh] = svd(a, {full, hermitian});
    return std::tuple(u, s, vh);
  });
  module.def("svdvals", [](In a, bool hermitian) { return svdvals(a, {.hermitian = hermitian}); });
}

void bind_measures(nb::module_& module) {
  module.def("matrix_rank", [](In a, MaybeArray relative, MaybeArray absolute, bool hermitian) {
    return matrix_rank(a, {relative, absolute, hermitian});
  });
  module.def("pinv", [](In a, MaybeArray relative, bool hermitian) {
    return pinv(a, {.relative = relative, .hermitian = hermitian});
  });
  module.def("lstsq", [](In a, In b, std::optional<double> cutoff) {
    const auto [solution, residuals, rank, singular_values] = lstsq(a, b, cutoff);
    return std::tuple(solution, residuals, rank, singular_values);
  });
  module.def("vector_norm", [](In x, double order, const std::optional<Dims>& axis, bool keepdims) {
    return vector_norm(x, order, {axis, keepdims});
  });
  module.attr("matrix_norms") = choices<MatrixNorm>({{"fro", MatrixNorm::Frobenius},
                                                     {"nuc", MatrixNorm::Nuclear},
                                                     {"1", MatrixNorm::LargestColumn},
                                                     {"-1", MatrixNorm::SmallestColumn},
                                                     {"2", MatrixNorm::LargestSingular},
                                                     {"-2", MatrixNorm::SmallestSingular},
                                                     {"inf", MatrixNorm::LargestRow},
                                                     {"-inf", MatrixNorm::SmallestRow}});
  module.def("matrix_norm", [](In x, int order, const Dims& axes, bool keepdims) {
    return matrix_norm(x, static_cast<MatrixNorm>(order), {axes, keepdims});
  });
  module.def("cond", [](In a, int order) { return cond(a, static_cast<MatrixNorm>(order)); });
}

}  // namespace

void bind_linalg(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("linalg");
  bind_solving(module);
  bind_decompositions(module);
  bind_measures(module);
  module.def("matrix_power", [](In a, Integer exponent) { return matrix_power(a, exponent); });
  module.def("multi_dot", [](nb::handle chain) { return multi_dot(to_arrays(chain)); });
  module.def("cross", [](In a, In b, Integer axis) { return cross(a, b, axis); });
  module.def("outer", [](In a, In b) { return outer(a, b); });
  module.def("trace", [](In a, Integer k, std::optional<DType> dtype) {
    return linalg::trace(a, k, dtype);
  });
}

}  // namespace striate::python
