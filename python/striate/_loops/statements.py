"""Traces statements. Each function returns whether any path goes on past its statement."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from . import expressions, iteration, lists
from .attributes import require_own
from .frame import Frame
from .joins import Meeting
from .notes import Handover
from .resuming import Grid, Zipped
from .structure import BROKE, RETURNED
from .values import Compound, Input, Method, Number, Tensor, Unsupported, Value, describe

RESULT = ".result"


class Unreachable(Unsupported):
    """Each path through a loop's turn or a call is left to Python, so the whole of it is."""

    def __init__(self, handover: Handover) -> None:
        super().__init__(handover.reason)
        self.handover = handover


def block(frame: Frame, nodes: list[ast.stmt]) -> bool:
    return all(_statement(frame, node) for node in nodes)


def _with_changes(frame: Frame, node: ast.stmt) -> bool:
    """Traces a statement, and then makes its changes to lists."""
    trace, outer = frame.trace, frame.trace.pending
    if trace.in_pure_call:
        return _STATEMENTS[type(node)](frame, node)
    is_simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr)
    trace.pending = [] if is_simple else None
    try:
        goes_on = _STATEMENTS[type(node)](frame, node)
        for _, change in trace.pending or ():
            change()
    finally:
        trace.pending = outer
    return goes_on


def _statement(frame: Frame, node: ast.stmt) -> bool:
    mark = frame.mark()
    frame.begin_statement(node)
    try:
        if type(node) not in _STATEMENTS:
            raise Unsupported(f"a {type(node).__name__.lower()} statement is not compiled")
        return _with_changes(frame, node)
    except Unreachable as error:
        handover = error.handover
    except Unsupported as error:
        innermost = frame
        while not innermost.loops and innermost.caller:
            innermost = innermost.caller
        handover = Handover(frame.structure, node, str(error), innermost.loops[-1].loop)
    mark.go_back()
    frame.trace.notes.handovers.append(handover)
    frame.begin_statement(node)
    frame.tracer.exit(False)
    return False


def _is_bindable(value: Value) -> bool:
    """A new list or an iterator has an identity and a state, which an exit could not keep."""
    if isinstance(value, Compound):
        return value.kind not in (list, Zipped, Grid) and all(map(_is_bindable, value.items))
    return not isinstance(value, Method) or isinstance(value.receiver, Input)


def bindable(frame: Frame, value: Value) -> Value:
    if not _is_bindable(value):
        raise Unsupported(f"it keeps {describe(value)} in a variable")
    return frame.trace.kept(value)


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        if target.id not in frame.handed_back:
            raise Unsupported(f"a function that it calls assigns {target.id}, which is not its own")
        frame.values[target.id] = bindable(frame, value)
    elif isinstance(target, ast.Tuple | ast.List):
        items = expressions.unpacked(frame, frame.trace.kept(value), len(target.elts))
        for index, each in enumerate(target.elts):
            assign(frame, each, items[index])
    elif isinstance(target, ast.Subscript):
        array = _target_array(frame, target)
        if lists.is_list(array):
            return lists.store(frame.trace, array, _index(frame, target), value)
        frame.tracer.set_item(
            array,
            _key(frame, target),
            expressions.operand(frame, value, array.dtype),
        )
    elif isinstance(target, ast.Attribute):
        kept = bindable(frame, value)
        frame.trace.attributes.assign(
            frame, expressions.evaluate(frame, target.value), target.attr, kept
        )
    else:
        raise Unsupported("it unpacks with a star")


def _target_array(frame: Frame, target: ast.Subscript) -> Value:
    array = expressions.indexed(frame, target.value, is_target=True)
    if lists.is_list(array):
        return array
    if not isinstance(array, Tensor):
        raise Unsupported(f"it stores into {describe(array)}")
    return frame.tracer.stored(array)


def _index(frame: Frame, target: ast.Subscript) -> Number:
    return frame.tracer.to_index(frame.trace.number(expressions.evaluate(frame, target.slice)))


def _key(frame: Frame, target: ast.Subscript) -> list[Any]:
    return expressions.subscripts(frame, expressions.evaluate(frame, target.slice))


def _assign(frame: Frame, node: ast.Assign) -> bool:
    value = expressions.raw(frame, node.value)
    name = (
        node.targets[0].id
        if len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)
        else ""
    )
    if isinstance(node.value, ast.List | ast.ListComp) and name in frame.handed_back:
        # No second name can take this list, so an exit may make it anew.
        frame.values[name] = Compound(list, tuple(bindable(frame, each) for each in value.items))
        return True
    if len(node.targets) > 1 or expressions.calls_in(node.targets[0]):
        value = frame.trace.kept(value)
    frame.has_read = True
    for target in node.targets:
        assign(frame, target, value)
    return True


def _annotated(frame: Frame, node: ast.AnnAssign) -> bool:
    return not node.value or _assign(frame, ast.Assign([node.target], node.value))


def _update_item(frame: Frame, node: ast.AugAssign, whole: Value, index: Number) -> bool:
    trace = frame.trace
    old = trace.number(lists.item(trace, lists.inside(whole, index)))
    frame.has_read = True
    operand = expressions.evaluate(frame, node.value)
    lists.store(trace, whole, index, expressions.operate(frame, node.op, old, operand))
    return True


def _augmented(frame: Frame, node: ast.AugAssign) -> bool:
    tracer, target = frame.tracer, node.target
    if isinstance(target, ast.Subscript):
        array = _target_array(frame, target)
        if lists.is_list(array):
            return _update_item(frame, node, array, _index(frame, target))
        key = [frame.trace.kept(each) for each in _key(frame, target)]
        old = tracer.get_item(array, key)
        frame.has_read = True
    else:
        if isinstance(target, ast.Attribute) and expressions.calls_in(target):
            raise Unsupported("it updates an attribute of what a call gives")
        old = expressions.evaluate(frame, target)
        if isinstance(target, ast.Attribute):
            frame.has_read = True
            if isinstance(old, Tensor):
                require_own(expressions.evaluate(frame, target.value), target.attr)
    if not isinstance(old, Number | Tensor) or (isinstance(node.op, ast.MatMult)):
        raise Unsupported(f"it updates {describe(old)} in place")
    new = tracer.apply(
        expressions.OPERATORS[type(node.op)],
        [old, expressions.operand(frame, expressions.evaluate(frame, node.value))],
        True,
    )
    if isinstance(old, Tensor) and old.is_stored:
        tracer.assign_result(old, new)
    elif isinstance(target, ast.Subscript):
        if isinstance(old, Tensor):
            new = expressions.same_kind(frame, new, old)
        tracer.set_item(array, key, new)
    else:
        assign(frame, target, new)
    return True


def conjuncts(test: ast.expr) -> list[ast.expr]:
    is_and = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
    return getattr(test, "values", []) if is_and else [test]


def _nested_conditions(frame: Frame, tests: list[ast.expr]) -> tuple[Number, int]:
    """Opens a branch before each test that reads memory or may exit, so that what the earlier ones
    have shown stays known. Returns the condition that is left, and the number of branches."""
    tracer, depth = frame.tracer, 0
    holds = expressions.condition(frame, tests[0])
    for test in tests[1:]:
        if holds.known == 0:
            break
        frame.is_conditional = True
        tracer.begin_if(holds)
        also = expressions.condition(frame, test)
        if tracer.is_idle():
            tracer.cancel()
            holds = frame.trace.operate("bitwise_and", holds, also)
        else:
            holds, depth = also, depth + 1
    return holds, depth


def _if(frame: Frame, node: ast.If) -> bool:
    tracer = frame.tracer
    outer = Meeting(frame.trace)
    holds, depth = _nested_conditions(frame, [node.test] if node.orelse else conjuncts(node.test))
    if holds.known is not None and not depth:
        return block(frame, node.body if holds.known else node.orelse)
    end = outer if depth else Meeting(frame.trace)
    before = frame.values
    tracer.begin_if(holds)
    for arm in (node.body, node.orelse):
        frame.values = dict(before)
        if block(frame, arm):
            end.arrive(frame.values)
        if arm is node.body:
            tracer.begin_else()
    assigned = frame.structure.assigned_in(node)
    names = assigned & frame.structure.live_after(node) | frame.trace.attributes.variables
    is_plain = not depth and len(end.paths) == 2 and tracer.is_idle()
    values = end.select(holds, names, at_any_cost=False) if is_plain else None
    if values is None:
        tracer.end()
        for _ in range(depth):
            tracer.begin_else()
            end.arrive(before)
            tracer.end()
        values = end.merge(names)
    else:
        tracer.cancel()
    return go_on(frame, values, assigned - names)


def go_on(frame: Frame, values: dict[str, Value] | None, dead: set[str]) -> bool:
    """Takes the values of a meeting, and returns whether it is reached."""
    if values is not None:
        frame.values = {name: value for name, value in values.items() if name not in dead}
    return values is not None


def _break(frame: Frame, node: ast.Break) -> bool:
    if after := frame.loops[-1].after:
        after.arrive(frame.values, jumps=True)
    else:
        frame.leave_region(BROKE, frame.structure.live_before(node))
    return False


def _continue(frame: Frame, node: ast.Continue) -> bool:
    frame.loops[-1].end.arrive(frame.values, jumps=True)
    return False


def _return(frame: Frame, node: ast.Return) -> bool:
    value = expressions.raw(frame, node.value) if node.value else None
    is_last = node is frame.structure.body[-1]
    # The last statement's array is computed where the caller needs it.
    if not (frame.returns and is_last and not frame.returns.paths and frame.trace.in_pure_call):
        value = frame.trace.kept(value)
    if not _is_bindable(value) and (frame.returns or isinstance(value, Method)):
        raise Unsupported(f"it returns {describe(value)}")
    if frame.returns:
        frame.returns.arrive(frame.values | {RESULT: value}, jumps=not is_last)
    else:
        frame.leave_region(RETURNED, frame.structure.live_before(node), value)
    return False


def _expression(frame: Frame, node: ast.Expr) -> bool:
    frame.dropped = node.value
    expressions.raw(frame, node.value)
    return True


def _assert(frame: Frame, node: ast.Assert) -> bool:
    if __debug__:
        frame.tracer.require(expressions.condition(frame, node.test))
    return True


def _raise(frame: Frame, node: ast.Raise) -> bool:
    frame.tracer.exit(True)
    return False


_STATEMENTS: dict[type, Callable[[Frame, Any], bool]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.If: _if,
    ast.For: lambda frame, node: iteration.inner_loop(frame, node),
    ast.While: lambda frame, node: iteration.inner_loop(frame, node),
    ast.Break: _break,
    ast.Continue: _continue,
    ast.Return: _return,
    ast.Expr: _expression,
    ast.Assert: _assert,
    ast.Raise: _raise,
    **dict.fromkeys((ast.Pass, ast.Global, ast.Nonlocal), lambda frame, node: True),
}
