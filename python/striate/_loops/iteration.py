"""Traces loops. The top of a turn may read what its end assigns, so a loop is traced again until
its variables' forms hold all that it gives them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from . import expressions, lists, statements
from .frame import Frame, Trace, Tracing, Turn
from .joins import Form, Meeting
from .resuming import Grid, Listed, Promised, Zipped
from .structure import FINISHED, LoopNode
from .values import ABSENT, Compound, Either, Number, Tensor, Unsupported, Value, describe

if TYPE_CHECKING:
    from .loop import Loop

_MOST_TRACES = 32
MOST_UNROLLED = 16
# The variable that counts the turns of a `while`.
_TURNS = ".turns"


class Walk(NamedTuple):
    """A counter from `begin` up to `end`, and the item that it stands for."""

    begin: Number
    end: Number
    item: Callable[[Number], Value]
    is_promised: bool = False


def count_of(trace: Tracing, start: Number, stop: Number, step: Number) -> Number:
    """The length of a range, or a negative number if it is empty."""
    count: Number = trace.operate("subtract", start, stop)
    if step.known != -1:
        count = trace.operate("negative", trace.operate("floor_divide", count, step))
    return count


def _grid_item(trace: Trace, axes: list[Walk], turn: Number) -> Compound:
    """No axis is empty in a turn, so this cannot exit."""
    tracer, items = trace.tracer, []
    for axis in axes[:0:-1]:
        turn, position = tracer.split_index(turn, axis.end)
        items.append(axis.item(position))
    return Compound(tuple, (axes[0].item(turn), *reversed(items)))


def list_walk(trace: Trace, items: Value, target: ast.expr) -> Walk:
    """Its items are the places in the list, or tuples of places if the target unpacks them."""
    tracer = trace.tracer
    is_rest = isinstance(items, Compound) and items.kind is Listed
    whole, start = items.items if is_rest else (items, tracer.constant(0))
    parts = getattr(target, "elts", None)
    if parts is not None and (is_rest or not all(isinstance(each, ast.Name) for each in parts)):
        raise Unsupported("it unpacks the items of a list")
    lists.require_fixed_length(trace, whole, None if parts is None else len(parts))

    def item(position: Number) -> Value:
        place = lists.inside(whole, position)
        if parts is None:
            return place
        return Compound(
            tuple, tuple(lists.inside(place, tracer.constant(i)) for i in range(len(parts)))
        )

    return Walk(start, lists.length(trace, whole), item)


def walk_of(trace: Trace, items: Value, *, from_zero: bool = False) -> Walk:
    tracer = trace.tracer
    zero = tracer.constant(0)
    if isinstance(items, Tensor) and items.ndim:
        return Walk(zero, items.shape[0], lambda i: tracer.item_at(items, i))
    if isinstance(items, Compound) and items.kind is Listed:
        rest = list_walk(trace, items, ast.Name(""))
        one = tracer.constant(1)
        return Walk(
            zero,
            count_of(trace, rest.begin, rest.end, one),
            lambda i: rest.item(tracer.stepped(rest.begin, one, i)),
        )
    if isinstance(items, Compound) and items.kind is Grid:
        turns, *axes = (walk_of(trace, part, from_zero=True) for part in items.items)
        return Walk(zero, turns.end, lambda i: _grid_item(trace, axes, turns.item(i)))
    if not isinstance(items, Compound) or items.kind not in (range, Promised, Zipped):
        raise Unsupported(f"it iterates over {describe(items)}")
    if items.kind is Zipped:
        parts = [walk_of(trace, part, from_zero=True) for part in items.items]
        end = parts[0].end
        for part in parts[1:]:
            end = tracer.extreme(False, end, part.end)
        return Walk(zero, end, lambda i: Compound(tuple, tuple(part.item(i) for part in parts)))
    start, stop, step = map(trace.number, items.items)
    count = count_of(trace, start, stop, step)
    if step.known == 1 and not from_zero:
        return Walk(start, stop, lambda i: i, items.kind is Promised)
    return Walk(zero, count, lambda i: tracer.stepped(start, step, i), items.kind is Promised)


def _has_choice(value: Value) -> bool:
    return isinstance(value, Either) or (
        isinstance(value, Compound) and any(map(_has_choice, value.items))
    )


def _unpacks_list(trace: Trace, target: ast.expr, value: Value) -> bool:
    """That takes checks."""
    if not isinstance(target, ast.Tuple | ast.List):
        return False
    value = trace.inputs.opened(value)
    pairs = zip(target.elts, value.items if isinstance(value, Compound) else (), strict=False)
    return lists.is_list(value) or any(_unpacks_list(trace, *pair) for pair in pairs)


class _Loop:
    """One loop in one frame. `after` is None for the region's own."""

    def __init__(self, frame: Frame, loop: Loop, items: Value, after: Meeting | None) -> None:
        self._frame, self._loop, self._items, self._after = frame, loop, items, after
        self._node = node = loop.node
        self._is_over_list = lists.is_list(items) or getattr(items, "kind", None) is Listed
        head = node.target if isinstance(node, ast.For) else node.test
        attributes = frame.trace.attributes.variables
        self._assigned = frame.structure.assigned_in(head, *node.body) | attributes
        self._live = frame.structure.live_between_turns(node)
        self._carried = self._assigned & self._live | attributes

    def _bind(self, item: Value) -> None:
        """An exit could not undo this, and must not be needed."""
        node, frame = self._node, self._frame
        assert isinstance(node, ast.For)
        if not all(
            isinstance(each, ast.Name | ast.Tuple | ast.List | ast.expr_context)
            for each in ast.walk(node.target)
        ):
            raise Unsupported("the target of its loop is not a name")
        if not isinstance(node.target, ast.Name) and _has_choice(item):
            raise Unsupported("it unpacks an item whose type depends on the path to it")
        if _unpacks_list(frame.trace, node.target, item):
            raise Unsupported("it unpacks the items of a list")
        statements.assign(frame, node.target, item)

    def _body(self, position: Value, *, polls: bool) -> Meeting:
        """Traces a turn, and returns where it ends."""
        frame, node, tracer = self._frame, self._node, self._frame.tracer
        turn = Turn(self._loop, self._items, position, Meeting(frame.trace), self._after)
        frame.loops.append(turn)
        if isinstance(node, ast.While):
            frame.begin(frame.structure.spans[node].first + 1, self._live)
        else:
            frame.begin_statement(node.body[0], only_polls=True)
        if polls:
            tracer.poll()
        if isinstance(node, ast.While):
            self._test(node)
        elif polls:
            # An exit here gives Python the items themselves.
            for name in sorted(frame.structure.assigned_in(node.target)):
                frame.values[name] = lists.taken(frame.trace, frame.values[name])
        turn.end.open()
        if statements.block(frame, node.body):
            turn.end.arrive(frame.values)
        tracer.end()
        frame.loops.pop()
        return turn.end

    def _test(self, node: ast.While) -> None:
        frame, tracer = self._frame, self._frame.tracer
        for test in statements.conjuncts(node.test):
            holds = expressions.condition(frame, test)
            frame.is_conditional = True
            if holds.known != 1:
                tracer.begin_if(tracer.negation(holds))
                self._ending.arrive(frame.values, jumps=True)
                tracer.end()

    def unroll(self, items: tuple[Value, ...]) -> bool:
        if len(items) > MOST_UNROLLED:
            raise Unsupported(
                f"it iterates over more than {MOST_UNROLLED} items of a tuple or a list"
            )
        frame = self._frame
        for position, item in enumerate(items):
            self._bind(item)
            end = self._body(position, polls=False)
            if not statements.go_on(
                frame, end.merge(self._carried), self._assigned - self._carried
            ):
                return False
        return True

    def repeat(self) -> bool:
        """Traces the loop, and returns whether it can come to its end with no jump."""
        frame, trace, tracer = self._frame, self._frame.trace, self._frame.tracer
        walk = None
        if isinstance(self._node, ast.For) and self._is_over_list:
            walk = list_walk(trace, self._items, self._node.target)
        elif isinstance(self._node, ast.For):
            walk = walk_of(trace, self._items)
        counts = not walk and not self._after
        if counts:
            frame.values[_TURNS] = tracer.constant(0)
        names = sorted(self._carried | ({_TURNS} if counts else set()))
        forms = trace.forms.setdefault((frame.key, self._node), {name: Form() for name in names})
        mark = frame.mark()
        for _ in range(_MOST_TRACES):
            goes_on = self._trace_once(walk, forms)
            if goes_on is not None:
                return goes_on
            mark.go_back()
        raise Unsupported("the types of its variables do not settle")

    def _trace_once(self, walk: Walk | None, forms: dict[str, Form]) -> bool | None:
        """None if a form had to widen."""
        frame, trace, tracer = self._frame, self._frame.trace, self._frame.tracer
        before = {name: value for name, value in frame.values.items() if name not in self._assigned}
        handovers = len(trace.notes.handovers)
        self._ending = Meeting(trace)
        self._ending.open()
        top = tracer.join()
        entry = tracer.placeholder()
        for name, form in forms.items():
            form.enter(trace, top, entry, frame.values.get(name, ABSENT))

        def read_all() -> None:
            frame.values = before | {name: form.read(trace) for name, form in forms.items()}

        position: Value = 0
        if walk:
            counter = tracer.begin_for(walk.begin, walk.end, walk.is_promised)
            read_all()
            position = tracer.stepped(counter, tracer.constant(-1), walk.begin)
            self._bind(walk.item(counter))
        else:
            tracer.begin_loop()
            read_all()
            if _TURNS in forms:
                position = frame.values[_TURNS]
                frame.values[_TURNS] = tracer.stepped(
                    position, tracer.constant(1), tracer.constant(1)
                )
        end = self._body(position, polls=True)
        if not end.paths and len(trace.notes.handovers) > handovers:
            raise statements.Unreachable(trace.notes.handovers[-1])

        given = [
            (form, place, values.get(name, ABSENT))
            for place, values, _ in end.paths
            for name, form in forms.items()
        ]
        if any([form.widen(trace, top, value, again=True) for form, _, value in given]):  # noqa: C419
            return None
        for form, place, value in given:
            form.assign(trace, place, value)
        tracer.end()
        if walk:
            read_all()
            self._ending.arrive(frame.values)
        else:
            tracer.unreachable()
        tracer.end()
        return statements.go_on(
            frame, self._ending.merge(self._carried), self._assigned - self._carried
        )


def _trace_as(frame: Frame, loop: Loop, trace_it: Callable[[], bool]) -> bool:
    """Makes the tracer report what it makes of this as the loop's."""
    notes, tracer = frame.trace.notes, frame.tracer
    if loop not in notes.sources:
        notes.sources.append(loop)
        tracer.add_source(frame.structure.place(loop.node))
    notes.compiled.append(loop)
    outer = tracer.set_source(notes.sources.index(loop))
    try:
        return trace_it()
    finally:
        tracer.set_source(outer)


def region_loop(frame: Frame, loop: Loop) -> None:
    inputs = frame.trace.inputs
    items = inputs.opened(inputs.argument(0)) if isinstance(loop.node, ast.For) else None
    if _trace_as(frame, loop, _Loop(frame, loop, items, None).repeat):
        frame.leave_region(FINISHED, frame.structure.live_between_turns(loop.node))


def inner_loop(frame: Frame, node: LoopNode) -> bool:
    trace, loop = frame.trace, frame.outline.loops[node]
    list_copies, handovers = trace.list_copies, len(trace.notes.handovers)
    if isinstance(node, ast.For):
        frame.iterated.add(node.iter)
    items = (
        trace.kept(expressions.evaluate(frame, node.iter)) if isinstance(node, ast.For) else None
    )
    opened = items if lists.stays(trace, items, MOST_UNROLLED) else trace.inputs.opened(items)
    is_named = (
        isinstance(items, Compound)
        and items.kind is list
        and isinstance(getattr(node, "iter", None), ast.Name)
    )
    has_copied_list = is_named or trace.list_copies > list_copies
    after = Meeting(trace)
    after.open()
    if isinstance(opened, Compound) and issubclass(opened.kind, tuple | list):
        ends = _trace_as(frame, loop, lambda: _Loop(frame, loop, items, after).unroll(opened.items))
    else:
        ends = _trace_as(frame, loop, _Loop(frame, loop, opened, after).repeat)
    if has_copied_list and len(trace.notes.handovers) > handovers:
        raise Unsupported("it iterates over a list that Python may change meanwhile")
    if ends and statements.block(frame, node.orelse):
        after.arrive(frame.values)
    frame.tracer.end()
    assigned = frame.structure.assigned_in(node)
    names = assigned & frame.structure.live_after(node) | trace.attributes.variables
    return statements.go_on(frame, after.merge(names), assigned - names)
