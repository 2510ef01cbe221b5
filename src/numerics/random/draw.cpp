#include "numerics/random/draw.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "device/process/threads.h"
#include "ops/recording/record.h"
#include "runtime/errors/checks.h"
#include "striate/reduction.h"

namespace striate::random {
namespace {

constexpr std::int64_t kFewCases = 1 << 16;

struct Compiled {
  Sampler sampler;
  DType real;
  fusion::FunctionRef function;
};

std::mutex compiling;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<compiling>();

fusion::FunctionRef compile(const Sampler& sampler, std::initializer_list<Input> inputs,
                            DType real) {
  ir::Builder builder("sampler", 1);
  Source source(builder, real);
  Values x;
  for (const Input& input : inputs) x.push_back(builder.argument(input.dtype, true));
  ensure(x.size() == sampler.index(), "a sampler is given all its parameters");
  const Values results = x.empty()       ? std::get<0>(sampler)(source)
                         : x.size() == 1 ? Values{std::get<1>(sampler)(source, x[0])}
                         : x.size() == 2 ? Values{std::get<2>(sampler)(source, x[0], x[1])}
                                         : Values{std::get<3>(sampler)(source, x[0], x[1], x[2])};
  for (const Value result : results) builder.kernel().results.push_back(result.id);
  return fusion::make_function(std::move(builder).finish(), static_cast<int>(results.size()));
}

/// A sampler's IR function, built once. The key omits the inputs' dtypes, which follow from `real`.
fusion::FunctionRef function_for(const Sampler& sampler, std::initializer_list<Input> inputs,
                                 DType real) {
  auto& known = device::on_first_use([] { return new std::vector<Compiled>; });
  const std::lock_guard lock(compiling);
  for (const Compiled& entry : known) {
    if (entry.sampler == sampler && entry.real == real) return entry.function;
  }
  return known.emplace_back(Compiled{sampler, real, compile(sampler, inputs, real)}).function;
}

Device device_for(const Generator& generator, std::string_view name, Parameters parameters,
                  Parameters others) {
  const Array* first = nullptr;
  for (const Parameters list : {parameters, others}) {
    for (const Parameter& parameter : list) {
      if (is_complex(parameter.dtype()))
        fail<TypeError>("{}: parameters must be real, not {}", name,
                        striate::name(parameter.dtype()));
      if (!parameter.array()) continue;
      if (first == nullptr) first = &*parameter.array();
      ops::require_same_device(name, *first, *parameter.array());
    }
  }
  if (first != nullptr) return first->device();
  return generator.device() ? *generator.device() : default_device();
}

Shape common_shape(std::string_view name, Parameters parameters) {
  Shape shape;
  for (const Parameter& parameter : parameters) {
    const std::optional<Shape> joint = broadcast(shape, parameter.shape());
    if (!joint) {
      fail<ValueError>("{}: parameters of shapes {} and {} do not broadcast", name,
                       to_string(shape), to_string(parameter.shape()));
    }
    shape = *joint;
  }
  return shape;
}

/// Whether the test holds for any elements of parameters on the host.
bool holds_anywhere(Parameters parameters, const Shape& shape,
                    const std::function<bool(const long double*)>& test) {
  const std::int64_t count = element_count(shape);
  std::array<long double, 3> x{};
  for (std::int64_t flat = 0; flat < count; ++flat) {
    long double* next = x.data();
    for (const Parameter& parameter : parameters) {
      const Shape& own = parameter.shape();
      std::int64_t index = flat;
      if (std::ssize(parameter.values()) != count) {
        index = 0;
        std::int64_t rest = flat;
        std::int64_t stride = 1;
        for (int back = 1; back <= own.size(); ++back) {
          index += rest % own[own.size() - back] * stride;
          stride *= own[own.size() - back];
          rest /= shape[shape.size() - back];
        }
      }
      *next++ = parameter.values()[index];
    }
    if (test(x.data())) return true;
  }
  return false;
}

/// The low 64 bits of a number from -2^63 to 2^64, once it is truncated.
std::uint64_t wrapped(long double x) {
  if (x < 0) return static_cast<std::int64_t>(std::max(x, -0x1p63L));
  return x < 0x1p64L ? static_cast<std::uint64_t>(x) : 0;
}

/// The widest dtype of the parameter's kind, in which a test's arithmetic is safe.
DType widest(const Parameter& parameter) {
  if (is_float(parameter.dtype())) return DType::Float64;
  const bool large = std::ranges::any_of(parameter.values(), [](auto x) { return x > INT64_MAX; });
  return large || parameter.dtype() == DType::UInt64 ? DType::UInt64 : DType::Int64;
}

}  // namespace

Draw::Draw(Generator& generator, std::string_view name, DrawOptions options, Parameters parameters,
           Parameters others)
    : generator_(generator),
      name_(name),
      options_(std::move(options)),
      call_(options_.queue, options_.depends),
      device_(device_for(generator, name, parameters, others)),
      shape_(common_shape(name, parameters)) {
  if (!options_.size) return;
  element_count(*options_.size);
  if (broadcast(shape_, *options_.size) != options_.size) {
    fail<ValueError>("{}: parameters of shape {} do not broadcast to size {}", name,
                     to_string(shape_), to_string(*options_.size));
  }
  shape_ = *options_.size;
}

void Draw::refuse_where(Parameters parameters,
                        const std::function<bool(const long double*)>& on_host,
                        const std::function<Array(const Array*)>& on_device,
                        const std::string& message,
                        std::exception_ptr (*failure)(const std::string&)) {
  const auto make_error = [&] { return failure(fmt::format("{}: {}", name_, message)); };
  const bool known =
      std::ranges::none_of(parameters, [](const Parameter& x) { return x.array().has_value(); });
  const Shape shape = common_shape(name_, parameters);
  // A few parameters can broadcast to far more cases than the host should walk.
  std::int64_t most = kFewCases;
  for (const Parameter& x : parameters) most += std::ssize(x.values());
  if (known && element_count(shape) <= most) {
    if (holds_anywhere(parameters, shape, on_host)) std::rethrow_exception(make_error());
    return;
  }
  std::vector<Array> arrays;
  for (const Parameter& x : parameters) {
    const DType dtype = parameters.size() == 1 ? x.dtype() : widest(x);
    arrays.push_back(array(is_float(dtype) ? real(x, dtype) : whole(x, dtype)));
  }
  if (known) {
    const Array found = any(on_device(arrays.data()));
    if (found.item<bool>()) std::rethrow_exception(make_error());
    return;
  }
  const Array bad = on_device(arrays.data());
  if (bad.size() == 0) return;
  const runtime::SharedChecks pending_checks = device_.state().checks().begin(
      bad, 0, 1, [error = make_error()](std::int64_t) { return error; });
  if (pending_checks) checks_.push_back(pending_checks->front());
}

void Draw::require(const Parameter& parameter, std::string_view name, Domain domain) {
  const auto must_be = [&](std::string_view what, const auto& fails) {
    refuse(fmt::format("{} must be {}", name, what), fails, parameter);
  };
  switch (domain) {
    case Domain::NonNegative:
      if (!is_float(parameter.dtype()))
        return must_be("at least 0", [](const auto& x) { return x < 0; });
      // NumPy tests the sign bit, so it refuses -0 too.
      return must_be("at least 0", [](const auto& x) { return (x < 0) | (1 / x < 0); });
    case Domain::Positive: return must_be("above 0", [](const auto& x) { return x <= 0; });
    case Domain::PositiveNumber:
      return must_be("above 0, and not NaN", [](const auto& x) { return (x <= 0) | (x != x); });
    case Domain::AboveOne:
      return must_be("above 1, and not NaN", [](const auto& x) { return (x <= 1) | (x != x); });
    case Domain::Probability:
      return must_be("in [0, 1]", [](const auto& x) { return (x < 0) | (x > 1) | (x != x); });
    case Domain::PositiveProbability:
      return must_be("in (0, 1]", [](const auto& x) { return (x <= 0) | (x > 1) | (x != x); });
    case Domain::ProbabilityBelowOne:
      return must_be("in [0, 1)", [](const auto& x) { return (x < 0) | (x >= 1) | (x != x); });
  }
}

void Draw::require_whole(const Parameter& parameter, std::string_view name) const {
  if (!is_float(parameter.dtype()) || element_count(parameter.shape()) == 0) return;
  if (parameter.array() || !parameter.shape().empty()) {
    fail<TypeError>("{}: {} must hold integers, not {}", name_, name,
                    striate::name(parameter.dtype()));
  }
  if (std::isnan(parameter.values()[0])) fail<ValueError>("{}: {} is NaN", name_, name);
}

void Draw::require_trials(const Parameter& parameter, std::string_view name) {
  require_whole(parameter, name);
  if (!parameter.array() || parameter.dtype() == DType::UInt64) {
    const auto overflows = [](const auto& x) { return x > INT64_MAX; };
    refuse<OverflowError>(fmt::format("{} does not fit int64", name), overflows, parameter);
  }
  require(parameter, name, Domain::NonNegative);
}

Input Draw::real(const Parameter& parameter, DType dtype) const {
  if (parameter.array()) return {dtype, parameter.array()};
  if (parameter.shape().empty()) return {dtype, {}, static_cast<double>(parameter.values()[0])};
  const std::vector<double> values(parameter.values().begin(), parameter.values().end());
  if (dtype == DType::Float64)
    return {dtype, from_host(values.data(), dtype, parameter.shape(), {.device = device_})};
  const std::vector<float> singles(values.begin(), values.end());
  return {dtype, from_host(singles.data(), dtype, parameter.shape(), {.device = device_})};
}

Input Draw::whole(const Parameter& parameter, DType dtype) const {
  if (parameter.array()) return {dtype, parameter.array()};
  std::vector<std::uint64_t> values;
  std::ranges::transform(parameter.values(), std::back_inserter(values), wrapped);
  if (!parameter.shape().empty())
    return {dtype, from_host(values.data(), dtype, parameter.shape(), {.device = device_})};
  return {dtype, {}, is_signed(dtype) ? Scalar(static_cast<std::int64_t>(values[0])) : values[0]};
}

Array Draw::array(const Input& input) const {
  return input.array ? asarray(*input.array, {.dtype = input.dtype})
                     : full({}, input.number, {input.dtype, device_});
}

Array Draw::sample(const Shape& shape, const Sampler& sampler, std::initializer_list<Input> inputs,
                   DType real) {
  using Kind = fusion::Input::Kind;
  runtime::DeviceState& device = device_.state();
  for (const Input& input : inputs) require_dtype(device, input.dtype);
  const fusion::FunctionRef function = function_for(sampler, inputs, real);
  const DType dtype = function->body[function->body.results[0]].type;
  Array result = make_array(device, Layout::c_order(shape), dtype);
  runtime::QueueState& queue = current_queue_state(device);
  if (result.size() == 0) return result;

  const State state = generator_.advance(ceil_div(result.size(), std::int64_t{function->width}));
  const auto constant = [](const Scalar& number, DType type) {
    return runtime::Source{Kind::Constant, type, nullptr, {to_constant(number, type), type}};
  };
  std::vector<runtime::Source> sources{{Kind::Position, DType::Int64},
                                       constant(state.key, DType::UInt64),
                                       constant(state.counter, DType::UInt64),
                                       constant(state.stream, DType::UInt32)};
  std::vector<Array> views;
  views.reserve(inputs.size());
  for (const Input& input : inputs) {
    if (const std::optional<Array>& x = input.array) {
      views.emplace_back(x->storage(), broadcast(x->layout(), shape), x->dtype(), x->offset());
      sources.push_back({Kind::View, input.dtype, &views.back()});
    } else {
      sources.push_back(constant(input.number, input.dtype));
    }
  }
  queue.record({.kind = fusion::Node::Kind::Call, .result = dtype}, sources, result, &function);
  return result;
}

Array Draw::finish(const Array& result, const std::optional<Array>& out) {
  Array checked = result;
  if (!checks_.empty()) {
    checked = make_array(device_.state(), Layout::c_order(result.shape()), result.dtype());
    set_pending_checks(*checked.storage(), std::make_shared<const decltype(checks_)>(checks_));
    ops::record_copy(result, checked);
  }
  Array delivered = ops::deliver(name_, checked, out);
  call_.cover(delivered);
  return delivered;
}

Parameter row_sums(const Parameter& parameter, std::int64_t skipped) {
  const Shape& shape = parameter.shape();
  const std::int64_t length = shape.back() - skipped;
  const DType dtype = is_float(parameter.dtype()) ? DType::Float64 : DType::Int64;
  if (const std::optional<Array>& x = parameter.array())
    return sum((*x)(ellipsis, slice(0, length)), {.axis = -1, .dtype = dtype});
  const Shape rows(std::span(shape.begin(), shape.end() - 1));
  std::vector<long double> sums(element_count(rows));
  auto row = parameter.values().begin();
  for (long double& total : sums) {
    total = std::accumulate(row, row + length, 0.0L);
    row += shape.back();
  }
  return {std::move(sums), rows, dtype};
}

}  // namespace striate::random
