"""Traces `for` and `while`. A loop over a tuple is unrolled, and any other becomes the tracer's.

As in `statements`, a function that returns a bool says whether any path goes on after the loop.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TypeAlias

from . import expressions, statements
from .arrays import NumberArray, is_row
from .frame import Frame, Loop
from .joins import Join
from .numbers import apply, both, handle, is_sound, negate
from .sequences import as_sequence, unpack
from .syntax import has_jump, indexed_by, is_endless
from .values import Number, Sequence, Unavailable, Value, is_static

_LoopNode: TypeAlias = ast.For | ast.While

_MOST_UNROLLED = 16


def for_(frame: Frame, node: ast.For) -> bool:
    iterable = expressions.iterable(frame, node.iter)
    frame.locate(node.iter)
    if isinstance(iterable, range) and _needs_constants(frame, node):
        iterable = tuple(iterable) if len(iterable) <= _MOST_UNROLLED else iterable
    if _is_in_variables(frame, iterable) and is_static(iterable.extent(0)):
        iterable = unpack(frame.trace, iterable)
    if not isinstance(iterable, tuple):
        loop = _new_loop(frame, node, flagged=bool(node.orelse))
        _counted_loop(frame, node, loop, as_sequence(frame.trace, iterable))
        return _run_else(frame, node, loop)
    if not has_jump(node.body, (ast.Break, ast.Continue)):
        for element in iterable:
            statements.assign(frame, node.target, element)
            if not statements.execute(frame, node.body):
                return False
        return statements.execute(frame, node.orelse)
    return _unroll_with_jumps(frame, node, iterable)


def _is_in_variables(frame: Frame, value: Value) -> bool:
    return (
        is_row(value)
        and isinstance(value, NumberArray)
        and frame.trace.tracer.is_small_temporary(value.view)
    )


def _needs_constants(frame: Frame, node: ast.For) -> bool:
    """Whether the counter indexes a tuple or a small new array.

    A tuple of arrays or functions needs a constant index, and such an array would need memory.
    """
    names = indexed_by(node.target.id, node.body) if isinstance(node.target, ast.Name) else ()
    values = [frame.names.get(name) for name in names]
    return any(isinstance(x, tuple) or _is_in_variables(frame, x) for x in values)


def _unroll_with_jumps(frame: Frame, node: ast.For, elements: tuple[Value, ...]) -> bool:
    """Each copy of the body is a loop that runs once, or not at all after a `break`."""
    trace, tracer = frame.trace, frame.trace.tracer
    effects = frame.closure.definition.liveness.effects[node]
    loop = _new_loop(frame, node, flagged=True)
    for element in elements:
        loop.join = Join(trace, trace.key(node), effects.carried)
        loop.has_continue = False
        frame.locate(node.iter)
        tracer.begin_range(*(handle(trace, bound) for bound in (0, 1, 1)))
        frame.loops.append(loop)
        with frame.block():
            if loop.has_break and loop.broke is not None:
                tracer.begin_if(tracer.read(loop.broke))
                tracer.break_()
                tracer.end_if()
            statements.assign(frame, node.target, element)
            goes_on = statements.execute(frame, node.body)
            if goes_on:
                loop.join.arrive(frame.names)
        frame.loops.pop()
        tracer.end_loop()
        if not (goes_on or loop.has_continue):
            return _merge_breaks(frame, node, loop)
        frame.replace(effects.assigned, loop.join.merged())
    return _run_else(frame, node, loop)


def _counted_loop(frame: Frame, node: ast.For, loop: Loop, sequence: Sequence) -> None:
    trace, tracer = frame.trace, frame.trace.tracer
    bounds = [handle(trace, bound) for bound in sequence.bounds]
    counter: list[int] = []
    if trace.has_faults and trace.status is not None:
        first, stop = map(trace.number, bounds[:2])
        bounds[1] = apply(trace, "where", is_sound(trace), stop, first).handle

    def start() -> bool:
        statements.assign(frame, node.target, sequence.element(trace.number(counter[0])))
        return True

    _trace_loop(frame, node, loop, lambda: counter.append(tracer.begin_range(*bounds)), start)


def while_(frame: Frame, node: ast.While) -> bool:
    trace, tracer = frame.trace, frame.trace.tracer
    loop = _new_loop(frame, node, flagged=bool(node.orelse) and not is_endless(node))

    def start() -> bool:
        test = expressions.condition(frame, node.test)
        if any(isinstance(child, ast.NamedExpr) for child in ast.walk(node.test)):
            loop.join.arrive(frame.names)
        tracer.loop_while(handle(trace, both(trace, test, is_sound(trace))))
        if isinstance(test, Number):
            trace.narrow(test.if_true)
        return test is not False

    _trace_loop(frame, node, loop, tracer.begin_loop, start)
    return loop.has_break if is_endless(node) else _run_else(frame, node, loop)


def _new_loop(frame: Frame, node: _LoopNode, *, flagged: bool) -> Loop:
    """With `flagged`, a loop that has a `break` gets a variable that records it."""
    trace = frame.trace
    effects = frame.closure.definition.liveness.whole_effects[node]
    statements.before_block(frame, effects)
    if not (flagged and has_jump(node.body, (ast.Break,))):
        return Loop()
    broke = trace.variable(trace.key(node))
    trace.tracer.assign(broke, handle(trace, False))
    return Loop(broke, Join(trace, trace.key(node), effects.carried))


def _trace_loop(
    frame: Frame, node: _LoopNode, loop: Loop, begin: Callable[[], None], start: Callable[[], bool]
) -> None:
    """Traces the body once, in a loop that `begin` opens. `start` begins each iteration."""
    trace = frame.trace
    liveness = frame.closure.definition.liveness
    effects = liveness.effects[node]
    header = node.iter if isinstance(node, ast.For) else node.test
    join = loop.join = Join(trace, trace.key(node), effects.carried)
    join.arrive(frame.names)
    inherited = {k: slot for k, slot in join.slots.items() if k in liveness.inherited[node]}
    for slot in inherited.values():
        slot.expect_number()
    trace.union_epoch += 1
    frame.locate(header)
    begin()
    frame.loops.append(loop)
    with frame.block():
        entering = {name: slot.reenter() for name, slot in inherited.items()}
        forms = {name: slot.form() for name, slot in inherited.items()}
        frame.replace(effects.assigned, entering)
        if start() and statements.execute(frame, node.body):
            join.arrive(frame.names)
    frame.loops.pop()
    frame.locate(header)
    for name, form in forms.items():
        if not isinstance(entering[name], Unavailable) and join.slots[name].form() != form:
            trace.fail(
                f"'{name}' holds one kind of value before this loop and another inside it: "
                f"{join.slots[name]}"
            )
    trace.tracer.end_loop()
    values = join.merged()
    for name, slot in join.slots.items():
        # Nothing has kept such an array from being overwritten by a later turn.
        if name in liveness.inherited[node] and name not in inherited and slot.has_arrays():
            values[name] = Unavailable(
                "is an array that only some turns of a loop assign: "
                "give it a value before that loop"
            )
    frame.replace(effects.assigned, values)


def _run_else(frame: Frame, node: _LoopNode, loop: Loop) -> bool:
    """Traces the loop's `else`, which runs only if no `break` was taken."""
    if loop.broke is None or not loop.has_break:
        return statements.execute(frame, node.orelse)
    trace = frame.trace
    completed = negate(trace, trace.number(trace.tracer.read(loop.broke)))
    trace.tracer.begin_if(handle(trace, completed))
    statements.arm(frame, node.orelse, (), loop.exits)
    trace.tracer.end_if()
    return _merge_breaks(frame, node, loop)


def _merge_breaks(frame: Frame, node: _LoopNode, loop: Loop) -> bool:
    """Gives the names their values from after the loop, and says whether it has a `break`."""
    if loop.exits:
        effects = frame.closure.definition.liveness.whole_effects[node]
        frame.replace(effects.assigned, loop.exits.merged())
    return loop.has_break


def jump(frame: Frame, node: ast.Break | ast.Continue) -> bool:
    tracer, loop = frame.trace.tracer, frame.loops[-1]
    frame.locate(node)
    if isinstance(node, ast.Continue):
        loop.join.arrive(frame.names)
        loop.has_continue = True
        tracer.continue_()
        return False
    (loop.exits or loop.join).arrive(frame.names)
    loop.has_break = True
    if loop.broke is not None:
        tracer.assign(loop.broke, handle(frame.trace, True))
    tracer.break_()
    return False
