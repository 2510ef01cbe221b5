#pragma once

#include <functional>
#include <string>

#include "striate/kernel_values.h"

/// Control flow inside a kernel. C++'s own `if` and `for` run while the kernel is traced, so they
/// choose and unroll; these run on the device. Values leave a body only through a `Var`.
namespace striate {

using Statements = std::function<void()>;

/// The result of `if_`, to which an `else_` can be chained.
class IfStatement {
 public:
  explicit IfStatement(const Val& condition) : condition_(condition) {}
  void else_(const Statements& body) &&;

 private:
  Val condition_;
};

/// A branch: `if_(x < 0, [&] { ... }).else_([&] { ... });`
IfStatement if_(const Term& condition, const Statements& body);

/// A loop over Python's `range`: `for_(n, [&](Val i) { ... });`
void for_(const Term& start, const Term& stop, const Term& step,
          const std::function<void(Val)>& body);
void for_(const Term& start, const Term& stop, const std::function<void(Val)>& body);
void for_(const Term& stop, const std::function<void(Val)>& body);
/// A loop with a condition: `while_([&] { return x > 1; }, [&] { ... });`
void while_(const std::function<Val()>& condition, const Statements& body);
void break_(const Site& site = Site::current());
void continue_(const Site& site = Site::current());
/// Leaves the innermost `helper`, or else the kernel.
void return_(const Site& site = Site::current());
/// Leaves the innermost `helper` or vectorized function with this result.
void return_(const Term& result);

/// `i < n && [&] { return x(i) > 0; }` evaluates the lambda only if it must.
Val operator&&(const TracedTerm& first, const std::function<Val()>& second);
Val operator||(const TracedTerm& first, const std::function<Val()>& second);

namespace detail {
void call(const Statements& body);
Val call_for_value(const std::function<Val()>& body, const Site& site);
}  // namespace detail

/// Any C++ function of traced values can be called in a kernel. Wrap one in `helper` to let
/// `return_` leave it early. The function must return nothing or one number.
template <class Function>
auto helper(Function function, const Site& site = Site::current()) {
  return [function, site](auto&&... arguments) {
    const auto body = [&] { return function(arguments...); };
    if constexpr (std::is_void_v<decltype(body())>) {
      detail::call(body);
    } else {
      return detail::call_for_value(body, site);
    }
  };
}

/// If the condition fails the item goes on, and a wait for the launch throws AssertionError.
void assert_(const Term& condition, const std::string& message = {});

namespace detail {
/// One argument of `print`: text or a number.
struct Piece {
  Piece(const char* text) : value(text) {}
  Piece(std::string text) : value(std::move(text)) {}
  template <ValueOrLiteral T>
  Piece(const T& number) : value(Val(number).number()) {}

  std::variant<std::string, trace::Number> value;
};
void print_line(std::initializer_list<Piece> pieces);
}  // namespace detail

/// Prints text and numbers on a line with spaces between them, at the next wait.
template <std::convertible_to<detail::Piece>... Pieces>
void print(const Pieces&... pieces) {
  detail::print_line({detail::Piece(pieces)...});
}

}  // namespace striate
