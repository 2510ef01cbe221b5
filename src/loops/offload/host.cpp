#include "loops/offload/host.h"

#include <algorithm>

#include "ir/scalar/number.h"
#include "loops/ir/services.h"
#include "loops/offload/kernels.h"

namespace striate::loops {
namespace {

/// What the estimates take a number on the device for.
constexpr double kUsualCount = 64;

}  // namespace

Expr report_word(Program& program, int word, DType dtype) {
  Pool& pool = program.pool;
  const int size = itemsize(dtype);
  const Expr report =
      program.new_array(dtype, {report::kRoot}, pool.integer(report::kAddress / size),
                        {pool.integer(report::kWords)}, {pool.integer(8 / size)});
  return element(report, {pool.integer(word)});
}

Result::Result(Program& program, DType dtype, Interval range)
    : first_word(report::kFirstResult + program.results) {
  // A fetch takes whole words, and only a truth value would mind what else is in its word.
  const DType own = dtype == DType::Bool ? DType::Int64 : real_type(dtype);
  for (int i = 0; i < ir::part_count(dtype); ++i) parts.push_back(program.pool.symbol(own, range));
  program.results += static_cast<int>(parts.size());
  if (report::kFirstResult + program.results > report::kWords)
    throw Unsupported("its kernels have too many results");
  value = is_complex(dtype) ? build(Kind::Complex, dtype, parts) : cast(parts[0], dtype);
}

void Result::store(const Writer& kernel, Expr x) const {
  for (int i = 0; i < std::ssize(parts); ++i) {
    const DType dtype = parts[i]->dtype;
    kernel.store(report_word(kernel.program(), first_word + i, dtype),
                 is_complex(x->dtype) ? build(Kind::Part, dtype, {x}, i) : cast(x, dtype));
  }
}

Grid::Grid(Program& program, int size, int source)
    : size(size),
      source(source),
      group(program.pool.symbol(DType::Int64, {0, INT32_MAX})),
      item(program.pool.symbol(DType::Int64, {0, size})),
      groups(program.pool.integer(1)) {}

bool Host::is_on_device(Expr x) const {
  return std::ranges::any_of(x->symbols, [&](Expr symbol) { return on_device_.contains(symbol); });
}

void Host::expect(const Result& result) {
  for (int i = 0; i < std::ssize(result.parts); ++i)
    on_device_[result.parts[i]] = result.first_word + i;
}

void Host::fetch(const Exprs& values) {
  for (const Expr x : values) {
    for (const Expr symbol : x->symbols) {
      const auto entry = on_device_.extract(symbol);
      if (entry.empty()) continue;
      body_->push_back(make_service(Service::Fetch, {program_.pool.integer(entry.mapped())}));
      body_->back().results = {symbol};
    }
  }
}

void Host::emit(Stmt stmt) {
  fetch(stmt.operands);
  body_->push_back(std::move(stmt));
}

Expr Host::allocate(DType dtype, const Exprs& shape) {
  fetch(shape);
  return Writer(program_, *body_, 0).allocate(dtype, shape);
}

void Host::declare(int variable) {
  postponed_.erase(variable);
  declared_.insert(variable);
  emit({Is::Declare, variable});
}

void Host::assign(int variable, Expr value) {
  postponed_[variable] = value;
  if (!is_on_device(value) || program_.variables[variable].owns) settle({variable});
}

Expr Host::postponed(int variable) const {
  const auto found = postponed_.find(variable);
  return found != postponed_.end() ? found->second : Expr();
}

void Host::settle(const std::set<int>& variables) {
  for (const int variable : variables) {
    if (const auto entry = postponed_.extract(variable))
      emit({Is::Assign, variable, {entry.mapped()}});
  }
}

void Host::settle_all() {
  while (!postponed_.empty()) settle({postponed_.begin()->first});
}

Body Host::nested(const Inside& inside) const {
  Body body;
  Host inner = *this;
  inner.body_ = &body;
  inner.declared_.clear();
  inside(inner);
  std::erase_if(inner.postponed_, [&](const auto& entry) {
    return inner.declared_.contains(entry.first) || postponed(entry.first) == entry.second;
  });
  // If nothing reads the variable, this and its fetch are dead code.
  if (!jumps(body)) inner.settle_all();
  return body;
}

void Host::choose(Expr condition, const Inside& taken, const Inside& otherwise) {
  if (known(condition)) return is(condition, 1) ? taken(*this) : otherwise(*this);
  fetch({condition});
  Body first = nested(taken);
  emit(make_if(condition, std::move(first), nested(otherwise)));
  body_->back().likely = true;
}

void Host::launch(Grid grid) {
  Body body;
  const Writer kernel(program_, body, grid.source);
  for (const int variable : outer_variables(grid.body, true)) {
    const Expr value = postponed(variable);
    kernel.emit({Is::Declare, variable});
    kernel.assign(variable, value ? value : Writer(program_, *body_, 0).read(variable));
  }
  append(body, std::move(grid.body));
  remove_dead_code(program_, body);

  Symbols own = defined_in(body);
  own.insert({grid.group, grid.item});
  Exprs anchors;
  walk(body, [&](const Stmt& each) {
    if (each.is_access()) anchors.push_back(anchor_of(each.operands[0][0], own));
  });
  if (std::ranges::count(anchors, Expr()) > 0)
    throw Unsupported("which array a kernel uses depends on its data");
  fetch(anchors);
  fetch({grid.groups});

  grid.body.clear();
  Rewriter guesses;
  const Symbols inputs = free_in(body);
  for (const auto& [symbol, word] : on_device_) {
    guesses.replace(symbol, like(symbol, kUsualCount));
    if (inputs.contains(symbol))
      grid.body.push_back({Is::Load, 0, {report_word(program_, word, symbol->dtype)}, {symbol}});
  }
  append(grid.body, std::move(body));
  grid.work = guesses(grid.work);
  grid.depth = guesses(grid.depth);
  emit(add_kernel(program_, std::move(grid)));
}

}  // namespace striate::loops
