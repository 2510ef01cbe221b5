// Kernels whose items wait for each other, on a device that gives no forward progress. There a wait
// that cannot end is a fault. Where items take turns, `ir::lower` makes the kernel resumable
// instead.

#include "ir/lower.h"
#include "ir/passes/waits.h"
#include "kernels/tracer/state.h"

namespace striate::trace {
namespace {

using ir::Code;

/// The turns after which a wait is a fault: some seconds of spinning.
constexpr int kLongestWait = 1 << 28;
/// How often an item asks whether another has given up already.
constexpr int kTurnsPerLook = 1 << 12;

/// Whether a poll adds to a counter. A loop that takes work from a queue does so, and may rightly
/// run for any length of time.
bool counts(const ir::Kernel& kernel, ir::Id poll) {
  const ir::Instruction& atomic = kernel[poll];
  if (atomic.code != Code::Atomic || atomic.atomic != ir::AtomicKind::Add) return false;
  const ir::Instruction& step = kernel[atomic.operands[2]];
  return step.code != Code::Constant || step.attribute != 0;
}

}  // namespace

void State::watch_loop(Value turns) {
  const Value turn = builder.read(turns) + 1;
  builder.assign(turns, turn);
  const Value gives_up = builder.variable(builder.constant(DType::Bool, 0));
  builder.when((turn & (kTurnsPerLook - 1)) == 0, [&] {
    report(turn == kLongestWait,
           {Sender::Kind::Value, place(),
            "this loop waits for an item that the OpenCL device does not run meanwhile. Use a "
            "barrier or two launches, or the cpu or cuda device"});
    builder.assign(gives_up, has_faulted());
  });
  builder.exit_if(builder.read(gives_up));
}

void State::find_loops_to_watch(const ir::Kernel& traced) {
  if (setting.target.forward_progress != device::ForwardProgress::None || signals_host ||
      open_ended_loops.empty())
    return;
  // Dead code must not make a loop look like a wait.
  const ir::Kernel kernel = ir::lower(traced).kernel;
  for (const auto& [loop, polls] : ir::find_waits(kernel, signals)) {
    const auto number = open_ended_loops.find(loop);
    // An item cannot leave a loop with a barrier by itself.
    if (number == open_ended_loops.end() || reaches(kernel, kernel[loop].body, Code::Barrier) ||
        std::ranges::all_of(polls, [&](ir::Id poll) { return counts(kernel, poll); })) {
      continue;
    }
    facts.changed |= facts.watched.insert(number->second).second;
  }
}

}  // namespace striate::trace
