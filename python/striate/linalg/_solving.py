"""Linear systems, inverses and determinants."""

from __future__ import annotations

from typing import Any, NamedTuple, SupportsIndex, Unpack

import numpy as np

from .._core import deliver, ndarray, scheduled
from .._core import linalg as core
from .._library.arguments import to_array, to_array_beside, to_arrays
from .._types import ArrayLike, Axes, Scheduling

__all__ = [
    "det",
    "inv",
    "lstsq",
    "matrix_rank",
    "pinv",
    "slogdet",
    "solve",
    "tensorinv",
    "tensorsolve",
]


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


_DEFAULT: Any = object()


@scheduled
def solve(a: ArrayLike, b: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The x for which `a @ x` is b, which is one vector if it has one axis."""
    return core.solve(*to_arrays(a, b))


@scheduled
def inv(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse of each matrix."""
    return core.inv(a)


@scheduled
def tensorsolve(
    a: ArrayLike, b: ArrayLike, axes: Axes | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The x for which `tensordot(a, x, x.ndim)` is b, with these axes of a moved to the end."""
    x, y = to_arrays(a, b)
    return core.tensorsolve(x, y, () if axes is None else axes)


@scheduled
def tensorinv(a: ArrayLike, ind: SupportsIndex = 2, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse for `tensordot` over the first `ind` axes."""
    return core.tensorinv(a, ind)


@scheduled
def det(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The determinant of each matrix."""
    return deliver("det", core.det(a), None)


@scheduled
def slogdet(a: ArrayLike, **scheduling: Unpack[Scheduling]) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return SlogdetResult(*(deliver("slogdet", part, None) for part in core.slogdet(a)))


@scheduled
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, **scheduling: Unpack[Scheduling]
) -> tuple[ndarray, ndarray, np.int32, ndarray]:
    """The shortest x that minimises `norm(a @ x - b)`; residuals, rank and singular values."""
    x, y = to_arrays(a, b)
    solution, residuals, rank, values = core.lstsq(x, y, None if rcond is None else float(rcond))
    return solution, residuals, np.int32(rank), values


@scheduled
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = _DEFAULT,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The pseudo-inverse. Singular values up to `rcond` or `rtol` of the largest count as zero.

    That share is 1e-15, or with `rtol=None` the dtype's epsilon times the longer side.
    """
    if rcond is not None and rtol is not _DEFAULT:
        raise ValueError("pinv: give rcond or rtol, not both")
    share = rtol if rtol is not _DEFAULT else 1e-15 if rcond is None else rcond
    x = to_array_beside(a, share)
    return core.pinv(x, _tolerance(share, x), bool(hermitian))


@scheduled
def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """How many singular values are above `tol`, or above `rtol` of the largest."""
    x = to_array_beside(A, tol, rtol)
    ranks = core.matrix_rank(x, _tolerance(rtol, x), _tolerance(tol, x), bool(hermitian))
    return deliver("matrix_rank", ranks, None)


def _tolerance(given: ArrayLike | None, beside: ndarray) -> ndarray | None:
    if given is None:
        return None
    # A Python number is weak, so that a device without float64 can take it.
    single = type(given) in (int, float) and beside.dtype in (np.float32, np.complex64)
    return to_array(given, np.float32 if single else None, beside.device)
