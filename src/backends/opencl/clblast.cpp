// Names, types and constants are those of CLBlast's clblast_c.h.

#include "backends/opencl/clblast.h"

#include <bit>
#include <climits>

#include "backends/opencl/program.h"
#include "core/blocking.h"
#include "core/error.h"
#include "core/layout.h"
#include "device/process/libraries.h"

namespace striate::opencl {
namespace {

using device::Gemm;

/// CLBlast compiles its kernels for seconds in each process, and pads to large tiles.
constexpr double kSmallProduct = 1 << 18;

/// CLBlast may copy all three matrices into one buffer, with their sides rounded up to `kPadding`,
/// and indexes that in 32 bits. So a product goes in pieces, whose copies have at most
/// `kMostElements` elements.
constexpr std::int64_t kPadding = 128;
constexpr std::int64_t kMostElements = 1 << 27;

constexpr int kColumnMajor = 102;
constexpr int kAsStored = 111;
constexpr int kTransposed = 112;

/// The source of `Clblast::copier_`, whose arguments count words of 32 bits.
constexpr const char* kCopier = R"(
kernel void copy(global uint* matrix, global uint* packed, ulong start, ulong pitch, ulong rows,
                 ulong unpack) {
  const ulong i = get_global_id(0);
  global uint* word = matrix + start + i / rows * pitch + i % rows;
  if (unpack) *word = packed[i]; else packed[i] = *word;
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

/// A complex factor, which is passed as `cl_float2` and `cl_double2` are: in one register and in
/// two.
template <class Real>
struct Pair {
  Real re;
  Real im = 0;
};

/// A product's rows, columns and depth, or a place along them.
using Sides = std::array<std::int64_t, 3>;

struct Operand {
  cl_mem buffer;
  std::size_t offset;
  std::size_t pitch;
};

template <class Factor>
int call_gemm(void* function, const Gemm& job, const Sides& sides, bool adds,
              const std::array<Operand, 3>& operands, cl_command_queue queue) {
  const auto call = [&](auto... arguments) {
    return reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...);
  };
  const auto form = [&](int i) { return job.operands[i].transposed ? kTransposed : kAsStored; };
  const auto side = [&](int i) { return static_cast<std::size_t>(sides[i]); };
  const auto& [a, b, c] = operands;
  return call(kColumnMajor, form(0), form(1), side(0), side(1), side(2), Factor{1}, a.buffer,
              a.offset, a.pitch, b.buffer, b.offset, b.pitch, adds ? Factor{1} : Factor{0},
              c.buffer, c.offset, c.pitch, &queue, static_cast<cl_event*>(nullptr));
}

auto caller_for(DType dtype) {
  switch (dtype) {
    case DType::Float32: return call_gemm<float>;
    case DType::Float64: return call_gemm<double>;
    case DType::Complex64: return call_gemm<Pair<float>>;
    default: return call_gemm<Pair<double>>;
  }
}

/// The largest piece that one call takes.
Sides piece_of(const Gemm& job, const DeviceInfo& info) {
  const std::int64_t most = std::clamp(info.max_allocation_bytes / itemsize(job.dtype),
                                       3 * kPadding * kPadding, kMostElements);
  Sides sides{job.rows, job.columns, job.depth};
  const auto padded = [&](int i) { return ceil_div(sides[i], kPadding) * kPadding; };
  const auto too_large = [&] {
    return std::ranges::max(sides) > most ||
           padded(0) * padded(1) + (padded(0) + padded(1)) * padded(2) > most;
  };
  while (too_large()) {
    std::int64_t& longest = *std::ranges::max_element(sides);
    longest = ceil_div(longest, 2 * kPadding) * kPadding;
  }
  return sides;
}

}  // namespace

/// One run of a job.
class Clblast::Product {
 public:
  Product(Clblast& owner, const Context& context, cl_command_queue queue, const Gemm& job,
          std::span<const device::Pointer> places)
      : owner_(owner), context_(context), queue_(queue), job_(job), places_(places) {}

  void run(void* gemm) {
    for (std::int64_t number = 0; number < job_.batch; ++number) {
      for (std::int64_t column = 0; column < job_.columns; column += piece_[1]) {
        for (std::int64_t row = 0; row < job_.rows; row += piece_[0]) {
          for (std::int64_t level = 0; level < job_.depth; level += piece_[2])
            multiply(gemm, number, {row, column, level});
        }
      }
    }
    api().clFlush.checked(queue_);
  }

 private:
  /// Part of one operand, as it is stored. All but `operand` count elements.
  struct Part {
    int operand;
    std::int64_t start;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t pitch;
  };

  Part part_of(int operand, std::int64_t number, const Sides& corner, const Sides& sides) const {
    const Gemm::Matrices& matrices = job_.operands[operand];
    int down = operand == 1 ? 2 : 0;
    int across = operand == 0 ? 2 : 1;
    if (matrices.transposed) std::swap(down, across);
    return {operand, number * matrices.stride + corner[across] * matrices.pitch + corner[down],
            sides[down], sides[across], matrices.pitch};
  }

  /// The part as an operand that needs no copy. Null unless it lies in a buffer object, within
  /// reach of CLBlast's indices.
  std::optional<Operand> in_place(const Part& part) const {
    const device::Pointer place = places_[part.operand];
    const std::int64_t offset = place.offset / size_ + part.start;
    if (place.offset % size_ != 0 || offset + (part.columns + kPadding) * part.pitch > INT_MAX)
      return {};
    cl_mem buffer = context_.buffer_over(place.block);
    if (buffer == nullptr) return {};
    return Operand{buffer, static_cast<std::size_t>(offset), static_cast<std::size_t>(part.pitch)};
  }

  Operand staged(const Part& part) {
    Owned<cl_mem>& stage = stages_[part.operand];
    if (!stage) {
      const Part largest = part_of(part.operand, 0, {}, piece_);
      stage.reset(api().clCreateBuffer.create(context_.handle(), CL_MEM_READ_WRITE,
                                              largest.rows * largest.columns * size_, nullptr));
    }
    return {stage.get(), 0, static_cast<std::size_t>(part.rows)};
  }

  void copy(const Part& part, cl_mem stage, bool unpack) const {
    const Api& cl = api();
    const std::lock_guard lock(owner_.copier_mutex_);
    if (!owner_.copier_)
      owner_.copier_.reset(cl.clCreateKernel.create(compile(context_, kCopier, "").get(), "copy"));
    cl_kernel copier = owner_.copier_.get();
    const device::Pointer place = places_[part.operand];
    const std::int64_t words = size_ / 4;
    context_.pass(copier, 0, {place.block});
    cl.clSetKernelArg.checked(copier, 1, sizeof(cl_mem), &stage);
    cl_uint index = 2;
    for (const std::int64_t number : {place.offset / 4 + part.start * words, part.pitch * words,
                                      part.rows * words, std::int64_t{unpack}})
      cl.clSetKernelArg.checked(copier, index++, sizeof number, &number);
    const std::size_t items = part.rows * part.columns * words;
    cl.clEnqueueNDRangeKernel.checked(queue_, copier, 1, nullptr, &items, nullptr, 0, nullptr,
                                      nullptr);
  }

  void multiply(void* gemm, std::int64_t number, const Sides& corner) {
    const Sides whole{job_.rows, job_.columns, job_.depth};
    Sides sides{};
    for (int i = 0; i < 3; ++i) sides[i] = std::min(piece_[i], whole[i] - corner[i]);
    std::array<Operand, 3> operands{};
    for (int i = 0; i < 3; ++i) {
      const Part part = part_of(i, number, corner, sides);
      const std::optional<Operand> direct = in_place(part);
      operands[i] = direct ? *direct : staged(part);
      if (!direct && i < 2) copy(part, operands[i].buffer, false);
    }
    const device::HoldExit hold;
    if (const int status =
            caller_for(job_.dtype)(gemm, job_, sides, corner[2] > 0, operands, queue_))
      fail<DeviceError>("OpenCL: CLBlast's product failed with status {}", status);
    if (operands[2].buffer == stages_[2].get() && corner[2] + sides[2] == job_.depth)
      copy(part_of(2, number, corner, sides), operands[2].buffer, true);
  }

  Clblast& owner_;
  const Context& context_;
  cl_command_queue queue_;
  const Gemm& job_;
  const std::span<const device::Pointer> places_;
  const std::int64_t size_ = itemsize(job_.dtype);
  const Sides piece_ = piece_of(job_, context_.properties().info);
  std::array<Owned<cl_mem>, 3> stages_;
};

std::optional<device::Routine> Clblast::prepare(const Context& context, const Gemm& job) {
  if (job.terms() <= kSmallProduct) return {};
  void* gemm = find_gemm(job.dtype);
  return device::Routine{
      [=, this, &context](std::uintptr_t stream, std::span<const device::Pointer> places) {
        const BlockingRegion region;
        // A retry is safe, since it starts each sum afresh.
        context.retry([&] {
          Product(*this, context, std::bit_cast<cl_command_queue>(stream), job, places).run(gemm);
        });
      }};
}

}  // namespace striate::opencl
