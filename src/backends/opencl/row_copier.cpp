#include "backends/opencl/row_copier.h"

#include <algorithm>
#include <bit>

#include "core/blocking.h"
#include "core/layout.h"
#include "ir/builder.h"

namespace striate::opencl {
namespace {

using device::Pointer;
using device::Rows;

/// A command for each row is cheap enough if the rows are this few, or this wide.
constexpr std::int64_t kFewRows = 16;
constexpr std::int64_t kWideRow = 256 << 10;
constexpr int kGroupSize = 256;

Pointer advance(Pointer pointer, std::int64_t bytes) {
  pointer.offset += bytes;
  return pointer;
}

void copy_rectangle(cl_command_queue queue, Pointer to, Pointer from, const Rows& rows) {
  const auto triple = [](std::size_t x, std::size_t y, std::size_t z) {
    return std::array{x, y, z};
  };
  api().clEnqueueCopyBufferRect.checked(
      queue, static_cast<cl_mem>(from.block), static_cast<cl_mem>(to.block),
      triple(from.offset, 0, 0).data(), triple(to.offset, 0, 0).data(),
      triple(rows.width, rows.height, 1).data(), rows.from_pitch, 0, rows.to_pitch, 0, 0, nullptr,
      nullptr);
}

/// A kernel that copies one unit for each item. Its arguments are the total count, the width and
/// the two pitches, all in units.
ir::Kernel copy_kernel(DType unit, int group_size) {
  ir::Builder builder("striate_copy_rows", group_size);
  const int to = builder.buffer(unit);
  const int from = builder.buffer(unit);
  const ir::Value count = builder.argument(DType::UInt64);
  const ir::Value width = builder.argument(DType::UInt64);
  const ir::Value to_pitch = builder.argument(DType::UInt64);
  const ir::Value from_pitch = builder.argument(DType::UInt64);
  const ir::Value index =
      builder.group_id(DType::UInt64) * group_size + builder.item_id(DType::UInt64);
  const ir::Value row = index / width;
  const ir::Value column = index - row * width;
  const ir::Value value = builder.load(from, row * from_pitch + column, index < count);
  builder.store(to, row * to_pitch + column, value, index < count);
  return std::move(builder).finish();
}

}  // namespace

void RowCopier::copy(Pointer to, Pointer from, const Rows& rows) {
  if (rows.width == 0 || rows.height == 0) return;
  if (rows.is_one_run()) {
    return context_.copy(queue_, to, from, rows.width * rows.height);
  }
  // Kernels cannot reach foreign memory. The runtime packs that first, since it is never pinned.
  if (!to.foreign && !from.foreign) {
    // Within one buffer object, the driver's pitched copy needs equal pitches.
    if (context_.properties().memory_model == MemoryModel::Buffers && to.block != from.block) {
      return copy_rectangle(queue_, to, from, rows);
    }
    if (rows.height > kFewRows && rows.width < kWideRow) return launch(to, from, rows);
  }
  for (std::int64_t row = 0; row < rows.height; ++row) {
    context_.copy(queue_, advance(to, row * rows.to_pitch), advance(from, row * rows.from_pitch),
                  rows.width);
  }
}

void RowCopier::launch(Pointer to, Pointer from, const Rows& rows) {
  // Blocks are aligned, so these decide the widest unit that can be moved.
  const int shift = std::countr_zero<std::uint64_t>(8 | to.offset | from.offset | rows.width |
                                                    rows.to_pitch | rows.from_pitch);
  const int group_size = std::min(kGroupSize, context_.properties().target.max_group_size);
  std::unique_ptr<Kernel>& kernel = kernels_[shift];
  if (!kernel) {
    const BlockingRegion region;
    kernel = std::make_unique<Kernel>(context_, copy_kernel(unsigned_type(1 << shift), group_size));
  }
  const auto units = [&](std::uint64_t bytes) { return bytes >> shift; };
  const std::int64_t count = rows.width * rows.height >> shift;
  kernel->launch(queue_, ceil_div(count, group_size), std::array{to, from},
                 std::array{units(rows.width * rows.height), units(rows.width),
                            units(rows.to_pitch), units(rows.from_pitch)});
}

}  // namespace striate::opencl
