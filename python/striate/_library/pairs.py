"""Elementwise functions that have two results."""

from __future__ import annotations

from typing import TypeAlias, Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, Casting, DTypeLike, Order, Scheduling
from .arguments import op, to_array

__all__ = ["divmod", "frexp", "modf"]

_Pair: TypeAlias = tuple[ndarray, ndarray]
_Outs: TypeAlias = tuple[ndarray | None, ndarray | None] | None


@scheduled
def divmod(
    x1: ArrayLike,
    x2: ArrayLike,
    out1: ndarray | None = None,
    out2: ndarray | None = None,
    /,
    *,
    out: _Outs = None,
    where: ArrayLike = True,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> _Pair:
    """The pair (x1 // x2, x1 % x2). `out` is another way to give both outputs."""
    quotient, remainder = (
        f(x1, x2, dtype=dtype, casting=casting) for f in (op.floor_divide, op.remainder)
    )
    return _store_pair("divmod", (quotient, remainder), (out1, out2), out, where, casting, order)


@scheduled
def modf(
    x: ArrayLike,
    out1: ndarray | None = None,
    out2: ndarray | None = None,
    /,
    *,
    out: _Outs = None,
    where: ArrayLike = True,
    casting: Casting = "same_kind",
    order: Order = "K",
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> _Pair:
    """The fractional and the whole part, both with the sign of x."""
    return _store_pair(
        "modf", _core.modf(to_array(x, dtype)), (out1, out2), out, where, casting, order
    )


@scheduled
def frexp(
    x: ArrayLike,
    out1: ndarray | None = None,
    out2: ndarray | None = None,
    /,
    *,
    out: _Outs = None,
    where: ArrayLike = True,
    casting: Casting = "same_kind",
    order: Order = "K",
    **scheduling: Unpack[Scheduling],
) -> _Pair:
    """A mantissa from 0.5 up to 1 in size, and the exponent of two that scales it to x."""
    return _store_pair("frexp", _core.frexp(to_array(x)), (out1, out2), out, where, casting, order)


def _store_pair(
    function: str,
    results: _Pair,
    given: _Outs,
    out: _Outs,
    where: ArrayLike,
    casting: Casting,
    order: Order,
) -> _Pair:
    if out is not None and any(target is not None for target in given or ()):
        raise TypeError(f"{function}: out was given twice")
    targets = given if out is None else out
    if not isinstance(targets, tuple):
        raise TypeError(f"{function}: out must be a tuple of two arrays, not {type(out).__name__}")
    if len(targets) != 2:
        raise ValueError(
            f"{function}: a tuple given as out must hold two arrays, not {len(targets)}"
        )

    def place(result: ndarray, target: ndarray | None, mask: ArrayLike) -> ndarray:
        return op.positive(result, out=target, where=mask, casting=casting, order=order)

    # A store that changes nothing finds out whether the second output will be refused.
    if targets[1] is not None:
        place(results[1], targets[1], False)
    return place(results[0], targets[0], where), place(results[1], targets[1], where)
