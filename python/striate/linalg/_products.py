"""The products whose `linalg` forms differ from the main namespace's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex, Unpack

from .._core import deliver, ndarray, scheduled
from .._core import linalg as core
from .._library import matrices
from .._library.arguments import to_arrays
from .._library.products import dot
from .._types import ArrayLike, DTypeLike, Out, Scheduling

__all__ = ["cross", "diagonal", "matrix_power", "multi_dot", "outer", "trace"]


@scheduled
def matrix_power(a: ArrayLike, n: SupportsIndex, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Each matrix multiplied by itself n times. A negative power is one of the inverse."""
    return core.matrix_power(a, n)


@scheduled
def multi_dot(
    arrays: Sequence[ArrayLike], *, out: Out = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    chain = to_arrays(*arrays)
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    return deliver("multi_dot", core.multi_dot(chain), out)


@scheduled
def cross(
    x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The cross products of vectors of three elements."""
    a, b = to_arrays(x1, x2)
    return core.cross(a, b, axis)


@scheduled
def outer(x1: ArrayLike, x2: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The matrix of the products of each pair from two vectors."""
    return core.outer(*to_arrays(x1, x2))


@scheduled
def diagonal(
    x: ArrayLike, /, *, offset: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """A read-only view of a diagonal of each matrix."""
    return matrices.diagonal(x, offset, -2, -1)


@scheduled
def trace(
    x: ArrayLike,
    /,
    *,
    offset: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The sum of a diagonal of each matrix."""
    return deliver("trace", core.trace(x, offset, dtype), None)
