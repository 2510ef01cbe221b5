// Bindings of `striate.random`. The package has put each parameter in one of the forms of
// `to_parameter`.

#include "striate/random.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include "bindings/array/operands.h"
#include "bindings/casters.h"

namespace striate::python {
namespace {

using random::Generator;
using random::Parameter;
using random::State;
using Size = const std::optional<Dims>&;
using Fields = std::tuple<std::uint64_t, std::uint32_t, std::uint64_t, std::uint64_t>;

template <class T>
std::vector<long double> values_of(nb::handle host) {
  const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(host);
  const auto* first = static_cast<const T*>(array.data());
  return {first, first + array.nbytes() / sizeof(T)};
}

/// Converts an array, a float, an int64, or a tuple of numbers on the host, their shape and their
/// dtype. The numbers are a contiguous buffer of doubles for floats, and of long doubles for
/// integers.
Parameter to_parameter(nb::handle object) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyLong_Check(object.ptr())) return to_integer<OverflowError>(object, "parameter");
  if (!PyTuple_Check(object.ptr())) return to_array(object);
  const DType dtype = to_dtype(object[2]);
  return {is_float(dtype) ? values_of<double>(object[0]) : values_of<long double>(object[0]),
          to_dims(object[1]), dtype};
}

/// Wraps a draw's result, as a value where NumPy gives a scalar.
nb::object result_of(Array&& array, Size size, nb::handle out = nb::none()) {
  if (!out.is_none()) return Output(out).finish(std::move(array));
  return size ? wrap(std::move(array)) : wrap_result(std::move(array));
}

template <class>
using HandleFor = nb::handle;

/// Binds the methods of `Generator` that take the parameters `Each` and a size.
template <class... Each>
struct Distribution {
  using Method = Array (Generator::*)(const Each&..., const random::DrawOptions&);

  static void bind(nb::class_<Generator>& type,
                   std::initializer_list<std::pair<const char*, Method>> methods) {
    for (const auto& [name, method] : methods) {
      type.def(name, [method = method](Generator& self, HandleFor<Each>... parameters, Size size) {
        return result_of((self.*method)(to_parameter(parameters)..., {size}), size);
      });
    }
  }
};

void bind_state(nb::module_& module, nb::class_<Generator>& type) {
  const auto fields = [](const State& state) {
    return Fields{state.key, state.stream, state.counter, state.spawned};
  };
  const auto state = [](const Fields& values) {
    return std::apply([](auto... each) { return State{each...}; }, values);
  };
  module.def("unpredictable", [=] { return fields(State::unpredictable()); });
  module.def("seeded",
             [=](const std::vector<std::uint32_t>& words, const std::vector<std::uint64_t>& path) {
               State result = State::seeded(words);
               for (const std::uint64_t number : path) result = result.child(number);
               return fields(result);
             });
  module.def("create", [=](const Fields& values) { return Generator(state(values)); });
  module.def("shared", [] { return random::global(); });
  type.def("state", [=](const Generator& self) { return fields(self.state()); })
      .def("set_state",
           [=](Generator& self, const Fields& values) { self.set_state(state(values)); })
      .def("device", [](const Generator& self) { return self.device(); })
      .def("on",
           [](const Generator& self, std::optional<Device> device) { return self.on(device); })
      .def("spawn", [](Generator& self, Integer count) { return self.spawn(count); });
}

void bind_distributions(nb::class_<Generator>& type) {
#define STRIATE_METHOD(name) {#name, &Generator::name}
  Distribution<>::bind(type, {STRIATE_METHOD(bits), STRIATE_METHOD(standard_cauchy)});
  Distribution<Parameter>::bind(
      type, {STRIATE_METHOD(chisquare), STRIATE_METHOD(dirichlet), STRIATE_METHOD(exponential),
             STRIATE_METHOD(geometric), STRIATE_METHOD(logseries), STRIATE_METHOD(pareto),
             STRIATE_METHOD(poisson), STRIATE_METHOD(power), STRIATE_METHOD(rayleigh),
             STRIATE_METHOD(standard_t), STRIATE_METHOD(weibull), STRIATE_METHOD(zipf)});
  Distribution<Parameter, Parameter>::bind(
      type, {STRIATE_METHOD(beta), STRIATE_METHOD(between), STRIATE_METHOD(binomial),
             STRIATE_METHOD(f), STRIATE_METHOD(gamma), STRIATE_METHOD(gumbel),
             STRIATE_METHOD(laplace), STRIATE_METHOD(logistic), STRIATE_METHOD(lognormal),
             STRIATE_METHOD(multinomial), STRIATE_METHOD(negative_binomial),
             STRIATE_METHOD(noncentral_chisquare), STRIATE_METHOD(normal), STRIATE_METHOD(uniform),
             STRIATE_METHOD(vonmises), STRIATE_METHOD(wald)});
  Distribution<Parameter, Parameter, Parameter>::bind(
      type,
      {STRIATE_METHOD(hypergeometric), STRIATE_METHOD(noncentral_f), STRIATE_METHOD(triangular)});
#undef STRIATE_METHOD

  for (const auto& [name, method] :
       {std::pair("random", &Generator::random),
        std::pair("standard_normal", &Generator::standard_normal),
        std::pair("standard_exponential", &Generator::standard_exponential)}) {
    type.def(name, [method = method](Generator& self, Size size, DType dtype, nb::handle out) {
      return result_of((self.*method)({size, dtype, Output(out).array()}), size, out);
    });
  }
  type.def("standard_gamma",
           [](Generator& self, nb::handle shape, Size size, DType dtype, nb::handle out) {
             const random::FloatOptions options{size, dtype, Output(out).array()};
             return result_of(self.standard_gamma(to_parameter(shape), options), size, out);
           });
  type.def("integers", [](Generator& self, nb::handle low, nb::handle high, Size size, DType dtype,
                          bool endpoint) {
    return result_of(self.integers(to_parameter(low), to_parameter(high), {size, dtype, endpoint}),
                     size);
  });
  type.def("bytes", [](Generator& self, Integer length) {
    const std::vector<std::byte> bytes = self.bytes(length);
    return nb::bytes(bytes.data(), bytes.size());
  });
  type.def("multivariate_hypergeometric",
           [](Generator& self, nb::handle colors, Integer nsample, Size size) {
             return self.multivariate_hypergeometric(to_parameter(colors), nsample, {size});
           });
  type.def("multivariate_normal", [](Generator& self, nb::handle mean, nb::handle cov, Size size,
                                     int method, bool check, double tolerance, nb::handle warn) {
    random::MultivariateNormalOptions options{size, static_cast<random::Factorization>(method),
                                              check, tolerance};
    if (!warn.is_none()) options.warn = [warn](const std::string& message) { warn(message); };
    return self.multivariate_normal(to_parameter(mean), to_parameter(cov), options);
  });
}

void bind_arranging(nb::class_<Generator>& type) {
  type.def("choice", [](Generator& self, nb::handle items, Size size, bool replace, nb::handle p,
                        Integer axis) {
    const random::ChoiceOptions options{size, replace, unless_none<Parameter, to_parameter>(p),
                                        axis};
    return result_of(is_array(items) ? self.choice(array_of(items), options)
                                     : self.choice(Integer::of(items), options),
                     size);
  });
  type.def("permutation", [](Generator& self, nb::handle x, Integer axis) {
    return is_array(x) ? self.permutation(array_of(x), axis) : self.permutation(Integer::of(x));
  });
  type.def("shuffle", [](Generator& self, const Array& x, Integer axis) { self.shuffle(x, axis); });
  type.def("permuted",
           [](Generator& self, const Array& x, std::optional<std::int64_t> axis, nb::handle out) {
             const Output output(out);
             return output.finish(self.permuted(x, {axis, output.array()}));
           });
}

}  // namespace

void bind_random(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("random");
  nb::class_<Generator> type(module, "Engine");
  using random::Factorization;
  module.attr("factorizations") = choices<Factorization>({{"svd", Factorization::Svd},
                                                          {"eigh", Factorization::Eigh},
                                                          {"cholesky", Factorization::Cholesky}});
  bind_state(module, type);
  bind_distributions(type);
  bind_arranging(type);
}

}  // namespace striate::python
