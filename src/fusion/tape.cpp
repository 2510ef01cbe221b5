#include "fusion/tape.h"

#include <atomic>

namespace striate::fusion {

FunctionRef make_function(ir::Kernel body, int width) {
  static std::atomic<std::uint64_t> serial = 0;
  const bool has_loops =
      reaches(body, body.body, ir::Code::Loop) || reaches(body, body.body, ir::Code::For);
  return std::make_shared<const Function>(Function{++serial, std::move(body), width, has_loops});
}

int Tape::add_layout(const LayoutRef& layout) {
  const auto is_same = [&](int id) { return layouts[id]->digest() == layout->digest(); };
  std::int16_t& hint = hints_[layout->digest().low % hints_.size()];
  if (hint < std::ssize(layouts) && is_same(hint)) return hint;
  int id = static_cast<int>(layouts.size()) - 1;
  while (id >= 0 && !is_same(id)) --id;
  if (id < 0) {
    id = static_cast<int>(layouts.size());
    layouts.push_back(layout);
  }
  return hint = static_cast<std::int16_t>(id);
}

int Tape::add_view(int storage, const LayoutRef& layout, DType dtype, std::int64_t offset) {
  const std::size_t known_layouts = layouts.size();
  const int layout_id = add_layout(layout);
  StorageFacts& facts = storages[storage];
  // A loop that works its way through an array would otherwise search all its earlier views.
  const bool is_new = layouts.size() > known_layouts || offset < facts.least_offset ||
                      offset > facts.greatest_offset;
  for (int id = is_new ? -1 : facts.last_view; id >= 0; id = views[id].previous) {
    const View& view = views[id];
    if (view.offset == offset && view.layout == layout_id && view.dtype == dtype) return id;
  }
  facts.least_offset = std::min(facts.least_offset, offset);
  facts.greatest_offset = std::max(facts.greatest_offset, offset);
  views.push_back({storage, layout_id, dtype, offset, facts.last_view});
  return facts.last_view = static_cast<int>(views.size()) - 1;
}

int Tape::add_function(const FunctionRef& function) {
  const auto found = std::find(functions.begin(), functions.end(), function);
  if (found != functions.end()) return static_cast<int>(found - functions.begin());
  functions.push_back(function);
  return static_cast<int>(functions.size()) - 1;
}

void Tape::truncate(int count) {
  nodes.resize(count);
  int view_count = 0;
  int constant_count = 0;
  for (const Node& node : nodes) {
    view_count = std::max(view_count, node.output + 1);
    for (const Input& input : node.inputs) {
      if (input.kind == Input::Kind::None) break;
      if (input.has_view()) view_count = std::max(view_count, input.id + 1);
      if (input.kind == Input::Kind::Constant) constant_count = input.id + 1;
    }
  }
  constants.resize(constant_count);
  for (; std::ssize(views) > view_count; views.pop_back()) {
    storages[views.back().storage].last_view = views.back().previous;
  }
  while (!storages.empty() && storages.back().last_view < 0) storages.pop_back();
  int layout_count = 0;
  for (const View& view : views) layout_count = std::max(layout_count, view.layout + 1);
  layouts.resize(layout_count);
}

void Tape::clear() {
  nodes.clear();
  views.clear();
  layouts.clear();
  storages.clear();
  constants.clear();
  functions.clear();
}

int Tape::anchor(int view) const {
  int first = view;
  for (int id = views[view].previous; id >= 0; id = views[id].previous) {
    if (views[id].offset == views[view].offset) first = id;
  }
  return first;
}

}  // namespace striate::fusion
