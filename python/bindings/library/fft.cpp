// Bindings of `striate.fft`. The package has already converted the arguments to arrays, and the
// norm to a number.

#include "striate/fft.h"

#include "bindings/array/operands.h"
#include "bindings/casters.h"

namespace striate::python {
namespace {

using MaybeDims = const std::optional<Dims>&;

void bind_transforms(nb::module_& module) {
  for (const auto& [name, function] :
       {std::pair("fft", &fft::fft), std::pair("ifft", &fft::ifft), std::pair("rfft", &fft::rfft),
        std::pair("irfft", &fft::irfft), std::pair("hfft", &fft::hfft),
        std::pair("ihfft", &fft::ihfft)}) {
    module.def(name,
               [function = function](In x, nb::handle n, Integer axis, int norm, nb::handle out) {
                 const Output output(out);
                 const std::optional<std::int64_t> points =
                     n.is_none() ? std::nullopt : std::optional(to_integer<ValueError>(n, "n"));
                 return output.finish(
                     function(x, {points, axis, static_cast<fft::Norm>(norm), output.array()}));
               });
  }
  for (const auto& [name, function] :
       {std::pair("fftn", &fft::fftn), std::pair("ifftn", &fft::ifftn),
        std::pair("rfftn", &fft::rfftn), std::pair("irfftn", &fft::irfftn),
        std::pair("fft2", &fft::fft2), std::pair("ifft2", &fft::ifft2),
        std::pair("rfft2", &fft::rfft2), std::pair("irfft2", &fft::irfft2)}) {
    module.def(name, [function = function](In x, MaybeDims s, MaybeDims axes, int norm,
                                           nb::handle out) {
      const Output output(out);
      return output.finish(function(x, {s, axes, static_cast<fft::Norm>(norm), output.array()}));
    });
  }
}

}  // namespace

void bind_fft(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("fft");
  module.attr("norms") = choices<fft::Norm>({{"backward", fft::Norm::Backward},
                                             {"ortho", fft::Norm::Ortho},
                                             {"forward", fft::Norm::Forward}});
  bind_transforms(module);
  for (const auto& [name, function] :
       {std::pair("fftfreq", &fft::fftfreq), std::pair("rfftfreq", &fft::rfftfreq)}) {
    module.def(name,
               [function = function](Integer n, nb::handle spacing, std::optional<DType> dtype,
                                     std::optional<Device> device) {
                 return function(n, *AnyOperand(spacing, device), {dtype, device});
               });
  }
  module.def("fftshift", [](In x, MaybeDims axes) { return fft::fftshift(x, axes); });
  module.def("ifftshift", [](In x, MaybeDims axes) { return fft::ifftshift(x, axes); });
}

}  // namespace striate::python
