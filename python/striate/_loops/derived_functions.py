"""More of NumPy's functions, made of those in `array_functions` and of the tracer's ordering."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import expressions
from .array_functions import FUNCTIONS as BASIC
from .array_functions import apply, array, constants, flag, integers, part, ravelled
from .frame import Context
from .values import Compound, Number, Tensor, Unsupported, Value

_REAL = np.dtype(np.float64)


def _number(frame: Context, value: Value) -> Number:
    """A default is one of Python's own numbers."""
    return (
        frame.tracer.constant(value)
        if type(value) in (int, float) and abs(value) < 2**63
        else frame.trace.number(value)
    )


def _axis(frame: Context, x: Tensor, value: Value) -> int:
    axis = frame.trace.integer(_number(frame, value))
    if not -x.ndim <= axis < x.ndim:
        raise Unsupported(f"axis {axis} is out of bounds")
    return axis % x.ndim


def _along(frame: Context, a: Value, axis: Value) -> tuple[Tensor, int]:
    """With no axis, the array becomes a vector."""
    x = array(frame, a)
    return (ravelled(frame, x), 0) if axis is None else (x, _axis(frame, x, axis))


def _key(frame: Context, axis: int, start: Value, stop: Value) -> list[Any]:
    bounds = [None if each is None else _number(frame, each) for each in (start, stop)]
    return [*[[None] * 3] * axis, [*bounds, None]]


def _only(frame: Context, x: Tensor) -> Any:
    """The number of an array with no axes. Others stay."""
    return x if x.ndim else frame.tracer.get_item(x, [])


def _roll_once(frame: Context, x: Tensor, shift: Number, axis: int) -> Tensor:
    tracer, operate = frame.tracer, frame.trace.operate
    x = tracer.stored(x)
    length = x.shape[axis]
    front = operate("remainder", tracer.to_index(shift), length)
    back = operate("subtract", length, front)
    halves = [tracer.get_item(x, _key(frame, axis, *ends)) for ends in ((back, None), (None, back))]
    result = tracer.allocate(x.shape, x.order, x.dtype)
    for ends, half in zip(((None, front), (front, None)), halves, strict=True):
        tracer.set_item(result, _key(frame, axis, *ends), half)
    return result


def _roll(frame: Context, a: Value, shift: Value, axis: Value = None) -> Tensor:
    x, shifts = frame.tracer.dense(array(frame, a)), integers(frame, shift)
    axes = [0] if axis is None else constants(frame, axis)
    if len(axes) == 1 or len(shifts) == 1:
        axes, shifts = axes * len(shifts), shifts * len(axes)
    if len(axes) != len(shifts) or not axes or not x.ndim:
        raise Unsupported("those shifts do not match the axes")
    result = ravelled(frame, x) if axis is None else x
    for distance, each in zip(shifts, axes, strict=True):
        result = _roll_once(frame, result, distance, _axis(frame, result, each))
    return result if result.ndim == x.ndim else frame.tracer.reshaped(result, x.shape)


def _diff(frame: Context, a: Value, n: Value = 1, axis: Value = -1) -> Tensor:
    x, count = array(frame, a), frame.trace.integer(_number(frame, n))
    along = _axis(frame, x, axis)
    if not 0 < count < 8:
        raise Unsupported("that order of difference is not compiled")
    for _ in range(count):
        x = frame.tracer.stored(x)
        ends = [
            frame.tracer.get_item(x, _key(frame, along, *each)) for each in ((1, None), (None, -1))
        ]
        x = apply(frame, "not_equal" if x.dtype == bool else "subtract", *ends)
    return x


def _linspace(
    frame: Context, start: Value, stop: Value, num: Value = 50, endpoint: Value = True
) -> Tensor:
    tracer, operate = frame.tracer, frame.trace.operate
    ends = [frame.trace.number(each) for each in (start, stop)]
    if not all(dtype in (np.int64, _REAL) for each in ends for dtype, _ in each.types):
        raise Unsupported("linspace is compiled only for 64-bit numbers")
    first, last = (tracer.to_scalar(each, _REAL, False) for each in ends)
    count = tracer.to_index(_number(frame, num))
    has_end = endpoint is True or flag(frame, endpoint)
    steps = operate("subtract", count, int(has_end))
    tracer.require(operate("greater", steps, 0))
    step = operate("divide", operate("subtract", last, first), steps)
    tracer.require(step)
    positions = BASIC["arange"](frame, count)
    values = apply(frame, "add", apply(frame, "multiply", positions, step), first)
    result: Tensor = apply(frame, "where", apply(frame, "equal", positions, steps), last, values)
    return result


def _scan(op: str, frame: Context, a: Value, axis: Value = None) -> Tensor:
    return frame.tracer.scan(op, *_along(frame, a, axis))


def _sort(
    gives_positions: bool, frame: Context, a: Value, axis: Value = -1, kind: Value = None
) -> Tensor:
    kind = frame.trace.inputs.static(kind)
    if kind not in (None, "quicksort", "heapsort", "mergesort", "stable"):
        raise Unsupported("that kind of sort is not compiled")
    is_stable = kind in ("mergesort", "stable")
    return frame.tracer.sorted(*_along(frame, a, axis), gives_positions, is_stable)


def _median(frame: Context, a: Value) -> Value:
    tracer, operate = frame.tracer, frame.trace.operate
    x = _sort(False, frame, a, None)
    length = x.shape[0]
    places = [operate("floor_divide", operate("subtract", length, less), 2) for less in (1, 0)]
    low, high, last = (tracer.get_item(x, [each]) for each in (*places, tracer.constant(-1)))
    if x.dtype.kind != "f":
        low, high, last = (apply(frame, "multiply", each, 1.0) for each in (low, high, last))
    mean = apply(frame, "divide", apply(frame, "add", low, high), 2)
    middle = tracer.choose(operate("equal", *places), low, mean)
    return tracer.choose(apply(frame, "equal", last, last), middle, last)


def _searchsorted(frame: Context, a: Value, v: Value, side: Value = "left") -> Any:
    side = frame.trace.inputs.static(side)
    if side not in ("left", "right"):
        raise Unsupported("that side is not compiled")
    return _only(frame, frame.tracer.search(array(frame, a), array(frame, v), side == "right"))


def bisect(side: str, frame: Context, a: Value, x: Value) -> Value:
    """It compares by Python's `<`, which differs from NumPy's order for NaNs and weak numbers."""
    tracer, key = frame.tracer, frame.trace.number(x)
    if not isinstance(a, Tensor) or a.ndim != 1 or a.dtype not in (np.int64, _REAL):
        raise Unsupported("bisect is compiled only for vectors of 64-bit numbers")
    if any(dtype not in (np.int64, _REAL) for dtype, _ in key.types):
        raise Unsupported("bisect is compiled only for 64-bit numbers")
    tracer.require(frame.trace.operate("equal", key, key))
    if side == "right":
        # Of a sorted array, only the last can be a NaN.
        last = tracer.get_item(a, [tracer.constant(-1)])
        tracer.require(frame.trace.operate("equal", last, last))
    return tracer.item(_searchsorted(frame, a, key, side))


def _interp(frame: Context, x: Value, xp: Value, fp: Value) -> Value:
    tracer, operate = frame.tracer, frame.trace.operate
    given = [array(frame, each) for each in (x, xp, fp)]
    if any(each.dtype.kind == "c" for each in given) or [each.ndim for each in given[1:]] != [1, 1]:
        raise Unsupported("interp is compiled only for real vectors")
    at, xs, ys = (tracer.stored(BASIC["asarray"](frame, each, _REAL)) for each in given)
    at, length = _only(frame, at), xs.shape[0]
    tracer.require(operate("equal", length, ys.shape[0]))
    tracer.require(operate("greater", length, 1))
    after = _searchsorted(frame, xs, at, "right")
    right = frame.trace.kept(
        apply(frame, "minimum", apply(frame, "maximum", after, 1), operate("subtract", length, 1))
    )
    left = apply(frame, "subtract", right, 1)
    x0, x1, y0, y1 = (tracer.get_item(table, [i]) for table in (xs, ys) for i in (left, right))
    slope = apply(
        frame, "divide", apply(frame, "subtract", y1, y0), apply(frame, "subtract", x1, x0)
    )
    inner = apply(
        frame, "add", apply(frame, "multiply", slope, apply(frame, "subtract", at, x0)), y0
    )
    # NumPy has further rules where this is a NaN.
    tracer.require(BASIC["all"](frame, apply(frame, "equal", inner, inner)))
    result = apply(frame, "where", apply(frame, "less_equal", at, x0), y0, inner)
    return apply(frame, "where", apply(frame, "equal", after, length), y1, result)


def _isclose(frame: Context, a: Value, b: Value, rtol: Value = 1e-5, atol: Value = 1e-8) -> Value:
    x, y = (frame.trace.kept(expressions.operand(frame, each)) for each in (a, b))
    if isinstance(y, Tensor):
        y = y if y.dtype.kind in "fc" else frame.tracer.astype(y, _REAL, False)
    else:
        y = frame.trace.operate("multiply", y, 1.0)
    size = frame.tracer.apply("abs", [y], True)
    relative, absolute = (_number(frame, each) for each in (rtol, atol))
    for tolerance in (relative, absolute):
        frame.tracer.require(apply(frame, "isfinite", tolerance))
    operate = frame.trace.operate
    bound = operate("add", absolute, operate("multiply", relative, size))
    near = apply(frame, "less_equal", operate("abs", operate("subtract", x, y)), bound)
    finite = apply(frame, "bitwise_and", near, apply(frame, "isfinite", y))
    return apply(frame, "bitwise_or", finite, apply(frame, "equal", x, y))


def _allclose(frame: Context, a: Value, b: Value, rtol: Value = 1e-5, atol: Value = 1e-8) -> Value:
    return frame.tracer.item(BASIC["all"](frame, _isclose(frame, a, b, rtol, atol)))


def _array_equal(frame: Context, a1: Value, a2: Value) -> Value:
    x, y = (frame.tracer.dense(array(frame, each)) for each in (a1, a2))
    if x.ndim != y.ndim:
        return frame.tracer.constant(False)
    for pair in zip(x.shape, y.shape, strict=True):
        frame.tracer.require(frame.trace.operate("equal", *pair))
    return frame.tracer.item(BASIC["all"](frame, apply(frame, "equal", x, y)))


def _diag(frame: Context, v: Value) -> Tensor:
    x = frame.tracer.stored(array(frame, v))
    if x.ndim != 1:
        return frame.tracer.diagonal(x)
    on_it = BASIC["eye"](frame, x.shape[0], dtype=bool)
    zero = frame.tracer.to_scalar(frame.tracer.constant(0), x.dtype, False)
    return frame.tracer.astype(apply(frame, "where", on_it, x, zero), x.dtype, True)


def _nonzero(frame: Context, a: Value) -> Compound:
    tracer = frame.tracer
    mask = tracer.stored(BASIC["asarray"](frame, array(frame, a), bool))
    if not mask.ndim:
        raise Unsupported("it looks for the elements of an array that has no axes")
    found = []
    for axis, length in enumerate(mask.shape):
        positions = BASIC["arange"](frame, length)
        if mask.ndim > 1:
            upright = tracer.get_item(positions, [..., *[None] * (mask.ndim - 1 - axis)])
            positions = apply(frame, "where", mask, upright, 0)
        found.append(tracer.get_item(positions, [mask]))
    return Compound(tuple, tuple(found))


def _where(frame: Context, condition: Value, /, *choices: Value) -> Value:
    if len(choices) not in (0, 2):
        raise Unsupported("where takes one array or three")
    return BASIC["where"](frame, condition, *choices) if choices else _nonzero(frame, condition)


def _stack(frame: Context, arrays: Value, axis: Value = 0) -> Tensor:
    parts = [array(frame, each) for each in expressions.unpacked(frame, arrays)]
    along = frame.trace.integer(_number(frame, axis))
    if not parts or not -parts[0].ndim - 1 <= along <= parts[0].ndim:
        raise Unsupported("those arrays cannot be stacked")
    along %= parts[0].ndim + 1
    whole: list[Any] = [[None] * 3] * along
    return frame.tracer.concatenate(
        [frame.tracer.get_item(x, [*whole, None]) for x in parts], along
    )


def _append(frame: Context, arr: Value, values: Value, axis: Value = None) -> Tensor:
    (x, along), (y, _) = (_along(frame, each, axis) for each in (arr, values))
    return frame.tracer.concatenate([x, y], along)


def _ptp(frame: Context, a: Value, axis: Value = None) -> Value:
    x = frame.tracer.stored(array(frame, a))
    return apply(frame, "subtract", BASIC["max"](frame, x, axis), BASIC["min"](frame, x, axis))


def _inner(conjugates: bool, frame: Context, a: Value, b: Value, /) -> Value:
    x, y = array(frame, a), array(frame, b)
    if x.ndim != 1 or y.ndim != 1:
        raise Unsupported("this product is compiled only for vectors")
    return frame.tracer.matmul(
        apply(frame, "conj", x) if conjugates and x.dtype.kind == "c" else x, y
    )


def _angle(frame: Context, z: Value) -> Value:
    x = frame.trace.kept(expressions.operand(frame, z))
    return apply(frame, "atan2", part(True, frame, x), part(False, frame, x))


def _round(frame: Context, a: Value, decimals: Value = 0) -> Value:
    x, places = array(frame, a), frame.trace.integer(_number(frame, decimals))
    if places == 0:
        return apply(frame, "rint" if x.dtype.kind in "fcb" else "positive", x)
    if x.dtype.kind != "f" or not 0 < places < 16:
        raise Unsupported("only floats are rounded to decimals, of which there may be 15")
    scale = 10.0**places
    return apply(frame, "divide", apply(frame, "rint", apply(frame, "multiply", x, scale)), scale)


_partial = functools.partial
_SHARED: dict[str, Callable[..., Value]] = {
    "cumsum": _partial(_scan, "add"),
    "cumprod": _partial(_scan, "multiply"),
    "argsort": _partial(_sort, True),
    "searchsorted": _searchsorted,
    "nonzero": _nonzero,
    "round": _round,
    "trace": lambda frame, a: BASIC["sum"](frame, frame.tracer.diagonal(array(frame, a))),
    "diagonal": lambda frame, a: frame.tracer.diagonal(array(frame, a)),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **_SHARED,
    "roll": _roll,
    "diff": _diff,
    "linspace": _linspace,
    "sort": _partial(_sort, False),
    "median": _median,
    "interp": _interp,
    "isclose": _isclose,
    "allclose": _allclose,
    "array_equal": _array_equal,
    "diag": _diag,
    "where": _where,
    "flatnonzero": lambda frame, a: _nonzero(frame, ravelled(frame, array(frame, a))).items[0],
    "stack": _stack,
    "append": _append,
    "ptp": _ptp,
    "inner": _partial(_inner, False),
    "vdot": _partial(_inner, True),
    "angle": _angle,
    "around": _round,
}
METHODS: dict[str, Callable[..., Value]] = {
    **_SHARED,
    **dict.fromkeys(
        ("conj", "conjugate"),
        lambda frame, a, /: apply(frame, "conj", a) if a.dtype.kind == "c" else a,
    ),
}
