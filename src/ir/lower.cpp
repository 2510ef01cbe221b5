// The passes over the IR, in the order in which they run.

#include "ir/lower.h"

#include <fmt/core.h>

#include <cstdio>

#include "core/settings.h"
#include "ir/passes/passes.h"
#include "ir/passes/waits.h"
#include "ir/printer.h"

namespace striate::ir {
namespace {

std::int64_t shared_local_bytes(const Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const Buffer& buffer : kernel.buffers) {
    if (!buffer.per_item) bytes += buffer.local_size * itemsize(buffer.type);
  }
  return bytes;
}

}  // namespace

bool dumps_passes() { return setting("STRIATE_DUMP_IR") == "1"; }

void dump_pass(std::string_view pass, std::string_view result) {
  // One write keeps the dumps of different threads apart.
  const std::string text = fmt::format("// IR after {}\n{}\n", pass, result);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

Lowered lower(Kernel kernel, const LowerOptions& options) {
  const bool dumps = dumps_passes();
  const auto dump = [&](std::string_view step) {
    if (dumps) dump_pass(step, to_string(kernel));
  };
  // A builder leaves values that nothing needs, so this follows each step that uses one.
  const auto clean_up = [&] {
    remove_dead_code(kernel);
    dump("remove_dead_code");
    verify(kernel);
  };

  // The builder has shared equal values, and hoisted them out of loops.
  dump("building");
  clean_up();

  if (options.items_take_turns) {
    if (const Waits waits = find_waits(kernel, options.signals); !waits.empty()) {
      // The race checker must see the kernel's own barriers, and no others.
      kernel = make_resumable(kernel, waits, /*may_keep_barriers=*/!kernel.checked);
      dump("make_resumable");
      clean_up();
    }
  }

  std::vector<int> used_arguments;
  if (options.drop_unused_arguments) {
    used_arguments = remove_unused_arguments(kernel);
    dump("remove_unused_arguments");
  }

  // This comes last, because the passes above reason about items.
  const std::int64_t local_bytes = shared_local_bytes(kernel);
  if (options.items_as_lanes) {
    kernel = split_into_lanes(kernel);
    dump("split_into_lanes");
    clean_up();
  }

  return {std::move(kernel), std::move(used_arguments), local_bytes};
}

}  // namespace striate::ir
