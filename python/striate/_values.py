"""The members that make a 0-d array behave as a number.

A value is the unchangeable 0-d array that striate gives where NumPy gives a scalar.
"""

from __future__ import annotations

from typing import Any, SupportsIndex

from . import _core
from ._core import ndarray
from ._library import elementwise


def _scalar_member(name: str) -> property:
    def get(self: ndarray) -> Any:
        member = getattr(self.dtype.type, name, None) if _core.is_value(self) else None
        if member is None:
            what = f"a value of {self.dtype}" if _core.is_value(self) else "an array"
            raise AttributeError(f"{what} has no attribute {name!r}")
        # A method reads the value only when it is called, so that `hasattr` does not wait for the
        # device.
        if callable(member):
            return lambda: member(_core.to_numpy(self)[()])
        return getattr(_core.to_numpy(self)[()], name)

    return property(get, doc=f"For a value, `{name}` of NumPy's scalar, if that has it.")


def _complex(self: ndarray) -> complex:
    _require_no_axes("complex", self)
    return complex(_core.item(self))


def _round(self: ndarray, ndigits: SupportsIndex | None = None) -> int | ndarray:
    _require_no_axes("round", self)
    return round(_core.item(self)) if ndigits is None else elementwise.round(self, ndigits)


def _format(self: ndarray, spec: str) -> str:
    if self.ndim == 0:
        return format(_core.to_numpy(self)[()], spec)
    return object.__format__(self, spec)


def _hash(self: ndarray) -> int:
    if not _core.is_value(self):
        raise TypeError("unhashable type: 'striate.ndarray': only scalar results never change")
    number = _core.item(self)
    # Python hashes NaN by identity, and each read makes a new object.
    return hash(number) if number == number else object.__hash__(self)


def _require_no_axes(function: str, x: ndarray) -> None:
    if x.ndim != 0:
        raise TypeError(f"{function}: only a 0-d array is a number, not one of shape {x.shape}")


_OF_SCALARS = ("as_integer_ratio", "bit_count", "denominator", "hex", "is_integer", "numerator")
MEMBERS = {
    **{name: _scalar_member(name) for name in _OF_SCALARS},
    "__complex__": _complex,
    "__format__": _format,
    "__hash__": _hash,
    "__round__": _round,
    "__trunc__": lambda self: int(self),
}
