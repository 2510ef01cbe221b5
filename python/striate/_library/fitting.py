"""Interpolation, and fitting polynomials."""

from __future__ import annotations

import warnings
from typing import Any, Literal, SupportsInt, Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Scheduling
from .arguments import to_array, to_array_beside, to_arrays

__all__ = ["interp", "polyfit"]


@scheduled
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Linear interpolation between the points (xp, fp), whose places rise or have a period."""
    at, places, values = to_arrays(to_array_beside(x, xp, fp, left, right), xp, fp)
    first, last = (
        None if end is None else to_array(end, device=at.device) for end in (left, right)
    )
    length = None if period is None else float(period)
    return deliver("interp", _core.interp(at, places, values, first, last, length), None)


@scheduled
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: SupportsInt,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The coefficients of the least-squares polynomial through points, highest power first.

    `full` adds the residuals, the rank, the singular values and rcond. `cov` adds the covariance.
    """
    places, values = to_arrays(to_array_beside(x, y, w), y)
    weights = None if w is None else to_array(w, device=places.device)
    precision = np.finfo(np.result_type(places.dtype, 1.0))
    cutoff = places.size * precision.eps if rcond is None else rcond
    kind = _core.fit_covariances[
        "none" if full or not cov else "unscaled" if cov == "unscaled" else "scaled"
    ]
    solution, residuals, rank, singular, covariance = _core.polyfit(
        places, values, int(deg), float(cutoff), weights, kind
    )
    if full:
        return solution, residuals, np.int32(rank), singular, cutoff
    if rank <= int(deg):
        warnings.warn(
            "polyfit: the fit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=2
        )
    return (solution, covariance) if cov else solution
