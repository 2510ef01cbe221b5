#include "fusion/cuts.h"

#include <tuple>

namespace striate::fusion {

EagerMemory::EagerMemory(const Tape& tape) : crossing_(tape.nodes.size() + 2) {
  const int count = static_cast<int>(tape.nodes.size());
  // A storage crosses every cut between its first write and its last read.
  std::vector<int> first_write(tape.storages.size(), count);
  std::vector<int> last_read(tape.storages.size(), 0);
  for (int time = 0; time < count; ++time) {
    int& first = first_write[tape.views[tape.nodes[time].output].storage];
    first = std::min(first, time);
    for (const Input& input : tape.nodes[time].inputs) {
      if (input.kind == Input::Kind::None) break;
      if (input.has_view()) last_read[tape.views[input.id].storage] = time;
    }
  }
  std::vector<double> made(count + 1);
  for (std::size_t storage = 0; storage < tape.storages.size(); ++storage) {
    const StorageFacts& facts = tape.storages[storage];
    const int end = facts.live ? count : last_read[storage];
    if (facts.resident || first_write[storage] >= end) continue;
    const auto bytes = static_cast<double>(facts.bytes);
    made[first_write[storage]] += bytes;
    crossing_[first_write[storage] + 1] += bytes;
    crossing_[end + 1] -= bytes;
  }
  for (int cut = 1; cut <= count; ++cut) {
    peak_ = std::max(peak_, crossing_[cut - 1] + made[cut - 1]);
    crossing_[cut] += crossing_[cut - 1];
  }
}

int EagerMemory::cut_between(int begin, int end) const {
  const int margin = std::max((end - begin) / 4, 1);
  const auto rank = [&](int cut) {
    return std::pair(crossing_[cut], std::abs(2 * cut - begin - end));
  };
  int best = begin + margin;
  for (int cut = best + 1; cut <= end - margin; ++cut) {
    if (rank(cut) < rank(best)) best = cut;
  }
  return best;
}

int choose_cut(const Tape& tape) {
  const int count = static_cast<int>(tape.nodes.size());
  const EagerMemory memory(tape);
  // Ties are broken by the operations before the cut, so that each pass of a loop picks the same
  // place.
  const auto flavour = [&](int cut) {
    std::uint64_t code = 0;
    for (int back = 1; back <= 8; ++back) {
      const Node& node = tape.nodes[cut - back];
      code = code << 8 | (node.kind == Node::Kind::Apply ? static_cast<unsigned>(node.op) + 1 : 0);
    }
    return code;
  };
  std::tuple<double, std::uint64_t, int> best{std::numeric_limits<double>::infinity(), 0, 0};
  for (int cut = count / 2; cut <= count; ++cut) {
    if (memory.crossing(cut) <= std::get<0>(best))
      best = std::min(best, {memory.crossing(cut), flavour(cut), -cut});
  }
  return -std::get<2>(best);
}

}  // namespace striate::fusion
