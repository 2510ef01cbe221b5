"""Single numbers as text, which NumPy writes."""

from __future__ import annotations

import operator
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from .._core import ndarray
from .._types import Number
from .arguments import to_host

__all__ = ["base_repr", "format_float_positional", "format_float_scientific"]

_Trim: TypeAlias = Literal["k", ".", "0", "-"]


def base_repr(number: SupportsIndex, base: SupportsIndex = 2, padding: SupportsIndex = 0) -> str:
    """An integer in a base from 2 to 36, after `padding` zeros."""
    return np.base_repr(operator.index(number), operator.index(base), padding)


def format_float_positional(
    x: Number,
    precision: int | None = None,
    unique: bool = True,
    fractional: bool = True,
    trim: _Trim = "k",
    sign: bool = False,
    pad_left: int | None = None,
    pad_right: int | None = None,
    min_digits: int | None = None,
) -> str:
    """A float without an exponent."""
    return np.format_float_positional(
        _on_host(x), precision, unique, fractional, trim, sign, pad_left, pad_right, min_digits
    )


def format_float_scientific(
    x: Number,
    precision: int | None = None,
    unique: bool = True,
    trim: _Trim = "k",
    sign: bool = False,
    pad_left: int | None = None,
    exp_digits: int | None = None,
    min_digits: int | None = None,
) -> str:
    """A float with an exponent."""
    return np.format_float_scientific(
        _on_host(x), precision, unique, trim, sign, pad_left, exp_digits, min_digits
    )


def _on_host(x: Number) -> Any:
    """A scalar of the same dtype, which decides how many digits it needs."""
    return to_host(x)[()] if isinstance(x, ndarray) else x
