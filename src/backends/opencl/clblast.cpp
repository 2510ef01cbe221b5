// Names, types and constants are those of CLBlast's clblast_c.h.

#include "backends/opencl/clblast.h"

#include <bit>

#include "backends/opencl/program.h"
#include "core/blocking.h"
#include "core/error.h"
#include "device/libraries.h"

namespace striate::opencl {
namespace {

/// CLBlast compiles its kernels for seconds in each process, and pads to large tiles.
constexpr double kSmallProduct = 1 << 18;

constexpr int kColumnMajor = 102;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;

constexpr const char* kCopier = R"(
kernel void copy(global uint* usm, global uint* buffer, int to_buffer) {
  size_t i = get_global_id(0);
  if (to_buffer) buffer[i] = usm[i]; else usm[i] = buffer[i];
})";

void* find_gemm(DType dtype) {
  const BlockingRegion region;
  void* library = device::open_library({"libclblast.so.1"});
  if (library == nullptr) {
    fail<DeviceError>(
        "large products of matrices on OpenCL need CLBlast: on Debian or Ubuntu, run `sudo apt-get "
        "install libclblast1`");
  }
  const std::string name = fmt::format("CLBlast{}gemm", device::blas_letter(dtype));
  return device::Symbol{library, name.c_str()}.address();
}

/// As `cl_float2` and `cl_double2` are passed: in one register and in two.
template <class Real>
struct Pair {
  Real re;
  Real im = 0;
};

struct Operand {
  cl_mem buffer;
  std::size_t offset;
  std::size_t pitch;
};

template <class Factor>
int call_gemm(void* function, const device::Gemm& job, const std::array<Operand, 3>& operands,
              cl_command_queue queue) {
  const auto call = [&](auto... arguments) {
    return reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...);
  };
  const auto form = [&](int i) { return job.operands[i].transposed ? kTransposed : kAsStored; };
  const auto& [a, b, c] = operands;
  return call(kColumnMajor, form(0), form(1), static_cast<std::size_t>(job.rows),
              static_cast<std::size_t>(job.columns), static_cast<std::size_t>(job.depth), Factor{1},
              a.buffer, a.offset, a.pitch, b.buffer, b.offset, b.pitch, Factor{0}, c.buffer,
              c.offset, c.pitch, &queue, static_cast<cl_event*>(nullptr));
}

auto caller_for(DType dtype) {
  switch (dtype) {
    case DType::Float32: return call_gemm<float>;
    case DType::Float64: return call_gemm<double>;
    case DType::Complex64: return call_gemm<Pair<float>>;
    default: return call_gemm<Pair<double>>;
  }
}

/// From the first element of an operand's first matrix to the end of its last.
std::size_t reach(const device::Gemm& job, int number) {
  const device::Gemm::Matrices& matrices = job.operands[number];
  std::int64_t rows = number == 1 ? job.depth : job.rows;
  std::int64_t columns = number == 0 ? job.depth : job.columns;
  if (matrices.transposed) std::swap(rows, columns);
  return ((job.batch - 1) * matrices.stride + (columns - 1) * matrices.pitch + rows) *
         itemsize(job.dtype);
}

/// Whether other elements lie between those of the result.
bool has_gaps(const device::Gemm& job) {
  return reach(job, 2) >
         static_cast<std::size_t>(job.batch) * job.rows * job.columns * itemsize(job.dtype);
}

}  // namespace

void Clblast::copy_usm(const Context& context, cl_command_queue queue, device::Pointer place,
                       cl_mem buffer, std::size_t bytes, bool to_buffer) {
  const std::lock_guard lock(mutex_);
  if (!copier_)
    copier_.reset(api().clCreateKernel.create(compile(context, kCopier, "").get(), "copy"));
  const cl_int direction = to_buffer ? 1 : 0;
  const std::size_t words = bytes / 4;
  context.pass(copier_.get(), 0, place);
  api().clSetKernelArg.checked(copier_.get(), 1, sizeof(cl_mem), &buffer);
  api().clSetKernelArg.checked(copier_.get(), 2, sizeof direction, &direction);
  api().clEnqueueNDRangeKernel.checked(queue, copier_.get(), 1, nullptr, &words, nullptr, 0,
                                       nullptr, nullptr);
}

std::optional<device::Routine> Clblast::prepare(const Context& context, const device::Gemm& job) {
  if (job.terms() <= kSmallProduct) return {};
  void* gemm = find_gemm(job.dtype);
  return device::Routine{[=, this, &context](std::uintptr_t stream,
                                             std::span<const device::Pointer> places) {
    const BlockingRegion region;
    const auto queue = std::bit_cast<cl_command_queue>(stream);
    const MemoryModel model = context.properties().memory_model;
    // CLBlast takes only plain buffers. One can lie over SVM, but USM must be copied.
    std::array<Owned<cl_mem>, 3> made;
    std::array<Operand, 3> operands{};
    for (int i = 0; i < 3; ++i) {
      const std::size_t offset = model == MemoryModel::Usm ? 0 : places[i].offset;
      if (model != MemoryModel::Buffers) {
        const bool shares = model == MemoryModel::Svm;
        made[i].reset(api().clCreateBuffer.create(
            context.handle(), CL_MEM_READ_WRITE | (shares ? CL_MEM_USE_HOST_PTR : 0),
            offset + reach(job, i), shares ? places[i].block : nullptr));
        // The whole reach of the result is copied back, so what lies in its gaps must be kept.
        if (!shares && (i < 2 || has_gaps(job)))
          copy_usm(context, queue, places[i], made[i].get(), reach(job, i), true);
      }
      operands[i] = {made[i] ? made[i].get() : static_cast<cl_mem>(places[i].block),
                     offset / itemsize(job.dtype), static_cast<std::size_t>(job.operands[i].pitch)};
    }
    for (int number = 0; number < job.batch; ++number) {
      const device::HoldExit hold;
      if (const int status = caller_for(job.dtype)(gemm, job, operands, queue); status != 0)
        fail<DeviceError>("OpenCL: CLBlast's product failed with status {}", status);
      for (int i = 0; i < 3; ++i) operands[i].offset += job.operands[i].stride;
    }
    if (model == MemoryModel::Usm)
      copy_usm(context, queue, places[2], made[2].get(), reach(job, 2), false);
    api().clFlush.checked(queue);
  }};
}

}  // namespace striate::opencl
