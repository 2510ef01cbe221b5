#include "striate/files.h"

#include <bit>

#include "core/error.h"
#include "ops/files/npy_header.h"
#include "ops/files/streams.h"
#include "ops/recording/record.h"
#include "ops/transfer/copier.h"
#include "striate/views.h"

namespace striate {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The most of an array that the host holds at a time. Every element size divides it.
constexpr std::int64_t kChunkBytes = 16 << 20;

/// Writes in C order, through a buffer that holds a chunk or else the whole array. Cutting along
/// the axes, unlike flattening, needs no copy of a strided array on its device.
void write_elements(ops::OutputFile& file, const Array& x, std::span<char> buffer,
                    const QueueOptions& options) {
  if (x.nbytes() <= kChunkBytes) {
    x.copy_to_host(buffer.data(), options);
    return file.write({buffer.data(), static_cast<std::size_t>(x.nbytes())});
  }
  const std::int64_t length = x.shape()[0];
  const std::int64_t rows = std::max<std::int64_t>(kChunkBytes / (x.nbytes() / length), 1);
  for (std::int64_t first = 0; first < length; first += rows)
    write_elements(file, rows == 1 ? x(first) : x(slice(first, first + rows)), buffer, options);
}

/// Reverses the bytes of each number, and of each part of a complex one.
void swap_bytes(std::span<char> bytes, DType dtype) {
  const std::size_t width = itemsize(real_type(dtype));
  for (std::size_t i = 0; i < bytes.size(); i += width)
    std::ranges::reverse(bytes.subspan(i, width));
}

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view reason) {
  fail<ValueError>("load: cannot read '{}': {}", path.string(), reason);
}

ops::NpyHeader read_header(ops::InputFile& file, const std::filesystem::path& path) {
  try {
    return ops::read_npy_header([&](std::size_t count) {
      std::string bytes(count, '\0');
      bytes.resize(file.read(bytes));
      return bytes;
    });
  } catch (const ValueError& error) {
    refuse(path, error.what());
  }
}

}  // namespace

void save(const std::filesystem::path& path, const Array& x, const QueueOptions& options) {
  const runtime::LibraryCall library_call;
  const bool fortran_order = ops::plain_order(x) == Order::F;
  ops::OutputFile file(path);
  file.write(ops::format_npy_header(
      {.dtype = x.dtype(), .fortran_order = fortran_order, .shape = x.shape()}));
  std::vector<char> buffer(std::min(x.nbytes(), kChunkBytes));
  write_elements(file, fortran_order ? transpose(x) : x, buffer, options);
  file.commit();
}

Array load(const std::filesystem::path& path, const CreateOptions& options) {
  return ordered(options, [&] {
    ops::InputFile file(path);
    const ops::NpyHeader header = read_header(file, path);
    const std::int64_t width = itemsize(header.dtype);
    const std::int64_t count = element_count(header.shape);
    const auto cut_short = [&](std::int64_t found_bytes) {
      refuse(path,
             fmt::format("it is cut short: shape {} of {} needs {} elements, not {}",
                         to_string(header.shape), name(header.dtype), count, found_bytes / width));
    };
    if (const auto left = file.remaining(); left && *left / width < count) cut_short(*left);

    const Array result = empty(header.shape, {.dtype = header.dtype,
                                              .device = options.device,
                                              .order = header.fortran_order ? Order::F : Order::C,
                                              .memory = options.memory});
    const Array flat =
        reshape(header.fortran_order ? transpose(result) : result, {count}, {.copy = false});
    std::vector<char> buffer(std::min(flat.nbytes(), kChunkBytes));
    for (std::int64_t first = 0; first < count; first += kChunkBytes / width) {
      const Array chunk = flat(slice(first, first + kChunkBytes / width));
      const std::span bytes = std::span(buffer).first(chunk.nbytes());
      if (const auto found = static_cast<std::int64_t>(file.read(bytes)); found < chunk.nbytes())
        cut_short(first * width + found);
      if (header.big_endian) swap_bytes(bytes, header.dtype);
      ops::upload(chunk, {bytes.data(), width, chunk.shape(), chunk.strides()});
    }
    return asarray(result, {.dtype = options.dtype, .order = options.order});
  });
}

}  // namespace striate
