// The table of functions that compiled loops call.

#include <cmath>

#include "core/interrupt.h"
#include "ir/scalar/number.h"
#include "loops/run/device_run.h"
#include "loops/run/run.h"
#include "striate/indexing.h"
#include "striate/products.h"
#include "striate/sharing.h"

namespace striate::loops {
namespace {

using ServiceFunction = std::int64_t (*)(Frame*, std::int64_t, std::int64_t) noexcept;

/// Machine code cannot be unwound, so an exception waits in the run.
template <class Work>
std::int64_t or_else(std::int64_t failure, Frame& frame, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception&) {
    frame.run->fail();
    return failure;
  }
}

void grow(Frame& frame, int block, std::int64_t bytes) {
  DeviceRun* device = frame.run->device();
  device != nullptr ? device->grow(block, bytes) : frame.grow(block, bytes);
}

/// The offset and the strides count real numbers.
Array array_at(const Frame& frame, DType dtype, std::int64_t offset, const Shape& shape,
               Dims strides) {
  const int size = itemsize(real_type(dtype));
  for (std::int64_t& stride : strides) stride *= size;
  if (const DeviceRun* device = frame.run->device())
    return device->view(offset * size, dtype, shape, strides);
  return wrap({origin() + offset * size, dtype, shape, strides, Device("cpu")});
}

void multiply(Frame& frame) {
  const std::int64_t* words = frame.values();
  const auto matrix = [&](std::ptrdiff_t which) {
    const std::int64_t* own = words + 1 + which * (kProductWords - 1) / 3;
    return array_at(frame, static_cast<DType>(words[0]), own[0], {own[1], own[2]},
                    {own[3], own[4]});
  };
  const Uninterruptible uninterruptible;
  matmul(matrix(0), matrix(1), {.out = matrix(2)});
}

/// Leaves the count of the result in the first word.
void compress(Frame& frame) {
  std::int64_t* words = frame.values();
  const auto dtype = static_cast<DType>(words[0]);
  const auto vector = [&](DType own, std::int64_t offset, std::int64_t count) {
    return array_at(frame, own, offset, {count}, {ir::part_count(own)});
  };
  const Uninterruptible uninterruptible;
  const Array picked =
      gather(vector(dtype, words[2], words[1]), {vector(DType::Bool, words[3], words[1])});
  vector(dtype, words[4], picked.size()).assign(picked);
  words[0] = picked.size();
}

#define STRIATE_UNARY(name) +1  // NOLINT(bugprone-macro-parentheses)
constexpr int kLibmCount = 0 STRIATE_LIBM(STRIATE_UNARY, STRIATE_UNARY);
#undef STRIATE_UNARY

union LibmFunction {
  double (*unary)(double);
  double (*binary)(double, double);
};

struct alignas(64) Table {
  /// In the order of `Service`.
  ServiceFunction services[kServiceCount];
  LibmFunction libm[kLibmCount];
};

#define STRIATE_UNARY(name) {.unary = ::name},
#define STRIATE_BINARY(name) {.binary = ::name},
constinit Table table{
    {[](Frame* frame, std::int64_t, std::int64_t) noexcept { return frame->run->poll(*frame); },
     [](Frame* frame, std::int64_t block, std::int64_t bytes) noexcept {
       return or_else(0, *frame, [&] { return grow(*frame, static_cast<int>(block), bytes), 1; });
     },
     [](Frame* frame, std::int64_t function, std::int64_t) noexcept {
       return frame->run->call(*frame, static_cast<int>(function));
     },
     [](Frame* frame, std::int64_t function, std::int64_t) noexcept {
       return or_else(kAborted, *frame,
                      [&] { return frame->run->launch(*frame, static_cast<int>(function)); });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] { return multiply(*frame), kDone; });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] { return frame->run->touch(frame->values()), kDone; });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] {
         return frame->run->device()->launch(frame->values()) ? kDone : kFailed;
       });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] {
         return frame->run->device()->fetch(*frame->values()) ? kDone : kFailed;
       });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] { return frame->run->serve(*frame), kDone; });
     },
     [](Frame* frame, std::int64_t, std::int64_t) noexcept {
       return or_else(kAborted, *frame, [&] { return compress(*frame), kDone; });
     }},
    {STRIATE_LIBM(STRIATE_UNARY, STRIATE_BINARY)}};

}  // namespace

std::byte* origin() { return reinterpret_cast<std::byte*>(&table); }

}  // namespace striate::loops
