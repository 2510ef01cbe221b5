#include "fusion/steps.h"

#include <bit>
#include <cstring>
#include <utility>

#include "fusion/strategy.h"
#include "ir/scalar/number.h"

namespace striate::fusion {
namespace {

/// One group takes about as long over this many elements as a launch takes.
constexpr std::int64_t kMostElements = 1 << 14;
static_assert(kMostElements <= kWholeRow);
constexpr std::int64_t kLargestTemporary = 16 * kMostElements;
/// Offsets within a view are computed in 32 bits.
constexpr std::int64_t kWidestView = std::int64_t{1} << 29;
constexpr int kLeastTemporary = 16;

/// The nodes whose results can be seen, last first.
std::vector<int> needed_nodes(const Tape& tape) {
  std::vector<char> wanted(tape.storages.size());
  for (std::size_t id = 0; id < wanted.size(); ++id) wanted[id] = tape.storages[id].live ? 1 : 0;
  std::vector<int> needed;
  needed.reserve(tape.nodes.size());
  for (int time = static_cast<int>(tape.nodes.size()) - 1; time >= 0; --time) {
    if (wanted[tape.views[tape.nodes[time].output].storage] == 0) continue;
    needed.push_back(time);
    for_each_read(tape.nodes[time], [&](int view) { wanted[tape.views[view].storage] = 1; });
  }
  return needed;
}

/// The view of each of a step's operands, or -1.
using Views = std::array<int, 1 + kStepInputs>;

Views views_of(const Node& node) {
  Views views{node.output};
  for (int i = 0; i < kStepInputs; ++i) {
    const Input::Kind kind = node.inputs[i].kind;
    views[1 + i] = kind == Input::Kind::View || kind == Input::Kind::Table ? node.inputs[i].id : -1;
  }
  return views;
}

std::optional<StepForm> form_of(const Tape& tape, const Node& node) {
  if (node.kind == Node::Kind::Call || node.kind == Node::Kind::Search ||
      node.inputs[kStepInputs].kind != Input::Kind::None)
    return {};
  StepForm form{node.kind, node.op, node.reduction, node.result, tape.views[node.output].dtype};
  for (int i = 0; i < kStepInputs; ++i) {
    const auto [kind, type, id] = node.inputs[i];
    if (kind == Input::Kind::Position) return {};
    if (kind == Input::Kind::None || kind == Input::Kind::Reach) break;
    const DType dtype =
        kind == Input::Kind::Constant ? tape.constants[id].dtype : tape.views[id].dtype;
    form.inputs[i] = {kind, dtype, type};
  }
  return form;
}

/// Fills in the step's extents and strides, if the views can be walked as one matrix.
bool lay_out(Step& step, const Tape& tape, const Views& views, const Shape& shape) {
  struct Axis {
    std::int64_t extent = 1;
    std::array<std::int64_t, 1 + kStepInputs> strides = {};
  };
  std::array<Axis, 2> axes;
  int used = 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    Axis next{shape[axis]};
    bool continues = used > 0;
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (views[i] < 0) continue;
      const Layout& layout = tape.layout(views[i]);
      if (layout.high() - layout.low() >= kWidestView) return false;
      next.strides[i] = layout.shape()[axis] > 1 ? layout.strides()[axis] : 0;
      continues = continues && next.strides[i] == axes[used - 1].strides[i] * axes[used - 1].extent;
    }
    if (continues) {
      axes[used - 1].extent *= next.extent;
    } else if (used < std::ssize(axes)) {
      axes[used++] = next;
    } else {
      return false;
    }
  }
  step.count = static_cast<std::uint32_t>(axes[0].extent * axes[1].extent);
  step.columns = axes[0].extent;
  for (std::size_t i = 0; i < views.size(); ++i) {
    step.operands[i].second = static_cast<std::uint32_t>(axes[0].strides[i]) |
                              static_cast<std::uint64_t>(axes[1].strides[i]) << 32;
  }
  return true;
}

bool add_step(StepList& list, const Tape& tape, int time, const device::Target& target) {
  const Node& node = tape.nodes[time];
  const Layout& layout = domain(tape, node);
  const std::optional<StepForm> form = form_of(tape, node);
  const Views views = views_of(node);
  Step& step = list.steps.emplace_back(Step{.form = 0, .count = 1, .columns = 1, .operands = {}});
  if (!form || (layout.size() > 1 && !lay_out(step, tape, views, layout.shape()))) return false;
  if (node.kind == Node::Kind::Reduce) {
    // A row's elements are in C order, as they must be in the plan's reduction too.
    if (tape.layout(node.output).size() > 1 || step.columns != step.count ||
        (layout.ndim() > 1 && !std::ranges::is_sorted(nesting(tape, node))))
      return false;
    step.columns = row_team(step.count, target);
  }
  for (int i = 0; i < kStepInputs; ++i) {
    if (node.inputs[i].kind != Input::Kind::Constant) continue;
    const Constant& value = tape.constants[node.inputs[i].id].value;
    step.operands[1 + i] = {value.re, value.im};
  }
  const auto known = std::ranges::find_if(list.forms, [&](const StepForm& other) {
    return std::memcmp(&other, &*form, sizeof other) == 0;
  });
  step.form = static_cast<std::uint32_t>(known - list.forms.begin());
  if (known == list.forms.end()) list.forms.push_back(*form);
  list.nodes.push_back(time);
  const bool costly = step.count > 1 && cost(term_kind(node), node.op, node.result) >= kMathCost;
  list.work += layout.size() * (costly ? 4 : 1);
  return true;
}

/// Temporaries whose lifetimes do not overlap share memory, which keeps them in the group's cache.
bool place_storages(StepList& list, const Tape& tape) {
  const auto for_each_storage = [&](int time, const auto& visit) {
    visit(tape.views[tape.nodes[time].output].storage);
    for_each_read(tape.nodes[time], [&](int view) { visit(tape.views[view].storage); });
  };
  std::vector<int> last_use(tape.storages.size(), -1);
  for (const int time : list.nodes) for_each_storage(time, [&](int id) { last_use[id] = time; });

  const auto size_class = [&](int id) {
    return std::bit_width<std::uint64_t>(
        std::max<std::int64_t>(tape.storages[id].bytes, kLeastTemporary) - 1);
  };
  std::array<std::vector<std::int64_t>, std::bit_width<std::uint64_t>(kLargestTemporary)> vacant;
  std::int64_t end = 0;
  bool fits = true;
  list.homes.assign(tape.storages.size(), -1);
  list.scratch.assign(tape.storages.size(), -1);
  for (const int time : list.nodes) {
    for_each_storage(time, [&](int id) {
      const StorageFacts& facts = tape.storages[id];
      if (facts.resident || list.homes[id] >= 0 || list.scratch[id] >= 0) return;
      if (facts.live) {
        list.homes[id] = static_cast<int>(list.blocks.size());
        list.blocks.push_back(facts.bytes);
      } else if (facts.bytes > kLargestTemporary) {
        fits = false;
      } else if (std::vector<std::int64_t>& places = vacant[size_class(id)]; places.empty()) {
        list.scratch[id] = std::exchange(end, end + (std::int64_t{1} << size_class(id)));
      } else {
        list.scratch[id] = places.back();
        places.pop_back();
      }
    });
    for_each_storage(time, [&](int id) {
      if (list.scratch[id] < 0 || last_use[id] != time) return;
      vacant[size_class(id)].push_back(list.scratch[id]);
      last_use[id] = -1;
    });
  }
  if (end > 0) list.blocks.push_back(end);
  return fits;
}

}  // namespace

std::optional<StepList> list_steps(const Tape& tape, const device::Target& target) {
  const auto small = [&](const Node& node) { return domain(tape, node).size() <= kMostElements; };
  if (tape.nodes.size() > kMostSteps || !std::ranges::all_of(tape.nodes, small)) return {};
  const std::vector<int> needed = needed_nodes(tape);
  StepList list;
  list.steps.reserve(needed.size());
  list.nodes.reserve(needed.size());
  for (auto time = needed.rbegin(); time != needed.rend(); ++time) {
    if (!add_step(list, tape, *time, target)) return {};
  }
  if (list.steps.empty() || !place_storages(list, tape)) return {};
  return list;
}

std::int64_t bytes_moved(const StepList& list, const Tape& tape) {
  std::int64_t bytes = 0;
  for (const int time : list.nodes) {
    for (const int view : views_of(tape.nodes[time])) {
      if (view < 0) continue;
      const Layout& layout = tape.layout(view);
      const std::int64_t elements = std::min(layout.size(), layout.high() - layout.low() + 1);
      bytes += elements * itemsize(tape.views[view].dtype);
    }
  }
  return bytes;
}

void encode(const StepList& list, const Tape& tape, std::span<const StepForm> forms,
            std::span<const std::byte* const> starts, Step* destination) {
  std::vector<std::uint32_t> numbers;
  numbers.reserve(list.forms.size());
  for (const StepForm& form : list.forms)
    numbers.push_back(std::ranges::lower_bound(forms, form) - forms.begin());
  const auto base = reinterpret_cast<std::int64_t>(destination);
  for (std::size_t number = 0; number < list.steps.size(); ++number) {
    Step step = list.steps[number];
    step.form = numbers[step.form];
    const Views views = views_of(tape.nodes[list.nodes[number]]);
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (views[i] < 0) continue;
      const View& view = tape.views[views[i]];
      const auto address = reinterpret_cast<std::int64_t>(starts[view.storage]) + view.offset;
      step.operands[i].first =
          (address - base) >> std::countr_zero<unsigned>(itemsize(ir::memory_type(view.dtype)));
    }
    destination[number] = step;
  }
}

}  // namespace striate::fusion
