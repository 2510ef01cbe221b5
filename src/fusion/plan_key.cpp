#include "fusion/plan.h"
#include "fusion/specialise.h"

namespace striate::fusion {

Digest plan_key(const Tape& tape, const device::Target& target) {
  std::vector<std::int64_t> words;
  words.reserve(2 * (tape.storages.size() + tape.views.size()) + tape.constants.size() + 64);
  for (const std::size_t count : {tape.nodes.size(), tape.views.size(), tape.layouts.size()}) {
    words.push_back(static_cast<std::int64_t>(count));
  }
  for (const LayoutRef& layout : tape.layouts) {
    words.push_back(static_cast<std::int64_t>(layout->digest().low));
    words.push_back(static_cast<std::int64_t>(layout->digest().high));
  }
  words.push_back(std::ssize(tape.functions));
  for (const FunctionRef& function : tape.functions)
    words.push_back(static_cast<std::int64_t>(function->serial));
  for (const TypedConstant& constant : tape.constants) {
    words.push_back(static_cast<int>(constant.dtype));
  }
  for (int id = 0; id < std::ssize(tape.views); ++id) {
    const View& view = tape.views[id];
    const StorageFacts& facts = tape.storages[view.storage];
    // A resident storage's size matters only for whether a view covers the whole storage.
    words.push_back(std::int64_t{view.storage} << 32 | view.layout << 16 |
                    static_cast<int>(view.dtype) << 8 | int{tape.whole(id)} << 2 |
                    int{facts.resident} << 1 | int{facts.live});
    if (facts.resident) {
      words.push_back(std::int64_t{tape.anchor(id)} * kVectorBytes +
                      (target.simt ? view.offset % kVectorBytes : 0));
    } else {
      words.push_back(view.offset);
      words.push_back(facts.bytes);
    }
  }
  std::vector<bool> seen(tape.views.size());
  for (const Node& node : tape.nodes) {
    const StorageFacts& facts = tape.storages[tape.views[node.output].storage];
    if (!facts.resident || seen[node.output]) continue;
    seen[node.output] = true;
    for (int other = facts.last_view; other >= 0; other = tape.views[other].previous) {
      if (tape.overlap(node.output, other)) words.push_back(other);
    }
    words.push_back(-1);
  }
  Hasher hasher;
  hasher.add_each(target.simt, target.saturating_groups, target.max_group_size, target.local_bytes,
                  target.argument_words, target.words_per_buffer, target.shuffles);
  hasher.add(words.data(), words.size());
  hasher.add(tape.nodes.data(), tape.nodes.size());
  return hasher.digest();
}

}  // namespace striate::fusion
