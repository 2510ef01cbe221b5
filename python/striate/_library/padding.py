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


# Each mode's number in the C++ enumeration, and its keyword.
_MODES = {
    "constant": (0, "constant_values"),
    "empty": (0, ""),
    "edge": (1, ""),
    "linear_ramp": (2, "end_values"),
    "maximum": (3, "stat_length"),
    "mean": (4, "stat_length"),
    "median": (5, "stat_length"),
    "minimum": (6, "stat_length"),
    "wrap": (7, ""),
    "reflect": (8, "reflect_type"),
    "symmetric": (9, "reflect_type"),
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
        padded = _core.pad(x, widths, _pairs(0, x.ndim), 0)
        return _by_function(padded, widths, mode, kwargs)

    number, keyword = choice("pad", "mode", mode, _MODES)
    if unknown := kwargs.keys() - {keyword}:
        raise ValueError(f"pad: the mode {mode!r} takes no keyword {sorted(unknown)}")
    kind = kwargs.pop("reflect_type", None) or "even"
    number += choice("pad", "reflect_type", kind, {"even": 0, "odd": 2})
    values = _pairs(kwargs.get(keyword), x.ndim)
    if "constant_values" in kwargs and values.dtype == object:
        values = values.astype(x.dtype)
    # A ramp is worked out in the array's precision, so its ends must be Python's numbers.
    return _core.pad(x, widths, values.tolist() if mode == "linear_ramp" else values, number)


def _pairs(given: Any, ndim: int) -> np.ndarray[Any, Any]:
    """A value for before and after each axis."""
    return np.broadcast_to(to_host(given), (ndim, 2))


def _by_function(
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
