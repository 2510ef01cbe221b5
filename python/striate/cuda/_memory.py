"""A kernel's own arrays, and the atomics."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._language import calls, names
from .._language.arrays import Array, NumberArray, PackedArray, RecordArray
from .._language.values import Trace, Value, describe, is_static
from ._arithmetic import convert, inline
from ._dialect import Intrinsic, dialect_of

__all__ = ["atomic", "const", "local", "shared"]


def _allocate(trace: Trace, allocator: Any, shape: tuple[Value, ...], dtype: Value) -> Value:
    dtype = trace.fold(np.dtype, dtype)
    if dtype.subdtype:
        return _allocate(trace, allocator, (*shape, *dtype.shape), dtype.base)
    if dtype.names is None:
        return calls.call(trace, allocator, [shape, dtype], {})
    fields = {name: _allocate(trace, allocator, shape, dtype[name]) for name in dtype.names}
    return RecordArray(trace, fields, len(shape))


def _for_whole_kernel(trace: Trace, array: Value) -> Value:
    array.block = trace.blocks[0]
    for field in array.fields.values() if isinstance(array, RecordArray) else ():
        _for_whole_kernel(trace, field)
    return array


def _as_shape(shape: Value) -> tuple[Value, ...]:
    return shape if isinstance(shape, tuple) else (shape,)


class shared:
    """Memory that a block's threads share."""

    @Intrinsic
    @staticmethod
    def array(trace: Trace, shape: Value, dtype: Value, alignment: Value = None) -> Value:
        """One array for this place in the source. A shape of 0 means the dynamic memory."""
        extents = _as_shape(shape)
        if len(extents) == 1 and is_static(extents) and extents[0] == 0:
            return dialect_of(trace).shared_memory(trace, trace.fold(np.dtype, dtype))
        if not is_static(extents):
            return _allocate(trace, names.local_array, extents, dtype)
        # All calls of a device function find the same array.
        arrays, key = dialect_of(trace).static, (trace.call, extents, trace.fold(np.dtype, dtype))
        if key not in arrays:
            arrays[key] = _for_whole_kernel(
                trace, _allocate(trace, names.local_array, extents, dtype)
            )
        return arrays[key]


class local:
    """Memory of a thread's own."""

    @Intrinsic
    @staticmethod
    def array(trace: Trace, shape: Value, dtype: Value, alignment: Value = None) -> Value:
        """A new array."""
        return _allocate(trace, names.private_array, _as_shape(shape), dtype)


class const:
    """Memory that kernels only read."""

    @Intrinsic
    @staticmethod
    def array_like(trace: Trace, ndarray: Value) -> Value:
        """A global NumPy array, as it was when the kernel was compiled."""
        if not isinstance(ndarray, Array):
            trace.fail(f"const.array_like takes an array, not {describe(ndarray)}")
        return ndarray


def _element(trace: Trace, name: str, array: Value, value: Value, kinds: str = "iuf") -> Value:
    if not isinstance(array, NumberArray) or array.dtype.kind not in kinds:
        found = str(array.dtype) if isinstance(array, NumberArray) else describe(array)
        if isinstance(array, PackedArray):
            found = "an unaligned array, or a view under a second dtype"
        trace.fail(f"atomic.{name} does not take {found}")
    return convert(trace, value, array.dtype)


def _update(name: str, function: Any, effect: str, kinds: str = "iuf") -> Intrinsic:
    def run(trace: Trace, ary: Value, idx: Value, val: Value) -> Value:
        value = _element(trace, name, ary, val, kinds)
        if function.__module__ == __name__:
            return inline(trace, function, ary, idx, value)
        return calls.call(trace, function, [ary, idx, value], {})

    run.__doc__ = f"Sets `ary[idx]` to {effect}, and gives its old value."
    return Intrinsic(run, f"atomic.{name}")


def _replace(array: Any, index: Any, rule: Any) -> Any:
    bits = np.uint32 if array.itemsize == 4 else np.uint64
    old = names.atomic.load(array, index)
    while True:
        seen = names.atomic.compare_exchange(array, index, old, rule(old))
        if seen.view(bits) == old.view(bits):
            break
        old = seen
    return old


def _max(array: Any, index: Any, value: Any) -> Any:
    if array.dtype.kind == "f":
        value = array.dtype.type(-np.inf) if value != value else value
    return names.atomic.max(array, index, value)


def _min(array: Any, index: Any, value: Any) -> Any:
    if array.dtype.kind == "f":
        value = array.dtype.type(np.inf) if value != value else value
    return names.atomic.min(array, index, value)


def _nanmax(array: Any, index: Any, value: Any) -> Any:
    return _replace(array, index, lambda old: max(old, value))


def _nanmin(array: Any, index: Any, value: Any) -> Any:
    return _replace(array, index, lambda old: min(old, value))


def _inc(array: Any, index: Any, value: Any) -> Any:
    cast = array.dtype.type
    return _replace(array, index, lambda old: cast(old + 1) if old < value else cast(0))


def _dec(array: Any, index: Any, value: Any) -> Any:
    one = array.dtype.type(1)
    return _replace(array, index, lambda old: value if old == 0 or old > value else old - one)


def _cas(trace: Trace, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    """Sets `ary[idx]` to `val` if it is `old`, and gives its old value."""
    values = [_element(trace, "cas", ary, x) for x in (old, val)]
    return calls.call(trace, names.atomic.compare_exchange, [ary, idx, *values], {})


class atomic:
    """Indivisible updates of an element of 32 or 64 bits."""

    add = _update("add", names.atomic.add, "its sum with `val`")
    sub = _update("sub", names.atomic.sub, "itself minus `val`")
    and_ = _update("and_", names.atomic.and_, "`itself & val`")
    or_ = _update("or_", names.atomic.or_, "`itself | val`")
    xor = _update("xor", names.atomic.xor, "`itself ^ val`")
    exch = _update("exch", names.atomic.exchange, "`val`")
    max = _update("max", _max, "`val` if that is larger and neither is a NaN")
    min = _update("min", _min, "`val` if that is smaller and neither is a NaN")
    nanmax = _update("nanmax", _nanmax, "`val` if that is larger, or if it is a NaN itself")
    nanmin = _update("nanmin", _nanmin, "`val` if that is smaller, or if it is a NaN itself")
    inc = _update("inc", _inc, "one more, or to 0 if it has reached `val`", "u")
    dec = _update("dec", _dec, "one less, or to `val` if it is 0 or above that", "u")
    cas = Intrinsic(_cas, "atomic.cas")

    @Intrinsic
    @staticmethod
    def compare_and_swap(trace: Trace, ary: Value, old: Value, val: Value) -> Value:
        """`cas` on the first element."""
        return _cas(trace, ary, 0, old, val)
