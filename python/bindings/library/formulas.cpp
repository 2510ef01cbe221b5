// Bindings of the library's functions that are formulas over its other functions.

#include "bindings/array/operands.h"
#include "bindings/casters.h"
#include "striate/calculus.h"
#include "striate/numbers.h"
#include "striate/padding.h"
#include "striate/polynomials.h"
#include "striate/sequences.h"

namespace striate::python {
namespace {

void bind_calculus(nb::module_& module) {
  module.def("diff", [](In x, Integer count, Integer axis) { return diff(x, count, axis); });
  module.def("gradient", [](In x, nb::handle spacing, Integer axis, Integer edge_order) {
    return gradient(x, *AnyOperand(spacing, x.device()), {axis, edge_order});
  });
  module.def("trapezoid", [](In y, nb::handle widths, Integer axis) {
    return wrap_result(trapezoid(y, *AnyOperand(widths, y.device()), axis));
  });
  module.def("unwrap", [](In x, Integer axis, Scalar period, std::optional<Scalar> discontinuity) {
    return unwrap(x, {axis, period, discontinuity});
  });
}

void bind_numbers(nb::module_& module) {
  module.def("angle", [](In z, bool degrees) { return wrap_result(angle(z, degrees)); });
  module.def("sinc", [](In x) { return wrap_result(sinc(x)); });
  module.def("proj", [](In x) { return proj(x); });
  module.def("replace_non_finite", [](In x, nb::handle nan, nb::handle high, nb::handle low) {
    std::array<std::optional<AnyOperand>, 2> held;
    const auto limit = [&](int i, nb::handle object) {
      return object.is_none() ? std::nullopt : std::optional(*held[i].emplace(object, x.device()));
    };
    replace_non_finite(x, *AnyOperand(nan, x.device()), limit(0, high), limit(1, low));
  });
  module.def("isclose", [](nb::handle a, nb::handle b, nb::handle relative, nb::handle absolute,
                           bool equal_nan) {
    return wrap_result(isclose(*AnyOperand(a, {}), *AnyOperand(b, {}), *AnyOperand(relative, {}),
                               *AnyOperand(absolute, {}), equal_nan));
  });
  module.def("allclose", [](nb::handle a, nb::handle b, nb::handle relative, nb::handle absolute,
                            bool equal_nan) {
    return allclose(*AnyOperand(a, {}), *AnyOperand(b, {}), *AnyOperand(relative, {}),
                    *AnyOperand(absolute, {}), equal_nan);
  });
  module.def("geomspace", [](In start, In stop, Integer count, bool endpoint) {
    return geomspace(start, stop, count, endpoint);
  });
  module.def("packbits", [](In x, Integer axis, bool little) {
    return packbits(x, {axis, little});
  });
  module.def("unpackbits", [](In x, Integer axis, bool little, nb::handle count) {
    BitOptions options{axis, little};
    if (!count.is_none()) options.count = Integer::of(count).value;
    return unpackbits(x, options);
  });
}

void bind_sequences(nb::module_& module) {
  module.attr("overlaps") = choices<Overlap>(
      {{"full", Overlap::Full}, {"same", Overlap::Same}, {"valid", Overlap::Valid}});

  for (const auto& [name, slide] :
       {std::pair("convolve", &convolve), std::pair("correlate", &correlate)}) {
    module.def(name, [slide = slide](In a, In v, int overlap) {
      return slide(a, v, static_cast<Overlap>(overlap), {});
    });
  }
  for (const auto& [name, taper] :
       {std::pair("bartlett", &bartlett), std::pair("blackman", &blackman),
        std::pair("hamming", &hamming), std::pair("hanning", &hanning)}) {
    module.def(name, [taper = taper](double count, std::optional<Device> device) {
      return taper(count, {device});
    });
  }
  module.def("kaiser", [](double count, double beta, std::optional<Device> device) {
    return kaiser(count, beta, {device});
  });
}

void bind_polynomials(nb::module_& module) {
  module.def("vander",
             [](In x, Integer count, bool increasing) { return vander(x, count, increasing); });
  module.def("polyval",
             [](In coefficients, In x) { return wrap_result(polyval(coefficients, x)); });
  module.def("poly", [](In zeros) { return wrap_result(poly(zeros)); });
  module.def("roots", [](In coefficients) { return roots(coefficients); });
  module.def("polyadd", [](In a, In b) { return polyadd(a, b); });
  module.def("polysub", [](In a, In b) { return polysub(a, b); });
  module.def("polymul", [](In a, In b) { return polymul(a, b); });
  module.def("polydiv", [](In dividend, In divisor) {
    const PolynomialDivision division = polydiv(dividend, divisor);
    return nb::make_tuple(division.quotient, division.remainder);
  });
  module.def("polyder",
             [](In coefficients, Integer order) { return polyder(coefficients, order); });
  module.def("polyint", [](In coefficients, Integer order, const std::optional<Array>& constants) {
    return polyint(coefficients, order, constants);
  });
  module.attr("fit_covariances") = choices<FitCovariance>({{"none", FitCovariance::None},
                                                           {"unscaled", FitCovariance::Unscaled},
                                                           {"scaled", FitCovariance::Scaled}});
  module.def("polyfit", [](In x, In y, Integer degree, double cutoff,
                           const std::optional<Array>& weights, int covariance) {
    const Fit fit =
        polyfit(x, y, degree, {cutoff, weights, static_cast<FitCovariance>(covariance)});
    return nb::make_tuple(fit.solution, fit.residuals, fit.rank, fit.singular_values,
                          fit.covariance ? nb::cast(*fit.covariance) : nb::none());
  });
}

/// Calls `pad`. `widths` and `values` each have a pair for each axis.
Array pad_pairs(In x, nb::handle widths, nb::handle values, int mode) {
  const auto margin = [&](int axis, int side) {
    return Margin{Integer::of(nb::object(widths[axis][side])),
                  unless_none<Scalar, to_scalar>(nb::object(values[axis][side]))};
  };
  std::vector<Margins> margins;
  margins.reserve(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) margins.push_back({margin(axis, 0), margin(axis, 1)});
  return pad(x, margins, static_cast<PadMode>(mode));
}

}  // namespace

void bind_formulas(nb::module_& module) {
  bind_calculus(module);
  bind_numbers(module);
  bind_sequences(module);
  bind_polynomials(module);
  module.attr("pad_modes") = choices<PadMode>({{"constant", PadMode::Constant},
                                               {"edge", PadMode::Edge},
                                               {"linear_ramp", PadMode::LinearRamp},
                                               {"maximum", PadMode::Maximum},
                                               {"mean", PadMode::Mean},
                                               {"median", PadMode::Median},
                                               {"minimum", PadMode::Minimum},
                                               {"wrap", PadMode::Wrap},
                                               {"reflect", PadMode::Reflect},
                                               {"symmetric", PadMode::Symmetric},
                                               {"odd_reflect", PadMode::OddReflect},
                                               {"odd_symmetric", PadMode::OddSymmetric}});
  module.def("pad", pad_pairs);
}

}  // namespace striate::python
