#include "loops/offload/kernels.h"

#include <algorithm>

#include "ir/scalar/number.h"
#include "loops/ir/services.h"
#include "loops/passes/plan.h"

namespace striate::loops {
namespace {

/// A loop that takes more turns in one item fails, and so goes to the host, where Ctrl-C ends it.
constexpr std::int64_t kFuel = 1 << 24;

/// A kernel cannot poll.
void limit_endless_loops(Program& program, Body& body) {
  Body result;
  const Writer writer(program, result, 0);
  for (Stmt& each : body) {
    if (each.is == Is::Poll) continue;
    const bool is_endless = may_be_endless(each);
    limit_endless_loops(program, each.body);
    limit_endless_loops(program, each.orelse);
    if (is_endless) {
      const int fuel = writer.declare(program.pool.integer(kFuel));
      Body turn;
      const Writer inside(program, turn, 0);
      const Expr left = inside.read(fuel, {0, kFuel});
      inside.emit(make_failure_unless(less(like(left, 0), left)));
      inside.assign(fuel, left - 1);
      each.body.insert(each.body.begin(), turn.begin(), turn.end());
    }
    writer.emit(std::move(each));
  }
  body = std::move(result);
}

/// Gives each access a buffer, and an index into it. Returns the anchors of the passed buffers.
Exprs bind_buffers(const Program& program, DeviceKernel& kernel, const Symbols& own) {
  using Key = std::pair<Expr, DType>;
  std::vector<Key> passed;
  std::vector<Key> local;
  const auto is_local = [&](Expr array) { return program.roots(array).empty(); };
  const auto key_of = [&](Expr array) {
    return Key(is_local(array) ? array : anchor_of(array, own), ir::memory_type(array->dtype));
  };
  walk(kernel.body, [&](const Stmt& each) {
    if (!each.is_access()) return;
    const Expr array = each.operands[0][0];
    std::vector<Key>& keys = is_local(array) ? local : passed;
    if (std::ranges::count(keys, key_of(array)) == 0) keys.push_back(key_of(array));
    if (each.is == Is::Store && program.roots(array).contains(report::kRoot))
      kernel.results.push_back(static_cast<int>(each.operands[0][1]->number));
  });
  Exprs anchors;
  for (const auto& [anchor, type] : passed) {
    anchors.push_back(anchor);
    kernel.buffers.push_back({type});
  }
  for (const auto& [array, type] : local)
    kernel.buffers.push_back({type, extent(array, 0)->number * ir::part_count(array->dtype)});

  walk_mutable(kernel.body, [&](Stmt& each) {
    if (!each.is_access()) return;
    const Expr array = each.operands[0][0];
    const Key key = key_of(array);
    Expr index = address(each.operands[0]);
    std::ptrdiff_t buffer = std::ranges::find(passed, key) - passed.begin();
    if (is_local(array)) {
      buffer += std::ranges::find(local, key) - local.begin();
    } else {
      index = index - key.first;
    }
    each.operands[0] = element(build(Kind::Array, array->dtype, {index}, buffer), {});
  });
  return anchors;
}

/// The host computes what is the same in all items, except sums and products, which are cheaper
/// than their arguments.
Exprs arguments_of(const Body& body, const Symbols& own) {
  Exprs arguments;
  Symbols seen;
  const std::function<void(Expr)> visit = [&](Expr x) {
    if (x->kind == Kind::Constant || !seen.insert(x).second) return;
    const bool is_cheap = x->kind == Kind::Sum || x->kind == Kind::Product ||
                          x->kind == Kind::Array || x->kind == Kind::Element;
    if (!is_cheap && !mentions(x, own)) return arguments.push_back(x);
    std::ranges::for_each(x->operands, visit);
  };
  walk(body, [&](const Stmt& each) { std::ranges::for_each(each.operands, visit); });
  return arguments;
}

}  // namespace

Expr anchor_of(Expr array, const Symbols& own) {
  const Expr offset = array[0];
  if (!mentions(offset, own)) return offset;
  // A view's offset is that of an input or an allocation, plus numbers of a smaller range.
  Exprs bases = atoms(offset);
  std::erase_if(bases, [](Expr atom) { return !atom->range.contains(kOffsets); });
  const bool is_clear =
      bases.size() == 1 && !mentions(bases[0], own) && is(split(offset, bases[0]).factor, 1);
  return is_clear ? bases[0] : Expr();
}

Stmt add_kernel(Program& program, Grid grid) {
  limit_endless_loops(program, grid.body);
  Symbols own = defined_in(grid.body);
  own.insert({grid.group, grid.item});
  DeviceKernel kernel{grid.size, grid.group, grid.item, std::move(grid.body)};
  const Exprs anchors = bind_buffers(program, kernel, own);
  kernel.arguments = arguments_of(kernel.body, own);
  kernel.may_fail = has(kernel.body, Is::Check) || has(kernel.body, Is::Return);

  std::int64_t words =
      report::kFlagArguments + (1 + std::ssize(anchors)) * program.words_per_buffer;
  for (const Expr x : kernel.arguments) words += ir::part_count(x->dtype);
  if (words > program.argument_words) throw Unsupported("a kernel has too many arguments");

  Exprs operands{program.pool.integer(std::ssize(program.kernels)), grid.groups, grid.work,
                 grid.depth};
  operands.insert(operands.end(), anchors.begin(), anchors.end());
  operands.insert(operands.end(), kernel.arguments.begin(), kernel.arguments.end());
  program.kernels.push_back(std::move(kernel));
  return make_service(Service::Offload, std::move(operands));
}

}  // namespace striate::loops
