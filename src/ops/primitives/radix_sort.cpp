// Long rows are sorted one digit at a time, from the lowest. The counts of all rows, digits and
// spans, in that order, scan to the places where the spans' elements go.

#include <bit>
#include <utility>

#include "fusion/strategy.h"
#include "ops/primitives/digits.h"
#include "ops/primitives/sort.h"
#include "striate/views.h"

namespace striate::primitives {
namespace {

struct Pass {
  DType dtype;
  /// Elements that an item holds at a time.
  int batch;
  /// The dtype of positions in the whole array.
  DType index_type;
  /// The dtype in which positions or a payload move, if either does.
  std::optional<DType> carried;
};

/// Sorts a tile by its digits in local memory, so that each digit's elements are written together.
class Distributor {
 public:
  Distributor(KernelWriter& writer, const Pass& pass)
      : writer_(writer),
        pass_(pass),
        span_(writer, pass.dtype),
        group_(span_.group),
        tile_(group_.size * pass.batch),
        counts_(writer, DType::Int32, std::int64_t{group_.sub_groups} * group_.size),
        shifts_(writer, pass.index_type, group_.size),
        keys_(writer, writer.array(0).dtype, tile_) {
    if (pass.carried) cargo_.emplace(writer, *pass.carried, tile_);
  }

  void emit() {
    ir::Builder& builder = writer_.builder;
    builder.kernel().wanted_groups = 3;
    const Value place =
        builder.variable(writer_.array(2).load(span_.counter - 1, span_.counter > 0).re);
    const auto distribute = [&](Value first) {
      const Value left = span_.left(first, tile_);
      const std::vector<Element> elements = rank(first, left);
      builder.barrier();
      builder.assign(place, lay_out(builder.read(place)));
      builder.barrier();
      for (const Element& element : elements) {
        const Value slot = counts_[element.counter] + element.rank;
        keys_.set(slot, element.bits);
        if (cargo_) cargo_->set(slot, element.cargo);
      }
      builder.barrier();
      write(left);
    };
    if (pass_.batch == kDigitBatch) return distribute(span_.begin);
    builder.loop(span_.begin, span_.end, writer_.integer(tile_), distribute);
  }

 private:
  struct Element {
    Value bits, cargo;
    /// Its sub-group's counter for its digit, and how many earlier elements that counter has
    /// counted.
    Value counter = {}, rank = {};
  };

  std::vector<Element> rank(Value first, Value left) {
    const Value within = group_.sub_group * (kSubGroupSize * pass_.batch) + group_.member;
    const Value position = first + convert(within, DType::Int64);
    std::vector<Element> elements;
    for (int i = 0; i < pass_.batch; ++i) {
      const Value at = span_.row_start + position + i * kSubGroupSize;
      const Value mask = left - within > i * kSubGroupSize;
      Element& element = elements.emplace_back(Element{writer_.array(0).load(at, mask).re, {}});
      if (!pass_.carried) continue;
      element.cargo = writer_.array(1) ? writer_.array(1).load(at, mask).re
                                       : convert(position, *pass_.carried) + i * kSubGroupSize;
    }
    for (int i = 0; i < group_.sub_groups; ++i)
      counts_.set(group_.item + i * group_.size, left.like(0));
    writer_.builder.barrier();

    for (int i = 0; i < pass_.batch; ++i) {
      Element& element = elements[i];
      // Padding takes the last digit, and so the last slots.
      const Value digit = select(left - within > i * kSubGroupSize, span_.digit(element.bits),
                                 left.like(group_.size - 1));
      const Value alike = group_.match(digit, std::countr_zero<unsigned>(group_.size));
      const Value leader =
          31 - convert(writer_.builder.pure(ir::Code::Clz, DType::UInt32, {alike}), DType::Int32);
      const Value below = group_.count_below(alike);
      element.counter = group_.sub_group * group_.size + digit;
      const Value earlier = counts_.add(element.counter, below + 1, group_.member == leader);
      element.rank = group_.shuffle({DType::Int32, earlier}, leader).re + below;
    }
    return elements;
  }

  /// Turns the counts of this item's digit into slots of the tile. `place` is where the digit's
  /// elements go in the output, and the result is that place for the next tile.
  Value lay_out(Value place) {
    std::vector<Value> sums{group_.item.like(0)};
    for (int i = 0; i < group_.sub_groups; ++i)
      sums.push_back(sums.back() + counts_[group_.item + i * group_.size]);
    const Value total = sums.back();
    const Number running = group_.scan_sub_group(Op::Add, {DType::Int32, total});
    const Value earlier = group_.join_sub_groups(Op::Add, running).before.re;
    const Value slot = running.re - total + select(group_.sub_group > 0, earlier, earlier.like(0));
    for (int i = 0; i < group_.sub_groups; ++i)
      counts_.set(group_.item + i * group_.size, slot + sums[i]);
    shifts_.set(group_.item, place - convert(slot, pass_.index_type));
    return place + convert(total, pass_.index_type);
  }

  void write(Value left) {
    const Value size = convert(writer_.word(5), unsigned_type(itemsize(pass_.index_type)));
    for (int i = 0; i < pass_.batch; ++i) {
      const Value slot = group_.item + i * group_.size;
      const Value bits = keys_[slot];
      const Value to = shifts_[span_.digit(bits)] + convert(slot, pass_.index_type);
      // The keys may have changed since they were counted.
      const Value mask = (slot < left) & (bitcast(to, size.type()) < size);
      if (const Buffer out = writer_.array(3)) out.store(to, bits, mask);
      if (cargo_) writer_.array(4).store(to, (*cargo_)[slot], mask);
    }
  }

  KernelWriter& writer_;
  const Pass& pass_;
  Span span_;
  GroupOps& group_;
  int tile_;
  Local counts_;
  /// For each digit, the distance from a slot to its place in the output.
  Local shifts_;
  Local keys_;
  std::optional<Local> cargo_;
};

Pass plan(const Array& bits, DType dtype, const SortOptions& options) {
  const device::Target target = target_of(bits);
  const int items = fusion::group_size(target);
  // Without shuffles each element of a batch costs several barriers.
  Pass pass{dtype,
            target.shuffles ? kDigitBatch : 2,
            bits.size() <= INT32_MAX ? DType::Int32 : DType::Int64,
            {}};
  if (options.positions) pass.carried = pass.index_type;
  if (options.payload) pass.carried = options.payload->dtype();
  const int fixed = items * (4 * items / kSubGroupSize + 16);
  const int each = itemsize(dtype) + (pass.carried ? itemsize(*pass.carried) : 0);
  while (pass.batch > 1 && fixed + items * pass.batch * each > target.local_bytes) pass.batch /= 2;
  return pass;
}

}  // namespace

Sorted radix_sort(Array bits, DType dtype, SortOptions options) {
  const Pass pass = plan(bits, dtype, options);
  // With short spans, the groups that run together write next to each other.
  const Digits digits(bits, dtype, 1);
  const int key_bits = dtype == DType::Bool ? 1 : std::clamp(options.bits, 1, 8 * itemsize(dtype));
  std::optional<Array> carried = std::exchange(options.payload, {});
  for (int shift = 0;;) {
    const WriteDetector watch(bits);
    const bool last = shift + digits.bits >= key_bits;
    Sorted next;
    if (!last || options.keys) next.keys = scratch(bits, bits.shape(), bits.dtype());
    if (pass.carried)
      next.carried =
          scratch(bits, bits.shape(), last && options.positions ? DType::Int64 : *pass.carried);
    const Array ends =
        scan(Op::Add, reshape(digits.count(bits, shift, {}), {1, -1, 1}), pass.index_type);
    run({.name = "radix_sort",
         .variant = {static_cast<int>(dtype), pass.batch, options.positions},
         .arrays = {bits, carried, ends, next.keys, next.carried},
         .words = digits.words(shift, 1),
         .form = Form::Groups,
         .count = bits.shape()[0] * digits.spans},
        [&](KernelWriter& writer) { Distributor(writer, pass).emit(); });
    if (watch.disturbed()) {
      bits = copy(bits);
      continue;
    }
    if (last) return next;
    shift += digits.bits;
    bits = *next.keys;
    carried = next.carried;
  }
}

}  // namespace striate::primitives
