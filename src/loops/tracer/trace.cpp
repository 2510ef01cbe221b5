#include "loops/tracer/trace.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "loops/passes/dependence.h"

namespace striate::loops {

Trace::Trace() : program_(std::make_unique<Program>()) {
  program_->functions.emplace_back();
  open({Is::Block});
}

Body& Trace::current() {
  Open& top = open_.back();
  return top.in_else ? top.stmt.orelse : top.stmt.body;
}

Writer Trace::writer() { return {*program_, current(), source_}; }

Expr Trace::parameter(DType dtype, Interval range) {
  return program_->functions[0].parameters.emplace_back(
      pool().symbol(dtype, range, Kind::Parameter));
}

void Trace::fill_placeholders(Body& body) {
  Body filled;
  for (Stmt& each : body) {
    fill_placeholders(each.body);
    fill_placeholders(each.orelse);
    if (each.is == Is::Placeholder) {
      append(filled, std::move(placeholders_[each.target]));
    } else {
      filled.push_back(std::move(each));
    }
  }
  body = std::move(filled);
}

std::unique_ptr<Program> Trace::finish() && {
  ensure(open_.size() == 1, "a trace ends with nothing open");
  fill_placeholders(current());
  program_->functions[0].body = std::move(current());
  return std::move(program_);
}

void Trace::checkpoint(int exit, Exprs values) {
  checkpoint_ = {exit, std::move(values), next_root_, pool().next_id()};
}

Body Trace::exit_body() const {
  Body body(checkpoint_.undo.rbegin(), checkpoint_.undo.rend());
  body.push_back({Is::Return, kFirstExit + checkpoint_.exit, checkpoint_.values});
  return body;
}

void Trace::require(Expr condition, Failure failure) {
  if (scope_.proves(condition)) return;
  Stmt check{Is::Check, static_cast<int>(failure), {condition}, {}, exit_body()};
  std::size_t place = current().size();
  if (checkpoint_.sealed) {
    if (checkpoint_.sealed->depth != open_.size() || condition->newest >= checkpoint_.sealed_symbol)
      throw Unsupported("it may fail after it has stored an array");
    place = checkpoint_.sealed->length++;
  }
  current().insert(current().begin() + static_cast<std::ptrdiff_t>(place), std::move(check));
  scope_.assume(condition);
}

void Trace::exit(bool raises) {
  add(exit_body());
  current().back().rare = raises;
}

void Trace::poll() { current().push_back({.is = Is::Poll, .target = 1, .body = exit_body()}); }

Expr Trace::load(Expr element) {
  for (std::size_t i = first_valid_load_; i < loads_.size(); ++i) {
    if (loads_[i].first == element) return loads_[i].second;
  }
  return loads_.emplace_back(element, writer().load(element)).second;
}

bool Trace::is_fresh(Expr array) const {
  return *program_->roots(array).begin() >= checkpoint_.first_root &&
         array[0]->newest >= checkpoint_.first_symbol;
}

void Trace::store(Expr element, Expr value) {
  if (!is_fresh(element[0])) {
    if (forbids_effects_) throw UnexpectedEffect();
    if (!checkpoint_.sealed) checkpoint_.undo.push_back({Is::Store, 0, {element, load(element)}});
  }
  writer().store(element, value);
  for (auto& entry : loads_) {
    if (entry.first && may_coincide(*program_, entry.first, element)) entry.first = {};
  }
  loads_.emplace_back(element, value);
}

void Trace::before_stores(Expr array) {
  forget_loads();
  if (is_fresh(array) || checkpoint_.sealed) return;
  if (forbids_effects_) throw UnexpectedEffect();
  checkpoint_.sealed = mark();
  checkpoint_.sealed_symbol = pool().next_id();
}

Trace::Mark Trace::mark() const {
  const auto length = [](const Open& top) {
    return (top.in_else ? top.stmt.orelse : top.stmt.body).size();
  };
  return {open_.size(), open_.empty() ? 0 : length(open_.back()), scope_.mark(), loads_.size(),
          next_root_};
}

void Trace::forget_since(const Mark& mark) {
  scope_.restore(mark.scope);
  loads_.resize(std::min(loads_.size(), mark.loads));
  first_valid_load_ = std::min(first_valid_load_, loads_.size());
}

void Trace::rollback(const Mark& mark) {
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(mark.depth), open_.end());
  current().erase(current().begin() + static_cast<std::ptrdiff_t>(mark.length), current().end());
  forget_since(mark);
  next_root_ = mark.root;
}

void Trace::open(Stmt stmt) {
  stmt.source = source_;
  const Mark before = mark();
  open_.push_back({std::move(stmt), before});
}

void Trace::begin_if(Expr condition) {
  open(make_if(condition, {}));
  scope_.assume(condition);
}

void Trace::begin_else() {
  Open& top = open_.back();
  forget_since(top.before);
  top.in_else = true;
  scope_.assume(negation(top.stmt.operands[0]));
}

bool Trace::is_idle() const {
  const auto acts = [](const Stmt& each) { return each.is != Is::Placeholder; };
  const Stmt& top = open_.back().stmt;
  return !has(top.body, acts) && !has(top.orelse, acts);
}

void Trace::cancel() {
  forget_since(open_.back().before);
  open_.pop_back();
}

Expr Trace::begin_for(Expr begin, Expr end, Order order, Guarding guarding) {
  const Expr counter = pool().symbol(DType::Int64, range_between(begin, end));
  forget_loads();
  open(make_for(counter, begin, end, {}, order, source_));
  open_.back().stmt.guarding = guarding;
  scope_.enter_loop(counter, begin, end);
  return counter;
}

void Trace::begin_loop() {
  forget_loads();
  open({Is::Loop});
}

int Trace::begin_block() {
  open({Is::Block, program_->labels});
  return program_->labels++;
}

void Trace::leave(int label) { current().push_back({Is::Leave, label}); }

void Trace::end() {
  Open top = std::move(open_.back());
  open_.pop_back();
  Stmt& stmt = top.stmt;
  Body rest;
  if (stmt.is == Is::Block && !outer_labels(stmt.body).contains(stmt.target))
    return append(current(), std::move(stmt.body));
  if (stmt.is == Is::If && jumps(stmt.body)) {
    rest = std::exchange(stmt.orelse, {});
    if (!top.in_else) {
      forget_since(top.before);
      scope_.assume(negation(stmt.operands[0]));
    }
  } else if (stmt.is == Is::If && jumps(stmt.orelse)) {
    forget_since(top.before);
    scope_.assume(stmt.operands[0]);
    rest = std::move(stmt.body);
    stmt = make_if(negation(stmt.operands[0]), std::move(stmt.orelse));
  } else {
    forget_since(top.before);
  }
  current().push_back(std::move(stmt));
  append(current(), std::move(rest));
}

Body Trace::capture(const std::function<void()>& inside) {
  open({Is::Block});
  inside();
  Body body = std::move(current());
  cancel();
  return body;
}

Body Trace::take() {
  ensure(open_.size() == 1, "statements are taken with nothing open");
  forget_since(open_.back().before);
  checkpoint(0, {});
  return std::exchange(current(), {});
}

int Trace::placeholder() {
  const int id = static_cast<int>(placeholders_.size());
  placeholders_.emplace_back();
  current().push_back({Is::Placeholder, id});
  return id;
}

Writer Trace::writer_at(int placeholder) {
  return {*program_, placeholders_[placeholder], source_};
}

int Trace::set_source(int source) { return std::exchange(source_, source); }

}  // namespace striate::loops
