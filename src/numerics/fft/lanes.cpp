#include "numerics/fft/lanes.h"

#include "core/layout.h"
#include "striate/views.h"

namespace striate::fft {
namespace {

/// The places that a CPU's thread takes at a time, and the fewest that fill its vectors.
constexpr std::int64_t kLongestRun = 1024;
constexpr std::int64_t kShortestRun = 8;
constexpr int kWordsPerAxis = 4;

}  // namespace

Complex Lanes::load(const Numbers& from, Value index, Value stride, Value wanted) const {
  const auto part = [&](Value offset) {
    return writer.target.simt
               ? writer.builder.load(from.buffer, index + lane * stride + offset,
                                     both(mask, wanted))
               : writer.builder.load_lanes(from.buffer, index + offset, stride, lane, wanted);
  };
  return {part(from.re), part(from.im)};
}

void Lanes::store(const Numbers& to, Value index, Value stride, Complex value) const {
  for (const auto& [offset, part] : {std::pair(to.re, value.re), std::pair(to.im, value.im)}) {
    if (writer.target.simt) {
      writer.builder.store(to.buffer, index + lane * stride + offset, part, mask);
    } else {
      writer.builder.store_lanes(to.buffer, index + offset, stride, part);
    }
  }
}

Complex Lanes::load(const Numbers& from, Value index) const {
  return {writer.builder.load(from.buffer, index + from.re, mask),
          writer.builder.load(from.buffer, index + from.im, mask)};
}

void for_cells(KernelWriter& writer, Value rows, Value columns,
               const std::function<void(Value, const Lanes&)>& body) {
  ir::Builder& builder = writer.builder;
  if (!writer.target.simt) {
    return builder.loop(writer.integer(0), rows, [&](Value row) {
      builder.lanes(columns, [&](Value lane) { body(row, {writer, lane, {}}); });
    });
  }
  const Value cells = rows * columns;
  builder.loop(writer.integer(0), cells, writer.integer(builder.kernel().group_size),
               [&](Value first) {
                 const Value cell = first + builder.item_id(DType::Int64);
                 const Value row = primitives::small_quotient(cell, columns);
                 body(row, {writer, cell - row * columns, cell < cells});
               });
}

Signal Signal::of(const Array& x) {
  const Shape& shape = x.shape();
  const Dims& steps = x.layout()->strides();
  if (is_complex(x.dtype()))
    return {real(x), {shape[0], shape[1], shape[2]}, {2 * steps[0], 2 * steps[1], 2 * steps[2]}};
  return {x, {shape[0], shape[1] / 2, shape[2]}, {steps[0], 2 * steps[1], steps[2]}, 0, steps[1]};
}

Signal Signal::scratch(std::int64_t length) const {
  const auto [outer, along, inner] = extents;
  return {primitives::scratch(reals, {outer, length, inner, 2}, reals.dtype()),
          {outer, length, inner},
          {2 * length * inner, 2 * inner, 2}};
}

Signal Signal::first(std::int64_t length) const {
  return {reals, {extents.outer, length, extents.inner}, strides, re, im};
}

Sweep::Sweep(std::initializer_list<Axis> axes, std::int64_t width, std::int64_t enough) {
  int count = 0;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    Axis& last = axes_[std::max(count - 1, 0)];
    if (count > 0 && axis.from == last.from * last.extent && axis.to == last.to * last.extent &&
        axis.position == last.position * last.extent) {
      last.extent *= axis.extent;
    } else {
      axes_[count++] = axis;
    }
  }
  auto* chosen = std::ranges::max_element(
      axes_, {}, [&](const Axis& axis) { return std::min(axis.extent, enough); });
  std::rotate(axes_.begin(), chosen, chosen + 1);
  width_ = std::min(width, lanes().extent);
}

Sweep Sweep::of_places(const Array& beside, std::initializer_list<Axis> axes) {
  // Each of a GPU's items is a run of its own.
  return primitives::target_of(beside).simt ? Sweep(axes, 1, 1)
                                            : Sweep(axes, kLongestRun, kShortestRun);
}

Sweep Sweep::of_places(const Signal& from, const Signal& to, std::int64_t count) {
  return of_places(from.reals, {{from.extents.inner, from.strides.inner, to.strides.inner},
                                {count, from.strides.along, to.strides.along, 1},
                                {from.extents.outer, from.strides.outer, to.strides.outer}});
}

void Sweep::run(primitives::Launch launch,
                const std::function<void(KernelWriter&)>& generate) const {
  launch.count = 1;
  for (const Axis& axis : axes_) {
    for (const std::int64_t word : {axis.extent, axis.from, axis.to, axis.position})
      launch.words.push_back(word);
    launch.count *= &axis == &lanes() ? ceil_div(axis.extent, width_) : axis.extent;
  }
  launch.words.push_back(width_);
  launch.grain = 1;
  primitives::run(launch, [&](KernelWriter& writer) {
    // Butterflies have enough independent work, and more strided streams would evict each other.
    writer.builder.kernel().interleaves = false;
    generate(writer);
  });
}

Sweep::Run::Run(KernelWriter& writer, int first_word, Value number) {
  const auto word = [&](int axis, int i) {
    return writer.word(first_word + kWordsPerAxis * axis + i);
  };
  const Value width = word(kAxes, 0);
  from = to = position = writer.integer(0);
  for (int axis = 0; axis < kAxes; ++axis) {
    const Value extent = axis == 0 ? (word(0, 0) + width - 1) / width : word(axis, 0);
    const Value rest = axis + 1 < kAxes ? number / extent : writer.integer(0);
    Value index = number - rest * extent;
    if (axis == 0) {
      index = index * width;
      count = min(width, word(0, 0) - index);
    }
    from = from + index * word(axis, 1);
    to = to + index * word(axis, 2);
    position = position + index * word(axis, 3);
    number = rest;
  }
  from_step = word(0, 1);
  to_step = word(0, 2);
  position_step = word(0, 3);
}

void for_places(KernelWriter& writer, int first_word,
                const std::function<void(const Sweep::Run&, const Lanes&)>& body) {
  if (writer.target.simt) {
    return writer.each([&](Value item, Value mask) {
      body(Sweep::Run(writer, first_word, item), {writer, writer.integer(0), mask});
    });
  }
  const Sweep::Run run(writer, first_word, writer.builder.group_id(DType::Int64));
  writer.builder.lanes(run.count, [&](Value lane) { body(run, {writer, lane, {}}); });
}

}  // namespace striate::fft
