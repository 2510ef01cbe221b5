#include "fusion/dependence.h"

namespace striate::fusion {

Dependences::Dependences(const Tape& tape, std::vector<int> cuts)
    : tape_(tape),
      cuts_(std::move(cuts)),
      writes_(tape.storages.size()),
      survives_(tape.nodes.size()) {
  for (int time = 0; time < std::ssize(tape.nodes); ++time) {
    writes_[tape.views[tape.nodes[time].output].storage].push_back(time);
  }
  std::vector<bool> overwritten(tape.views.size());
  for (std::size_t storage = 0; storage < writes_.size(); ++storage) {
    if (!tape.storages[storage].live) continue;
    for (auto time = writes_[storage].rbegin(); time != writes_[storage].rend(); ++time) {
      const int view = tape.nodes[*time].output;
      survives_[*time] = !overwritten[view];
      overwritten[view] = true;
      if (tape.whole(view)) break;
    }
  }
}

int Dependences::producer(int view, int time) const {
  const std::vector<int>& writes = writes_[tape_.views[view].storage];
  for (auto write = std::lower_bound(writes.begin(), writes.end(), time);
       write != writes.begin();) {
    --write;
    if (tape_.overlap(tape_.nodes[*write].output, view)) return *write;
  }
  return -1;
}

std::vector<int> Dependences::sources(int view, int time) const {
  std::vector<int> result;
  for (int write = producer(view, time); write >= 0; write = producer(view, write)) {
    result.push_back(write);
    if (covers(tape_.nodes[write].output, view)) break;
  }
  return result;
}

bool Dependences::defines(int node) const {
  const int view = tape_.nodes[node].output;
  const int storage = tape_.views[view].storage;
  return !tape_.storages[storage].resident && writes_[storage][0] == node && tape_.whole(view);
}

}  // namespace striate::fusion
