#pragma once

#include <cstdint>

namespace striate::device {

/// What an `exit` from the main thread does first, in this order, while all libraries still work.
/// Between the two stages it waits for each `HoldExit`.
enum class ExitStage : std::uint8_t { ReportErrors, FinishDrivers };

/// Sets the one handler of a stage.
void before_exit(ExitStage stage, void (*handler)());

/// Makes the handlers run when the calling thread exits the process. Loading the library does this
/// for the loading thread, so only a program that loads it off the main thread needs to call it.
void watch_exit();

}  // namespace striate::device
