"""Python's built-in functions, and `math`."""

from __future__ import annotations

import ast
import functools
import sys
from collections.abc import Callable

import numpy as np

from . import expressions, iteration, lists
from .frame import Context, Frame
from .resuming import Grid, Listed, Promised, Zipped
from .values import Compound, Number, Tensor, Unsupported, Value, describe


def math_function(name: str, frame: Frame, /, *values: Value) -> Value:
    return frame.tracer.math(name, [*map(frame.trace.number, values)])


def _convert(kind: type, frame: Frame, x: Value, /) -> Value:
    if kind is bool:
        return expressions.truth(frame, x)
    if kind is float and x in ("inf", "-inf", "nan"):
        return frame.tracer.constant(float(x))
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
    is_own = isinstance(x, Compound) and x.kind is list
    frame.trace.list_copies += is_own or isinstance(getattr(x, "sample", None), list)
    if lists.stays(frame.trace, x, iteration.MOST_UNROLLED):
        frame.trace.list_copies += 1
        return Compound(Listed, (x, frame.tracer.constant(0)))
    return frame.trace.kept(frame.trace.inputs.opened(x))


def _len(frame: Frame, x: Value, /) -> Number:
    tracer = frame.tracer
    if lists.stays(frame.trace, x):
        return lists.length(frame.trace, x)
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


def product(frame: Frame, /, *parts: Value) -> Compound:
    ranges = [frame.trace.inputs.opened(part) for part in parts]
    if not ranges or not all(isinstance(part, Compound) and part.kind is range for part in ranges):
        raise Unsupported("a product is compiled only for ranges")
    counts = [_len(frame, part) for part in ranges]
    turns = _range(
        range, frame, functools.reduce(functools.partial(frame.trace.operate, "multiply"), counts)
    )
    return Compound(Grid, (turns, *ranges))


def ndindex(frame: Frame, first: Value, /, *more: Value) -> Compound:
    extents = (
        (first, *more) if more or isinstance(first, Number) else expressions.unpacked(frame, first)
    )
    for extent in extents:
        frame.tracer.require(frame.trace.operate("greater_equal", frame.trace.number(extent), 0))
    return product(frame, *(_range(range, frame, extent) for extent in extents))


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


def add_to_sum(frame: Frame, total: Value, term: Value) -> Value:
    """Since Python 3.12 a sum of its own floats is compensated."""
    types = term.types if isinstance(term, Number) else ()
    if sys.version_info >= (3, 12) and any(weak and dtype.kind in "fc" for dtype, weak in types):
        raise Unsupported("a sum of Python's floats is not compiled")
    return frame.trace.kept(expressions.operate(frame, ast.Add(), total, term))


def _sum(frame: Frame, items: Value, /) -> Value:
    add = functools.partial(add_to_sum, frame)
    return functools.reduce(add, expressions.unpacked(frame, items), frame.tracer.constant(0))


def _truth_of(fold: str, frame: Frame, x: Value, /) -> Value:
    if isinstance(x, Tensor) and x.ndim == 1:
        return frame.tracer.item(frame.tracer.reduce(fold, x, None, False))
    return functools.reduce(
        functools.partial(frame.trace.operate, "bitwise_or" if fold == "any" else "bitwise_and"),
        [expressions.truth(frame, each) for each in expressions.unpacked(frame, x)],
        frame.tracer.constant(fold == "all"),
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
    **{fold: functools.partial(_truth_of, fold) for fold in ("any", "all")},
    "abs": functools.partial(_operator, "abs"),
    "pow": functools.partial(_operator, "pow"),
    "divmod": _divmod,
    "round": functools.partial(math_function, "round"),
    "tuple": lambda frame, x, /: Compound(tuple, expressions.unpacked(frame, x)),
}
