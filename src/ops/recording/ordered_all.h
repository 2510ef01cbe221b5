#pragma once

#include <vector>

#include "runtime/queue/scopes.h"

namespace striate::ops {

/// As `ordered`, for a function that gives several arrays.
template <class Options, class Function>
std::vector<Array> ordered_all(const Options& options, const Function& function) {
  const runtime::LibraryCall library_call;
  if (!options.queue && options.depends.empty()) return function();
  const CallScope call(options.queue, options.depends);
  std::vector<Array> results = function();
  for (const Array& result : results) call.cover(result);
  return results;
}

}  // namespace striate::ops
