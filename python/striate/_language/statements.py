"""Traces statements. The function for each one returns whether any path goes on to the next."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from . import calls, expressions, loops, operators, raising, text
from .arrays import Array, NumberArray, RecordArray, Selection, is_row, part_of
from .frame import Frame
from .joins import Join
from .liveness import Effects
from .numbers import Condition, handle, negate
from .sequences import unpack
from .syntax import Directive, is_temporary, jumps_out
from .values import Narrowing, Number, Value, describe


def run_function(frame: Frame) -> Value:
    trace, definition = frame.trace, frame.closure.definition
    trace.has_optionals |= definition.makes_none
    narrowed, depth = trace.narrowed, len(trace.blocks)
    if execute(frame, definition.body) and frame.entered and frame.result:
        frame.result.put(None)
    trace.narrowed = narrowed
    if not (frame.entered and frame.result):
        return frame.returned
    del trace.blocks[depth:]
    trace.tracer.end_call()
    return frame.result.get()


def execute(frame: Frame, block: list[ast.stmt]) -> bool:
    return all(_EXECUTORS.get(type(node), expressions.refuse)(frame, node) for node in block)


def before_block(frame: Frame, effects: Effects) -> None:
    """Must be called before a branch or a loop is opened.

    If that has a `return` in it, the helper's call becomes a block of the tracer's, which the
    `return` can leave.
    """
    if effects.returns and frame.result and not frame.entered:
        frame.entered = True
        frame.trace.tracer.begin_call()
        frame.trace.blocks.append(object())


def _return(frame: Frame, node: ast.Return) -> bool:
    value = expressions.evaluate(frame, node.value) if node.value else None
    frame.locate(node)
    if frame.result is None and value is not None:
        frame.trace.fail("a kernel cannot return a value: store it in an array")
    if frame.result and frame.entered:
        frame.result.put(value)
    frame.returned = value
    if frame.depth:
        frame.trace.tracer.return_()
    return False


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    trace = frame.trace
    if isinstance(target, ast.Name):
        if target.id in frame.declared:
            frame.locate(target)
            value = calls.conform(trace, value, frame.declared[target.id], f"'{target.id}'")
        if isinstance(value, NumberArray) and value.unnamed and not is_temporary(target.id):
            value.unnamed = False
            trace.tracer.name(value.view, target.id)
        frame.names[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        _assign_elements(frame, target, value)
    else:
        _place(frame, target).assign(value)


def _assign_elements(frame: Frame, node: ast.Tuple | ast.List, value: Value) -> None:
    frame.locate(node)
    targets = [x.value if isinstance(x, ast.Starred) else x for x in node.elts]
    star = next((n for n, x in enumerate(node.elts) if isinstance(x, ast.Starred)), None)
    values = unpack(frame.trace, value, len(targets) if star is None else None)
    if star is not None and len(values) >= len(targets) - 1:
        end = star + len(values) - len(targets) + 1
        values = (*values[:star], values[star:end], *values[end:])
    elif len(values) != len(targets):
        frame.trace.fail(f"cannot unpack {len(values)} values into {len(targets)} names")
    for target, element in zip(targets, values, strict=True):
        assign(frame, target, element)


def _place(frame: Frame, target: Any) -> Array | Selection:
    """The elements that a subscript or a field names."""
    owner = expressions.evaluate(frame, target.value)
    if isinstance(target, ast.Attribute):
        if not isinstance(owner, RecordArray):
            frame.fail(target, f"cannot set an attribute of {describe(owner)} in a kernel")
        index = target.attr
    else:
        index = expressions.index(frame, owner, target.slice)
    frame.locate(target)
    if not isinstance(owner, Array):
        frame.trace.fail(f"cannot assign to an element of {describe(owner)}: use an array")
    return part_of(owner, index)


def _assignment(frame: Frame, node: ast.Assign) -> bool:
    only_stores = all(isinstance(target, ast.Subscript) for target in node.targets)
    value = (expressions.array_like if only_stores else expressions.evaluate)(frame, node.value)
    for target in node.targets:
        assign(frame, target, value)
    return True


def _annotated_assignment(frame: Frame, node: ast.AnnAssign) -> bool:
    annotation = expressions.annotation(frame, node.annotation)
    if isinstance(node.target, ast.Name) and calls.names_dtype(annotation):
        frame.declared[node.target.id] = annotation
    if node.value:
        assign(frame, node.target, expressions.evaluate(frame, node.value))
    return True


def _augmented_assignment(frame: Frame, node: ast.AugAssign) -> bool:
    place = None if isinstance(node.target, ast.Name) else _place(frame, node.target)
    old = place.read() if place else expressions.evaluate(frame, node.target)
    operand = expressions.evaluate(frame, node.value)
    frame.locate(node)
    if isinstance(old, Array) and not place and old.ndim == 0:
        frame.trace.fail(
            "an update in place could mean either of two things for a 0-d array: write "
            "`x[()] += 1` to change its element, or `x = x + 1` to change the name"
        )
    if isinstance(old, NumberArray) and old.ndim:
        from . import rows

        rows.update(frame.trace, type(node.op), old, operand)
        if isinstance(place, Selection):
            place.assign(old)
        return True
    value = operators.operate(frame.trace, type(node.op), old, operand)
    if place:
        place.assign(value)
    elif is_row(old):
        old.assign(value)
    else:
        assign(frame, node.target, value)
    return True


def _if(frame: Frame, node: ast.If) -> bool:
    test = expressions.condition(frame, node.test)
    effects = frame.closure.definition.liveness.effects[node]
    return _branch(frame, node.test, test, node.body, node.orelse, effects)


def _branch(
    frame: Frame,
    node: ast.AST,
    test: Condition,
    body: list[ast.stmt],
    orelse: list[ast.stmt],
    effects: Effects,
) -> bool:
    if isinstance(test, bool):
        return execute(frame, body if test else orelse)
    trace, tracer = frame.trace, frame.trace.tracer
    if jumps_out(orelse) and not jumps_out(body):
        return _branch(frame, node, negate(trace, test), orelse, body, effects)
    before_block(frame, effects)
    frame.locate(node)
    if jumps_out(body):
        # The code after an early exit needs no block of its own, so its values need no merging.
        tracer.begin_if(test.handle)
        arm(frame, body, test.if_true, None)
        tracer.end_if()
        trace.narrow(test.if_false)
        return execute(frame, orelse)
    return _merge_arms(frame, node, test, body, orelse, effects)


def _merge_arms(
    frame: Frame,
    node: ast.AST,
    test: Number,
    body: list[ast.stmt],
    orelse: list[ast.stmt],
    effects: Effects,
) -> bool:
    trace, tracer = frame.trace, frame.trace.tracer
    join = Join(trace, trace.key(node), effects.carried)
    if not orelse:
        # Assigning the old values first saves an `else`.
        with trace.assuming(test.if_false):
            join.arrive(frame.names)
    tracer.begin_if(test.handle)
    body_continues = arm(frame, body, test.if_true, join)
    else_continues = True
    if orelse:
        tracer.begin_else()
        else_continues = arm(frame, orelse, test.if_false, join)
    tracer.end_if()
    if body_continues != else_continues:
        trace.narrow(test.if_true if body_continues else test.if_false)
    frame.locate(node)
    frame.replace(effects.assigned, join.merged())
    return body_continues or else_continues


def arm(frame: Frame, block: list[ast.stmt], narrowing: Narrowing, join: Join | None) -> bool:
    """Traces one branch of an open `if`. If that reaches its end, its values go to `join`."""
    with frame.block(narrowing):
        continues = execute(frame, block)
        if continues and join:
            join.arrive(frame.names)
    return continues


def _assert(frame: Frame, node: ast.Assert) -> bool:
    trace = frame.trace
    test = expressions.condition(frame, node.test) if __debug__ else True
    if test is not True:
        if node.msg:
            message = text.message(trace, expressions.evaluate(frame, node.msg))
        else:
            message = ast.unparse(node.test) if frame.closure.definition.lines else "assertion"
        frame.locate(node)
        if trace.may_report():
            trace.tracer.check(handle(trace, test), message)
    if isinstance(test, Number):
        trace.narrow(test.if_true)
    return True


def _raise(frame: Frame, node: ast.Raise) -> bool:
    if node.exc is None or node.cause is not None:
        frame.fail(node, "`raise` needs one exception in a kernel")
    exception = expressions.evaluate(frame, node.exc)
    frame.locate(node)
    raising.raise_(frame.trace, exception)
    return False


def _expression(frame: Frame, node: ast.Expr) -> bool:
    expressions.evaluate(frame, node.value)
    return True


def _definition(frame: Frame, node: ast.FunctionDef) -> bool:
    if node.decorator_list:
        frame.fail(node.decorator_list[0], "a decorator is not supported inside a kernel")
    frame.names[node.name] = calls.define(frame, node)
    return True


_EXECUTORS: dict[type[ast.stmt], Callable[[Frame, Any], bool]] = {
    ast.Assign: _assignment,
    ast.AnnAssign: _annotated_assignment,
    ast.AugAssign: _augmented_assignment,
    ast.Expr: _expression,
    ast.If: _if,
    ast.For: loops.for_,
    ast.While: loops.while_,
    ast.Break: loops.jump,
    ast.Continue: loops.jump,
    ast.Return: _return,
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.FunctionDef: _definition,
    ast.Pass: lambda frame, node: True,
    Directive: lambda frame, node: node.run(frame, node),
}
