#include "core/interrupt.h"

namespace striate {
namespace {

void (*installed_poll)() = nullptr;
pthread_t watched;
thread_local int shields = 0;

[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { watched = pthread_self(); });

}  // namespace

void watch_for_interrupts(pthread_t thread, void (*poll)()) {
  watched = thread;
  installed_poll = poll;
}

bool interruptible() {
  return installed_poll != nullptr && pthread_equal(watched, pthread_self()) != 0 && shields == 0;
}

void poll_interrupt() { installed_poll(); }

Uninterruptible::Uninterruptible() { ++shields; }
Uninterruptible::~Uninterruptible() { --shields; }

}  // namespace striate
