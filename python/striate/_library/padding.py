"""Padding the edges of an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import Queue, ndarray, scheduled
from .._types import ArrayLike, Depends
from .arguments import choice, to_array, to_host

__all__ = ["pad"]


# The keyword that each mode takes.
_KEYWORDS = {
    **dict.fromkeys(("edge", "empty", "wrap"), ""),
    **dict.fromkeys(("maximum", "mean", "median", "minimum"), "stat_length"),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    "constant": "constant_values",
    "linear_ramp": "end_values",
}


@scheduled
def pad(
    array: ArrayLike,
    pad_width: Any,
    mode: str | Callable[..., object] = "constant",
    *,
    queue: Queue | None = None,
    depends: Depends = (),
    **kwargs: Any,
) -> ndarray:
    """A copy with elements added before and after each axis, by one of NumPy's modes.

    The keywords `constant_values`, `end_values`, `stat_length` and `reflect_type` tune the modes.
    """
    x = to_array(array)
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, x.ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(x.ndim)]
    if to_host(pad_width).dtype.kind not in "iu":
        raise TypeError(f"pad: the widths must be integers, not {pad_width!r}")
    widths = _pairs(pad_width, x.ndim).tolist()
    if callable(mode):
        padded = _core.pad(x, widths, _pairs(0, x.ndim), _core.pad_modes["constant"])
        return _pad_with_function(padded, widths, mode, kwargs)

    keyword = choice("pad", "mode", mode, _KEYWORDS)
    if unknown := kwargs.keys() - {keyword}:
        raise ValueError(f"pad: the mode {mode!r} takes no keyword {sorted(unknown)}")
    kind = kwargs.pop("reflect_type", None) or "even"
    prefix = choice("pad", "reflect_type", kind, {"even": "", "odd": "odd_"})
    number = _core.pad_modes["constant" if mode == "empty" else prefix + mode]
    values = _pairs(kwargs.get(keyword), x.ndim)
    if "constant_values" in kwargs and values.dtype == object:
        values = values.astype(x.dtype)
    # A ramp is worked out in the array's precision, so its ends must be Python's numbers.
    return _core.pad(x, widths, values.tolist() if mode == "linear_ramp" else values, number)


def _pairs(given: Any, ndim: int) -> np.ndarray[Any, Any]:
    """A value for before and after each axis."""
    return np.broadcast_to(to_host(given), (ndim, 2))


def _pad_with_function(
    padded: ndarray,
    widths: list[list[int]],
    function: Callable[..., object],
    keywords: dict[str, Any],
) -> ndarray:
    for axis, pair in enumerate(widths):
        lines = _core.moveaxis(padded, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[*index, ...], tuple(pair), axis, keywords)
    return padded
