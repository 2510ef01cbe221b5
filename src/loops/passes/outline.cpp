// Moves statements into functions of their own.

#include "loops/passes/passes.h"

namespace striate::loops {
namespace {

/// Has the caller read the outer variables of a body, and the body begin with copies of them.
void copy_variables_in(const Writer& caller, Body& body) {
  Body start;
  for (const int variable : outer_variables(body, true)) {
    start.push_back({Is::Declare, variable});
    start.push_back({Is::Assign, variable, {caller.read(variable)}});
  }
  body.insert(body.begin(), start.begin(), start.end());
}

int add(Program& program, Function function) {
  program.functions.push_back(std::move(function));
  return static_cast<int>(program.functions.size()) - 1;
}

/// Replaces positions by offsets, so that the body needs no extents and fewer strides.
void flatten(Body& body) {
  Rewriter rewriter([](Expr x) {
    if (x->kind != Kind::Element) return x;
    return element(build(Kind::Array, x->dtype, {address(x)}, x[0]->number), {});
  });
  rewrite(body, rewriter);
}

}  // namespace

Body outline(Program& program, Body body) {
  Pool& pool = program.pool;
  const std::set<int> assigned = outer_variables(body, false);
  const std::set<int> labels = outer_labels(body);
  const auto status_for = [](int label) { return -1 - label; };
  const auto add_return = [&](Body& to, int status) {
    const Writer writer(program, to, 0);
    Exprs values;
    for (const int variable : assigned) values.push_back(writer.read(variable));
    writer.emit({Is::Return, status, std::move(values)});
  };
  add_return(body, kDone);
  for (const int label : labels) {
    Stmt block{.is = Is::Block, .target = label, .body = std::move(body)};
    body = {std::move(block)};
    add_return(body, status_for(label));
  }

  Body result;
  const Writer caller(program, result, 0);
  copy_variables_in(caller, body);
  const Symbols inputs = free_in(body);
  Function function{{inputs.begin(), inputs.end()}, std::move(body)};
  Stmt call{Is::Call, 0, function.parameters, {pool.symbol(DType::Int64)}};
  function.parameters.push_back(function.blocks_in_use = pool.symbol(DType::Int64));
  call.operands.push_back(pool.integer(0));
  call.target = add(program, std::move(function));
  for (const int variable : assigned)
    call.results.push_back(pool.symbol(program.variables[variable].dtype));
  caller.emit(call);

  const Expr status = call.result();
  caller.emit({.is = Is::Check,
               .operands = {at_most(status, pool.integer(kDone))},
               .body = {{Is::Return, kPassOn}}});
  auto value = call.results.begin();
  for (const int variable : assigned) caller.assign(variable, *++value);
  for (const int label : labels)
    caller.emit(make_if(equal(status, pool.integer(status_for(label))), {{Is::Leave, label}}));
  return result;
}

Expr launch(Writer& writer, Function function, Expr first, Expr last, Expr units, Expr work) {
  Program& program = writer.program();
  copy_variables_in(writer, function.body);
  remove_dead_code(program, function.body);
  flatten(function.body);
  Symbols inputs = free_in(function.body);
  inputs.erase(first);
  inputs.erase(last);
  function.parameters = {first, last};
  function.parameters.insert(function.parameters.end(), inputs.begin(), inputs.end());
  Stmt stmt{Is::Launch, 0, function.parameters, {program.pool.symbol(DType::Int64)}};
  stmt.operands[0] = units;
  stmt.operands[1] = work;
  stmt.target = add(program, std::move(function));
  writer.emit(stmt);
  return stmt.result();
}

}  // namespace striate::loops
