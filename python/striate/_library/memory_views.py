"""Views with any strides, and whether arrays share memory."""

from __future__ import annotations

import math
import types
from typing import Any, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import ndarray
from .._types import ArrayLike, Axes, ShapeLike
from .arguments import to_array, to_shape

__all__ = ["as_strided", "may_share_memory", "shares_memory", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: ShapeLike | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> ndarray:
    """A view with this shape and these strides in bytes, which must stay within the memory of x.

    It is read-only if it may come to an element twice.
    """
    base = to_array(x)
    lengths = base.shape if shape is None else to_shape(shape)
    if strides is None:
        packed = [base.itemsize * math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
        strides = packed if base.flags.c_contiguous else base.strides
    return _core.as_strided(base, lengths, strides, bool(writeable))


def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: Axes | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """A view of every window of this shape along the axes. The windows' own axes come last."""
    base, widths = to_array(x), to_shape(window_shape)
    axes = (
        range(base.ndim)
        if axis is None
        else normalize_axis_tuple(to_shape(axis), base.ndim, allow_duplicate=True)
    )
    if len(widths) != len(axes):
        raise ValueError(
            f"sliding_window_view: the window {widths} needs a length for each of {len(axes)} axes"
        )
    counts = list(base.shape)
    for i, width in zip(axes, widths, strict=True):
        if not 0 <= width <= counts[i]:
            raise ValueError(
                f"sliding_window_view: the window {widths} does not fit the shape {base.shape}"
            )
        counts[i] -= width - 1
    strides = base.strides + tuple(base.strides[i] for i in axes)
    return _core.as_strided(base, (*counts, *widths), strides, bool(writeable))


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = -1) -> bool:
    """Whether two arrays have an element in common."""
    pair = _stand_ins(a, b)
    return pair is not None and bool(np.shares_memory(*pair, max_work=cast(Any, max_work)))


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Whether the stretches of memory that two arrays span overlap."""
    pair = _stand_ins(a, b)
    return pair is not None and bool(np.may_share_memory(*pair, max_work=cast(Any, max_work)))


def _stand_ins(a: Any, b: Any) -> tuple[Any, Any] | None:
    """NumPy arrays with the addresses and strides of a and b, for NumPy's test of overlap.

    They must never be read. It gives None if a and b lie in separate memories.
    """
    homes, arrays = [], []
    for x in (a, b):
        if not isinstance(x, ndarray):
            homes.append(0)
            arrays.append(x)
            continue
        home, offset = _core.location(x)
        # An offset of zero would be a null address.
        address = offset + (4096 if home else 0)
        interface = {
            "version": 3,
            "shape": x.shape,
            "strides": x.strides,
            "typestr": x.dtype.str,
            "data": (address, True),
        }
        homes.append(home)
        arrays.append(np.asarray(types.SimpleNamespace(__array_interface__=interface)))
    return (arrays[0], arrays[1]) if homes[0] == homes[1] else None
