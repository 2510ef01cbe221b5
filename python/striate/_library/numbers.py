"""Elementwise functions that are made of several ufuncs."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import ArrayLike, Out, Scheduling
from .arguments import is_weak, op, to_array, to_arrays

__all__ = [
    "allclose",
    "angle",
    "array_equal",
    "array_equiv",
    "fix",
    "isclose",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "nan_to_num",
    "proj",
    "real_if_close",
    "sinc",
]


@scheduled
def fix(x: ArrayLike, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """x rounded towards zero."""
    return op.trunc(x, out=out)


@scheduled
def angle(z: ArrayLike, deg: bool = False, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The angle of a complex number, in radians or in degrees."""
    return _core.angle(z, bool(deg))


@scheduled
def sinc(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """sin(pi x) / (pi x), which is 1 at zero."""
    return _core.sinc(x)


@scheduled
def proj(x: ArrayLike, /, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The projection on to the Riemann sphere, where all infinities are one."""
    return deliver("proj", _core.proj(x), out)


@scheduled
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Replaces NaN by zero, and infinities by the largest finite numbers, or as given."""
    result = to_array(x).copy("K") if copy else to_array(x)
    if not isinstance(x, ndarray) and not result.flags.writeable:
        raise TypeError(
            f"nan_to_num: copy=False needs a striate array, not {type(x).__name__}: assign the "
            "result instead"
        )
    _core.replace_non_finite(result, nan, posinf, neginf)
    return deliver("nan_to_num", result, None)


@scheduled
def real_if_close(a: ArrayLike, tol: float = 100, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The real parts, if all imaginary ones are below `tol`; above 1 it counts epsilons."""
    x = to_array(a)
    if x.dtype.kind != "c":
        return x
    return x.real if (abs(x.imag) < (tol * np.finfo(x.dtype).eps if tol > 1 else tol)).all() else x


@scheduled
def isposinf(x: ArrayLike, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Whether x is positive infinity."""
    return op.equal(_real("isposinf", x), math.inf, out=out)


@scheduled
def isneginf(x: ArrayLike, out: Out = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Whether x is negative infinity."""
    return op.equal(_real("isneginf", x), -math.inf, out=out)


@scheduled
def iscomplex(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Whether each element has an imaginary part other than zero."""
    return to_array(x).imag != 0


@scheduled
def isreal(x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Whether each element has an imaginary part of zero."""
    return to_array(x).imag == 0


@scheduled
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Whether abs(a - b) <= atol + rtol * abs(b), for each pair of elements."""
    return _core.isclose(*_closeness_operands(a, b, rtol, atol), bool(equal_nan))


@scheduled
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
    **scheduling: Unpack[Scheduling],
) -> bool:
    """Whether `isclose` holds everywhere."""
    return _core.allclose(*_closeness_operands(a, b, rtol, atol), bool(equal_nan))


@scheduled
def array_equal(
    a1: ArrayLike | None,
    a2: ArrayLike | None,
    equal_nan: bool = False,
    **scheduling: Unpack[Scheduling],
) -> bool:
    """Whether the arrays have the same shape and elements."""
    if a1 is None or a2 is None:
        return a1 is a2
    x, y = to_arrays(a1, a2)
    if x.shape != y.shape:
        return False
    return bool(((x == y) | (op.isnan(x) & op.isnan(y)) if equal_nan else x == y).all())


@scheduled
def array_equiv(
    a1: ArrayLike | None, a2: ArrayLike | None, **scheduling: Unpack[Scheduling]
) -> bool:
    """Whether the arrays broadcast, and then have the same elements."""
    if a1 is None or a2 is None:
        return a1 is a2
    x, y = to_arrays(a1, a2)
    fits = all(m == n or 1 in (m, n) for m, n in zip(x.shape[::-1], y.shape[::-1], strict=False))
    return fits and bool((x == y).all())


def _closeness_operands(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike, atol: ArrayLike
) -> tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike]:
    """Arrays on one device. Python's numbers stay weak, but one of a and b must be an array."""
    given = (a, b, rtol, atol)
    arrays = to_arrays(*given)
    x, y, relative, absolute = (
        obj if is_weak(obj) else array for obj, array in zip(given, arrays, strict=True)
    )
    first = arrays[0] if is_weak(a) and is_weak(b) else x
    return first, y, relative, absolute


def _real(function: str, x: ArrayLike) -> ndarray:
    array = to_array(x)
    if array.dtype.kind == "c":
        raise TypeError(f"{function}: a complex infinity has no sign; take the real part first")
    return array
