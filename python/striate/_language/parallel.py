"""Implements the names in `names`: positions, local memory, atomics and collectives."""

from __future__ import annotations

import functools
import operator
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from . import names
from .arrays import NumberArray
from .captures import COUNTER
from .numbers import apply, as_number, dtype_of, handle, static_integer, to_dtype, truth
from .sequences import pick
from .values import Method, Number, Trace, Value, describe


@dataclass(frozen=True)
class Handle:
    """The item, its group or its sub-group."""

    kind: str


ITEM = Handle("item")

_COMBINERS: dict[Any, str] = {
    **dict.fromkeys(("add", "sum", operator.add), "add"),
    **dict.fromkeys(("mul", "multiply", operator.mul), "multiply"),
    **dict.fromkeys(("min", "minimum", min), "minimum"),
    **dict.fromkeys(("max", "maximum", max), "maximum"),
    **dict.fromkeys(("and", "bitwise_and", operator.and_), "bitwise_and"),
    **dict.fromkeys(("or", "bitwise_or", operator.or_), "bitwise_or"),
    **dict.fromkeys(("xor", "bitwise_xor", operator.xor), "bitwise_xor"),
    **{name: name for name in ("logical_and", "logical_or", "logical_xor")},
}


def _require_choice(trace: Trace, what: str, value: Value, literal: Any) -> str:
    choices = typing.get_args(literal)
    if not isinstance(value, str) or value not in choices:
        trace.fail(f"{what} must be one of {', '.join(map(repr, choices))}, not {describe(value)}")
    return value


def position(which: str, trace: Trace, item: Handle, axis: Value = None) -> Value:
    rank = trace.tracer.rank()
    if axis is None:
        return tuple(position(which, trace, item, each) for each in range(rank))
    if isinstance(axis, Number):
        return pick(trace, position(which, trace, item), axis)
    axis = static_integer(trace, axis, f"the axis of {which}")
    if not -rank <= axis < rank:
        trace.fail(f"{which}: axis {axis} is out of bounds for a {rank}-d range")
    return trace.number(trace.tracer.position(which, axis))


def _global_linear_id(trace: Trace, item: Handle) -> Value:
    result, *ids = position("global_id", trace, item) or (0,)
    for index, extent in zip(ids, position("global_size", trace, item)[1:], strict=True):
        result = apply(trace, "add", apply(trace, "multiply", result, extent), index)
    return result


def _local_linear_id(trace: Trace, item: Handle) -> Number:
    return trace.number(trace.tracer.local_linear_id())


def _barrier(team: str, trace: Trace, item: Handle) -> None:
    trace.union_epoch += 1
    trace.tracer.barrier(team)


def _grid_barrier(trace: Trace, item: Handle) -> None:
    trace.union_epoch += 1
    if trace.capture and trace.tracer.meets_at_counter():
        trace.tracer.meet_at(trace.capture(COUNTER, "the grid's counter").view)
    else:
        trace.tracer.grid_barrier()


def _collective(kind: str, trace: Trace, team: Handle, x: Value, op: Value = "add") -> Number:
    key = op.__name__ if isinstance(op, _core.ufunc | np.ufunc) else op
    if not isinstance(key, typing.Hashable) or key not in _COMBINERS:
        trace.fail(f"{kind}: op must be add, mul, min, max, and, or or xor, not {describe(op)}")
    return trace.number(trace.tracer.collective(kind, team.kind, _COMBINERS[key], handle(trace, x)))


def _vote(op: str, trace: Trace, team: Handle, condition: Value) -> Number:
    return _collective("reduce", trace, team, truth(trace, condition), op)


def _shuffle(kind: str, trace: Trace, x: Value, where: Value) -> Number:
    return trace.number(trace.tracer.shuffle(kind, handle(trace, x), handle(trace, where)))


def _ballot(trace: Trace, team: Handle, condition: Value) -> Number:
    return trace.number(trace.tracer.ballot(handle(trace, truth(trace, condition))))


POSITIONS = ("global_id", "local_id", "group_id", "global_size", "local_size", "group_count")
_TEAM_METHODS: dict[str, Callable[..., Value]] = {
    "reduce": functools.partial(_collective, "reduce"),
    "inclusive_scan": functools.partial(_collective, "inclusive_scan"),
    "exclusive_scan": functools.partial(_collective, "exclusive_scan"),
    "any": functools.partial(_vote, "logical_or"),
    "all": functools.partial(_vote, "logical_and"),
}
_METHODS: dict[str, dict[str, Callable[..., Value]]] = {
    "item": {
        **{which: functools.partial(position, which) for which in POSITIONS},
        "global_linear_id": _global_linear_id,
        "local_linear_id": _local_linear_id,
        "barrier": functools.partial(_barrier, "group"),
        "grid_barrier": _grid_barrier,
    },
    "group": _TEAM_METHODS,
    "sub_group": {
        **_TEAM_METHODS,
        "shuffle": lambda trace, _, x, source: _shuffle("shuffle", trace, x, source),
        "shuffle_up": lambda trace, _, x, distance: _shuffle("shuffle_up", trace, x, distance),
        "shuffle_down": lambda trace, _, x, distance: _shuffle("shuffle_down", trace, x, distance),
        "shuffle_xor": lambda trace, _, x, mask: _shuffle("shuffle_xor", trace, x, mask),
        "ballot": _ballot,
        "barrier": functools.partial(_barrier, "sub_group"),
    },
}
_PROPERTIES: dict[str, dict[str, Callable[[Trace], Value]]] = {
    "item": {
        "group": lambda trace: Handle("group"),
        "sub_group": lambda trace: Handle("sub_group"),
        "ndim": lambda trace: trace.tracer.rank(),
    },
    "group": {},
    "sub_group": {
        "id": lambda trace: _split_by_sub_group(trace, "floor_divide"),
        "local_id": lambda trace: _split_by_sub_group(trace, "remainder"),
        "size": lambda trace: trace.tracer.sub_group_size,
    },
}


def _split_by_sub_group(trace: Trace, op: str) -> Number:
    return apply(trace, op, _local_linear_id(trace, ITEM), trace.tracer.sub_group_size)


def attribute(trace: Trace, owner: Handle, name: str) -> Value:
    methods, properties = _METHODS[owner.kind], _PROPERTIES[owner.kind]
    if name in methods:
        return Method(methods[name], owner)
    if name not in properties:
        known = ", ".join([*methods, *properties])
        trace.fail(f"the {owner.kind} has no attribute '{name}': it has {known}")
    return properties[name](trace)


def _allocate(kind: str, trace: Trace, shape: Value, dtype: Value) -> NumberArray:
    extents = []
    for extent in shape if isinstance(shape, tuple) else (shape,):
        extent = as_number(trace, extent)
        if dtype_of(trace, extent).kind not in "iu":
            trace.fail(f"{kind}: a shape must have integers, not {dtype_of(trace, extent)}")
        extents.append(trace.tracer.require_constant(handle(trace, extent)))
    array = NumberArray(trace, getattr(trace.tracer, kind)(extents, to_dtype(trace, dtype)))
    array.unnamed = True
    return array


def _atomic(
    kind: str, trace: Trace, array: Value, index: Value, operands: list[Value], **options: Value
) -> Value:
    if not isinstance(array, NumberArray):
        trace.fail(f"atomic.{kind}: expected an array of aligned numbers, not {describe(array)}")
    element = typing.cast(NumberArray, array.select(index))
    if element.ndim:
        trace.fail(f"atomic.{kind}: the index must pick one element of {describe(array)}")
    order = _require_choice(trace, "order", options["order"], names.Order)
    scope = _require_choice(trace, "scope", options["scope"], names.Scope)
    value, *expected = (handle(trace, operand) for operand in operands)
    old = trace.tracer.atomic(kind, element.view, value, next(iter(expected), None), order, scope)
    return None if kind == "store" else trace.number(old)


def _update(
    kind: str,
    trace: Trace,
    array: Value,
    index: Value,
    value: Value,
    *,
    order: Value = "relaxed",
    scope: Value = "device",
) -> Value:
    return _atomic(kind, trace, array, index, [value], order=order, scope=scope)


def _compare_exchange(
    trace: Trace,
    array: Value,
    index: Value,
    expected: Value,
    value: Value,
    *,
    order: Value = "relaxed",
    scope: Value = "device",
) -> Value:
    operands = [value, expected]
    return _atomic("compare_exchange", trace, array, index, operands, order=order, scope=scope)


def _load(
    trace: Trace, array: Value, index: Value, *, order: Value = "relaxed", scope: Value = "device"
) -> Value:
    return _atomic("load", trace, array, index, [0], order=order, scope=scope)


def _fence(trace: Trace, scope: Value = "device") -> None:
    trace.tracer.fence(_require_choice(trace, "scope", scope, names.Scope))


def _random(name: str, method: str, default: type, kinds: str) -> Callable[..., Value]:
    def draw(
        trace: Trace, seed: Value, counter: Value, stream: Value = 0, dtype: Value = default
    ) -> Number:
        dtype = to_dtype(trace, dtype)
        if dtype.kind != kinds:
            expected = "uint32 or uint64" if kinds == "u" else "a float"
            trace.fail(f"{name}: dtype must be {expected}, not {dtype}")
        integers = [handle(trace, x) for x in (seed, counter, stream)]
        return trace.number(getattr(trace.tracer, method)(*integers, dtype))

    return draw


_UPDATES = ("add", "sub", "min", "max", "and_", "or_", "xor", "exchange", "store")
BUILTINS: dict[Any, Callable[..., Value]] = {
    names.local_array: functools.partial(_allocate, "local_array"),
    names.private_array: functools.partial(_allocate, "private_array"),
    **{getattr(names.atomic, kind): functools.partial(_update, kind) for kind in _UPDATES},
    names.atomic.compare_exchange: _compare_exchange,
    names.atomic.load: _load,
    names.atomic.fence: _fence,
    names.random_bits: _random("random_bits", "random", np.uint32, "u"),
    names.random_uniform: _random("random_uniform", "random", np.float64, "f"),
    names.random_normal: _random("random_normal", "random_normal", np.float64, "f"),
}
