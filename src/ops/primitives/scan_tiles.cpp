// Running results along contiguous rows, on a GPU. A group scans one tile in its registers, and
// joins that to the total of the tiles before it.

#include <bit>

#include "fusion/specialise.h"
#include "fusion/strategy.h"
#include "ops/primitives/group_ops.h"
#include "ops/primitives/primitives.h"
#include "ops/primitives/scan.h"
#include "striate/creation.h"

namespace striate::primitives {
namespace {

/// Adjacent elements that an item takes together.
constexpr int kPack = 4;
constexpr int kMemberBits = std::countr_zero(unsigned{kSubGroupSize});

/// Lets each tile find the total of those before it, within one launch.
///
/// Totals are posted for tiles, for blocks of 32 tiles, for blocks of 32 blocks and so on. A tile
/// joins at most 31 from each level, in a fixed order, so its result does not depend on timing.
/// Each 32 bits of a total share a word with a flag, and need no fence.
class LookBack {
 public:
  LookBack(KernelWriter& writer, GroupOps& group, const Buffer& board)
      : writer_(writer), group_(group), board_(board) {}

  static int levels(std::int64_t tiles) {
    return static_cast<int>(ceil_div(std::bit_width<std::uint64_t>(tiles - 1), kMemberBits));
  }
  static std::int64_t board_size(std::int64_t all_tiles, int levels, DType dtype) {
    return 1 + all_tiles * levels * (itemsize(dtype) / 4);
  }

  /// Groups take tiles in the order that they start, so none waits for one that is not running.
  Value take_tile() {
    const Value ticket =
        writer_.builder.atomic(ir::AtomicKind::Add, board_.id, writer_.integer(0),
                               writer_.integer(1, DType::UInt64), group_.item == 0);
    return convert(group_.broadcast({DType::UInt64, ticket}).re, DType::Int64);
  }

  /// The total of the row's tiles before `tile`. `first` is the number of the row's first tile, for
  /// which the result means nothing.
  Number before(Op op, Number total, Value first, Value tile, Value all_tiles, int levels) {
    const Value member = convert(group_.member, DType::Int64);
    Value ends_block = group_.item == 0;
    Number sum = total;
    Value any_yet;
    for (int level = 0; level < levels; ++level) {
      const Value entry = tile >> (kMemberBits * level);
      const Value place = entry & (kSubGroupSize - 1);
      const Value block = all_tiles * level + first + entry - place;
      post(block + place, total, ends_block);
      const Value wanted = (member < place) & (group_.sub_group == 0);
      const Number running = group_.scan_sub_group(
          op, select(wanted, await(block + member, total.dtype, wanted), total));
      const Number part = group_.shuffle(running, convert(place - 1, DType::Int32));
      sum = level == 0 ? part : select(place > 0, select(any_yet, join(op, part, sum), part), sum);
      any_yet = level == 0 ? place > 0 : any_yet | (place > 0);
      total = group_.shuffle(running, group_.member.like(kSubGroupSize - 1));
      ends_block = ends_block & (place == kSubGroupSize - 1);
    }
    return group_.broadcast(sum);
  }

 private:
  void post(Value entry, const Number& total, Value mask) {
    const int halves = itemsize(total.dtype) / 4;
    const Value bits = convert(bitcast(total.re, unsigned_type(4 * halves)), DType::UInt64);
    for (int half = 0; half < halves; ++half) {
      writer_.builder.atomic(ir::AtomicKind::Exchange, board_.id, 1 + entry * halves + half,
                             (bits >> (32 * half)) << 32 | 1, mask);
    }
  }

  Number await(Value entry, DType dtype, Value mask) {
    ir::Builder& builder = writer_.builder;
    const int halves = itemsize(dtype) / 4;
    const Value zero = writer_.integer(0, DType::UInt64);
    Value bits = zero;
    for (int half = 0; half < halves; ++half) {
      const Value seen = builder.variable(zero);
      builder.begin_loop();
      const Value word =
          builder.atomic(ir::AtomicKind::Or, board_.id, 1 + entry * halves + half, zero, mask);
      builder.assign(seen, word);
      builder.exit_if(~builder.any(mask & (word == 0)));
      builder.end();
      bits = bits | (builder.read(seen) >> 32) << (32 * half);
    }
    return {dtype, bitcast(convert(bits, unsigned_type(4 * halves)), dtype)};
  }

  KernelWriter& writer_;
  GroupOps& group_;
  Buffer board_;
};

using Pack = std::array<Number, kPack>;

/// Elements in each vector access of a pack; 1 if the array allows none.
int vector_width(const Array& array) {
  const int width = std::min(kPack, fusion::kVectorBytes / itemsize(array.dtype()));
  const bool aligned = array.offset() % fusion::kVectorBytes == 0 && array.shape()[1] % kPack == 0;
  return aligned && !is_complex(array.dtype()) ? width : 1;
}

/// `left` counts the elements of the row from `index` on.
Pack load_pack(const Buffer& buffer, Value index, Value left, int width) {
  Pack pack;
  for (int i = 0; i < kPack; ++i) {
    if (width == 1) {
      pack[i] = buffer.load(index + i, left > i);
      continue;
    }
    const Value element =
        buffer.builder->load_vector(buffer.id, index + (i - i % width), width, left > 0)[i % width];
    pack[i] = {buffer.dtype, ir::from_memory(element, buffer.dtype)};
  }
  return pack;
}

void store_pack(const Buffer& buffer, Value index, Value left, int width, const Pack& pack) {
  std::vector<Value> elements;
  for (int i = 0; i < kPack; ++i) {
    if (width == 1) {
      buffer.store(index + i, pack[i], left > i);
      continue;
    }
    elements.push_back(ir::to_memory(pack[i].re, buffer.dtype));
    if (std::ssize(elements) < width) continue;
    buffer.builder->store_vector(buffer.id, index + (i + 1 - width), elements, left > 0);
    elements.clear();
  }
}

struct Tiling {
  Op op;
  /// Packs that each item takes.
  int packs;
  std::int64_t tiles;
  int levels = 0;
};

/// With a `board`, each tile looks back for the total before it. Otherwise a tile joins the carry
/// of the tile before, or with `totals` stores only its own total.
void run_tiles(const Tiling& tiling, const Array& x, const Array& result,
               const std::optional<Array>& carries, const std::optional<Array>& board,
               bool totals) {
  const Op op = tiling.op;
  const int in_width = vector_width(x);
  const int out_width = totals ? 1 : vector_width(result);
  const std::int64_t groups = x.shape()[0] * tiling.tiles;
  const Launch launch{
      .name = "scan_tiles",
      .variant = {static_cast<int>(op), tiling.packs, tiling.levels, totals, in_width, out_width},
      .arrays = {x, result, carries, board},
      .words = {x.shape()[1], tiling.tiles, groups},
      .form = Form::Groups,
      .count = groups};
  run(launch, [&](KernelWriter& writer) {
    const auto [in, out, carried, posted] = writer.arrays<4>();
    const auto [length, tiles, all_tiles] = writer.words<3>();
    writer.builder.kernel().wanted_groups = 3;
    GroupOps group(writer);
    LookBack look_back(writer, group, posted);
    const Value number = posted ? look_back.take_tile() : writer.builder.group_id(DType::Int64);
    const Value row = small_quotient(number, tiles);
    const Value tile = number - row * tiles;
    const Value within = (group.sub_group * (tiling.packs * kSubGroupSize) + group.member) * kPack;
    const Value begin = tile * (group.size * tiling.packs * kPack) + convert(within, DType::Int64);
    const Value start = row * length + begin;
    const Value left = convert(min(length - begin, 1 << 30), DType::Int32);

    std::vector<Pack> packs(tiling.packs);
    for (int i = 0; i < tiling.packs; ++i)
      packs[i] = load_pack(in, start + i * kSubGroupSize * kPack, left - i * kSubGroupSize * kPack,
                           in_width);
    // For each pack, the total of the sub-group's elements before it.
    std::vector<Number> leads;
    Number reach{};
    for (Pack& pack : packs) {
      for (int i = 0; i < kPack; ++i) {
        pack[i] = cast(pack[i], out.dtype);
        if (i > 0) pack[i] = join(op, pack[i - 1], pack[i]);
      }
      Number running = group.scan_sub_group(op, pack.back());
      if (!leads.empty()) running = join(op, reach, running);
      const Number below = group.shuffle(running, group.member - 1);
      leads.push_back(leads.empty() ? below : select(group.member > 0, below, reach));
      // In the first member, the shuffle has wrapped around and fetched the last member's total.
      reach = group.shuffle(below, group.member.like(0));
    }
    const auto [earlier, total] = group.join_sub_groups(op, reach);
    if (totals) return out.store(number, total, group.item == 0);

    Number lead = earlier;
    Value led = group.sub_group > 0;
    if (posted || carried) {
      const Number carry =
          posted ? look_back.before(op, total, number - tile, tile, all_tiles, tiling.levels)
                 : carried.load(number - 1, tile > 0);
      lead = select(tile > 0, select(led, join(op, carry, lead), carry), lead);
      led = led | (tile > 0);
    }
    for (int i = 0; i < tiling.packs; ++i) {
      Number base = select(led, join(op, lead, leads[i]), leads[i]);
      if (i == 0) base = select(group.member > 0, base, lead);
      const Value based = i == 0 ? led | (group.member > 0) : Value{};
      for (Number& element : packs[i]) element = select(based, join(op, base, element), element);
      store_pack(out, start + i * kSubGroupSize * kPack, left - i * kSubGroupSize * kPack,
                 out_width, packs[i]);
    }
  });
}

}  // namespace

Array scan_tiles(Op op, const Array& x, DType dtype) {
  const device::Target target = target_of(x);
  const std::int64_t rows = x.shape()[0];
  const std::int64_t length = x.shape()[1];
  const int narrow = fusion::group_size(target) * kPack;
  const bool cheap = cost(fusion::Term::Kind::Apply, op, dtype) == 1;
  const bool wide = target.shuffles && cheap && length > 16 * narrow;
  // Large tiles keep many loads in flight while other groups wait for totals.
  Tiling tiling{op, !wide ? 1 : itemsize(dtype) == 8 ? 6 : 12, 0};
  tiling.tiles = ceil_div(length, std::int64_t{narrow} * tiling.packs);

  Array result = scratch(x, x.shape(), dtype);
  std::optional<Array> carries;
  std::optional<Array> board;
  // Only where running groups are sure to make progress may one wait for others.
  if (wide && itemsize(dtype) >= 4) {
    tiling.levels = LookBack::levels(tiling.tiles);
    board = zeros({LookBack::board_size(rows * tiling.tiles, tiling.levels, dtype)},
                  {.dtype = DType::UInt64, .device = x.device()});
  } else if (tiling.tiles > 1) {
    const Array totals = scratch(x, {rows, tiling.tiles, 1}, dtype);
    run_tiles(tiling, x, totals, {}, {}, true);
    carries = scan(op, totals, dtype);
  }
  run_tiles(tiling, x, result, carries, board, false);
  return result;
}

}  // namespace striate::primitives
