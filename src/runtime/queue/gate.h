#pragma once

#include <functional>

#include "striate/queue.h"

namespace striate::runtime {

/// An event that is pending until the host opens it. Tests hold queues back with one.
struct Gate {
  Event event;
  std::function<void()> open;
};
Gate gate();

}  // namespace striate::runtime
