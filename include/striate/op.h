#pragma once

#include <cstdint>
#include <string_view>

/// Names for the scalar operations that ops.def defines.
namespace striate {

/// A row of the table of scalar operations.
enum class Op : std::uint8_t {
#define STRIATE_OP(Name, ...) Name,
#define STRIATE_MATH STRIATE_OP
#include "striate/ops.def"
};

/// The number of rows that are functions of their own. They come before the `STRIATE_PART` rows.
inline constexpr int kOpCount = 0
#define STRIATE_OP(...) +1  // NOLINT(bugprone-macro-parentheses)
#define STRIATE_MATH STRIATE_OP
#define STRIATE_PART(...)
#include "striate/ops.def"
    ;

std::string_view name(Op op);
std::string_view description(Op op);
int arity(Op op);

}  // namespace striate
