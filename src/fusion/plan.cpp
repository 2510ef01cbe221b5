// The steps from a tape to a plan, in the order in which they run. `generate` (fusion/spec.h) then
// turns each launch's `Spec` into IR, and ir/lower.cpp goes on from there.

#include "fusion/plan.h"

#include "fusion/banding.h"
#include "fusion/dependence.h"
#include "fusion/grouping.h"
#include "fusion/placement.h"
#include "fusion/specialise.h"
#include "fusion/statement.h"

namespace striate::fusion {

Plan make_plan(const Tape& tape, const device::Target& target) {
  // Nothing fuses across a cut. There are none unless a draft has needed too much memory.
  std::vector<int> cuts;
  while (true) {
    // Find the writes that each read sees, and those that outlive the tape.
    const Dependences dependences(tape, cuts);

    // Compute values where they are read, if that is cheap. The other nodes become loop nests.
    std::vector<bool> inlinable = find_inlinable(tape, dependences, target);
    const std::vector<Statement> statements =
        build_statements(tape, dependences, std::move(inlinable), target);

    // Merge the nests that run over the same elements, into one for each kernel.
    const std::vector<Group> groups = group_statements(tape, dependences, statements, target);

    // Choose each group's schedule, and separate the kernel's structure from the launch's numbers.
    Draft draft{tape.storages};
    for (const Group& group : groups) {
      Specialised work = specialise(group, tape, target, static_cast<int>(draft.storages.size()));
      if (work.scratch_bytes > 0)
        draft.storages.push_back({.bytes = work.scratch_bytes, .live = false});
      std::ranges::move(work.launches, std::back_inserter(draft.launches));
      draft.stages.resize(draft.launches.size(), dependences.stage(group.node));
    }

    // Start again with more cuts if the draft holds too much at once.
    if (add_cuts(cuts, draft, tape)) continue;

    // Let temporaries share memory.
    Plan plan{assign_blocks(draft), std::move(draft.launches)};

    // Let launches over the same large arrays share one trip to memory.
    if (!target.simt) choose_bands(plan, tape);
    return plan;
  }
}

}  // namespace striate::fusion
