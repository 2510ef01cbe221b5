#pragma once

namespace striate::device {

/// Has an `exit` from the main thread call this first, while all libraries still work.
void before_exit(void (*handler)());

}  // namespace striate::device
