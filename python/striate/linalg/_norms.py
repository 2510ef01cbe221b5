"""Norms and condition numbers."""

from __future__ import annotations

import math
from typing import Unpack

from .._core import deliver, ndarray, scheduled
from .._core import linalg as core
from .._library.arguments import to_array
from .._types import ArrayLike, Axes, Scheduling

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]


Order = float | str | None


@scheduled
def vector_norm(
    x: ArrayLike,
    /,
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    ord: Order = 2,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The norm of the elements along the axes. The order may be 0, negative or infinite."""
    if isinstance(ord, str):
        raise ValueError(f"vector_norm: {ord!r} is not an order for vectors")
    lengths = core.vector_norm(x, 2.0 if ord is None else float(ord), axis, bool(keepdims))
    return deliver("vector_norm", lengths, None)


@scheduled
def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: Order = "fro", **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The norm of each matrix, of the order 'fro', 'nuc', or plus or minus 1, 2 or infinity."""
    return norm(x, ord, (-2, -1), keepdims)


@scheduled
def norm(
    x: ArrayLike,
    ord: Order = None,
    axis: Axes | None = None,
    keepdims: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """A vector's norm over one axis or a matrix's over two. With no order, that of all elements."""
    array = to_array(x)
    if axis is None and ord is None:
        return vector_norm(array, keepdims=keepdims)
    axes = tuple(range(array.ndim)) if axis is None else axis
    if not isinstance(axes, tuple) or len(axes) == 1:
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=ord)
    order = _matrix_order("norm", "fro" if ord in (None, "f") else ord)
    return deliver("norm", core.matrix_norm(array, order, axes, bool(keepdims)), None)


@scheduled
def cond(x: ArrayLike, p: Order = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The condition number of each matrix in a norm, by default that of order 2."""
    return deliver("cond", core.cond(x, _matrix_order("cond", 2 if p is None else p)), None)


def _matrix_order(function: str, order: Order) -> int:
    named = isinstance(order, str) and order in ("fro", "nuc")
    if not named and order not in (1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(
            f"{function}: the order must be one of {', '.join(core.matrix_norms)}, not {order!r}"
        )
    return core.matrix_norms[str(order) if named else f"{order:g}"]
