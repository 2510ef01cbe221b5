#include "ir/traits.h"

#include <algorithm>

#include "core/error.h"

namespace striate::ir {
namespace {

bool is_in(Code code, std::initializer_list<Category> categories) {
  return std::ranges::count(categories, traits(code).category) > 0;
}

}  // namespace

using enum Category;

Traits traits(Code code) {
  using enum Domain;
  constexpr bool kNoValue = false;
  switch (code) {
    case Code::Constant: return {"constant", Leaf};
    case Code::Argument: return {"argument", Leaf};
    case Code::GroupId: return {"group_id", Leaf};
    case Code::ItemId: return {"item_id", Leaf};
    case Code::Add: return {"add", Binary};
    case Code::Sub: return {"sub", Binary};
    case Code::Mul: return {"mul", Binary};
    case Code::Div: return {"div", Binary};
    case Code::Rem: return {"rem", Binary, Integers};
    case Code::Min: return {"min", Binary};
    case Code::Max: return {"max", Binary};
    case Code::And: return {"and", Binary, Integers};
    case Code::Or: return {"or", Binary, Integers};
    case Code::Xor: return {"xor", Binary, Integers};
    case Code::Shl: return {"shl", Binary, Integers};
    case Code::Shr: return {"shr", Binary, Integers};
    case Code::Equal: return {"equal", Comparison};
    case Code::NotEqual: return {"not_equal", Comparison};
    case Code::Less: return {"less", Comparison};
    case Code::LessEqual: return {"less_equal", Comparison};
    case Code::Neg: return {"neg", Unary};
    case Code::Not: return {"not", Unary, Integers};
    case Code::Popcount: return {"popcount", Unary, Integers};
    case Code::Clz: return {"clz", Unary, Integers};
    case Code::Abs: return {"abs", Unary, Floats};
    case Code::Sqrt: return {"sqrt", Unary, Floats};
    case Code::Floor: return {"floor", Unary, Floats};
    case Code::Ceil: return {"ceil", Unary, Floats};
    case Code::Trunc: return {"trunc", Unary, Floats};
    case Code::Rint: return {"rint", Unary, Floats};
    case Code::Fma: return {"fma", Ternary, Floats};
    case Code::Select: return {"select", Ternary};
    case Code::Convert: return {"convert", Conversion};
    case Code::Bitcast: return {"bitcast", Conversion};
    case Code::Math: return {"math", Math, Floats};
    case Code::Load: return {"load", Load};
    case Code::Store: return {"store", Store, Any, kNoValue};
    case Code::LoadVector: return {"load_vector", Load};
    case Code::Extract: return {"extract", Conversion};
    case Code::StoreVector: return {"store_vector", Store, Any, kNoValue};
    case Code::LoadLanes: return {"load_lanes", Load};
    case Code::StoreLanes: return {"store_lanes", Store, Any, kNoValue};
    case Code::Atomic: return {"atomic", Update};
    case Code::Fold: return {"fold", Load};
    case Code::Shuffle: return {"shuffle", Exchange};
    case Code::ShuffleFrom: return {"shuffle_from", Exchange};
    case Code::Match: return {"match", Exchange};
    case Code::Barrier: return {"barrier", Sync, Any, kNoValue};
    case Code::GridBarrier: return {"grid_barrier", Sync, Any, kNoValue};
    case Code::Fence: return {"fence", Sync, Any, kNoValue};
    case Code::Any: return {"any", Exchange};
    case Code::Variable: return {"variable", Variable};
    case Code::Read: return {"read", Variable};
    case Code::Assign: return {"assign", Variable, Any, kNoValue};
    case Code::For: return {"for", Control};
    case Code::Lanes: return {"lanes", Control};
    case Code::If: return {"if", Control, Any, kNoValue};
    case Code::Loop: return {"loop", Control, Any, kNoValue};
    case Code::Exit: return {"exit", Control, Any, kNoValue};
    case Code::Block: return {"block", Control, Any, kNoValue};
    case Code::Leave: return {"leave", Control, Any, kNoValue};
    case Code::Overflows: return {"overflows", Math, Integers};
    case Code::Call: return {"call", Sync};
    case Code::CallMath: return {"call_math", Math};
  }
  fail<InternalError>("bug in striate: the IR has no code {}", static_cast<int>(code));
}

bool is_pure(Code code) {
  return is_in(code, {Leaf, Unary, Binary, Comparison, Ternary, Conversion, Math});
}
bool is_cheap(Code code) { return is_pure(code) && traits(code).category != Math; }
bool is_arithmetic(Code code) { return is_in(code, {Unary, Binary, Comparison, Ternary}); }
bool has_two_like_operands(Code code) { return is_in(code, {Binary, Comparison}); }
bool accesses_memory(Code code) { return is_in(code, {Load, Store, Update}); }
bool writes_memory(Code code) { return is_in(code, {Store, Update}); }

}  // namespace striate::ir
