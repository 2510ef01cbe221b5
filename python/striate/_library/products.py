"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Axes, Casting, DTypeLike, Order, Out, Scheduling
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
    axes: list[Axes] | None = None,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The matrix product, with the axes before the last two broadcast.

    `axes` names other axes to take as the matrices': a tuple for x1, for x2 and for the result.
    """
    a, b = to_arrays(x1, x2)
    if axes is None:
        product = _core.matmul(a, b, out, dtype, casting)
    else:
        counts = (min(a.ndim, 2), min(b.ndim, 2), (a.ndim > 1) + (b.ndim > 1))
        (a, b), places = _axes_last("matmul", (a, b), axes, counts)
        product = _deliver_at(
            "matmul", matmul(a, b, dtype=dtype, casting=casting), places, out, casting
        )
    return product.copy("F") if order == "F" and out is None else product


@scheduled
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    axis: SupportsIndex | None = None,
    axes: list[Axes] | None = None,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The sum of conj(x1) * x2 along an axis, by default the last, with the others broadcast.

    `axes` names an axis for each operand, and with `keepdims` one for the result.
    """
    a, b = to_arrays(x1, x2)
    along = -1 if axis is None else operator.index(axis)
    places = (along,) * bool(keepdims)
    if axes is not None:
        if axis is not None:
            raise TypeError("vecdot: takes axis or axes, not both")
        if isinstance(axes, list) and len(axes) == 2:
            axes = [*axes, places]
        (a, b), places = _axes_last("vecdot", (a, b), axes, (1, 1, len(places)))
    if not keepdims:
        return _core.vecdot(a, b, along, out, dtype, casting)
    product = _core.vecdot(a, b, along, None, dtype, casting)
    return _deliver_at("vecdot", product[..., None], places, out, casting)


@scheduled
def matvec(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    axes: list[Axes] | None = None,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The product of each matrix and each vector. `axes` is as in `matmul`."""
    operands = _require_axes("matvec", x1, 2, x2, 1)
    (matrices, vectors), places = _axes_last("matvec", operands, axes, (2, 1, 1))
    product = matmul(matrices, vectors[..., None], casting=casting, dtype=dtype)[..., 0]
    return _deliver_at("matvec", product, places, out, casting)


@scheduled
def vecmat(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    axes: list[Axes] | None = None,
    casting: Casting = "same_kind",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The product of the conjugate of each vector and each matrix. `axes` is as in `matmul`."""
    operands = _require_axes("vecmat", x1, 1, x2, 2)
    (vectors, matrices), places = _axes_last("vecmat", operands, axes, (1, 2, 1))
    product = matmul(vectors.conj()[..., None, :], matrices, casting=casting, dtype=dtype)[
        ..., 0, :
    ]
    return _deliver_at("vecmat", product, places, out, casting)


@scheduled
def dot(a: ArrayLike, b: ArrayLike, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The sum of products over the last axis of a, and the last but one of b or its only one."""
    if type(a) is ndarray and type(b) is ndarray and out is None and a.ndim == 1 == b.ndim:
        return a @ b
    x, y = to_arrays(a, b)
    return _core.dot(x, y, out)


@scheduled
def vdot(a: ArrayLike, b: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The sum of conj(a) * b, with both flattened."""
    return vecdot(*(x.reshape(-1) for x in to_arrays(a, b)))


@scheduled
def inner(a: ArrayLike, b: ArrayLike, /, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The sum of products over the last axis of each."""
    x, y = to_arrays(a, b)
    return (
        x * y
        if x.ndim == 0 or y.ndim == 0
        else deliver("inner", _core.tensordot(x, y, -1, -1), None)
    )


@scheduled
def outer(a: ArrayLike, b: ArrayLike, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The matrix of the products of each pair, with both flattened."""
    x, y = to_arrays(a, b)
    return op.multiply(x.reshape(-1, 1), y.reshape(-1), out=out)


@scheduled
def tensordot(
    a: ArrayLike,
    b: ArrayLike,
    axes: SupportsIndex | Sequence[Axes] = 2,
    **scheduling: Unpack[Scheduling],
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
def kron(a: ArrayLike, b: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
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
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The cross products of vectors of three elements."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = _require_axes("cross", a, 1, b, 1)
    product = _core.linalg.cross(_core.moveaxis(x, axisa, -1), _core.moveaxis(y, axisb, -1), -1)
    return _core.moveaxis(product, -1, axisc)


@scheduled
def correlate(
    a: ArrayLike, v: ArrayLike, mode: str = "valid", **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The sum of a[n + k] * conj(v[n]) for each shift k, by the mode 'valid', 'same' or 'full'."""
    x, y = to_arrays(a, v)
    return _core.correlate(x, y, choice("correlate", "mode", mode, _core.overlaps))


@scheduled
def convolve(
    a: ArrayLike, v: ArrayLike, mode: str = "full", **scheduling: Unpack[Scheduling]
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


def _axes_last(
    function: str, operands: Sequence[ndarray], axes: list[Axes] | None, counts: tuple[int, ...]
) -> tuple[Sequence[ndarray], tuple[int, ...]]:
    """Views of the operands that end in the axes to multiply, and where the result's axes belong.

    `counts` has the number of such axes in each operand, and in the result.
    """
    if axes is None:
        return operands, _last(counts[-1])
    if not isinstance(axes, list):
        raise TypeError(f"{function}: axes must be a list of tuples, not {axes!r}")
    if len(axes) != len(counts):
        raise ValueError(f"{function}: axes needs an entry for x1, x2 and the result, not {axes}")
    entries = []
    for entry, count in zip(axes, counts, strict=True):
        if isinstance(entry, list):
            raise TypeError(f"{function}: each entry of axes must be a tuple, not {entry}")
        entries.append(to_shape(entry))
        if len(entries[-1]) != count:
            raise np.exceptions.AxisError(f"{function}: the entry {entry} needs {count} axes")
    *sources, places = entries
    pairs = zip(operands, sources, strict=True)
    return [_core.moveaxis(x, source, _last(len(source))) for x, source in pairs], places


def _deliver_at(
    function: str, product: ndarray, places: tuple[int, ...], out: Out, casting: Casting
) -> ndarray:
    """The result, with its last axes moved to these places."""
    if places != _last(len(places)):
        product = _core.moveaxis(product, _last(len(places)), places)
    target = out[0] if isinstance(out, tuple) and out else out
    if isinstance(target, ndarray):
        if not _core.can_cast(product, target.dtype, casting):
            raise TypeError(
                f"{function}: cannot cast {product.dtype} to out's {target.dtype} with "
                f"casting={casting!r}"
            )
        product = product.astype(target.dtype, copy=False)
    return deliver(function, product, out)


def _last(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))
