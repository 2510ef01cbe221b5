#include "ir/builder.h"

#include "core/constant.h"
#include "core/error.h"
#include "ir/lower.h"

namespace striate::ir {

DType Value::type() const { return (*builder)[*this].type; }
Value Value::like(double constant) const { return builder->constant(type(), constant); }

Builder::Builder(std::string name, int group_size) : blocks_(1) {
  kernel_.name = std::move(name);
  kernel_.group_size = group_size;
}

int Builder::buffer(DType type) {
  ensure(std::ssize(kernel_.buffers) == kernel_.passed_buffers, "passed buffers come first");
  kernel_.buffers.push_back({type});
  return kernel_.passed_buffers++;
}

int Builder::local_buffer(DType type, std::int64_t size) {
  kernel_.buffers.push_back({type, size});
  return static_cast<int>(kernel_.buffers.size()) - 1;
}

Value Builder::argument(DType type, bool varying) {
  kernel_.arguments.push_back(type);
  return share({.code = Code::Argument,
                .type = type,
                .varying = varying,
                .attribute = kernel_.arguments.size() - 1});
}

Value Builder::constant(DType type, double value) {
  return constant_bits(type, to_constant(value, type).re);
}

Value Builder::constant_bits(DType type, std::uint64_t bits) {
  return pure(Code::Constant, type, {}, bits & (~std::uint64_t{0} >> (64 - 8 * itemsize(type))));
}

Value Builder::group_id(DType type) { return pure(Code::GroupId, type, {}); }
Value Builder::item_id(DType type) {
  return share({.code = Code::ItemId, .type = type, .varying = true});
}

Value Builder::pure(Code code, DType type, std::span<const Value> operands,
                    std::uint64_t attribute) {
  Instruction instruction{.code = code, .type = type, .attribute = attribute};
  for (const Value operand : operands) instruction.operands.push_back(operand.id);
  return share(std::move(instruction));
}

Value Builder::load(int buffer, Value index, Value mask) {
  return read_memory(buffer, {.code = Code::Load, .operands = {index.id, mask.id}});
}

void Builder::store(int buffer, Value index, Value value, Value mask) {
  write_memory(buffer, {.code = Code::Store, .operands = {index.id, mask.id, value.id}});
}

std::vector<Value> Builder::load_vector(int buffer, Value index, int width, Value mask) {
  const Value vector = read_memory(buffer, {.code = Code::LoadVector,
                                            .width = static_cast<std::uint8_t>(width),
                                            .operands = {index.id, mask.id}});
  std::vector<Value> elements(width);
  for (int i = 0; i < width; ++i) elements[i] = pure(Code::Extract, vector.type(), {vector}, i);
  return elements;
}

void Builder::store_vector(int buffer, Value index, std::span<const Value> values, Value mask) {
  Instruction instruction{.code = Code::StoreVector,
                          .width = static_cast<std::uint8_t>(values.size()),
                          .operands = {index.id, mask.id}};
  for (const Value value : values) instruction.operands.push_back(value.id);
  write_memory(buffer, std::move(instruction));
}

Value Builder::load_lanes(int buffer, Value index, Value stride, Value lane, Value mask) {
  return read_memory(
      buffer, {.code = Code::LoadLanes, .operands = {index.id, stride.id, lane.id, mask.id}});
}

void Builder::store_lanes(int buffer, Value index, Value stride, Value value, Value mask) {
  write_memory(buffer,
               {.code = Code::StoreLanes, .operands = {index.id, stride.id, value.id, mask.id}});
}

Value Builder::atomic(AtomicKind kind, int buffer, Value index, Value value, Value mask,
                      Value expected) {
  return append_here({.code = Code::Atomic,
                      .type = kernel_.buffers[buffer].type,
                      .varying = true,
                      .atomic = kind,
                      .attribute = static_cast<std::uint64_t>(buffer),
                      .operands = {index.id, mask.id, value.id, expected.id}});
}

Value Builder::fold(FoldKind kind, int buffer, Value index, Value count, Value centre) {
  return append_here({.code = Code::Fold,
                      .type = fold_type(kind, kernel_.buffers[buffer].type),
                      .fold = kind,
                      .attribute = static_cast<std::uint64_t>(buffer),
                      .operands = {index.id, count.id, centre.id}});
}

Value Builder::shuffle_xor(Value value, int distance) {
  return append_here({.code = Code::Shuffle,
                      .type = value.type(),
                      .attribute = static_cast<std::uint64_t>(distance),
                      .operands = {value.id}});
}

Value Builder::shuffle_from(Value value, Value position) {
  return append_here({.code = Code::ShuffleFrom,
                      .type = value.type(),
                      .varying = true,
                      .operands = {value.id, position.id}});
}

Value Builder::match(Value value, int bits) {
  return append_here({.code = Code::Match,
                      .type = DType::UInt32,
                      .varying = true,
                      .attribute = static_cast<std::uint64_t>(bits),
                      .operands = {value.id}});
}

void Builder::barrier() { append_here({.code = Code::Barrier}); }
void Builder::grid_barrier() { append_here({.code = Code::GridBarrier}); }
void Builder::fence(Scope scope) {
  append_here({.code = Code::Fence, .attribute = static_cast<std::uint64_t>(scope)});
}

Value Builder::any(Value condition) {
  return kernel_[condition.id].varying ? pure(Code::Any, DType::Bool, {condition}) : condition;
}

Value Builder::variable(Value initial) {
  return variable(initial, in_lanes_ || kernel_.group_size > 0);
}
Value Builder::variable(Value initial, bool varying) {
  return variable_at(depth(), initial, varying);
}

Value Builder::variable_at(int depth, Value initial, bool varying) {
  return append({.code = Code::Variable,
                 .type = initial.type(),
                 .varying = varying,
                 .operands = {initial.id}},
                depth);
}

Value Builder::read(Value variable) {
  return append_here({.code = Code::Read, .type = variable.type(), .operands = {variable.id}});
}

void Builder::assign(Value variable, Value value) {
  append_here({.code = Code::Assign, .type = value.type(), .operands = {variable.id, value.id}});
}

void Builder::loop(Value begin, Value end, Value step, const Body& body) {
  body(begin_for(begin, end, step));
  this->end();
}

void Builder::lanes(Value count, const Body& body) {
  body(begin_lanes(count));
  end();
}

void Builder::when(Value condition, const std::function<void()>& body) {
  begin_if(condition);
  body();
  end();
}

Value Builder::begin_for(Value begin, Value end, Value step) {
  return open({.code = Code::For, .type = end.type(), .operands = {begin.id, end.id, step.id}});
}

Value Builder::begin_lanes(Value count) {
  in_lanes_ = true;
  return open({.code = Code::Lanes, .type = DType::Int32, .varying = true, .operands = {count.id}});
}

void Builder::begin_if(Value condition, bool rare) {
  open({.code = Code::If, .attribute = rare ? kRare : 0, .operands = {condition.id}});
}
void Builder::begin_loop() { open({.code = Code::Loop}); }
void Builder::exit_if(Value condition) {
  append_here({.code = Code::Exit, .operands = {condition.id}});
}

Value Builder::begin_block() { return open({.code = Code::Block}); }
void Builder::leave_if(Value block, Value condition) {
  append_here({.code = Code::Leave,
               .attribute = static_cast<std::uint64_t>(block.id),
               .operands = {condition.id}});
}

Value Builder::call(Value address, Value a, Value b, Value c) {
  return append_here(
      {.code = Code::Call, .type = DType::Int64, .operands = {address.id, a.id, b.id, c.id}});
}

Kernel Builder::finish() && { return lower(std::move(*this).release()).kernel; }

Kernel Builder::release() && {
  kernel_.body = std::move(blocks_[0].body);
  return std::move(kernel_);
}

Value Builder::append(Instruction instruction, int depth) {
  for (const std::int64_t operand : instruction.operands) {
    instruction.varying |= operand != kNone && kernel_[operand].varying;
  }
  if (instruction.code == Code::Any) instruction.varying = false;
  instruction.site = site_;
  ensure(depth < std::ssize(blocks_), "a value does not outlive its loop");
  const Id id = static_cast<Id>(kernel_.instructions.size());
  kernel_.instructions.push_back(std::move(instruction));
  depths_.push_back(depth);
  blocks_[depth].body.push_back(id);
  return {this, id};
}

Value Builder::append_here(Instruction instruction) {
  return append(std::move(instruction), depth());
}

Value Builder::share(Instruction instruction) {
  Hasher hasher;
  hasher.add_each(instruction.code, instruction.type, instruction.width, instruction.attribute);
  hasher.add(instruction.operands.begin(), instruction.operands.size());
  const Digest key = hasher.digest();
  if (const auto found = shared_.find(key); found != shared_.end()) return {this, found->second};

  int home = 0;
  bool costly = instruction.code == Code::Math ||
                (kernel_.branches && !in_lanes_ && !instruction.operands.empty());
  for (const std::int64_t operand : instruction.operands) {
    if (operand == kNone) continue;
    home = std::max(home, depths_[operand]);
    costly |= kernel_[operand].varying;
  }
  for (int inner = depth(); costly && inner > home; --inner) {
    const Code owner = kernel_[blocks_[inner].owner].code;
    if (owner == Code::If || owner == Code::Block) home = inner;
  }
  const Value value = append(std::move(instruction), home);
  blocks_[home].shared.push_back(key);
  shared_.emplace(key, value.id);
  return value;
}

Value Builder::read_memory(int buffer, Instruction instruction) {
  instruction.type = kernel_.buffers[buffer].type;
  instruction.attribute = buffer;
  instruction.varying = kernel_.buffers[buffer].per_item;
  return buffer < kernel_.passed_buffers && !kernel_.ordered_accesses
             ? share(std::move(instruction))
             : append_here(std::move(instruction));
}

void Builder::write_memory(int buffer, Instruction instruction) {
  instruction.type = kernel_.buffers[buffer].type;
  instruction.attribute = buffer;
  append_here(std::move(instruction));
}

Value Builder::open(Instruction instruction) {
  // The owner is added to the enclosing block last, after whatever is hoisted out of its body.
  blocks_.emplace_back();
  const Value owner = append_here(std::move(instruction));
  blocks_.back() = {owner.id};
  return owner;
}

void Builder::end() {
  Block block = std::move(blocks_.back());
  blocks_.pop_back();
  for (const Digest& key : block.shared) shared_.erase(key);
  if (kernel_[block.owner].code == Code::Lanes) in_lanes_ = false;
  kernel_.instructions[block.owner].body = std::move(block.body);
  blocks_.back().body.push_back(block.owner);
}

}  // namespace striate::ir
