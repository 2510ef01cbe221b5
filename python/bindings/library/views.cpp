// Bindings of the functions in striate/views.h.

#include "striate/views.h"

#include <type_traits>
#include <vector>

#include "bindings/casters.h"
#include "core/layout.h"

namespace striate::python {
namespace {

/// The package applies `queue` and `depends` around the whole call, so a view gets none of its own.
template <class... Parameters>
using View = std::type_identity_t<Array(const Array&, Parameters..., const QueueOptions&)>;

template <class... Parameters>
auto plain(View<Parameters...>* view) {
  return [view](nb::handle x, Parameters... arguments) {
    return wrap_from(x, view(viewable(x), arguments..., {}));
  };
}

/// Wraps a view of `x`. The view of a value is a value unless it adds axes, as in NumPy's functions
/// on a scalar.
nb::object wrap_like(nb::handle x, Array&& view) {
  return is_value(x) ? wrap_result(std::move(view)) : wrap_from(x, std::move(view));
}

template <class... Parameters>
auto keeping_values(View<Parameters...>* view) {
  return [view](nb::handle x, Parameters... arguments) {
    return wrap_like(x, view(viewable(x), arguments..., {}));
  };
}

nb::object reshaped(nb::handle x, const Shape& shape, std::optional<Order> order,
                    std::optional<bool> copy) {
  return wrap_like(x,
                   reshape(viewable(x), shape, {.order = order.value_or(Order::C), .copy = copy}));
}

nb::object raveled(nb::handle x, std::optional<Order> order) {
  return wrap_from(x, ravel(viewable(x), order.value_or(Order::C)));
}

nb::object swapped(nb::handle x, nb::handle first, nb::handle second) {
  return wrap_from(x, swapaxes(viewable(x), to_integer<OverflowError>(first, "swapaxes: axis"),
                               to_integer<OverflowError>(second, "swapaxes: axis")));
}

Shape common_shape(const nb::args& objects) {
  std::vector<Shape> shapes;
  for (const nb::handle object : objects) shapes.push_back(to_dims(object));
  Shape common = broadcast_shapes(shapes);
  element_count(common);
  return common;
}

}  // namespace

void bind_views(nb::module_& module) {
  module.def("reshape", reshaped);
  module.def("ravel", raveled);
  module.def("permute_dims", keeping_values<const Dims&>(permute_dims));
  module.def("transpose", keeping_values(transpose));
  module.def("matrix_transpose", plain(matrix_transpose));
  module.def("swapaxes", swapped);
  module.def("moveaxis", keeping_values<const Dims&, const Dims&>(moveaxis));
  module.def("expand_dims", plain<const Dims&>(expand_dims));
  module.def("squeeze", keeping_values<const std::optional<Dims>&>(squeeze));
  module.def("flip", keeping_values<const std::optional<Dims>&>(flip));
  module.def("broadcast_to", plain<const Shape&>(broadcast_to));
  module.def("broadcast_shapes", common_shape);
  module.def("real", keeping_values(real));
  module.def("imag", keeping_values(imag));
}

}  // namespace striate::python
