#pragma once

#include <cstddef>
#include <functional>

namespace striate::device {

/// Calls `body` for each number below `count`, on as many short-lived threads as help. It is for
/// slow calls that may block, such as a driver's compiles. An exception reaches the caller.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& body);

}  // namespace striate::device
