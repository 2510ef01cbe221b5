#include "core/error.h"
#include "device/process/threads.h"
#include "kernels/tracer/trace.h"
#include "ops/recording/record.h"
#include "striate/views.h"

namespace striate {
namespace {

struct Variant {
  std::vector<trace::ArgumentType> types;
  fusion::FunctionRef function;
  DType result;
};

/// Guards the variants of all functions. It is never held while tracing, which may need the GIL.
std::mutex mutex;
[[maybe_unused]] const int kHeldAcrossFork = device::hold_across_fork<mutex>();

}  // namespace

struct TracedFunction::Cache {
  std::string name;
  std::function<void(trace::Tracer&)> body;
  KernelOptions options;
  std::vector<Variant> variants;

  Variant get(const trace::Signature& signature) {
    std::unique_lock lock(mutex);
    for (const Variant& variant : variants) {
      if (variant.types == signature.arguments) return variant;
    }
    lock.unlock();
    // A function has nothing in it that depends on the device.
    trace::Traced traced =
        trace::trace({name, options, signature, {}, {}, DeviceInfo(), true}, body);
    fusion::FunctionRef function =
        fusion::make_function(ir::lower(std::move(traced.kernel), traced.lowering).kernel);
    lock.lock();
    return variants.emplace_back(Variant{signature.arguments, std::move(function), *traced.result});
  }
};

TracedFunction::TracedFunction(std::string name, std::function<void(trace::Tracer&)> body,
                               bool fastmath)
    : cache_(std::make_shared<Cache>()) {
  cache_->name = std::move(name);
  cache_->body = std::move(body);
  cache_->options.fastmath = fastmath;
}

Array TracedFunction::apply(std::span<const Operand> operands, const ApplyOptions& options) const {
  return ordered(options, [&] {
    if (operands.empty() || operands.size() > kMaxOperands) {
      fail<TypeError>("{}: a vectorized function takes 1 to {} operands, not {}", cache_->name,
                      kMaxOperands, operands.size());
    }
    if (options.where || options.order != Order::K)
      return ops::place_result(cache_->name, apply(operands, {.dtype = options.dtype}), operands,
                               options);
    trace::Signature signature;
    std::vector<DType> types;
    for (const Operand& operand : operands) {
      using Kind = trace::ArgumentType::Kind;
      signature.arguments.push_back(
          {operand.weak() ? Kind::WeakNumber : Kind::Number, types.emplace_back(operand.dtype())});
    }
    const Variant variant = cache_->get(signature);
    Array result = ops::result_for(cache_->name, operands, options.dtype.value_or(variant.result),
                                   options.out, options.casting);
    ops::record_map({.kind = fusion::Node::Kind::Call, .result = variant.result}, operands, types,
                    result, &variant.function);
    return result;
  });
}

Array TracedFunction::reduce(const Array& x, const ReduceOptions& options) const {
  return ordered(options, [&] {
    const std::string& name = cache_->name;
    const std::optional<Scalar>& initial = options.initial;
    if (options.where)
      fail<ValueError>("{}.reduce: takes no mask; use where, with a value that changes nothing",
                       name);
    Dims axes =
        options.axis.list ? normalize_axes(name, *options.axis.list, x.ndim()) : iota(x.ndim());
    std::sort(axes.begin(), axes.end());
    Shape kept_shape = x.shape();
    Shape stacked{element_count(take(x.shape(), axes))};
    for (int axis = 0; axis < x.ndim(); ++axis) {
      contains(to_mask(axes), axis) ? void(kept_shape[axis] = 1)
                                    : stacked.push_back(x.shape()[axis]);
    }
    Array rest =
        reshape(moveaxis(asarray(x, {.dtype = options.dtype}), axes, iota(axes.size())), stacked);
    if (stacked[0] == 0 && !initial) {
      fail<ValueError>(
          "{}.reduce: shape {} has no elements along the axes {}; give an initial value", name,
          to_string(x.shape()), to_string(axes));
    }

    // Neighbours are joined until one is left, which needs no identity and keeps their order. The
    // first rounds fuse with each other and with whatever made x.
    const auto join = [&](const Operand& a, const Operand& b) { return apply(std::array{a, b}); };
    std::optional<Array> tail;
    for (std::int64_t count = stacked[0]; count > 0; count /= 2) {
      if (count % 2 != 0) tail = tail ? join(rest(count - 1), *tail) : copy(rest(count - 1));
      if (count > 1) rest = join(rest(slice(0, count - 1, 2)), rest(slice(1, count, 2)));
    }
    if (initial) {
      const Array first = full(Shape(std::span(stacked.begin() + 1, stacked.end())), *initial,
                               {rest.dtype(), x.device()});
      tail = tail ? join(first, *tail) : first;
    }
    return ops::deliver(name, options.keepdims ? reshape(*tail, kept_shape) : *tail, options.out);
  });
}

}  // namespace striate
