#pragma once

#include <exception>
#include <type_traits>

#include "bindings/module.h"

// The translation of C++ exceptions to Python's.
namespace striate::python {

/// Raises in Python the exception that matches `error`.
[[gnu::visibility("default")]] void set_python_error(const std::exception_ptr& error) noexcept;

/// Runs the body of a type slot, and reports an exception as CPython expects: by null or -1.
template <class Body>
std::invoke_result_t<Body> guarded(Body body) noexcept {
  try {
    return body();
  } catch (...) {
    set_python_error(std::current_exception());
    if constexpr (std::is_pointer_v<std::invoke_result_t<Body>>) {
      return nullptr;
    } else {
      return -1;
    }
  }
}

}  // namespace striate::python
