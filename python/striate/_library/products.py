"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np

from .. import _core
from .._core import Queue, deliver, ndarray, scheduled
from .._types import ArrayLike, Axes, Casting, Depends, DTypeLike, Order, Out
from .arguments import choice, op, to_arrays, to_shape

__all__ = [
    "convolve",
    "correlate",
    "cross",
    "dot",
    "inner",
    "kron",
    "matmul",
    "matvec",
    "outer",
    "tensordot",
    "vdot",
    "vecdot",
    "vecmat",
]


@scheduled
def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The matrix product, with the axes before the last two broadcast."""
    a, b = to_arrays(x1, x2)
    product = _core.matmul(a, b, out, dtype, casting)
    return product.copy("F") if order == "F" and out is None else product


@scheduled
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The sum of conj(x1) * x2 along an axis, with the others broadcast."""
    a, b = to_arrays(x1, x2)
    product = _core.vecdot(a, b, operator.index(axis), None if keepdims else out, dtype, casting)
    return deliver("vecdot", _core.expand_dims(product, axis), out) if keepdims else product


@scheduled
def matvec(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The product of each matrix and each vector."""
    matrices, vectors = _require_axes("matvec", x1, 2, x2, 1)
    return deliver(
        "matvec", matmul(matrices, vectors[..., None], casting=casting, dtype=dtype)[..., 0], out
    )


@scheduled
def vecmat(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The product of the conjugate of each vector and each matrix."""
    vectors, matrices = _require_axes("vecmat", x1, 1, x2, 2)
    return deliver(
        "vecmat",
        matmul(vectors.conj()[..., None, :], matrices, casting=casting, dtype=dtype)[..., 0, :],
        out,
    )


@scheduled
def dot(
    a: ArrayLike,
    b: ArrayLike,
    out: Out = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The sum of products over the last axis of a, and the last but one of b or its only one."""
    if type(a) is ndarray and type(b) is ndarray and out is None and a.ndim == 1 == b.ndim:
        return a @ b
    x, y = to_arrays(a, b)
    if x.ndim == 0 or y.ndim == 0:
        return op.multiply(x, y, out=out)
    return deliver("dot", _core.tensordot(x, y, -1, max(y.ndim - 2, 0)), out)


@scheduled
def vdot(
    a: ArrayLike, b: ArrayLike, /, *, queue: Queue | None = None, depends: Depends = ()
) -> ndarray:
    """The sum of conj(a) * b, with both flattened."""
    return vecdot(*(x.reshape(-1) for x in to_arrays(a, b)))


@scheduled
def inner(
    a: ArrayLike, b: ArrayLike, /, *, queue: Queue | None = None, depends: Depends = ()
) -> ndarray:
    """The sum of products over the last axis of each."""
    x, y = to_arrays(a, b)
    return (
        x * y
        if x.ndim == 0 or y.ndim == 0
        else deliver("inner", _core.tensordot(x, y, -1, -1), None)
    )


@scheduled
def outer(
    a: ArrayLike,
    b: ArrayLike,
    out: Out = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The matrix of the products of each pair, with both flattened."""
    x, y = to_arrays(a, b)
    return op.multiply(x.reshape(-1, 1), y.reshape(-1), out=out)


@scheduled
def tensordot(
    a: ArrayLike,
    b: ArrayLike,
    axes: SupportsIndex | Sequence[Axes] = 2,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The sum of products over pairs of axes: those listed, or the last of a and the first of b."""
    if np.iterable(axes):
        first, second = map(to_shape, axes)
    else:
        count = operator.index(axes)
        first, second = tuple(range(-count, 0)), tuple(range(count))
    x, y = to_arrays(a, b)
    return _core.tensordot(x, y, first, second)


@scheduled
def kron(
    a: ArrayLike, b: ArrayLike, *, queue: Queue | None = None, depends: Depends = ()
) -> ndarray:
    """The Kronecker product: a copy of b for each element of a, scaled by it."""
    return _core.kron(*to_arrays(a, b))


@scheduled
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The cross products of vectors of three elements."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = _require_axes("cross", a, 1, b, 1)
    product = _core.linalg.cross(_core.moveaxis(x, axisa, -1), _core.moveaxis(y, axisb, -1), -1)
    return _core.moveaxis(product, -1, axisc)


@scheduled
def correlate(
    a: ArrayLike,
    v: ArrayLike,
    mode: str = "valid",
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The sum of a[n + k] * conj(v[n]) for each shift k, by the mode 'valid', 'same' or 'full'."""
    x, y = to_arrays(a, v)
    return _core.correlate(x, y, choice("correlate", "mode", mode, _core.overlaps))


@scheduled
def convolve(
    a: ArrayLike,
    v: ArrayLike,
    mode: str = "full",
    *,
    queue: Queue | None = None,
    depends: Depends = (),
) -> ndarray:
    """The convolution of two sequences, by the mode 'full', 'same' or 'valid'."""
    x, y = (each.reshape(-1) if each.ndim == 0 else each for each in to_arrays(a, v))
    return _core.convolve(x, y, choice("convolve", "mode", mode, _core.overlaps))


def _require_axes(
    function: str, a: ArrayLike, first: int, b: ArrayLike, second: int
) -> list[ndarray]:
    x, y = to_arrays(a, b)
    if x.ndim < first or y.ndim < second:
        raise ValueError(
            f"{function}: needs at least {first} and {second} axes, not shapes {x.shape} and "
            f"{y.shape}"
        )
    return [x, y]
