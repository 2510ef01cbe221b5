#pragma once

#include <string_view>

#include "ir/kernel.h"

/// What sort of instruction each `Code` is. The table is a switch with no default, so a new code
/// does not compile until it has a row.
namespace striate::ir {

enum class Category : std::uint8_t {
  Leaf,        // has no operands
  Unary,       // one operand, of the result's type
  Binary,      // two operands, of the result's type
  Comparison,  // two operands of one type, and a Bool result
  Ternary,
  Conversion,  // one operand, of another type or width
  Math,
  Load,      // reads memory
  Store,     // writes memory
  Update,    // reads and writes memory
  Exchange,  // takes values from other items or lanes
  Sync,      // orders the accesses around it
  Variable,  // declares, reads or assigns one
  Control,
};

/// The operands that an arithmetic code takes. Bool counts as an integer.
enum class Domain : std::uint8_t { Any, Integers, Floats };

struct Traits {
  /// The name that the printer gives the code.
  std::string_view name;
  Category category;
  Domain domain = Domain::Any;
  /// Whether other instructions may take it as an operand.
  bool has_value = true;
};

Traits traits(Code code);

/// Whether a code has no effect, and its value follows from its operands, the launch and the item's
/// ids.
bool is_pure(Code code);
/// Whether it is pure and no math function, so that it takes a few machine instructions.
bool is_cheap(Code code);
/// Whether it is unary, binary, ternary or a comparison.
bool is_arithmetic(Code code);
/// Whether it is binary or a comparison.
bool has_two_like_operands(Code code);
/// Whether its attribute is a buffer, and its first operand an index.
bool accesses_memory(Code code);
bool writes_memory(Code code);

}  // namespace striate::ir
