"""NumPy's functions and methods, with their signatures, in terms of the tracer's few operations."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from . import builtin_functions, expressions, iteration
from .frame import Context
from .values import Compound, Input, Number, Tensor, Unsupported, Value, describe


def _dtype(frame: Context, value: Value, default: Any = None) -> Any:
    if value is None:
        return default
    sample = frame.trace.inputs.static(value)
    if not isinstance(sample, type | str | np.dtype):
        raise Unsupported(f"it takes {describe(value)} for a dtype")
    try:
        dtype = np.dtype(sample)
        if _core.dtype_in(dtype).type is dtype.type and dtype.isnative:
            return dtype
    except (TypeError, ValueError, SyntaxError):
        pass
    raise Unsupported(f"the dtype {sample!r} is not compiled")


def array(frame: Context, value: Value) -> Tensor:
    x = expressions.operand(frame, value)
    if isinstance(x, Tensor):
        return x
    return frame.tracer.filled([], [], _own_dtype(x), x)


def _own_dtype(x: Number) -> np.dtype:
    dtypes = {dtype for dtype, _ in x.types}
    if len(dtypes) > 1:
        raise Unsupported("the dtype of an array depends on the path to it")
    return dtypes.pop()


def integers(frame: Context, value: Value) -> list[Number]:
    value = frame.trace.inputs.opened(value)
    return [
        *map(
            frame.trace.number,
            expressions.unpacked(frame, value) if isinstance(value, Compound) else [value],
        )
    ]


def constants(frame: Context, value: Value) -> list[int]:
    return [*map(frame.trace.integer, integers(frame, value))]


def flag(frame: Context, value: Value) -> bool:
    known = expressions.truth(frame, value).known
    if known is None:
        raise Unsupported("it needs an option that is a constant")
    return bool(known)


def apply(frame: Context, name: str, *values: Value) -> Any:
    tracer = frame.tracer
    operands = [
        tracer.constant(x)
        if isinstance(x, int | float) and abs(x) < 2**63
        else expressions.operand(frame, x)
        for x in values
    ]
    return tracer.apply(name, operands, False)


def ufunc(name: str, frame: Context, /, *values: Value, out: Value = None) -> Value:
    if len(values) == _core.ufuncs[name].nin + 1 and out is None:
        *given, out = values
        values = tuple(given)
    result = apply(frame, name, *values)
    if out is None:
        return result
    return _store_result(frame, out, result)


def _store_result(frame: Context, out: Value, result: Value) -> Tensor:
    if not isinstance(out, Tensor) or not frame.is_last_step:
        raise Unsupported("out= is compiled only in a statement of its own")
    target = frame.tracer.stored(out)
    frame.tracer.assign_result(target, result)
    return target


def _with_new_axes(frame: Context, x: Tensor, count: int) -> Any:
    return frame.tracer.get_item(x, [..., *[None] * count])


def ufunc_outer(name: str, frame: Context, a: Value, b: Value, /) -> Value:
    right = array(frame, b)
    return apply(frame, name, _with_new_axes(frame, array(frame, a), right.ndim), right)


def scalar(kind: type, frame: Context, x: Value, /) -> Value:
    dtype = _dtype(frame, kind)
    if isinstance(x, int) and dtype == np.uint64 and x < 2**64:
        return frame.tracer.constant(np.uint64(x))
    if isinstance(x, Tensor):
        raise Unsupported(f"it calls {kind.__name__} on an array")
    number = frame.trace.number(x)
    # One of NumPy's integers wraps, where Python's would raise.
    wraps = dtype.kind in "iu" and all(own.kind in "iu" and not weak for own, weak in number.types)
    return frame.tracer.to_scalar(number, dtype, wraps)


def _new(
    frame: Context, shape: list[Number], order: list[int], dtype: np.dtype, fill: Value
) -> Tensor:
    if fill is None:
        return frame.tracer.allocate(shape, order, dtype)
    number = (
        frame.tracer.constant(fill) if type(fill) is int and fill < 2 else frame.trace.number(fill)
    )
    return frame.tracer.filled(shape, order, dtype, number)


def _filled(fill: Value, frame: Context, shape: Value, dtype: Value = None) -> Tensor:
    extents = frame.tracer.new_shape(integers(frame, shape))
    return _new(
        frame, extents, list(range(len(extents))), _dtype(frame, dtype, np.dtype(float)), fill
    )


def _full(frame: Context, shape: Value, fill_value: Value, dtype: Value = None) -> Tensor:
    fill = frame.trace.number(fill_value)
    return _filled(fill, frame, shape, _own_dtype(fill) if dtype is None else dtype)


def _like(fill: Value, frame: Context, a: Value, dtype: Value = None) -> Tensor:
    model = frame.tracer.dense(array(frame, a))
    return _new(frame, model.shape, model.order, _dtype(frame, dtype, model.dtype), fill)


def _eye(frame: Context, n: Value, /, *, dtype: Value = None) -> Tensor:
    positions = _arange(frame, *frame.tracer.new_shape([frame.trace.number(n)]))
    return frame.tracer.astype(
        ufunc_outer("equal", frame, positions, positions),
        _dtype(frame, dtype, np.dtype(float)),
        True,
    )


def _arange(frame: Context, first: Value, /, *more: Value, dtype: Value = None) -> Tensor:
    start, stop, step = builtin_functions.FUNCTIONS["range"](frame, first, *more).items
    if any(
        own.kind != "i" or own.itemsize < 8
        for each in (first, *more)
        for own, _ in frame.trace.number(each).types
    ):
        raise Unsupported("arange is compiled only for 64-bit integers")
    values = frame.tracer.ramp(start, step, iteration.count_of(frame.trace, start, stop, step))
    if dtype is not None and _dtype(frame, dtype) not in (np.int64, np.float64):
        raise Unsupported("arange is compiled only for 64-bit results")
    return frame.tracer.astype(values, _dtype(frame, dtype, values.dtype), True)


def _make_array(frame: Context, x: Value, /, dtype: Value = None) -> Tensor:
    wanted = _dtype(frame, dtype)
    value = expressions.operand(frame, x, wanted)
    if isinstance(value, Number):
        return frame.tracer.filled([], [], _own_dtype(value) if wanted is None else wanted, value)
    return (
        frame.tracer.astype(value, value.dtype if wanted is None else wanted, False)
        if isinstance(x, Tensor)
        else value
    )


def _asarray(frame: Context, a: Value, dtype: Value = None) -> Tensor:
    return (
        a
        if isinstance(a, Tensor) and _dtype(frame, dtype, a.dtype) == a.dtype
        else _make_array(frame, a, dtype)
    )


def _copy(in_c_order: bool, frame: Context, a: Value, /) -> Tensor:
    x = array(frame, a)
    return frame.tracer.astype(x, x.dtype, in_c_order)


def _reduce(
    fold: str, frame: Context, a: Value, axis: Value = None, *, keepdims: Value = None
) -> Any:
    if fold.startswith("arg") and isinstance(axis, Compound | Input):
        raise Unsupported(f"{fold} takes one axis")
    axes = None if axis is None else constants(frame, axis)
    return frame.tracer.reduce(fold, array(frame, a), axes, flag(frame, keepdims))


def _real(frame: Context, a: Value, name: str) -> Tensor:
    x = frame.tracer.stored(array(frame, a))
    if x.dtype.kind == "c":
        raise Unsupported(f"{name} of complex numbers is not compiled")
    return x if x.dtype.kind == "f" else frame.tracer.astype(x, np.dtype(float), False)


def _var(frame: Context, a: Value, axis: Value = None, *, keepdims: Value = None) -> Value:
    x = _real(frame, a, "var")
    deviations = apply(
        frame, "subtract", x, _reduce("mean", frame, x, axis, keepdims=frame.tracer.constant(True))
    )
    return _reduce("mean", frame, apply(frame, "square", deviations), axis, keepdims=keepdims)


def _std(frame: Context, a: Value, axis: Value = None, *, keepdims: Value = None) -> Value:
    return apply(frame, "sqrt", _var(frame, a, axis, keepdims=keepdims))


def _norm(frame: Context, x: Value, *, axis: Value = None, keepdims: Value = None) -> Value:
    x = array(frame, x)
    if x.dtype.kind not in "fc":
        x = frame.tracer.astype(x, np.dtype(float), False)
    if axis is not None and len(integers(frame, axis)) > 2:
        raise Unsupported("a norm takes at most two axes")
    squares = apply(frame, "square", apply(frame, "abs", x) if x.dtype.kind == "c" else x)
    return apply(frame, "sqrt", _reduce("sum", frame, squares, axis, keepdims=keepdims))


def _count_nonzero(frame: Context, a: Value) -> Value:
    count = _reduce("sum", frame, frame.tracer.astype(array(frame, a), np.dtype(bool), False))
    # NumPy's own type for this depends on its version.
    model: object = np.count_nonzero([])
    return frame.tracer.item(count) if isinstance(model, int) else count


def _dot(frame: Context, a: Value, b: Value, /) -> Value:
    left, right = array(frame, a), array(frame, b)
    return (
        frame.tracer.matmul(left, right)
        if left.ndim and right.ndim
        else apply(frame, "multiply", left, right)
    )


def _reshape(frame: Context, a: Value, shape: Value, /, *more: Value) -> Tensor:
    return frame.tracer.reshaped(
        array(frame, a), integers(frame, Compound(tuple, (shape, *more)) if more else shape)
    )


def _ravel(frame: Context, a: Value, /) -> Tensor:
    x = frame.tracer.packed(array(frame, a)) if frame.has_exits else a
    return _reshape(frame, x, frame.tracer.constant(-1))


def ravelled(frame: Context, x: Tensor) -> Tensor:
    """The elements in C order. Unless it is a vector already, they are a copy."""
    return x if x.ndim == 1 else _ravel(frame, _copy(True, frame, x))


def _outer(frame: Context, a: Value, b: Value, /) -> Value:
    vectors = [ravelled(frame, array(frame, each)) for each in (a, b)]
    return _copy(True, frame, ufunc_outer("multiply", frame, *vectors))


def _cross(frame: Context, a: Value, b: Value, /) -> Tensor:
    u, v = (expressions.unpacked(frame, array(frame, each), 3) for each in (a, b))
    if isinstance(u[0], Tensor) or isinstance(v[0], Tensor):
        raise Unsupported("cross is compiled only for two vectors")

    def term(i: int, j: int) -> Value:
        return apply(
            frame,
            "subtract",
            apply(frame, "multiply", u[i], v[j]),
            apply(frame, "multiply", u[j], v[i]),
        )

    return frame.tracer.from_items([term(1, 2), term(2, 0), term(0, 1)], None)


def _transpose(frame: Context, a: Value, /, axes: Value = None, *more: Value) -> Tensor:
    x = array(frame, a)
    if axes is None:
        return frame.tracer.transposed(x, list(reversed(range(x.ndim))))
    order = constants(frame, Compound(tuple, (axes, *more)) if more else axes)
    return frame.tracer.transposed(x, [axis + x.ndim if axis < 0 else axis for axis in order])


def _flip(frame: Context, m: Value, axis: Value = None) -> Value:
    x = array(frame, m)
    axes = (
        range(x.ndim)
        if axis is None
        else [each + x.ndim if each < 0 else each for each in constants(frame, axis)]
    )
    if len(set(axes) & set(range(x.ndim))) != len(axes):
        raise Unsupported("those axes do not match the array")
    back = frame.tracer.constant(-1)
    return frame.tracer.get_item(
        x, [[None, None, back if each in axes else None] for each in range(x.ndim)]
    )


def _concatenate(frame: Context, arrays: Value, /, axis: Value = 0) -> Tensor:
    parts = [array(frame, each) for each in expressions.unpacked(frame, arrays)]
    return frame.tracer.concatenate(parts, 0 if type(axis) is int else frame.trace.integer(axis))


def _stack(least: int, frame: Context, tup: Value) -> Tensor:
    """`hstack` for at least one axis, and `vstack` for at least two."""
    parts = [array(frame, each) for each in expressions.unpacked(frame, tup)]
    padded: list[Any] = [
        frame.tracer.get_item(x, [*[None] * (least - x.ndim), ...]) if x.ndim < least else x
        for x in parts
    ]
    return frame.tracer.concatenate(padded, int(least == 1 and bool(padded) and padded[0].ndim > 1))


def _triangle(lower: bool, frame: Context, m: Value, k: Value = None) -> Tensor:
    diagonal = frame.tracer.constant(0) if k is None else frame.trace.number(k)
    return frame.tracer.triangle(array(frame, m), diagonal, lower)


def _where(frame: Context, condition: Value, x: Value, y: Value, /) -> Tensor:
    return array(frame, apply(frame, "where", condition, x, y))


def _clip(frame: Context, a: Value, a_min: Value, a_max: Value) -> Value:
    x = array(frame, a)
    raised = _copy(False, frame, x) if a_min is None else apply(frame, "maximum", x, a_min)
    return raised if a_max is None else apply(frame, "minimum", raised, a_max)


def _fill(frame: Context, a: Tensor, value: Value, /) -> None:
    if not frame.is_last_step:
        raise Unsupported("fill is compiled only in a statement of its own")
    frame.tracer.set_item(a, [...], frame.trace.number(value))


def part(imaginary: bool, frame: Context, val: Value) -> Value:
    return frame.tracer.part(expressions.operand(frame, val), imaginary)


def _number_as(frame: Context, x: Number, dtype: Value) -> Value:
    if any(weak for _, weak in x.types):
        raise Unsupported("Python's numbers lack NumPy's methods")
    return scalar(_dtype(frame, dtype, np.dtype(float)).type, frame, x)


def _astype(frame: Context, a: Tensor, dtype: Value) -> Tensor:
    return frame.tracer.astype(a, _dtype(frame, dtype, np.dtype(float)), False)


_partial = functools.partial
_FOLDS = ("sum", "prod", "min", "max", "mean", "any", "all", "argmin", "argmax")
_SHARED: dict[str, Callable[..., Value]] = {
    **{fold: _partial(_reduce, fold) for fold in _FOLDS},
    "var": _var,
    "std": _std,
    "dot": _dot,
    "clip": _clip,
    "reshape": _reshape,
    "ravel": _ravel,
    "transpose": _transpose,
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **_SHARED,
    **{
        name: _partial(_filled, fill) for name, fill in (("empty", None), ("zeros", 0), ("ones", 1))
    },
    **{
        f"{name}_like": _partial(_like, fill)
        for name, fill in (("empty", None), ("zeros", 0), ("ones", 1))
    },
    "full": _full,
    "full_like": lambda frame, a, fill_value, dtype=None: _like(
        frame.trace.number(fill_value), frame, a, dtype
    ),
    "eye": _eye,
    "identity": _eye,
    "arange": _arange,
    "array": _make_array,
    "asarray": _asarray,
    "copy": _partial(_copy, False),
    "amin": _partial(_reduce, "min"),
    "amax": _partial(_reduce, "max"),
    "count_nonzero": _count_nonzero,
    "linalg.norm": _norm,
    "matmul": lambda frame, a, b, /: frame.tracer.matmul(array(frame, a), array(frame, b)),
    "outer": _outer,
    "cross": _cross,
    "flip": _flip,
    "concatenate": _concatenate,
    "hstack": _partial(_stack, 1),
    "vstack": _partial(_stack, 2),
    "triu": _partial(_triangle, False),
    "tril": _partial(_triangle, True),
    "where": _where,
    "real": _partial(part, False),
    "imag": _partial(part, True),
}
METHODS: dict[str, Callable[..., Value]] = {
    **_SHARED,
    "copy": _partial(_copy, True),
    "astype": _astype,
    "flatten": lambda frame, a, /: _ravel(frame, _copy(True, frame, a)),
    "fill": _fill,
}
NUMBER_METHODS: dict[str, Callable[..., Value]] = {
    "astype": _number_as,
    "item": lambda frame, x, /: frame.tracer.item(x),
    "conjugate": lambda frame, x, /: frame.tracer.apply("conj", [x], True),
}
