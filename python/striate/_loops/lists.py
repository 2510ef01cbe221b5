"""Lists that a region uses where they lie: long ones, nested ones and those that it changes.

A list inside another is named by the way to it. That stays valid, since a region replaces and
removes only numbers. Each change waits for the end of its statement, where no exit can follow.
"""

from __future__ import annotations

import functools
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .inputs import MOST_ITEMS
from .resuming import ListItem
from .values import Compound, Input, Number, Tensor, Unsupported, Value, describe

if TYPE_CHECKING:
    from .frame import Frame, Trace

Request = _core.LoopRequest
NumberType = tuple[np.dtype[Any], bool]

METHODS = ("append", "pop")
_MOST_UNPACKED = 16
_MOST_SAMPLES = 256
_PYTHON_NUMBERS = (bool, int, float, complex)


def is_list(value: Value) -> bool:
    """A tuple counts too."""
    if isinstance(value, Compound):
        return value.kind is ListItem
    return isinstance(value, Input) and type(value.sample) in (list, tuple)


def stays(trace: Trace, value: Value, most: int = MOST_ITEMS) -> bool:
    """Whether it is a list that is used where it lies. Up to `most` items are read ahead."""
    if not isinstance(value, Input) or not is_list(value):
        return is_list(value)
    items = value.sample
    has_numbers = not items or type_of(items[0]) or type(items[0]) in (list, tuple)
    is_long = bool(has_numbers) and len(items) > most and trace.learnt.has_objects
    return is_long or trace.inputs.may_change(value)


def rows_in(value: Value) -> list[list[Any]]:
    """The lists in a list that is an input."""
    items = value.sample if isinstance(value, Input) and is_list(value) else ()
    return [each for each in items[: MOST_ITEMS + 1] if type(each) is list]


def type_of(x: object) -> NumberType | None:
    if type(x) in _PYTHON_NUMBERS:
        return np.dtype(type(x)), True
    if isinstance(x, np.generic) and x.dtype.char in "?bBhHiIlLfdFD":
        return x.dtype, False
    return None


def _way(value: Value) -> tuple[Input, list[Number]]:
    root, *indices = value.items if isinstance(value, Compound) else (value,)
    return root, indices


def inside(value: Value, index: Number) -> Compound:
    root, indices = _way(value)
    return Compound(ListItem, (root, *indices, index))


def _samples(value: Value) -> list[Any]:
    """Some of the objects that it may be, as the lists are now."""
    root, indices = _way(value)
    found = [root.sample]
    for index in indices:
        rows, at = [each for each in found if type(each) in (list, tuple)], index.known
        if at is None:
            found = [
                *itertools.chain(*(row[:8] + row[:: len(row) // 32 + 1] + row[-1:] for row in rows))
            ]
        else:
            found = [row[at] for row in rows if -len(row) <= at < len(row)]
        found = found[:: len(found) // _MOST_SAMPLES + 1]
    return found


def _ask(trace: Trace, request: Request, value: Value, extra: int = 0) -> Number:
    trace.use_objects()
    if any(each is not Request.set for each, _ in trace.pending or ()):
        raise Unsupported("it uses a list after changing the length of one")
    root, indices = _way(value)
    return trace.tracer.ask(request, root.path, indices, extra)


def length(trace: Trace, value: Value) -> Number:
    return _ask(trace, Request.length, value)


def item(trace: Trace, place: Compound, *, is_indexed: bool = False) -> Value:
    """The number there, or the name of the list there. Indexing that checks the whole way."""
    root, indices = _way(place)
    samples = _samples(place)
    if samples and type(samples[0]) in (list, tuple):
        if is_indexed:
            return place
        position = _ask(trace, Request.row, place)
        return (
            place
            if (indices[-1].known or -1) >= 0
            else Compound(ListItem, (root, *indices[:-1], position))
        )
    types = {*map(type_of, samples), *trace.learnt.stored_types.get(root.route, ())} - {None}
    if samples and not types:
        raise Unsupported(f"it takes a {type(samples[0]).__name__} from a long or changing list")
    if trace.pending:
        raise Unsupported("it reads a list after changing one")
    trace.use_objects()
    trace.inputs.note_items(root)
    expected: list[Any] = sorted(types or map(type_of, (0, 0.0)), key=str)
    return trace.tracer.number_in(root.path, indices, expected)


def taken(trace: Trace, value: Value) -> Value:
    """The item of a turn, with what lies at each place in a list."""
    if not isinstance(value, Compound):
        return value
    if value.kind is ListItem:
        return item(trace, value)
    return Compound(value.kind, tuple(taken(trace, each) for each in value.items))


def items(trace: Trace, value: Value, count: int | None) -> tuple[Value, ...]:
    """All of them. Unless it is given, their count is taken to stay what it is."""
    if count is None:
        samples = _samples(value)
        count = len(samples[0]) if samples and type(samples[0]) in (list, tuple) else 0
        if isinstance(value, Input) or not 0 < count <= _MOST_UNPACKED:
            raise Unsupported("it unpacks a long or changing list")
    trace.tracer.require(trace.operate("equal", length(trace, value), count))
    return tuple(item(trace, inside(value, trace.tracer.constant(i))) for i in range(count))


def require_fixed_length(trace: Trace, value: Value, row_length: int | None) -> None:
    """For a loop over it, which may unpack its items."""
    for other in trace.learnt.resized:
        if other is None:
            raise Unsupported("it iterates over a list whose length it may change")
        _ask(trace, Request.is_other_than, value, trace.inputs.follow(other).path)
    if row_length is not None:
        rows = _samples(inside(value, trace.tracer.constant(0)))
        if trace.learnt.resized and any(type(each) is list for each in rows):
            raise Unsupported("it unpacks lists, and changes the length of one")
        _ask(trace, Request.has_rows_of, value, row_length)


def _defer(
    trace: Trace,
    request: Request,
    whole: Value,
    place: Value,
    values: list[Any],
    *,
    as_tuple: bool = False,
) -> None:
    if trace.in_pure_call:
        raise _core.UnexpectedEffect
    if trace.pending is None:
        raise Unsupported("it changes a list in a condition or a result")
    trace.use_objects()
    root, indices = _way(place)
    learnt, route = trace.learnt, whole.route if isinstance(whole, Input) else None
    trace.learn(learnt.changed, route)
    if request is not Request.set:
        trace.learn(learnt.resized, route)
    for kind in (
        values[0].types
        if len(values) == 1 and not as_tuple and isinstance(values[0], Number)
        else ()
    ):
        trace.learn(learnt.stored_types.setdefault(root.route, []), kind)
    kept = [*map(trace.kept, values)]
    change = functools.partial(trace.tracer.change, request, root.path, indices, kept, as_tuple)
    trace.pending.append((request, change))


def _values(trace: Trace, value: Value) -> tuple[list[Number | Tensor], bool]:
    """What goes into a list, and whether as a tuple. An array is copied, so it must be new."""
    value = trace.resolved(value)
    as_tuple = isinstance(value, Compound) and value.kind is tuple
    parts = [*map(trace.resolved, value.items)] if as_tuple else [value]
    for each in parts:
        if not isinstance(each, Number) and not (
            isinstance(each, Tensor) and trace.tracer.is_new(each)
        ):
            raise Unsupported(
                f"it puts {describe(each)} in a list, and not a number or a new array"
            )
    return parts, as_tuple


def store(trace: Trace, whole: Value, index: Number, value: Value) -> None:
    values, as_tuple = _values(trace, value)
    if as_tuple:
        raise Unsupported("it stores a tuple into a list")
    position = _ask(trace, Request.place, inside(whole, index))
    _defer(trace, Request.set, whole, inside(whole, position), values)


def call(frame: Frame, whole: Value, name: str, arguments: list[Value]) -> Value:
    trace = frame.trace
    frame.has_read = True
    if frame.is_conditional or len(arguments) != (name == "append"):
        raise Unsupported(f"this call of {name} is not compiled")
    if not isinstance(whole, Input) or type(whole.sample) is not list:
        _ask(trace, Request.is_list, whole)
    if name == "append":
        values, as_tuple = _values(trace, arguments[0])
        return _defer(trace, Request.append, whole, whole, values, as_tuple=as_tuple)
    last = item(trace, inside(whole, trace.tracer.constant(-1)))
    if not isinstance(last, Number):
        raise Unsupported("it pops what is not a number")
    _defer(trace, Request.drop_last, whole, whole, [])
    return last
