// A Python extension whose functions take and return striate's arrays.

#include <striate/nanobind.h>
#include <striate/striate.h>

#include <numeric>

namespace st = striate;

namespace {

/// Lazy, and so fused with the caller's own operations.
st::Array soft_threshold(const st::Array& x, double level) {
  return st::sign(x) * st::maximum(st::abs(x) - level, 0);
}

/// Hands the memory to code that knows nothing of striate.
void count_into(const st::Array& x) {
  if (x.dtype() != st::DType::Float64 || !x.flags().c_contiguous || !x.writeable() ||
      !st::host_can_reach(x))
    throw st::ValueError("count_into: needs contiguous float64 that the host can write");
  const st::Export memory(x);
  auto* data = static_cast<double*>(memory.data());
  std::iota(data, data + x.size(), 0.0);
}

/// What a CUDA kernel's launch needs: an address, and a stream that follows the array's work.
nanobind::tuple launch_arguments(const st::Array& x) {
  const auto address = reinterpret_cast<std::uintptr_t>(st::raw_pointer(x));
  return nanobind::make_tuple(address, x.device().default_queue().native_handle());
}

/// Wraps memory from elsewhere, which is freed when no array or work needs it.
st::Array ramp(std::size_t count) {
  const auto values = std::make_shared<std::vector<double>>(count);
  std::iota(values->begin(), values->end(), 0.0);
  return st::wrap({.data = values->data(),
                   .dtype = st::DType::Float64,
                   .shape = {std::ssize(*values)},
                   .strides = {sizeof(double)},
                   .device = "cpu",
                   .owner = values});
}

}  // namespace

NB_MODULE(signals, module) {
  st::python::import_package();
  module.def("soft_threshold", soft_threshold);
  module.def("count_into", count_into);
  module.def("launch_arguments", launch_arguments);
  module.def("ramp", ramp);
}
