"""Views of an array in another shape or dtype."""

from __future__ import annotations

import operator

from .arrays import Array, NumberArray, PackedArray
from .numbers import apply, compute, handle, to_dtype
from .sequences import size
from .values import Trace, Value, is_static


def _reshaped(array: NumberArray, first: int, extents: tuple[Value, ...]) -> NumberArray:
    trace = array.trace
    handles = [handle(trace, extent) for extent in extents]
    return NumberArray(trace, trace.tracer.reshape(array.view, first, handles))


def reshape(trace: Trace, array: NumberArray, /, *shape: Value) -> Array:
    extents = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    if is_static(extents) and -1 not in extents:
        return _reshaped(array, 0, extents)
    # With one extent of -1, the product of all is that of the others, negated.
    others = apply(trace, "negative", size(trace, extents))
    rest = apply(trace, "floor_divide", size(trace, array.shape), others)

    def resolved(extent: Value) -> Value:
        if is_static(extent):
            return rest if extent == -1 else extent
        return apply(trace, "where", apply(trace, "equal", extent, -1), rest, extent)

    return _reshaped(array, 0, tuple(map(resolved, extents)))


def ravel(trace: Trace, array: NumberArray, /) -> Array:
    return reshape(trace, array, -1)


def view(trace: Trace, array: NumberArray, /, dtype: Value) -> Array:
    dtype = to_dtype(trace, dtype)
    if dtype == array.dtype:
        return array
    count = dtype.itemsize // array.dtype.itemsize
    part = dtype.itemsize // (2 if dtype.kind == "c" else 1)
    # Two items that wrote halves of one element would undo each other's writes.
    if part < array.dtype.itemsize or array.dtype.kind in "bc" or (count > 1 and not array.ndim):
        trace.fail(f"cannot view {array.dtype} as {dtype} in a kernel: view it before the launch")
    if count == 1:
        return PackedArray(_reshaped(array, array.ndim, (1,)), dtype, is_view=True)
    length = compute(trace, "floor_divide", operator.floordiv, array.shape[-1], count)
    return PackedArray(_reshaped(array, array.ndim - 1, (length, count)), dtype, is_view=True)
