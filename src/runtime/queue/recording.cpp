#include "runtime/queue/recording.h"

#include "runtime/errors/deferred_errors.h"

namespace striate::runtime {

using fusion::Input;
using fusion::Node;

Source Source::of_integer(std::int64_t value) {
  return {Input::Kind::Constant,
          DType::Int64,
          nullptr,
          {to_constant(value, DType::Int64), DType::Int64}};
}

int Recording::find(const Storage& storage) const {
  if (storage.tapes == 0) return -1;
  if (storage.slot < std::ssize(storages) && storages[storage.slot].get() == &storage)
    return storage.slot;
  const auto found = std::find_if(storages.begin(), storages.end(),
                                  [&](const auto& held) { return held.get() == &storage; });
  return found != storages.end() ? static_cast<int>(found - storages.begin()) : -1;
}

bool Recording::writes(const Storage& storage) const {
  const int slot = find(storage);
  return slot >= 0 && tape.storages[slot].written;
}

int Recording::add_storage(const std::shared_ptr<Storage>& storage) {
  int slot = find(*storage);
  if (slot < 0) {
    slot = static_cast<int>(storages.size());
    storages.push_back(storage);
    tape.storages.push_back({.bytes = storage->bytes});
    ++storage->tapes;
  }
  return storage->slot = slot;
}

void Recording::keep_storages(std::size_t count) {
  for (; storages.size() > count; storages.pop_back()) --storages.back()->tapes;
}

int Recording::add_view(const Array& array) {
  return tape.add_view(add_storage(array.storage()), array.layout(), array.dtype(), array.offset());
}

int Recording::add_constant(const fusion::TypedConstant& constant) {
  tape.constants.push_back(constant);
  return static_cast<int>(tape.constants.size()) - 1;
}

void Recording::add_node(const Node& node, Role role) {
  tape.storages[tape.views[node.output].storage].written = true;
  roles.at(tape.nodes.size()) = role;
  tape.nodes.push_back(node);
}

void Recording::append(Node node, std::span<const Source> sources, const Array& output,
                       const fusion::FunctionRef* function) {
  Storage& written = *output.storage();
  const bool is_result = written.is_result();
  bool reads_itself = false;
  for (const Source& source : sources) {
    if (source.array == nullptr) continue;
    const Storage& read = *source.array->storage();
    reads_itself |= &read == &written;
    if (read.has_checks.load(std::memory_order_relaxed))
      inherit_pending_checks(written, is_result, read);
  }
  written.count_write();
  if (function != nullptr) node.axes = tape.add_function(*function);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    const int id = source.array != nullptr                ? add_view(*source.array)
                   : source.kind == Input::Kind::Constant ? add_constant(source.constant)
                                                          : 0;
    node.inputs[i] = {source.kind, source.type, static_cast<std::int16_t>(id)};
  }
  node.output = add_view(output);
  // A store to every element makes the old contents, and their pending checks, irrelevant.
  const bool renews =
      written.pending_checks && !is_result && !reads_itself && tape.whole(node.output);
  if (renews) demote_to_store_checks(written);
  add_node(node, is_result ? Role::Result : renews ? Role::Renewal : Role::Store);
}

Recording Recording::split(int first) {
  Recording rest;
  const auto move_view = [&](int id) {
    const fusion::View& view = tape.views[id];
    return rest.tape.add_view(rest.add_storage(storages[view.storage]), tape.layouts[view.layout],
                              view.dtype, view.offset);
  };
  for (std::size_t time = first; time < tape.nodes.size(); ++time) {
    Node node = tape.nodes[time];
    for (Input& input : node.inputs) {
      if (input.kind == Input::Kind::None) break;
      if (input.has_view()) input.id = static_cast<std::int16_t>(move_view(input.id));
      if (input.kind != Input::Kind::Constant) continue;
      input.id = static_cast<std::int16_t>(rest.add_constant(tape.constants[input.id]));
    }
    node.output = move_view(node.output);
    if (node.kind == Node::Kind::Call)
      node.axes = rest.tape.add_function(tape.functions[node.axes]);
    rest.add_node(node, roles[time]);
  }
  tape.truncate(first);
  keep_storages(tape.storages.size());
  return rest;
}

void Recording::clear() {
  tape.clear();
  keep_storages(0);
}

Recording::Dropped Recording::dropped() const {
  Dropped total;
  for (const std::shared_ptr<Storage>& storage : storages) {
    if (!(storage->block || storage->owner) || storage.use_count() > 1) continue;
    ++total.count;
    total.bytes += storage->bytes;
  }
  return total;
}

void Recording::update_facts() {
  for (std::size_t i = 0; i < storages.size(); ++i) {
    tape.storages[i].resident = storages[i]->memory != nullptr;
    tape.storages[i].live = storages[i].use_count() > 1 || storages[i]->owner != nullptr;
  }
}

}  // namespace striate::runtime
