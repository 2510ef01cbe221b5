"""Tuples in a kernel, and the iterators that loops run over, such as `range` and `zip`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from .arrays import Array
from .numbers import apply, as_number, cast, compute, settled, static_integer
from .strict import check_range
from .values import Number, Sequence, Trace, Value, describe, is_number, is_static, like_tuple


def _add(trace: Trace, a: Value, b: Value) -> Value:
    return b if is_static(a) and a == 0 else compute(trace, "add", operator.add, a, b)


def _subtract(trace: Trace, a: Value, b: Value) -> Value:
    return a if is_static(b) and b == 0 else compute(trace, "subtract", operator.sub, a, b)


def _multiply(trace: Trace, a: Value, b: Value) -> Value:
    return b if is_static(a) and a == 1 else compute(trace, "multiply", operator.mul, a, b)


def size(trace: Trace, shape: tuple[Value, ...]) -> Value:
    return functools.reduce(functools.partial(_multiply, trace), shape, 1)


def pick(trace: Trace, elements: tuple[Value, ...], index: Value) -> Value:
    """An element of a tuple of numbers, or of tuples of them, by an index that is not static."""
    known = trace.tracer.known_integer(index.handle)
    if known is not None or not elements:
        return trace.fold(operator.getitem, elements, known or 0)
    if trace.tracer.dtype(index.handle).kind not in "iu":
        trace.fail(f"a tuple's index must be an integer, not {trace.tracer.dtype(index.handle)}")
    count = len(elements)
    if trace.may_report():
        # Indexing an array of the same length makes the tracer report a bad index.
        checker = trace.tracer.private_array([count], "uint8")
        trace.tracer.name(checker, "the tuple")
        trace.tracer.index(checker, [index.handle])
    index = cast(trace, index, "int64", weak=True)
    index = apply(trace, "where", apply(trace, "less", index, 0), _add(trace, index, count), index)

    def choose(condition: Number, a: Value, b: Value) -> Value:
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return like_tuple(a, [choose(condition, *pair) for pair in zip(a, b, strict=True)])
        if not (is_number(a) and is_number(b)):
            trace.fail("this tuple needs a constant index: loop over the tuple itself instead")
        return apply(trace, "where", condition, settled(trace, a), settled(trace, b))

    result = elements[0]
    for position, element in enumerate(elements[1:], 1):
        result = choose(apply(trace, "equal", index, position), element, result)
    return result


def as_sequence(trace: Trace, value: Value) -> Sequence:
    if isinstance(value, Sequence):
        return value
    if isinstance(value, range):
        return Sequence(trace, (value.start, value.stop, value.step), lambda counter: counter)
    if isinstance(value, Array) and value.ndim:
        return Sequence(trace, (0, value.extent(0), 1), lambda row: value.select(row).read())
    if isinstance(value, tuple):
        return Sequence(
            trace,
            (0, len(value), 1),
            lambda index: value[index] if is_static(index) else pick(trace, value, index),
        )
    trace.fail(f"cannot iterate over {describe(value)}: use a range, an array or a tuple")


def unpack(trace: Trace, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """The elements of something whose length is static, or else is expected to be `count`."""
    if isinstance(value, tuple):
        return value
    if count is None and isinstance(value, Array):
        value.fix_short_extents()
    sequence = _counted(trace, value)
    found = sequence.bounds[1]
    if count is None or is_static(found):
        count = static_integer(trace, found, "the length of what is unpacked")
    else:
        equal = apply(trace, "equal", found, count)
        trace.tracer.check(equal.handle, f"expected {count} values to unpack")
    return tuple(sequence.element(index) for index in range(count))


def _counted(trace: Trace, value: Value) -> Sequence:
    """The same elements, counted from 0 in steps of 1."""
    sequence = as_sequence(trace, value)
    start, stop, step = sequence.bounds
    if is_static(sequence.bounds):
        count: Value = len(range(start, stop, step))
    elif is_static(step) and step == 1:
        count = _subtract(trace, stop, start)
    else:
        steps = apply(trace, "floor_divide", _subtract(trace, start, stop), step)
        count = apply(trace, "negative", steps)
    return Sequence(
        trace,
        (0, count, 1),
        lambda index: sequence.element(_add(trace, start, _multiply(trace, step, index))),
    )


def _range(trace: Trace, first: Value, stop: Value = None, step: Value = 1, /) -> Value:
    given = (0, first, step) if stop is None else (first, stop, step)
    start, stop, step = (as_number(trace, bound) for bound in given)
    if is_static((start, stop, step)):
        return trace.fold(range, start, stop, step)
    check_range(trace, start, stop, step)
    return Sequence(trace, (start, stop, step), lambda counter: counter)


def _len(trace: Trace, value: Value, /) -> Value:
    if isinstance(value, Array) and value.ndim:
        return value.extent(0)
    if isinstance(value, Sequence):
        return compute(trace, "maximum", max, _counted(trace, value).bounds[1], 0)
    if not isinstance(value, tuple) and not is_static(value):
        trace.fail(f"{describe(value)} has no length")
    return trace.fold(len, value)


def _enumerate(trace: Trace, iterable: Value, start: Value = 0) -> Value:
    if isinstance(iterable, tuple):
        return tuple((_add(trace, start, index), x) for index, x in enumerate(iterable))
    counted = _counted(trace, iterable)
    return Sequence(
        trace, counted.bounds, lambda index: (_add(trace, start, index), counted.element(index))
    )


def _zip(trace: Trace, first: Value, /, *others: Value, strict: bool = False) -> Value:
    if all(isinstance(x, tuple) for x in (first, *others)):
        return trace.fold(lambda: tuple(zip(first, *others, strict=strict)))
    counted = [_counted(trace, x) for x in (first, *others)]
    count = counted[0].bounds[1]
    for other in counted[1:]:
        if strict:
            equal = apply(trace, "equal", count, other.bounds[1])
            trace.tracer.check(equal.handle, "the arguments of zip differ in length")
        count = compute(trace, "minimum", min, count, other.bounds[1])
    return Sequence(trace, (0, count, 1), lambda index: tuple(x.element(index) for x in counted))


def _reversed(trace: Trace, value: Value, /) -> Value:
    if isinstance(value, tuple | range):
        return value[::-1]
    counted = _counted(trace, value)
    return Sequence(trace, (_subtract(trace, counted.bounds[1], 1), -1, -1), counted.element)


BUILTINS: dict[Any, Callable[..., Value]] = {
    range: _range,
    len: _len,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    tuple: lambda trace, value, /: unpack(trace, value),
    slice: lambda trace, *bounds: trace.fold(slice, *bounds),
}
