"""Weighted averages, covariance and correlation."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import Device, deliver, ndarray, scheduled
from .._types import ArrayLike, Axes, DTypeLike, Scheduling
from .arguments import (
    device_among,
    to_array,
    to_array_beside,
    to_shape,
)
from .joining import concat
from .shapes import atleast_2d

__all__ = ["average", "corrcoef", "cov"]


def weights_for(function: str, x: ndarray, weights: ArrayLike, axis: Axes | None) -> ndarray:
    """Weights of the shape of x, or of its axes in this order, so that they broadcast against x."""
    given = to_array(weights, device=x.device)
    if given.shape == x.shape:
        return given
    if axis is None:
        raise TypeError(
            f"{function}: give an axis for weights of shape {given.shape} and an array of {x.shape}"
        )
    axes = normalize_axis_tuple(to_shape(axis), x.ndim)
    if given.shape != tuple(x.shape[i] for i in axes):
        raise ValueError(
            f"{function}: weights of shape {given.shape} do not match axes {axes} of {x.shape}"
        )
    return _core.moveaxis(given[(..., *[None] * (x.ndim - len(axes)))], range(len(axes)), axes)


@scheduled
def average(
    a: ArrayLike,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The weighted mean over the axes, and with `returned` the sum of the weights too."""
    x = to_array_beside(a, weights)
    if weights is None:
        mean = x.mean(axis, keepdims=keepdims)
        total = _core.full((), x.size / max(mean.size, 1), mean.dtype, x.device, None, None)
    else:
        masses = weights_for("average", x, weights, axis)
        mean, total = _core.average(x, masses, axis, bool(keepdims))
    if not returned:
        return mean
    return mean, deliver("average", _core.broadcast_to(total, mean.shape).copy(), None)


@scheduled
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The covariance matrix of the rows, or of the columns.

    `fweights` count how often each observation was made, and `aweights` say how much it matters.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}")
    rows = _variables("cov", m, y, rowvar, dtype, device_among(m, y, fweights, aweights))
    counts, trust = (
        None if given is None else to_array(given, device=rows.device)
        for given in (fweights, aweights)
    )
    return _core.cov(rows, int(not bias if ddof is None else ddof), counts, trust).squeeze()


@scheduled
def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    *,
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Pearson's correlation between each pair of rows, or of columns."""
    rows = _variables("corrcoef", x, y, rowvar, dtype, device_among(x, y))
    return deliver("corrcoef", _core.corrcoef(rows).squeeze(), None)


def _variables(
    function: str,
    x: ArrayLike,
    y: ArrayLike | None,
    rowvar: bool,
    dtype: DTypeLike | None,
    device: Device | None,
) -> ndarray:
    """A matrix with a row for each variable."""
    parts = [to_array(each, device=device) for each in ([x] if y is None else [x, y])]
    if any(each.ndim > 2 for each in parts):
        raise ValueError(f"{function}: needs arrays of at most two axes")
    rows = [atleast_2d(each if rowvar else each.T) for each in parts]
    return concat(rows, dtype=dtype or _core.result_type(*parts, np.float64), casting="unsafe")
