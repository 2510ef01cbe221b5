"""Polynomials, whose coefficients start with that of the highest power."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, SupportsInt, TypeAlias, Unpack

import numpy as np

from .. import _core
from .._core import ndarray, scheduled
from .._types import ArrayLike, DTypeLike, Scheduling
from .arguments import to_array, to_arrays, to_host

__all__ = [
    "poly",
    "poly1d",
    "polyadd",
    "polyder",
    "polydiv",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

_Polynomial: TypeAlias = "ArrayLike | poly1d | np.poly1d"


@scheduled
def poly(seq_of_zeros: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The polynomial with these roots, or the characteristic polynomial of a square matrix."""
    return _core.poly(*_coefficients(seq_of_zeros))


@scheduled
def roots(p: _Polynomial, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The roots of a polynomial. They are complex only if it is, or if one of them must be."""
    return _core.roots(*_coefficients(p))


@scheduled
def polyval(p: _Polynomial, x: _Polynomial, **scheduling: Unpack[Scheduling]) -> Any:
    """The polynomial at x. If x is a `poly1d`, it gives their composition."""
    coefficients, at = _coefficients(p, x)
    if not _is_poly1d(x):
        return _core.polyval(coefficients, at)
    composed = poly1d(to_array(0, device=at.device))
    for coefficient in coefficients:
        composed = composed * poly1d(at) + coefficient
    return composed


@scheduled
def polyadd(a1: _Polynomial, a2: _Polynomial, **scheduling: Unpack[Scheduling]) -> Any:
    """The sum of two polynomials."""
    return _as_given(_core.polyadd(*_coefficients(a1, a2)), a1, a2)


@scheduled
def polysub(a1: _Polynomial, a2: _Polynomial, **scheduling: Unpack[Scheduling]) -> Any:
    """The difference of two polynomials."""
    return _as_given(_core.polysub(*_coefficients(a1, a2)), a1, a2)


@scheduled
def polymul(a1: _Polynomial, a2: _Polynomial, **scheduling: Unpack[Scheduling]) -> Any:
    """The product of two polynomials."""
    return _as_given(_core.polymul(*_coefficients(a1, a2)), a1, a2)


@scheduled
def polydiv(u: _Polynomial, v: _Polynomial, **scheduling: Unpack[Scheduling]) -> tuple[Any, Any]:
    """The quotient and the remainder of two polynomials."""
    quotient, remainder = _core.polydiv(*_coefficients(u, v))
    return _as_given(quotient, u, v), _as_given(remainder, u, v)


@scheduled
def polyder(p: _Polynomial, m: SupportsInt = 1, **scheduling: Unpack[Scheduling]) -> Any:
    """The derivative of order m."""
    (coefficients,) = _coefficients(p)
    return _as_given(_core.polyder(coefficients, int(m)), p)


@scheduled
def polyint(
    p: _Polynomial, m: SupportsInt = 1, k: ArrayLike | None = None, **scheduling: Unpack[Scheduling]
) -> Any:
    """The antiderivative of order m. `k` has a constant for each integration, or one for all."""
    coefficients, constants = (*_coefficients(p), None) if k is None else _coefficients(p, k)
    assert coefficients is not None
    return _as_given(_core.polyint(coefficients, int(m), constants), p)


def _is_poly1d(obj: object) -> bool:
    return isinstance(obj, poly1d | np.poly1d)


def _coefficients(*polynomials: Any) -> list[ndarray]:
    return to_arrays(*(each.coeffs if _is_poly1d(each) else each for each in polynomials))


def _as_given(coefficients: ndarray, *operands: object) -> Any:
    """A `poly1d` if one of the operands is."""
    return poly1d(coefficients) if any(map(_is_poly1d, operands)) else coefficients


def _operators(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator's two methods, with the polynomial on the left and on the right."""
    return (
        lambda self, other: function(self, self._beside(other)),
        lambda self, other: function(self._beside(other), self),
    )


class poly1d:
    """A polynomial that can be called, added, multiplied and divided. `p[k]` goes with `x**k`.

    It is made from its coefficients, or with `r` from its roots. That waits for the device, since
    leading zeros are dropped.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, c_or_r: _Polynomial, r: bool = False, variable: str | None = None) -> None:
        (given,) = _coefficients(c_or_r)
        if r and not _is_poly1d(c_or_r):
            given = _core.poly(given)
        if given.ndim > 1:
            raise ValueError(f"poly1d: a polynomial has one axis, but the shape is {given.shape}")
        vector = given if given.ndim else given.reshape(1).copy()
        trimmed = _core.trim_zeros(vector, None, True, False)
        self._coeffs = trimmed if trimmed.size else to_array([0], given.dtype, given.device)
        inherited = c_or_r.variable if isinstance(c_or_r, poly1d | np.poly1d) else "x"
        self.variable: str = inherited if variable is None else variable

    @property
    def coeffs(self) -> ndarray:
        """The coefficients, highest power first."""
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: ndarray) -> None:
        # `p.coeffs *= 2` assigns the array that it has changed.
        if value is not self._coeffs:
            raise AttributeError("poly1d: coeffs cannot be replaced; make a new polynomial")

    @property
    def order(self) -> int:
        """The degree."""
        return len(self._coeffs) - 1

    @property
    def roots(self) -> ndarray:
        """Where it is zero."""
        return roots(self)

    c = coef = coefficients = coeffs
    o = order
    r = roots

    def deriv(self, m: SupportsInt = 1) -> poly1d:
        """The derivative of order m."""
        return poly1d(polyder(self._coeffs, m))

    def integ(self, m: SupportsInt = 1, k: ArrayLike = 0) -> poly1d:
        """The antiderivative of order m, with these constants."""
        return poly1d(polyint(self._coeffs, m, k))

    def __call__(self, val: _Polynomial) -> Any:
        return polyval(self, val)

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return self._coeffs.__array__(dtype, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(to_host(self._coeffs)))

    def __str__(self) -> str:
        return str(np.poly1d(to_host(self._coeffs), variable=self.variable))

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self._coeffs)

    def __getitem__(self, power: int) -> ndarray:
        if 0 <= power <= self.order:
            return self._coeffs[self.order - power]
        return to_array(0, self._coeffs.dtype, self._coeffs.device)[()]

    def __setitem__(self, power: int, value: ArrayLike) -> None:
        if power < 0:
            raise ValueError(f"poly1d: a power must be at least 0, not {power}")
        if power > self.order:
            zeros = to_array([0] * (power + 1), self._coeffs.dtype, self._coeffs.device)
            self._coeffs = _core.polyadd(zeros, self._coeffs)
        self._coeffs[self.order - power] = value

    def __eq__(self, other: object) -> bool:
        if not _is_poly1d(other):
            return NotImplemented
        ours, theirs = _coefficients(self, other)
        return ours.shape == theirs.shape and bool((ours == theirs).all())

    def __pos__(self) -> poly1d:
        return self

    def __neg__(self) -> poly1d:
        return poly1d(-self._coeffs)

    __add__, __radd__ = _operators(polyadd)
    __sub__, __rsub__ = _operators(polysub)

    def __mul__(self, other: Any) -> Any:
        return poly1d(self._coeffs * other) if _is_number(other) else polymul(self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if _is_number(other):
            return poly1d(self._coeffs / other)
        return polydiv(self, self._beside(other))

    def __rtruediv__(self, other: Any) -> Any:
        if _is_number(other):
            return poly1d(other / self._coeffs)
        return polydiv(self._beside(other), self)

    def __pow__(self, exponent: Any) -> poly1d:
        if not _is_number(exponent) or int(exponent) != exponent or exponent < 0:
            raise ValueError(f"poly1d: the exponent must be a whole number >= 0, not {exponent!r}")
        product = to_array([1], device=self._coeffs.device)
        for _ in range(int(exponent)):
            product = _core.polymul(self._coeffs, product)
        return poly1d(product)

    def _beside(self, other: Any) -> poly1d:
        return poly1d(_coefficients(self, other)[1])


def _is_number(obj: object) -> bool:
    return _core.is_value(obj) or np.isscalar(obj)
