"""Distinct values, membership, and operations on sets. Results are sorted."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple, SupportsIndex, Unpack, cast

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Scheduling
from .arguments import choice, op, promoted, to_arrays

__all__ = [
    "intersect1d",
    "isin",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


@scheduled
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The distinct elements, or slices along an axis.

    The flags add where each first occurs, the place of each element among them, and their counts.
    """
    flags = map(bool, (return_index, return_inverse, return_counts, equal_nan))
    parts = _core.unique(ar, None if axis is None else operator.index(axis), *flags)
    return parts[0] if len(parts) == 1 else tuple(parts)


@scheduled
def unique_all(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> UniqueAllResult:
    """All that `unique` can give. Each NaN is distinct, as in the other `unique_` functions."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@scheduled
def unique_counts(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@scheduled
def unique_inverse(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> UniqueInverseResult:
    """The distinct elements, and the place of each element of `x` among them."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@scheduled
def unique_values(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The distinct elements."""
    return cast(ndarray, unique(x, equal_nan=False))


@scheduled
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Whether each element is among the test elements, or with `invert` is not."""
    choice("isin", "kind", kind, dict.fromkeys((None, "sort", "table")))
    found = _core.isin(*to_arrays(element, test_elements))
    return op.logical_not(found, out=found) if invert else found


@scheduled
def union1d(ar1: ArrayLike, ar2: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The distinct elements that are in either array."""
    return _core.union1d(*promoted((ar1, ar2), to_arrays(ar1, ar2)))


@scheduled
def intersect1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The distinct elements that are in both arrays, and if asked where each first has them."""
    x, y = to_arrays(ar1, ar2)
    return _core.intersect1d(x, y, bool(return_indices))


@scheduled
def setdiff1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The distinct elements of the first array that the second lacks.

    With `assume_unique` they keep their order.
    """
    x, y = to_arrays(ar1, ar2)
    return _core.setdiff1d(x, y, bool(assume_unique))


@scheduled
def setxor1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The distinct elements that are in just one of the arrays."""
    return _core.setxor1d(*to_arrays(ar1, ar2))
