"""Counting values into bins."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence, Sized
from typing import Any, SupportsIndex, TypeAlias, cast

import numpy as np

from .. import _core
from .._core import Queue, ndarray, scheduled
from .._types import ArrayLike, Depends
from .arguments import choice, is_weak, shape_of, to_array, to_array_beside, to_host
from .creation import linspace
from .joining import stack
from .quantiles import percentile

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


_Range: TypeAlias = Sequence[Any] | None


@scheduled
def bincount(
    x: ArrayLike,
    /,
    weights: ArrayLike | None = None,
    minlength: SupportsIndex = 0,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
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
        least, greatest = map(int, _extremes(values))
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
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The edges that `histogram` would use."""
    return _edges(
        "histogram",
        _samples(to_array_beside(a, bins)),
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
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> tuple[ndarray, ndarray]:
    """The count, weight or density in each bin, and the edges.

    `bins` is a number of equal bins over the range, the edges, or the name of one of NumPy's rules.
    """
    x = _samples(to_array_beside(a, bins, weights))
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
    *,
    queue: Queue | None = None,
    depends: Depends = (),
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
    masses = None if weights is None else to_array(weights, np.float64, given.device)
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
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> tuple[ndarray, ndarray, ndarray]:
    """As `histogramdd` for points (x, y): the counts, and the edges along each axis."""
    shared = np.iterable(bins) and len(cast(Sized, bins)) not in (1, 2)
    counts, (first, second) = histogramdd(
        [x, y], [bins, bins] if shared else bins, range, density, weights
    )
    return counts, first, second


def _samples(x: ndarray) -> ndarray:
    return x.astype(np.uint8) if x.dtype == bool else x


def _extremes(x: ndarray) -> np.ndarray[Any, Any]:
    return to_host(stack((x.min(), x.max())))


def _edges(function: str, x: ndarray, bins: Any, span: _Range, weighted: bool) -> ndarray:
    if not isinstance(bins, str) and shape_of(bins) != ():
        edges = to_array(bins, device=x.device)
        if edges.ndim != 1 or (edges[:-1] > edges[1:]).any():
            raise ValueError(
                f"{function}: the edges must have one axis, and increase monotonically"
            )
        return edges
    if span is not None:
        first, last = (end if is_weak(end) else to_host(end)[()] for end in span)
    else:
        first, last = _extremes(x) if x.size > 0 else (0, 1)
    if not (np.isfinite(first) and np.isfinite(last) and first <= last):
        raise ValueError(f"{function}: the range [{first}, {last}] must be finite and in order")
    if first == last:
        first, last = first - 0.5, last + 0.5
    if isinstance(bins, str):
        if weighted:
            raise TypeError(f"{function}: the rule {bins!r} cannot take weights")
        bins = _estimate(
            bins, x.reshape(-1) if span is None else x[(x >= first) & (x <= last)], first, last
        )
    if (count := operator.index(bins)) < 1:
        raise ValueError(f"{function}: the number of bins must be positive, not {count}")
    if function == "histogramdd":
        return linspace(first, last, count + 1, device=x.device)
    dtype = np.result_type(first, last, x.dtype, 1.0)
    # The host knows the ends, and so finds out without a wait whether the edges will be distinct.
    largest = dtype.type(max(abs(float(first)), abs(float(last))))
    edges = linspace(first, last, count + 1, dtype=dtype, device=x.device)
    if (float(last) - float(first)) / count < 8 * np.spacing(largest) and (
        edges[:-1] >= edges[1:]
    ).any():
        raise ValueError(f"{function}: {dtype} cannot tell {count} bins apart in [{first}, {last}]")
    return edges


def _estimate(rule: str, x: ndarray, first: Any, last: Any) -> int:
    width_of = choice("histogram", "bins", rule, _RULES)
    if x.size == 0:
        return 1
    least, greatest = _extremes(x)
    width = width_of(x, _distance(least, greatest), (first, last))
    if not width:
        return 1
    return math.ceil(
        float(_distance(first, last) / (max(width, 1) if x.dtype.kind in "iu" else width))
    )


def _distance(first: Any, last: Any) -> Any:
    """Integers subtract exactly, and floats in their own precision."""
    return int(last) - int(first) if isinstance(first, np.integer) else last - first


def _sturges(x: ndarray, spread: Any, _: object) -> Any:
    return spread / (np.log2(x.size) + 1)


def _square_root(x: ndarray, spread: Any, _: object) -> Any:
    return spread / np.sqrt(x.size)


def _freedman_diaconis(x: ndarray, *_: object) -> Any:
    upper, lower = percentile(x, [75, 25]).tolist()
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: ndarray, spread: Any, _: object) -> Any:
    n = x.size
    if n <= 2 or not (deviation := x.std()) > 0:
        return 0
    skew = float((((x - x.mean()) / deviation) ** 3).mean())
    error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return spread / (1 + np.log2(n) + np.log2(1 + abs(skew) / error))


def _stone(x: ndarray, spread: Any, span: tuple[Any, Any]) -> Any:
    """The width with the least squared error, by leave-one-out cross-validation."""
    n = x.size
    if n <= 1 or spread == 0:
        return 0
    tried = range(1, max(100, math.isqrt(n)) + 1)
    squares = stack([((histogram(x, bins, span)[0] / n) ** 2).sum() for bins in tried]).tolist()
    return spread / min(tried, key=lambda bins: (2 - (n + 1) * squares[bins - 1]) / (spread / bins))


def _automatic(x: ndarray, spread: Any, span: object) -> Any:
    return min(
        max(_freedman_diaconis(x), _square_root(x, spread, span) / 2), _sturges(x, spread, span)
    )


_RULES: dict[str, Callable[[ndarray, Any, Any], Any]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x, spread, _: spread / (2 * x.size ** (1 / 3)),
    "scott": lambda x, *_: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * float(x.std()),
    "sqrt": _square_root,
    "stone": _stone,
    "sturges": _sturges,
}
