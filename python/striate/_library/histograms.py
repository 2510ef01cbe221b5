"""Counting values into bins."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence, Sized
from typing import Any, SupportsIndex, TypeAlias, Unpack, cast

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Scheduling
from .arguments import choice, shape_of, to_array, to_array_beside
from .joining import stack

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


_Range: TypeAlias = Sequence[Any] | None


@scheduled
def bincount(
    x: ArrayLike,
    /,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """How often each integer from 0 occurs, or the sum of its weights."""
    values, bins = to_array_beside(x, weights), operator.index(minlength)
    if values.ndim != 1 or bins < 0:
        raise ValueError(
            f"bincount: needs one axis and a minlength of 0 or more, not {values.shape} and {bins}"
        )
    if values.size == 0:
        values = values.astype(np.int64)
    elif values.dtype.kind in "biu":
        least, greatest = map(int, stack((values.min(), values.max())).tolist())
        if least < 0:
            raise ValueError(f"bincount: {least} is negative, and so has no bin")
        bins = max(bins, greatest + 1)
    masses = (
        None
        if weights is None
        else to_array(weights, device=values.device).astype(np.float64, casting="safe")
    )
    return _core.bincount(values, bins, masses)


@scheduled
def histogram_bin_edges(
    a: ArrayLike,
    bins: Any = 10,
    range: _Range = None,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The edges that `histogram` would use."""
    return _edges(
        "histogram",
        _bools_as_integers(to_array_beside(a, bins)),
        bins,
        range,
        weights is not None,
    )


@scheduled
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: _Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ndarray]:
    """The count, weight or density in each bin, and the edges.

    `bins` is a number of equal bins over the range, the edges, or the name of one of NumPy's rules.
    """
    x = _bools_as_integers(to_array_beside(a, bins, weights))
    edges = _edges("histogram", x, bins, range, weights is not None)
    masses = None if weights is None else to_array(weights, device=x.device)
    counts = _core.histogram(x, edges, masses, shape_of(bins) == (), bool(density))
    return counts, edges


@scheduled
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: _Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, list[ndarray]]:
    """As `histogram`, for points that are the rows of a matrix, or for a list of coordinates."""
    if isinstance(sample, ndarray | np.ndarray):
        given = to_array_beside(sample, bins, weights)
        coordinates = list(given.T) if given.ndim == 2 else [given]
    else:
        given = to_array_beside(sample, *sample[1:2], bins, weights)
        coordinates = list(given) if given.ndim > 1 else [given]
    count = len(coordinates)
    each = list(bins) if np.iterable(bins) else [bins] * count
    ranges = [None] * count if range is None else list(range)
    if not len(each) == len(ranges) == count:
        raise ValueError(
            f"histogramdd: the points have {count} coordinates, and each needs its bins and range"
        )
    # Too many bins in all are refused before any edges are computed.
    lengths = [max(wanted, 1) for wanted in each if isinstance(wanted, int)]
    _core.empty(math.prod(lengths), np.uint8, given.device, "C", None)
    edges = [
        _edges("histogramdd", x, wanted, span, False)
        for x, wanted, span in zip(coordinates, each, ranges, strict=True)
    ]
    masses = None if weights is None else to_array(weights, device=given.device)
    counts = _core.histogramdd(coordinates, edges, masses, bool(density))
    return counts, edges


@scheduled
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: _Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ndarray, ndarray]:
    """As `histogramdd` for points (x, y): the counts, and the edges along each axis."""
    shared = np.iterable(bins) and len(cast(Sized, bins)) not in (1, 2)
    counts, (first, second) = histogramdd(
        [x, y], [bins, bins] if shared else bins, range, density, weights
    )
    return counts, first, second


def _bools_as_integers(x: ndarray) -> ndarray:
    return x.astype(np.uint8) if x.dtype == bool else x


def _edges(function: str, x: ndarray, bins: Any, span: _Range, weighted: bool) -> ndarray:
    if not isinstance(bins, str) and shape_of(bins) != ():
        edges = to_array(bins, device=x.device)
        if edges.ndim != 1 or (edges[:-1] > edges[1:]).any():
            raise ValueError(
                f"{function}: the edges must have one axis, and increase monotonically"
            )
        return edges
    first, last = (None, None) if span is None else span
    joint = function == "histogramdd"
    if not isinstance(bins, str):
        return _core.bin_edges(x, bins, False, first, last, joint)
    rule = choice(function, "bins", bins, _core.bin_rules)
    if weighted:
        raise TypeError(f"{function}: the rule {bins!r} cannot take weights")
    return _core.bin_edges(x, rule, True, first, last, joint)
