"""Medians and quantiles."""

from __future__ import annotations

from typing import Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Axes, Out, Scheduling
from .arguments import choice, is_weak, op, to_array, to_array_beside, to_host
from .statistics import weights_for

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


_EXACT_AT_THE_ENDS = ("linear", "averaged_inverted_cdf", "interpolated_inverted_cdf", "weibull")


@scheduled
def median(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The middle value over the axes, or the mean of the two middle ones."""
    return deliver("median", _core.median(a, axis, bool(keepdims), False), out)


@scheduled
def nanmedian(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `median`, with NaN left out."""
    return deliver("nanmedian", _core.median(a, axis, bool(keepdims), True), out)


@scheduled
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The values below which these fractions of the elements lie, by one of NumPy's methods."""
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


@scheduled
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `quantile`, with q from 0 to 100."""
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


@scheduled
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `quantile`, with NaN left out."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


@scheduled
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `percentile`, with NaN left out."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)


def _quantile(
    function: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None,
    out: Out,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
) -> ndarray:
    x, given = to_array_beside(a, q, weights), to_host(q)
    skip_nan = function.startswith("nan")
    whole = 100 if function.endswith("percentile") else 1
    if not np.all((given >= 0) & (given <= whole)):
        raise ValueError(f"{function}: q must be in the range [0, {whole}], not {given}")
    fractions = given / 100 if whole == 100 else given
    number = choice(function, "method", method, _core.quantile_methods)
    # NumPy sees that whole fractions need no interpolation.
    if method in _EXACT_AT_THE_ENDS and fractions.dtype.kind in "biu":
        number = _core.quantile_methods["lower"]
        if method != "linear":
            x = to_array(x, _core.result_type(x, q if is_weak(q) else fractions.dtype))
    dtype = (
        None
        if type(q) in (int, float)
        else np.promote_types(x.dtype, np.result_type(fractions, 1.0))
    )
    masses = None
    if weights is not None:
        masses = _core.broadcast_to(weights_for(function, x, weights, axis), x.shape)
        finite = op.isfinite(masses) | (op.isnan(x) & skip_nan)
        if (masses < 0).any() | ~finite.all() | ~masses.any(axis).all():
            raise ValueError(f"{function}: weights must be finite, not negative, and not all zero")
    result = _core.quantile(
        x,
        fractions.astype(float).ravel().tolist(),
        axis,
        bool(keepdims),
        skip_nan,
        number,
        dtype,
        masses,
    )
    return deliver(function, result.reshape(given.shape + result.shape[1:]), out)
