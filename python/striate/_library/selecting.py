"""Choosing elements by indices and by conditions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import SupportsIndex, Unpack

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Axes, Out, Scheduling
from .arguments import (
    flat_or_axis,
    items_of,
    promoted,
    to_array,
    to_array_beside,
    to_arrays,
    wrap_indices,
)
from .joining import stack

__all__ = [
    "argwhere",
    "choose",
    "compress",
    "count_nonzero",
    "extract",
    "flatnonzero",
    "nonzero",
    "select",
    "take",
    "take_along_axis",
]


@scheduled
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    mode: str = "raise",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The slices at these positions of the axis, or the elements of the flattened array.

    With the mode "wrap" or "clip", an index that is out of range is brought into it.
    """
    x, axis = flat_or_axis(to_array_beside(a, indices, out), axis)
    chosen = wrap_indices("take", indices, x.shape[axis], mode, x)
    return deliver("take", _core.take(x, chosen, axis), out)


@scheduled
def take_along_axis(
    arr: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = -1,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """For each line along the axis, the elements that the matching line of indices names."""
    x, axis = flat_or_axis(to_array_beside(arr, indices), axis)
    return _core.take_along_axis(x, indices, axis)


@scheduled
def compress(
    condition: ArrayLike,
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The slices along the axis, or the elements, for which a condition of one axis holds."""
    mask, x = to_arrays(condition, a)
    if mask.ndim != 1:
        raise ValueError(f"compress: the condition needs one axis, but has shape {mask.shape}")
    x, axis = flat_or_axis(x, axis)
    if x.shape == mask.shape:
        return deliver("compress", x[mask != 0], out)
    return take(x, _core.flatnonzero(mask), axis, out)


@scheduled
def extract(condition: ArrayLike, arr: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The elements for which the condition holds, with both flattened."""
    mask, x = to_arrays(condition, arr)
    return compress(mask.reshape(-1), x)


@scheduled
def choose(
    a: ArrayLike,
    choices: Iterable[ArrayLike],
    out: Out = None,
    mode: str = "raise",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """For each element of a, the matching element of the choice that it names."""
    given = [choices] if isinstance(choices, ndarray) else items_of(choices)
    x, *options = to_arrays(a, *given)
    if not isinstance(choices, ndarray):
        choices = promoted(given, options)
    which = wrap_indices("choose", x, len(choices), mode, x)
    return deliver("choose", _core.choose(which, choices), out)


@scheduled
def select(
    condlist: Sequence[ArrayLike],
    choicelist: Sequence[ArrayLike],
    default: ArrayLike = 0,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """For each element, the choice of the first condition that holds, or else the default."""
    given = [default, *choicelist]
    converted = to_arrays(*condlist, *given)
    otherwise, *choices = promoted(given, converted[len(condlist) :])
    return _core.select(converted[: len(condlist)], choices, otherwise)


@scheduled
def nonzero(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> tuple[ndarray, ...]:
    """The indices of the non-zero elements, with an array for each axis."""
    return tuple(_core.nonzero(a))


@scheduled
def flatnonzero(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The positions of the non-zero elements in the flattened array."""
    return _core.flatnonzero(a)


@scheduled
def argwhere(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The indices of the non-zero elements, with a row for each."""
    x = to_array(a)
    return stack(nonzero(x), 1) if x.ndim > 0 else flatnonzero(x)[:, None][:, :0]


@scheduled
def count_nonzero(
    a: ArrayLike,
    axis: Axes | None = None,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The number of non-zero elements over the axes."""
    return to_array(a, bool).sum(axis, keepdims=keepdims)
