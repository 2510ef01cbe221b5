// Loads, stores and prefetches.

#include <algorithm>

#include "codegen/llvm/emitter.h"

namespace striate::codegen {
namespace {

using ir::Code;
using ir::kNone;

constexpr int kLineBytes = 64;
/// Up to this stride, whole vectors and shuffles are quicker than single elements.
constexpr std::int64_t kMostDenseStride = 4;
/// Indices share their terms, so following them all the way could take exponential time.
constexpr int kIndexDepth = 12;
constexpr int kWidenedDepth = 4;

bool is_dense(std::int64_t stride) { return stride > 0 && stride <= kMostDenseStride; }

}  // namespace

LlvmValue Emitter::element(const ir::Instruction& access, LlvmValue index) {
  return module_.offset(buffers_[access.attribute],
                        module_.type(kernel_.buffers[access.attribute].type), index);
}

LlvmValue Emitter::with_alias_set(const ir::Instruction& access, LlvmValue emitted) {
  const int set = kernel_.buffers[access.attribute].alias_set;
  if (set != 0) module_.set_alias_set(emitted, set);
  return emitted;
}

/// Exact arithmetic is done again in 64 bits, where LLVM can fold its terms into an address.
LlvmValue Emitter::index(std::int64_t id, int depth) {
  const ir::Instruction& value = kernel_[id];
  const auto wide = [&](int i) { return index(value.operands[i], depth + 1); };
  const bool is_exact = value.type == DType::Int32 && value.attribute == ir::kNoWrap;
  if (is_exact && depth < kWidenedDepth) {
    if (value.code == Code::Add) return module_.binary(LLVMAdd, wide(0), wide(1));
    if (value.code == Code::Sub) return module_.binary(LLVMSub, wide(0), wide(1));
    if (value.code == Code::Mul) return module_.binary(LLVMMul, wide(0), wide(1));
  }
  return convert(scalar(id), value.type, DType::Int64);
}

Emitter::Places Emitter::strided_places(const ir::Instruction& access, int part) {
  const LlvmType type = module_.type(access.type);
  const LlvmValue stride = index(access.operands[1]);
  const auto after = [=, this](LlvmValue pointer, LlvmValue lanes) {
    return module_.offset(pointer, type, module_.binary(LLVMMul, lanes, stride));
  };
  const LlvmValue start = after(after(element(access, index(access.operands[0])), first_lane_),
                                module_.integer(std::int64_t{part} * shape_.lanes));
  return {access.type, [=](LlvmValue lane) { return after(start, lane); },
          [=, this] {
            const LlvmValue lanes = module_.integers(shape_.lanes, DType::Int64, std::identity());
            return module_.offset(
                start, type, module_.binary(LLVMMul, lanes, module_.splat(stride, shape_.lanes)));
          },
          LLVMIsAConstantInt(stride) != nullptr ? LLVMConstIntGetSExtValue(stride) : 0};
}

Emitter::Places Emitter::indexed_places(const ir::Instruction& access, LlvmValue indices) {
  const DType type = type_of(access.operands[0]);
  return {access.type,
          [=, this, &access](LlvmValue lane) {
            const LlvmValue own = LLVMBuildExtractElement(module_.builder(), indices, lane, "");
            return element(access, convert(own, type, DType::Int64));
          },
          [=, this, &access] { return element(access, convert(indices, type, DType::Int64)); }};
}

LlvmValue Emitter::load_all(const Places& places) {
  const int size = itemsize(places.type);
  const int lanes = shape_.lanes;
  const LlvmType scalar_type = module_.type(places.type);
  LlvmValue result = LLVMGetPoison(vector_type(places.type));
  if (!is_dense(places.stride)) {
    // Most processors' own gathers are slower than this.
    for (int lane = 0; lane < lanes; ++lane) {
      const LlvmValue at = module_.integer(lane);
      result = LLVMBuildInsertElement(module_.builder(), result,
                                      module_.load(scalar_type, places.address(at), size), at, "");
    }
    return result;
  }
  // These vectors cover the elements from the first lane's to the last's, and no others.
  const int stride = static_cast<int>(places.stride);
  const int span = (lanes - 1) * stride + 1;
  for (int covered = 0; covered < span; covered += lanes) {
    const int first = std::min(covered, span - lanes);
    const LlvmValue start =
        module_.offset(places.address(module_.integer(0)), scalar_type, module_.integer(first));
    const LlvmValue piece = module_.load(vector_type(places.type), start, size);
    if (stride == 1) return piece;
    result = module_.shuffle(result, piece, lanes, [&](int lane) {
      const int at = lane * stride;
      return at >= covered && at < first + lanes ? lanes + at - first : lane;
    });
  }
  return result;
}

LlvmValue Emitter::load(const Places& places, LlvmValue mask) {
  if (mask == nullptr) return load_all(places);
  const int size = itemsize(places.type);
  const LlvmType type = vector_type(places.type);
  const auto masked = [&](std::string_view name, LlvmValue from) {
    return module_.intrinsic(
        name, {type, LLVMTypeOf(from)},
        {from, module_.integer(size, DType::Int32), mask, LLVMConstNull(type)});
  };
  if (processor_.has_predicates && places.stride == 1)
    return masked("llvm.masked.load", places.address(module_.integer(0)));

  const LlvmValue bits = bits_of(mask);
  const auto load_some = [&] {
    if (processor_.has_predicates && size >= 4)
      return masked("llvm.masked.gather", places.addresses());
    const LlvmType scalar_type = module_.type(places.type);
    const LlvmValue loaded = spill({LLVMConstNull(type)}, places.type);
    for_each_lane(bits, shape_.lanes, [&](LlvmValue lane) {
      module_.store(module_.load(scalar_type, places.address(lane), size),
                    module_.offset(loaded, scalar_type, lane), size);
    });
    return module_.load(type, loaded, size);
  };
  return module_.choose(
      is_full(bits), [&] { return load_all(places); }, load_some);
}

void Emitter::store_all(const Places& places, LlvmValue value) {
  const int size = itemsize(places.type);
  const int lanes = shape_.lanes;
  if (places.stride == 1) {
    module_.store(value, places.address(module_.integer(0)), size);
    return;
  }
  if (!processor_.has_predicates || !is_dense(places.stride)) {
    for (int lane = 0; lane < lanes; ++lane)
      module_.store(module_.extract(value, lane), places.address(module_.integer(lane)), size);
    return;
  }
  store_spread(places, value, nullptr);
}

/// For a processor with predicates, and a dense stride: whole vectors, with the gaps masked off.
void Emitter::store_spread(const Places& places, LlvmValue value, LlvmValue mask) {
  const int size = itemsize(places.type);
  const int lanes = shape_.lanes;
  const int stride = static_cast<int>(places.stride);
  for (int first = 0; first <= (lanes - 1) * stride; first += lanes) {
    const auto spread = [&](LlvmValue x) {
      return module_.shuffle(x, x, lanes, [&](int at) { return (first + at) / stride; });
    };
    const LlvmValue hits =
        module_.integers(lanes, DType::Bool, [&](int at) { return (first + at) % stride == 0; });
    const LlvmValue start = module_.offset(places.address(module_.integer(0)),
                                           module_.type(places.type), module_.integer(first));
    module_.intrinsic("llvm.masked.store", {LLVMTypeOf(value), LLVMTypeOf(start)},
                      {spread(value), start, module_.integer(size, DType::Int32),
                       mask == nullptr ? hits : module_.binary(LLVMAnd, hits, spread(mask))});
  }
}

void Emitter::store(const Places& places, LlvmValue value, LlvmValue mask) {
  if (mask == nullptr) return store_all(places, value);
  const int size = itemsize(places.type);
  if (processor_.has_predicates && places.stride == 1) {
    const LlvmValue start = places.address(module_.integer(0));
    module_.intrinsic("llvm.masked.store", {LLVMTypeOf(value), LLVMTypeOf(start)},
                      {value, start, module_.integer(size, DType::Int32), mask});
    return;
  }
  if (processor_.has_predicates && is_dense(places.stride))
    return store_spread(places, value, mask);
  const LlvmValue bits = bits_of(mask);
  const auto store_some = [&] {
    const LlvmType scalar_type = module_.type(places.type);
    const LlvmValue values = spill({value}, places.type);
    for_each_lane(bits, shape_.lanes, [&](LlvmValue lane) {
      module_.store(module_.load(scalar_type, module_.offset(values, scalar_type, lane), size),
                    places.address(lane), size);
    });
  };
  if (!is_dense(places.stride)) return store_some();
  module_.branch(
      is_full(bits), [&] { store_all(places, value); }, store_some);
}

/// Loads the element at a uniform index, or gives 0 if there is a condition and it is false.
LlvmValue Emitter::load_one(const ir::Instruction& access, LlvmValue condition) {
  const LlvmType type = module_.type(access.type);
  const auto read_element = [&] {
    return with_alias_set(access, module_.load(type, element(access, index(access.operands[0])),
                                               itemsize(access.type)));
  };
  if (condition == nullptr) return read_element();
  return module_.choose(module_.likely(condition), read_element,
                        [&] { return LLVMConstNull(type); });
}

Emitter::Parts Emitter::emit_load(const ir::Instruction& access) {
  const std::int64_t mask = access.operands[1];
  if (!access.varying) return {load_one(access, mask == kNone ? nullptr : scalar(mask))};
  if (kernel_[access.operands[0]].varying) {
    return each_part([&](int part) {
      return load(indexed_places(access, values_[access.operands[0]][part]), active(mask, part));
    });
  }
  const LlvmValue value = module_.splat(load_one(access, any(mask)), shape_.lanes);
  return each_part([&](int part) {
    return module_.select(to_condition(values_[mask][part]), value,
                          LLVMConstNull(LLVMTypeOf(value)));
  });
}

void Emitter::emit_store(const ir::Instruction& access) {
  const Dims& operands = access.operands;
  const int size = itemsize(access.type);
  if (!access.varying) {
    const auto write = [&] {
      with_alias_set(access,
                     module_.store(scalar(operands[2]), element(access, index(operands[0])), size));
    };
    return operands[1] == kNone ? write() : module_.branch(scalar(operands[1]), write);
  }
  const auto index_in = lane_reader(operands[0]);
  const auto value_in = lane_reader(operands[2]);
  const auto write = [&](LlvmValue lane) {
    const LlvmValue at = convert(index_in(lane), type_of(operands[0]), DType::Int64);
    module_.store(value_in(lane), element(access, at), size);
  };
  const LlvmValue bits = active_bits(operands[1]);
  if (bits == nullptr || live_ != nullptr) return for_each_lane(bits, width(), write);
  module_.branch(
      is_full(bits), [&] { for_each_lane(nullptr, width(), write); },
      [&] { for_each_lane(bits, width(), write); });
}

Emitter::Parts Emitter::emit_load_lanes(const ir::Instruction& access) {
  emit_prefetches(access);
  return each_part([&](int part) {
    return load(strided_places(access, part), active(access.operands[3], part));
  });
}

void Emitter::emit_store_lanes(const ir::Instruction& access) {
  emit_prefetches(access);
  const Parts values = parts(access.operands[2]);
  const std::int64_t mask = access.operands[3];
  const auto through_caches = [&] {
    for (int part = 0; part < copies_; ++part)
      store(strided_places(access, part), values[part], active(mask, part));
  };
  const int bytes = processor_.vector_bytes;
  if (!processor_.has_streaming_stores() || !kernel_.buffers[access.attribute].streamed ||
      mask != kNone || live_ != nullptr || !is_contiguous(kernel_, access) ||
      shape_.lanes * itemsize(access.type) < bytes) {
    return through_caches();
  }
  // A streaming store does not fetch its line first, which saves a trip to memory.
  const auto start_of = [&](int part) {
    return strided_places(access, part).address(module_.integer(0));
  };
  const LlvmValue address = module_.cast(LLVMPtrToInt, start_of(0), module_.type(DType::Int64));
  const LlvmValue aligned = module_.compare(
      LLVMIntEQ, module_.binary(LLVMAnd, address, module_.integer(bytes - 1)), module_.integer(0));
  const auto past_caches = [&] {
    for (int part = 0; part < copies_; ++part)
      module_.add_flag(module_.store(values[part], start_of(part), bytes), "nontemporal");
  };
  module_.branch(aligned, past_caches, through_caches);
}

/// A guess at how much a uniform index grows from this group to the next, or null for no growth.
LlvmValue Emitter::step_between_groups(std::int64_t id, int depth) {
  const ir::Instruction& instruction = kernel_[id];
  const Code code = instruction.code;
  if (code == Code::GroupId) return module_.integer(1);
  if (depth == kIndexDepth || !is_integer(instruction.type)) return nullptr;
  const auto step = [&](int i) { return step_between_groups(instruction.operands[i], depth + 1); };
  if (code == Code::Convert) return step(0);
  if (code != Code::Add && code != Code::Sub && code != Code::Mul) return nullptr;
  LlvmValue total = nullptr;
  for (int i = 0; i < 2; ++i) {
    LlvmValue term = step(i);
    if (term == nullptr) continue;
    if (code == Code::Mul) term = module_.binary(LLVMMul, term, index(instruction.operands[1 - i]));
    total = module_.binary(code == Code::Sub && i == 1 ? LLVMSub : LLVMAdd,
                           total != nullptr ? total : module_.integer(0), term);
  }
  return total;
}

/// A kernel that is written for a GPU hops through memory from one short row to the next, which a
/// processor's own prefetcher cannot follow. So each access fetches what it will need in the next
/// group. A prefetch never faults.
void Emitter::emit_prefetches(const ir::Instruction& access) {
  if (!kernel_.prefetches || open_loops_ == 0 || !is_passed(access) ||
      !is_contiguous(kernel_, access))
    return;
  const LlvmValue step = step_between_groups(access.operands[0]);
  if (step == nullptr) return;
  const Places places = strided_places(access, 0);
  const auto flag = [&](int value) { return module_.integer(value, DType::Int32); };
  for (int lane = 0; lane < width(); lane += kLineBytes / itemsize(access.type)) {
    const LlvmValue address = places.address(module_.binary(LLVMAdd, step, module_.integer(lane)));
    module_.intrinsic("llvm.prefetch", {LLVMTypeOf(address)},
                      {address, /*writes*/ flag(0), /*locality*/ flag(3), /*is data*/ flag(1)});
  }
}

}  // namespace striate::codegen
