"""Python's built-in functions, and `math`."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from . import expressions, iteration
from .frame import Context, Frame
from .resuming import Promised, Zipped
from .values import Compound, Number, Tensor, Unsupported, Value, describe


def math_function(name: str, frame: Frame, /, *values: Value) -> Value:
    return frame.tracer.math(name, [*map(frame.trace.number, values)])


def _convert(kind: type, frame: Frame, x: Value, /) -> Value:
    if kind is bool:
        return expressions.truth(frame, x)
    return frame.tracer.to_python(frame.trace.number(x), np.dtype(kind))


def _complex(frame: Frame, real: Value, imag: Value = None) -> Value:
    return (
        _convert(complex, frame, real)
        if imag is None
        else math_function("complex", frame, real, imag)
    )


def _range(kind: type, frame: Context, first: Value, /, *more: Value) -> Compound:
    tracer = frame.tracer
    bounds = [tracer.to_index(frame.trace.number(each)) for each in (first, *more)]
    if len(more) > 2:
        raise Unsupported("range takes at most three arguments")
    start, stop, step = [*([] if more else [tracer.constant(0)]), *bounds, tracer.constant(1)][:3]
    tracer.require(step)
    return Compound(kind, (start, stop, step))


prange = functools.partial(_range, Promised)


def _is_display(value: Value) -> bool:
    return isinstance(value, Compound) and issubclass(value.kind, tuple | list)


def _items(frame: Frame, x: Value) -> Value:
    frame.trace.list_copies += isinstance(getattr(x, "sample", None), list)
    return frame.trace.kept(frame.trace.inputs.opened(x))


def _len(frame: Frame, x: Value, /) -> Number:
    tracer = frame.tracer
    x = frame.trace.inputs.opened(x)
    if _is_display(x):
        return tracer.constant(len(x.items))
    if isinstance(x, Tensor) and x.ndim:
        return tracer.dense(x).shape[0]
    if not isinstance(x, Compound) or x.kind not in (range, Promised):
        raise Unsupported(f"it takes the length of {describe(x)}")
    return tracer.extreme(True, iteration.count_of(frame.trace, *x.items), tracer.constant(0))


def _zip(frame: Frame, first: Value, /, *more: Value, strict: Value = None) -> Compound:
    trace = frame.trace
    parts = [_items(frame, each) for each in (first, *more)]
    if strict is not None and expressions.truth(frame, strict).known != 0:
        for part in parts[1:]:
            frame.tracer.require(trace.operate("equal", _len(frame, parts[0]), _len(frame, part)))
    if not all(map(_is_display, parts)):
        return Compound(Zipped, tuple(parts))
    return Compound(
        list,
        tuple(Compound(tuple, each) for each in zip(*(part.items for part in parts), strict=False)),
    )


def _enumerate(frame: Frame, iterable: Value, start: Value = None) -> Compound:
    trace, tracer = frame.trace, frame.tracer
    items = _items(frame, iterable)
    first = tracer.constant(0) if start is None else tracer.to_index(trace.number(start))
    if _is_display(items):
        return _zip(
            frame,
            Compound(tuple, tuple(trace.operate("add", first, i) for i in range(len(items.items)))),
            items,
        )
    stop = trace.operate("add", first, iteration.walk_of(trace, items, from_zero=True).end)
    return _zip(frame, Compound(range, (first, stop, tracer.constant(1))), items)


def _reversed(frame: Frame, x: Value, /) -> Value:
    trace, tracer = frame.trace, frame.tracer
    x = _items(frame, x)
    if _is_display(x):
        return Compound(list, x.items[::-1])
    if isinstance(x, Tensor) and x.ndim:
        return tracer.get_item(x, [[None, None, tracer.constant(-1)]])
    length = _len(frame, x)
    start, _, step = x.items
    last = trace.operate(
        "add", start, trace.operate("multiply", trace.operate("subtract", length, 1), step)
    )
    return Compound(
        range, (last, trace.operate("subtract", start, step), trace.operate("negative", step))
    )


def _extreme(greatest: bool, frame: Frame, first: Value, /, *more: Value) -> Number:
    items = (first, *more) if more else expressions.unpacked(frame, first)
    if not items or any(isinstance(each, Tensor) for each in items):
        raise Unsupported("it takes an extreme of something other than numbers")
    return functools.reduce(
        functools.partial(frame.tracer.extreme, greatest), map(frame.trace.number, items)
    )


def _sum(frame: Frame, array: Value, /) -> Value:
    """Since Python 3.12 a sum of its own floats is compensated, so only arrays are summed."""
    if not isinstance(array, Tensor):
        raise Unsupported(f"sum of {describe(array)} is not compiled")
    return functools.reduce(
        functools.partial(frame.trace.operate, "add"),
        expressions.unpacked(frame, array),
        frame.tracer.constant(0),
    )


def _operator(name: str, frame: Frame, /, *values: Value) -> Value:
    operands = [each if isinstance(each, Tensor) else frame.trace.number(each) for each in values]
    return frame.tracer.apply(name, operands, True)


def _divmod(frame: Frame, a: Value, b: Value, /) -> Compound:
    return Compound(
        tuple, tuple(_operator(name, frame, a, b) for name in ("floor_divide", "remainder"))
    )


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{kind.__name__: functools.partial(_convert, kind) for kind in (int, float, bool)},
    "complex": _complex,
    "range": functools.partial(_range, range),
    "len": _len,
    "zip": _zip,
    "enumerate": _enumerate,
    "reversed": _reversed,
    "min": functools.partial(_extreme, False),
    "max": functools.partial(_extreme, True),
    "sum": _sum,
    "abs": functools.partial(_operator, "abs"),
    "pow": functools.partial(_operator, "pow"),
    "divmod": _divmod,
    "round": functools.partial(math_function, "round"),
    "tuple": lambda frame, x, /: Compound(tuple, expressions.unpacked(frame, x)),
}
