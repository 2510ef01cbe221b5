// The passes over the loop IR, in the order in which they run.

#include <fmt/core.h>

#include "ir/lower.h"
#include "loops/passes/passes.h"

namespace striate::loops {

void optimise(Program& program, int function) {
  Function& own = program.functions[function];
  Body& body = own.body;
  const bool dumps = ir::dumps_passes();
  const auto after = [&](std::string_view pass) {
    remove_dead_code(program, body);
    if (dumps) ir::dump_pass(fmt::format("{} of f{}", pass, function), to_string(body));
  };

  after("building");
  if (function == 0) require_enough_blocks(program, body);
  if (!own.scheduled) {
    // Checks stand between statements, and name their temporaries, so they go first.
    add_guards(body);
    after("add_guards");
    fuse(program, body);
    contract_temporaries(program, body);
    after("fuse");
    interchange(program, body);
    unroll(body);
    contract_temporaries(program, body);
    after("unroll");
    own.offloads ? offload(program, own) : schedule(program, body);
    after(own.offloads ? "offload" : "schedule");
  }
  assign_blocks(program, own);
}

}  // namespace striate::loops
