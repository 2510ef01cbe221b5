// The loop IR as text, for `STRIATE_DUMP_IR`.

#include <fmt/core.h>

#include "loops/ir/stmt.h"

namespace striate::loops {
namespace {

std::string list(std::span<const Expr> items, std::string_view separator = ", ") {
  std::string text;
  for (const Expr item : items)
    text += (text.empty() ? "" : std::string(separator)) + to_string(item);
  return text;
}

std::string name(Expr x) {
  switch (x->kind) {
    case Kind::Apply: return std::string(name(x->op));
    case Kind::Exact: return fmt::format("exact_{}", name(x->op));
    case Kind::Overflows: return fmt::format("{}_overflows", name(x->op));
    case Kind::Cast: return std::string(name(x->dtype));
    case Kind::Truncate: return "truncate";
    case Kind::Part: return x->number == 0 ? "real" : "imag";
    case Kind::Complex: return "complex";
    case Kind::Fma: return "fma";
    case Kind::Libm: return fmt::format("libm_{}", libm_name(x->number));
    case Kind::Wrap: return "wrap";
    case Kind::Clamp: return "clamp";
    case Kind::Natural: return "natural";
    default: return "in_range";
  }
}

std::string_view name(Order order) {
  switch (order) {
    case Order::Given: return "for";
    case Order::Any: return "map";
    case Order::Promised: return "prange";
    case Order::Fixed: break;
  }
  return "serial";
}

std::string heading(const Stmt& stmt) {
  switch (stmt.is) {
    case Is::Declare: return fmt::format("declare v{}", stmt.target);
    case Is::Read: return fmt::format("v{}", stmt.target);
    case Is::Assign: return fmt::format("v{} <-", stmt.target);
    case Is::Load: return "load";
    case Is::Store: return "store";
    case Is::Allocate: return "allocate";
    case Is::If: return stmt.rare ? "if rarely" : "if";
    case Is::For: return fmt::format("{}{}", name(stmt.order), stmt.lanes ? " lanes" : "");
    case Is::Loop: return "loop";
    case Is::Block: return fmt::format("block {}", stmt.target);
    case Is::Leave: return fmt::format("leave {}", stmt.target);
    case Is::Check: return "check";
    case Is::Poll: return "poll";
    case Is::Return: return fmt::format("return[{}]", stmt.target);
    case Is::Call: return fmt::format("call f{}", stmt.target);
    case Is::Launch: return fmt::format("launch f{}", stmt.target);
    case Is::Service: return fmt::format("service {}", stmt.target);
    case Is::PerItem: return "per item";
    case Is::Barrier: return "barrier";
    case Is::Placeholder: break;
  }
  return "placeholder";
}

void print(const Body& body, int depth, std::string& text) {
  for (const Stmt& each : body) {
    text += fmt::format("{:{}}{}{}{} {}\n", "", 2 * depth, list(each.results),
                        each.results.empty() ? "" : " = ", heading(each), list(each.operands));
    print(each.body, depth + 1, text);
    if (!each.orelse.empty()) text += fmt::format("{:{}}else\n", "", 2 * depth);
    print(each.orelse, depth + 1, text);
  }
}

}  // namespace

std::string to_string(Expr x) {
  switch (x->kind) {
    case Kind::Constant:
      if (!is_inexact(x->dtype)) return std::to_string(x->number);
      return is_float(x->dtype) ? fmt::format("{:#}", known_real(x).value_or(0)) : "complex";
    case Kind::Parameter: return fmt::format("p{}", x->id);
    case Kind::Symbol: return fmt::format("s{}", x->id);
    case Kind::Product: return list(x->operands, "*");
    case Kind::Sum: {
      std::string text;
      for (std::size_t i = 0; i < x->operands.size(); ++i) {
        text += x->factors[i] == 1 ? "+" : fmt::format("{:+}*", x->factors[i]);
        text += to_string(x[i]);
      }
      return text.substr(text[0] == '+' ? 1 : 0) +
             (x->number != 0 ? fmt::format("{:+}", x->number) : "");
    }
    case Kind::Array: return fmt::format("a{}", x->number);
    case Kind::Element:
      return fmt::format("{}[{}]", to_string(x[0]), list(std::span(x->operands).subspan(1)));
    default: return fmt::format("{}({})", name(x), list(x->operands));
  }
}

std::string to_string(const Body& body) {
  std::string text;
  print(body, 0, text);
  return text;
}

}  // namespace striate::loops
