"""Comprehensions of a known length, and generator expressions that a built-in function folds."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from . import builtin_functions, expressions, iteration, lists
from .frame import Frame
from .joins import Form, Meeting
from .values import Compound, Unsupported, Value

_FOLDS = (sum, min, max, any, all)
_MOST_TRACES = 8
_TOTAL = ".total"


def _bind(frame: Frame, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        frame.inner_values[target.id] = frame.trace.kept(value)
    elif isinstance(target, ast.Tuple | ast.List):
        for each, item in zip(
            target.elts, expressions.unpacked(frame, value, len(target.elts)), strict=True
        ):
            _bind(frame, each, item)
    else:
        raise Unsupported("the target of its comprehension is not a name")


def _known_items(frame: Frame, items: Value) -> tuple[Value, ...] | None:
    """Those of a short sequence."""
    if lists.stays(frame.trace, items, iteration.MOST_UNROLLED):
        return None
    items = frame.trace.inputs.opened(items)
    if isinstance(items, Compound) and issubclass(items.kind, tuple | list):
        return items.items
    walk = iteration.walk_of(frame.trace, items, from_zero=True)
    count = walk.end.known
    if count is None or count > iteration.MOST_UNROLLED:
        return None
    return tuple(walk.item(frame.tracer.constant(i)) for i in range(count))


class _Fold:
    """Takes each element of a comprehension into a total."""

    def __init__(self, frame: Frame, node: Any, take: Callable[[Value, Value], Value]) -> None:
        self._frame, self._node, self._take = frame, node, take

    def __call__(self, total: Value) -> Value:
        frame = self._frame
        outer, was_conditional = frame.inner_values, frame.is_conditional
        frame.inner_values = dict(outer)
        frame.has_read = frame.is_conditional = True
        try:
            return self._clauses(self._node.generators, total)
        finally:
            frame.inner_values, frame.is_conditional = outer, was_conditional

    def _clauses(self, clauses: list[ast.comprehension], total: Value) -> Value:
        frame = self._frame
        if not clauses:
            return self._take(total, expressions.evaluate(frame, self._node.elt))
        clause = clauses[0]
        frame.iterated.add(clause.iter)
        items = frame.trace.kept(expressions.evaluate(frame, clause.iter))
        known = _known_items(frame, items)

        def turn(item: Value, total: Value) -> Value:
            _bind(frame, clause.target, item)
            return self._tests(clause.ifs, clauses[1:], total)

        if known is None:
            return self._loop(items, turn, total)
        for item in known:
            total = turn(item, total)
        return total

    def _tests(
        self, tests: list[ast.expr], clauses: list[ast.comprehension], total: Value
    ) -> Value:
        if not tests:
            return self._clauses(clauses, total)
        holds = expressions.condition(self._frame, tests[0])
        if holds.known is None:
            self._require_open_length()
        return expressions.choice(
            self._frame, holds, lambda: self._tests(tests[1:], clauses, total), lambda: total
        )

    def _require_open_length(self) -> None:
        if isinstance(self._node, ast.ListComp):
            raise Unsupported("it makes a list that is not known to be short")

    def _loop(self, items: Value, turn: Callable[[Value, Value], Value], first: Value) -> Value:
        self._require_open_length()
        frame, trace, tracer = self._frame, self._frame.trace, self._frame.tracer
        if lists.stays(trace, items, iteration.MOST_UNROLLED):
            walk = iteration.list_walk(trace, items, ast.Name(""))
        else:
            walk = iteration.walk_of(trace, trace.inputs.opened(items))
        form, mark = Form(), frame.mark()
        for _ in range(_MOST_TRACES):
            top, entry = tracer.join(), tracer.placeholder()
            form.enter(trace, top, entry, first)
            item = walk.item(tracer.begin_for(walk.begin, walk.end, False))
            tracer.poll()
            total = turn(lists.taken(trace, item), form.read(trace))
            if not form.widen(trace, top, total, again=True):
                form.assign(trace, tracer.placeholder(), total)
                tracer.end()
                return form.read(trace)
            mark.go_back()
        raise Unsupported("the type of a total does not settle")


def unrolled(frame: Frame, node: ast.ListComp) -> Compound:
    return Compound(list, _Fold(frame, node, lambda items, x: (*items, frame.trace.kept(x)))(()))


def is_fold(function: Value, node: ast.Call) -> bool:
    return any(getattr(function, "sample", None) is each for each in _FOLDS) and [
        type(each) for each in (*node.args, *node.keywords)
    ] == [ast.GeneratorExp]


def fold(frame: Frame, function: Any, node: ast.expr) -> Value:
    trace, tracer = frame.trace, frame.tracer
    if function is sum:

        def add(total: Value, x: Value) -> Value:
            return builtin_functions.add_to_sum(frame, trace.resolved(total), x)

        return _Fold(frame, node, add)(tracer.constant(0))
    if function in (any, all):
        return _search(frame, node, wanted=function is any)

    def keep(best: Value, x: Value) -> Value:
        number = trace.number(x)
        if best is None:
            return number
        return expressions.choice(
            frame,
            expressions.is_none(frame, best),
            lambda: number,
            lambda: tracer.extreme(function is max, trace.number(best), number),
        )

    return trace.number(_Fold(frame, node, keep)(None))


def _search(frame: Frame, node: ast.expr, *, wanted: bool) -> Value:
    """`any` or `all`, which stop at the first element that decides."""
    tracer, end = frame.tracer, Meeting(frame.trace)

    def test(total: None, x: Value) -> None:
        holds = expressions.truth(frame, x)
        tracer.begin_if(holds if wanted else tracer.negation(holds))
        end.arrive({_TOTAL: tracer.constant(wanted)}, jumps=True)
        tracer.end()

    frame.searches.append(end)
    end.open()
    _Fold(frame, node, test)(None)
    end.arrive({_TOTAL: tracer.constant(not wanted)})
    tracer.end()
    return (end.merge([_TOTAL]) or {})[_TOTAL]
