"""SciPy's LU decomposition. Inputs are never overwritten."""

from __future__ import annotations

import warnings
from typing import Literal, Unpack

import numpy as np

from .. import _core
from .._core import linalg as core
from .._core import ndarray, scheduled
from .._library.arguments import op, positions, to_array, to_arrays
from .._types import ArrayLike, Scheduling

__all__ = ["lu", "lu_factor", "lu_solve"]


@scheduled
def lu_factor(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ndarray]:
    """L and U in one matrix, and the row that each was swapped with.

    `check_finite` waits for the device, and also warns of a singular matrix.
    """
    factors, pivots = core.lu_factor(_floating("lu_factor", to_array(a), check_finite))
    if check_finite and (factors.diagonal(0, -2, -1) == 0).any():
        warnings.warn("lu_factor: the matrix is singular", RuntimeWarning, stacklevel=2)
    return factors, pivots


@scheduled
def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: Literal[0, 1, 2] = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Solves from `lu_factor`, for the matrix, or with `trans` its transpose (1) or adjoint (2)."""
    if trans not in (0, 1, 2):
        raise ValueError(f"lu_solve: trans must be 0, 1 or 2, not {trans!r}")
    factors, pivots, sides = to_arrays(*lu_and_piv, b)
    factors, sides = (
        _floating("lu_solve", factors, False),
        _floating("lu_solve", sides, check_finite),
    )
    return core.lu_solve(factors, pivots, sides, int(trans))


@scheduled
def lu(
    a: ArrayLike,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
    **scheduling: Unpack[Scheduling],
) -> tuple[ndarray, ...]:
    """P, L and U, for which `P @ L @ U` is the matrix.

    `permute_l` gives `P @ L` and U. With `p_indices`, P is the rows for which `L[P] @ U` is.
    """
    rows, lower, upper = core.lu(_floating("lu", to_array(a), check_finite))
    if permute_l:
        return _core.take_along_axis(lower, rows[..., None], -2), upper
    if not p_indices:
        rows = (rows[..., None] == positions(rows.shape[-1], rows)).astype(lower.real.dtype)
    return rows, lower, upper


def _floating(function: str, x: ndarray, check_finite: bool) -> ndarray:
    """In the narrowest of LAPACK's dtypes that holds it, as SciPy chooses."""
    if check_finite and not op.isfinite(x).all():
        raise ValueError(f"{function}: the array must not contain infs or NaNs")
    return to_array(x, np.promote_types(x.dtype, np.float32))
