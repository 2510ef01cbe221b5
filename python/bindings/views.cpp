#include "striate/views.h"

#include <type_traits>
#include <vector>

#include "casters.h"
#include "core/layout.h"

namespace striate::python {
namespace {

/// The package applies `queue` and `depends` around the whole call, so a view gets none of its own.
template <class... Parameters>
using View = std::type_identity_t<Array(const Array&, Parameters..., const QueueOptions&)>;

template <class... Parameters>
auto plain(View<Parameters...>* view) {
  return [view](const Array& x, Parameters... arguments) { return view(x, arguments..., {}); };
}

/// Makes a view function give a value for a value, unless it adds axes, as NumPy's do for a scalar.
template <class... Parameters>
auto keeping_values(View<Parameters...>* view) {
  return [view](nb::handle x, Parameters... arguments) {
    Array result = view(viewable(x), arguments..., {});
    return is_value(x) ? wrap_result(std::move(result)) : wrap(std::move(result));
  };
}

nb::object reshaped(nb::handle x, const Shape& shape, std::optional<Order> order,
                    std::optional<bool> copy) {
  Array result = reshape(viewable(x), shape, {.order = order.value_or(Order::C), .copy = copy});
  return is_value(x) ? wrap_result(std::move(result)) : wrap(std::move(result));
}

Array raveled(const Array& x, std::optional<Order> order) {
  return ravel(x, order.value_or(Order::C));
}

Array swapped(const Array& x, nb::handle first, nb::handle second) {
  return swapaxes(x, to_integer<OverflowError>(first, "swapaxes: axis"),
                  to_integer<OverflowError>(second, "swapaxes: axis"));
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
