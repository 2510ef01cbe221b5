#pragma once

#include <tuple>

#include "striate/kernel_control.h"
#include "striate/kernel_elements.h"
#include "striate/kernel_items.h"
#include "striate/launch.h"

/// Kernels in C++, for every device and with no special compiler:
///
///     const auto axpy = kernel([](Item item, Val a, View x, View y) {
///       const auto i = item.global_id(0);
///       y(i) += a * x(i);
///     });
///     axpy.launch(y.shape(), 2.0, x, y);
///
/// The lambda runs on the host, a few times at the first launch of each kind, and what it does with
/// its parameters becomes the kernel. So what it captures is a constant from then on: pass what
/// changes as an argument.
namespace striate {

/// The argument for a kernel's `View` parameter: an array, a `Memory` or a range on the host.
/// Nothing is copied.
class ViewArgument {
 public:
  ViewArgument(const Array& array) : value_(array) {}
  ViewArgument(const Memory& memory) : value_(memory.elements()) {}
  /// A vector, a span or the like, for a device that is a CPU. The launch then finishes before it
  /// returns.
  template <std::ranges::contiguous_range Range, Element T = std::ranges::range_value_t<Range>>
  ViewArgument(Range&& range)
      : value_(
            Host{{.data = const_cast<T*>(std::data(range)),
                  .itemsize = sizeof(T),
                  .shape = {std::ranges::ssize(range)},
                  .strides = {sizeof(T)},
                  .type = std::string(name(dtype_of<T>())),
                  .writeable = !std::is_const_v<std::remove_pointer_t<decltype(std::data(range))>>},
                 dtype_of<T>()}) {}

  struct Host {
    HostBuffer buffer;
    DType dtype;
  };
  const std::variant<Array, Host>& value() const { return value_; }

 private:
  std::variant<Array, Host> value_;
};

namespace detail {

/// Runs `body` with this thread's traced values belonging to `tracer`.
void run_traced(trace::Tracer& tracer, const Site& site, const Statements& body);

/// Collects the arguments of one launch.
class Arguments {
 public:
  void add(const Scalar& number) { values_.emplace_back(number); }
  void add(const ViewArgument& array);
  template <class T>
  void add(const MemoryOf<T>& memory) {
    values_.insert(values_.end(), memory.fields().begin(), memory.fields().end());
  }
  /// Returns the arguments, after making arrays on the launch's device over any host memory.
  std::span<const Argument> finish(const LaunchOptions& options);

 private:
  std::vector<Argument> values_;
  std::vector<std::pair<std::size_t, const ViewArgument::Host*>> hosts_;
};

/// For each type of kernel parameter, `Passed` is the type of its argument at a launch. `take`
/// makes the parameter from the tracer's arguments, starting at `next`.
template <class Parameter>
struct Passing;
template <>
struct Passing<Val> {
  using Passed = Scalar;
  static Val take(int& next) { return Val(std::get<trace::Number>(tracer().argument(next++))); }
};
template <>
struct Passing<View> {
  using Passed = ViewArgument;
  static View take(int& next) { return View(std::get<trace::View>(tracer().argument(next++))); }
};
template <class T>
struct Passing<ViewOf<T>> {
  using Passed = MemoryOf<T>;
  static ViewOf<T> take(int& next) {
    FieldViews parts{Format<T>::fields()};
    while (parts.views.size() < parts.fields.size())
      parts.views.push_back(Passing<View>::take(next));
    return ViewOf<T>(std::move(parts));
  }
};

template <class... Parameters>
std::tuple<Parameters...> take_arguments() {
  [[maybe_unused]] int next = 0;
  // Braces fix the order of evaluation.
  return {Passing<Parameters>::take(next)...};
}

template <class Ignored>
using OperandFor = Operand;

}  // namespace detail

/// A kernel that can be launched, as `kernel` returns. Copies share what has been compiled.
/// Thread-safe.
template <class... Parameters>
class KernelOf {
 public:
  KernelOf(std::string name, std::function<void(Item, Parameters...)> body,
           const KernelOptions& options, const Site& site)
      : traced_(
            std::move(name),
            [body = std::move(body), site](trace::Tracer& tracer) {
              detail::run_traced(tracer, site, [&] {
                std::apply(std::bind_front(std::cref(body), Item()),
                           detail::take_arguments<Parameters...>());
              });
            },
            options) {}

  /// Launches the kernel as `TracedKernel::launch` does. A `Val` takes a number, a `View` takes a
  /// `ViewArgument`, and a `ViewOf<T>` takes a `MemoryOf<T>`.
  Event launch(const Shape& range, const typename detail::Passing<Parameters>::Passed&... arguments,
               const LaunchOptions& options = {}) const {
    detail::Arguments all;
    (all.add(arguments), ...);
    return traced_.launch(range, all.finish(options), options);
  }
  KernelInfo inspect(const Shape& range,
                     const typename detail::Passing<Parameters>::Passed&... arguments,
                     const LaunchOptions& options = {}) const {
    detail::Arguments all;
    (all.add(arguments), ...);
    return traced_.inspect(range, all.finish(options), options);
  }

 private:
  TracedKernel traced_;
};

/// An elementwise operation on arrays, as `vectorize` returns. Copies share what has been compiled.
/// Thread-safe.
template <class... Parameters>
class Vectorized {
 public:
  Vectorized(std::string name, std::function<Val(Parameters...)> body, bool fastmath,
             const Site& site)
      : traced_(
            std::move(name),
            [body = std::move(body), site](trace::Tracer& tracer) {
              detail::run_traced(tracer, site, [&] {
                const Val result = std::apply(helper(std::cref(body), site),
                                              detail::take_arguments<Parameters...>());
                tracer.set_result(result.number());
              });
            },
            fastmath) {}

  /// Broadcasts the operands, and fuses with the operations around it.
  Array operator()(const detail::OperandFor<Parameters>&... operands,
                   const ApplyOptions& options = {}) const {
    return traced_.apply(std::array{operands...}, options);
  }
  /// Reduces over axes as `TracedFunction::reduce` does.
  Array reduce(const Array& x, const ReduceOptions& options = {}) const
      requires(sizeof...(Parameters) == 2) {
    return traced_.reduce(x, options);
  }

 private:
  TracedFunction traced_;
};

struct VectorizeOptions {
  /// See `KernelOptions::fastmath`.
  bool fastmath = false;
};

namespace detail {
// These functions are only for `decltype`, and have no definitions.
template <class First, class... Parameters>
KernelOf<std::remove_cvref_t<Parameters>...> kernel_type(std::function<void(First, Parameters...)>);
template <class Result, class... Parameters>
Vectorized<std::remove_cvref_t<Parameters>...> vectorized_type(
    std::function<Result(Parameters...)>);
}  // namespace detail

/// Makes a kernel. `body` takes an `Item`, and then any of `Val`, `View` and `ViewOf<T>`, and is
/// generic over their dtypes and ranks. `name` appears in messages.
template <class Body>
auto kernel(std::string name, Body body, const KernelOptions& options = {},
            const Site& site = Site::current()) {
  using Kernel = decltype(detail::kernel_type(std::function(body)));
  return Kernel(std::move(name), std::move(body), options, site);
}
template <class Body>
auto kernel(Body body, const KernelOptions& options = {}, const Site& site = Site::current()) {
  return kernel("lambda", std::move(body), options, site);
}

/// An elementwise operation from a function of `Val`s, which may leave early with `return_`.
template <class Body>
auto vectorize(Body body, const VectorizeOptions& options = {},
               const Site& site = Site::current()) {
  using Function = decltype(detail::vectorized_type(std::function(body)));
  return Function("vectorized", std::move(body), options.fastmath, site);
}

}  // namespace striate
