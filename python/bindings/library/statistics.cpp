// Bindings of the functions in striate/statistics.h.

#include "striate/statistics.h"

#include "bindings/casters.h"
#include "striate/nans.h"

namespace striate::python {

void bind_statistics(nb::module_& module) {
  using Method = QuantileMethod;
  module.attr("quantile_methods") =
      choices<Method>({{"inverted_cdf", Method::InvertedCdf},
                       {"averaged_inverted_cdf", Method::AveragedInvertedCdf},
                       {"closest_observation", Method::ClosestObservation},
                       {"interpolated_inverted_cdf", Method::InterpolatedInvertedCdf},
                       {"hazen", Method::Hazen},
                       {"weibull", Method::Weibull},
                       {"linear", Method::Linear},
                       {"median_unbiased", Method::MedianUnbiased},
                       {"normal_unbiased", Method::NormalUnbiased},
                       {"lower", Method::Lower},
                       {"higher", Method::Higher},
                       {"midpoint", Method::Midpoint},
                       {"nearest", Method::Nearest}});
  module.def("quantile", [](In x, const std::vector<double>& fractions,
                            const std::optional<Dims>& axis, bool keepdims, bool skip_nan,
                            int method, std::optional<DType> dtype, MaybeArray weights) {
    return quantile(
        x, fractions,
        {axis, keepdims, skip_nan, static_cast<QuantileMethod>(method), dtype, weights});
  });
  module.def("median", [](In x, const std::optional<Dims>& axis, bool keepdims, bool skip_nan) {
    return median(x, {axis, keepdims, skip_nan});
  });
  module.attr("bin_rules") = choices<BinRule>({{"auto", BinRule::Auto},
                                               {"doane", BinRule::Doane},
                                               {"rice", BinRule::Rice},
                                               {"scott", BinRule::Scott},
                                               {"stone", BinRule::Stone},
                                               {"sturges", BinRule::Sturges},
                                               {"fd", BinRule::FreedmanDiaconis},
                                               {"sqrt", BinRule::SquareRoot}});
  module.def("bin_edges", [](In x, Integer bins, bool is_rule, const std::optional<Scalar>& first,
                             const std::optional<Scalar>& last, bool joint) {
    EdgeOptions options{.joint = joint};
    if (first && last) options.range = {*first, *last};
    return is_rule ? histogram_bin_edges(x, static_cast<BinRule>(bins.value), options)
                   : histogram_bin_edges(x, bins.value, options);
  });
  module.def("histogram", [](In x, In edges, MaybeArray weights, bool uniform, bool density) {
    return histogram(x, edges, {weights, uniform, density});
  });
  module.def("histogramdd",
             [](nb::handle coordinates, nb::handle edges, MaybeArray weights, bool density) {
               return histogramdd(to_arrays(coordinates), to_arrays(edges),
                                  {.weights = weights, .density = density});
             });
  module.def("bincount",
             [](In x, Integer bins, MaybeArray weights) { return bincount(x, bins, {weights}); });
  module.def("interp", [](In x, In places, In values, MaybeArray left, MaybeArray right,
                          std::optional<double> period) {
    return interp(x, places, values, {left, right, period});
  });
  module.def("average", [](In x, In weights, const std::optional<Dims>& axis, bool keepdims) {
    auto [mean, total] = average(x, weights, {axis, keepdims});
    return nb::make_tuple(wrap_result(std::move(mean)), total);
  });
  module.def("cov", [](In rows, Integer ddof, MaybeArray frequencies, MaybeArray reliabilities) {
    return cov(rows, {ddof, frequencies, reliabilities});
  });
  module.def("corrcoef", [](In rows) { return corrcoef(rows); });
  module.def("replace_nan", [](In x, double value) { return replace_nan(x, value); });
}

}  // namespace striate::python
