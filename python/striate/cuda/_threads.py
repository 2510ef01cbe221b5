"""What a kernel can say of its threads: indices, barriers, fences, warps and the grid."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from .._language import calls, names, parallel
from .._language.numbers import handle, static_integer
from .._language.values import Trace, Value
from ._arithmetic import choose, convert, inline
from ._dialect import Intrinsic, Register
from ._overloads import cases

__all__ = [
    "activemask",
    "all_sync",
    "any_sync",
    "ballot_sync",
    "blockDim",
    "blockIdx",
    "cg",
    "eq_sync",
    "grid",
    "gridDim",
    "gridsize",
    "laneid",
    "lanemask_lt",
    "match_all_sync",
    "match_any_sync",
    "nanosleep",
    "shfl_down_sync",
    "shfl_sync",
    "shfl_up_sync",
    "shfl_xor_sync",
    "syncthreads",
    "syncthreads_and",
    "syncthreads_count",
    "syncthreads_or",
    "syncwarp",
    "threadIdx",
    "threadfence",
    "threadfence_block",
    "threadfence_system",
    "warpsize",
]

# The language's own item, for the functions below that are written in it.
item: Any = parallel.ITEM


def _position(which: str, axis: int, trace: Trace) -> Value:
    """Axis 0 is x, which is the range's last. The range has no more axes than the launch names."""
    if axis >= trace.tracer.rank():
        return 0 if which.endswith("_id") else 1
    return trace.integer(trace.tracer.position(which, -1 - axis))


def _register(which: str, axis: int) -> Register:
    return Register(lambda trace: convert(trace, _position(which, axis, trace), "i4"))


class Dim3(NamedTuple):
    """An index or an extent along each dimension."""

    x: Register
    y: Register
    z: Register


def _dim3(which: str) -> Dim3:
    return Dim3(*(_register(which, axis) for axis in range(3)))


threadIdx, blockIdx, blockDim, gridDim = map(
    _dim3, ("local_id", "group_id", "local_size", "group_count")
)
laneid = Register(
    lambda trace: convert(trace, inline(trace, lambda: item.sub_group.local_id), "i4")
)
warpsize = np.int32(32)


def _positions(which: str, trace: Trace, ndim: Value) -> Value:
    count = static_integer(trace, ndim, "the number of dimensions")
    if count not in (1, 2, 3):
        trace.fail("the number of dimensions can only be 1, 2 or 3")
    values = tuple(_position(which, axis, trace) for axis in range(count))
    return values[0] if count == 1 else values


@Intrinsic
def grid(trace: Trace, ndim: Value) -> Value:
    """The thread's position in the whole grid: a number, or a tuple that starts with x."""
    return _positions("global_id", trace, ndim)


@Intrinsic
def gridsize(trace: Trace, ndim: Value) -> Value:
    """The threads in the whole grid, along each dimension."""
    return _positions("global_size", trace, ndim)


def in_language(function: Any) -> Intrinsic:
    """An intrinsic that is written as a kernel's helper."""

    def run(trace: Trace, *arguments: Value, **keywords: Value) -> Value:
        closure = calls.closure_of(trace, function)
        return calls.call_closure(trace, closure, list(arguments), keywords)

    return Intrinsic(functools.wraps(function, updated=())(run))


@in_language
def syncthreads() -> None:
    """Waits for the block's other threads, and makes their writes visible."""
    item.barrier()


@in_language
def syncthreads_count(predicate: Any) -> Any:
    """`syncthreads`, which also counts the threads in which the predicate holds."""
    item.barrier()
    return np.int32(item.group.reduce(np.int32(np.int32(predicate) != 0)))


@in_language
def syncthreads_and(predicate: Any) -> Any:
    """`syncthreads`, which gives 1 if the predicate holds in every thread."""
    item.barrier()
    return np.int32(item.group.all(np.int32(predicate)))


@in_language
def syncthreads_or(predicate: Any) -> Any:
    """`syncthreads`, which gives 1 if the predicate holds in any thread."""
    item.barrier()
    return np.int32(item.group.any(np.int32(predicate)))


@in_language
def syncwarp(mask: Any = 0xFFFFFFFF) -> None:
    """Waits for the warp's other threads, and makes their writes visible."""
    item.sub_group.barrier()


@in_language
def threadfence() -> None:
    """Orders this thread's accesses, as the device sees them."""
    names.atomic.fence("device")


@in_language
def threadfence_block() -> None:
    """Orders this thread's accesses, as its block sees them."""
    names.atomic.fence("group")


@in_language
def threadfence_system() -> None:
    """Orders this thread's accesses, as the host and every device see them."""
    names.atomic.fence("system")


@in_language
def nanosleep(nanoseconds: Any) -> None:
    """CUDA promises a sleep of between no time and twice this. It is no time."""


@in_language
def shfl_sync(membermask: Any, value: Any, src_lane: Any) -> Any:
    """The value of another lane."""
    return item.sub_group.shuffle(value, src_lane & 31)


@in_language
def shfl_up_sync(membermask: Any, value: Any, delta: Any) -> Any:
    """The value of the lane `delta` before this one, or its own if there is none."""
    return item.sub_group.shuffle_up(value, delta & 31)


@in_language
def shfl_down_sync(membermask: Any, value: Any, delta: Any) -> Any:
    """The value of the lane `delta` after this one, or its own if there is none."""
    return item.sub_group.shuffle_down(value, delta & 31)


@in_language
def shfl_xor_sync(membermask: Any, value: Any, lane_mask: Any) -> Any:
    """The value of the lane `laneid ^ lane_mask`."""
    return item.sub_group.shuffle_xor(value, lane_mask & 31)


@in_language
def ballot_sync(membermask: Any, predicate: Any) -> Any:
    """An int32 with a bit for each of the mask's lanes in which the predicate holds."""
    return np.int32(item.sub_group.ballot(predicate) & membermask)


@in_language
def any_sync(membermask: Any, predicate: Any) -> Any:
    """Whether the predicate holds in any of the mask's lanes."""
    return ballot_sync(membermask, predicate) != 0


@in_language
def all_sync(membermask: Any, predicate: Any) -> Any:
    """Whether the predicate holds in all of the mask's lanes."""
    return ballot_sync(membermask, not predicate) == 0


@in_language
def eq_sync(membermask: Any, predicate: Any) -> Any:
    """Whether the predicate is the same in all of the mask's lanes."""
    return all_sync(membermask, predicate) | all_sync(membermask, not predicate)


@in_language
def activemask() -> Any:
    """A bit for each lane that is running this line."""
    return item.sub_group.ballot(True)


@in_language
def lanemask_lt() -> Any:
    """A bit for each lane before this one."""
    return np.uint32((1 << item.sub_group.local_id) - 1)


@Intrinsic
def _bits(trace: Trace, value: Value) -> Value:
    dtype, (number,) = choose(trace, "match", cases("i4 i8 f4 f8"), (value,))
    return trace.number(trace.tracer.bitcast(handle(trace, number), np.dtype(f"i{dtype.itemsize}")))


@in_language
def match_any_sync(mask: Any, value: Any) -> Any:
    """A bit for each of the mask's lanes whose value has the bits of this one's."""
    bits, same = _bits(value), 0
    for lane in range(32):
        same |= (item.sub_group.shuffle(bits, lane) == bits) << lane
    return np.int32(same & ballot_sync(mask, True))


@in_language
def match_all_sync(mask: Any, value: Any) -> Any:
    """The mask and True if all its lanes have one value, and otherwise 0 and False."""
    present = ballot_sync(mask, True)
    same = match_any_sync(mask, value) == present
    return np.int32(present if same else 0), same


class GridGroup:
    """All the threads of a launch."""

    @Intrinsic
    @staticmethod
    def sync(trace: Trace) -> Value:
        """Waits for every thread of the launch."""
        inline(trace, lambda: item.grid_barrier())
        return np.int32(0)


_GRID = GridGroup()


class cg:
    """Cooperative groups."""

    GridGroup = GridGroup

    @Intrinsic
    @staticmethod
    def this_grid(trace: Trace) -> Value:
        """The launch's `GridGroup`."""
        return _GRID
