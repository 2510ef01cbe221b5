// NumPy's rules for the lengths, axes, dtypes, layouts and outputs of transforms.

#include "striate/fft.h"

#include "core/error.h"
#include "numerics/fft/transform.h"
#include "ops/recording/capacity.h"
#include "ops/recording/record.h"
#include "striate/elementwise.h"
#include "striate/views.h"

namespace striate::fft {
namespace {

struct Function {
  std::string_view name;
  Kind kind;
  /// Whether its exponent has the other sign than the kind's, as for `hfft` and `ihfft`.
  bool conjugated = false;

  Scaling scaling(Norm norm) const {
    if (norm == Norm::Ortho) return Scaling::Root;
    const bool inverse = (kind == Kind::Inverse || kind == Kind::ToReal) != conjugated;
    return inverse == (norm == Norm::Backward) ? Scaling::Full : Scaling::None;
  }
};

/// The order in which `empty_like` would nest the axes, outermost first.
Dims nesting_of(const Layout& layout) {
  Dims order = iota(layout.ndim());
  if (layout.c_contiguous()) return order;
  if (!layout.f_contiguous()) return layout.memory_order();
  std::ranges::reverse(order);
  return order;
}

Shape result_shape(const Array& x, const Transform& job) {
  Shape shape = x.shape();
  for (int i = 0, count = job.axes.size(); i < count; ++i)
    shape = job.part({job.kind == Kind::ToReal ? i : count - 1 - i}).output_shape(shape);
  return shape;
}

void check_out(std::string_view name, const Array& x, const Transform& job, const Array& out) {
  ops::require_writeable(name, out);
  ops::require_same_device(name, x, out);
  const Shape shape = result_shape(x, job);
  const auto matches = [&](std::int64_t axis) { return out.shape()[axis] == shape[axis]; };
  if (out.ndim() != x.ndim() || !std::ranges::all_of(job.axes, matches) ||
      broadcast(shape, out.shape()) != out.shape()) {
    fail<ValueError>("{}: out has shape {}, but the result has shape {}", name,
                     to_string(out.shape()), to_string(shape));
  }
  ops::require_cast(name, job.output_dtype(), out.dtype());
}

Array compute(const Function& function, const Array& x, const Dims& axes, const Shape& lengths,
              Norm norm, const std::optional<Array>& out) {
  for (const std::int64_t length : lengths) {
    if (length < 1)
      fail<ValueError>("{}: invalid number of data points ({})", function.name, length);
  }
  if (function.kind == Kind::FromReal && is_complex(x.dtype())) {
    fail<TypeError>("{}: needs a real input, not {}; take its real part, or a complex transform",
                    function.name, name(x.dtype()));
  }
  const DType part = real_type(x.dtype());
  const DType precision = is_float(part) ? promote(part, DType::Float32) : DType::Float64;
  const Transform job{function.kind, precision, function.scaling(norm),
                      axes,          lengths,   nesting_of(*x.layout())};
  ops::require_capacity(x.device(), result_shape(x, job), job.output_dtype());
  if (out) check_out(function.name, x, job, *out);

  Array result = transform(function.conjugated && is_complex(x.dtype()) ? conj(x) : x, job);
  if (function.conjugated && is_complex(result.dtype())) result = conj(result);
  if (out) {
    ops::record_copy(result, *out);
    return *out;
  }
  // NumPy keeps float16 only where no complex array comes between it and the result.
  const bool half = x.dtype() == DType::Float16 && job.kind == Kind::ToReal && axes.size() == 1;
  return half ? astype(result, DType::Float16) : result;
}

Array along_axis(const Function& function, const Array& x, const Options& options) {
  return ordered(options, [&] {
    const int axis = normalize_axis(function.name, options.axis, x.ndim());
    const std::int64_t extent = x.shape()[axis];
    const std::int64_t n =
        options.n.value_or(function.kind == Kind::ToReal ? 2 * (extent - 1) : extent);
    return compute(function, x, {axis}, {n}, options.norm, options.out);
  });
}

/// By default it takes the last `count` axes. Without a count it takes one for each given length,
/// or else all.
Array along_axes(const Function& function, const Array& x, const AxesOptions& options,
                 std::optional<int> count = {}) {
  return ordered(options, [&] {
    Dims axes = options.axes.value_or(Dims());
    if (!options.axes) {
      for (int back = count.value_or(options.s ? options.s->size() : x.ndim()); back > 0; --back)
        axes.push_back(-back);
    }
    Shape lengths = options.s.value_or(Shape::filled(axes.size(), -1));
    if (lengths.size() != axes.size()) {
      fail<ValueError>("{}: the shape {} and the axes {} have different lengths", function.name,
                       to_string(lengths), to_string(axes));
    }
    for (int i = 0; i < axes.size(); ++i) {
      axes[i] = normalize_axis(function.name, axes[i], x.ndim());
      if (lengths[i] == -1) lengths[i] = x.shape()[axes[i]];
    }
    if (axes.empty()) {
      if (function.kind == Kind::FromReal || function.kind == Kind::ToReal)
        fail<IndexError>("{}: needs at least one axis", function.name);
      if (options.out) ops::require_cast(function.name, x.dtype(), options.out->dtype());
      return ops::deliver(function.name, copy(x), options.out);
    }
    if (function.kind == Kind::ToReal && !options.s) lengths.back() = 2 * (lengths.back() - 1);
    return compute(function, x, axes, lengths, options.norm, options.out);
  });
}

}  // namespace

Array fft(const Array& x, const Options& options) {
  return along_axis({"fft", Kind::Forward}, x, options);
}
Array ifft(const Array& x, const Options& options) {
  return along_axis({"ifft", Kind::Inverse}, x, options);
}
Array rfft(const Array& x, const Options& options) {
  return along_axis({"rfft", Kind::FromReal}, x, options);
}
Array irfft(const Array& x, const Options& options) {
  return along_axis({"irfft", Kind::ToReal}, x, options);
}
Array hfft(const Array& x, const Options& options) {
  return along_axis({"hfft", Kind::ToReal, true}, x, options);
}
Array ihfft(const Array& x, const Options& options) {
  return along_axis({"ihfft", Kind::FromReal, true}, x, options);
}

Array fftn(const Array& x, const AxesOptions& options) {
  return along_axes({"fftn", Kind::Forward}, x, options);
}
Array ifftn(const Array& x, const AxesOptions& options) {
  return along_axes({"ifftn", Kind::Inverse}, x, options);
}
Array rfftn(const Array& x, const AxesOptions& options) {
  return along_axes({"rfftn", Kind::FromReal}, x, options);
}
Array irfftn(const Array& x, const AxesOptions& options) {
  return along_axes({"irfftn", Kind::ToReal}, x, options);
}

Array fft2(const Array& x, const AxesOptions& options) {
  return along_axes({"fft2", Kind::Forward}, x, options, 2);
}
Array ifft2(const Array& x, const AxesOptions& options) {
  return along_axes({"ifft2", Kind::Inverse}, x, options, 2);
}
Array rfft2(const Array& x, const AxesOptions& options) {
  return along_axes({"rfft2", Kind::FromReal}, x, options, 2);
}
Array irfft2(const Array& x, const AxesOptions& options) {
  return along_axes({"irfft2", Kind::ToReal}, x, options, 2);
}

}  // namespace striate::fft
