"""NumPy's settings: how arrays print, and what floating-point errors do."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from .._formatting import array_repr as _repr
from .._formatting import array_str as _str
from .._formatting import shown
from .._types import ArrayLike
from .arguments import to_array, to_host

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "errstate",
    "get_printoptions",
    "geterr",
    "printoptions",
    "set_printoptions",
    "seterr",
]


get_printoptions = np.get_printoptions
set_printoptions = np.set_printoptions
printoptions = np.printoptions
geterr = np.geterr


def errstate(**modes: str | None) -> np.errstate:
    """NumPy's own, for host data. Arrays never report such errors, so "raise" is refused."""
    return np.errstate(**_require_silent_modes("errstate", modes))


def seterr(
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> Any:
    """As `errstate`, for good. It gives the earlier settings."""
    modes = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    return np.seterr(**_require_silent_modes("seterr", modes))


def array2string(a: ArrayLike, *args: Any, **keywords: Any) -> str:
    """The elements as text, with NumPy's options."""
    x = to_array(a)
    summary = (
        {}
        if args
        else {key: keywords.pop(key) for key in ("threshold", "edgeitems") if key in keywords}
    )
    with np.printoptions(**summary):
        host, threshold = (to_host(x), {}) if args else shown(x)
        return np.array2string(host, *args, **cast(Any, threshold | keywords))


def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """As `repr`, with some options of its own."""
    with np.printoptions(linewidth=max_line_width, precision=precision, suppress=suppress_small):
        return _repr(to_array(arr))


def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """As `str`, with some options of its own."""
    with np.printoptions(linewidth=max_line_width, precision=precision, suppress=suppress_small):
        return _str(to_array(a))


def _require_silent_modes(function: str, modes: dict[str, str | None]) -> dict[str, Any]:
    for kind, mode in modes.items():
        if mode not in (None, "ignore", "warn"):
            raise ValueError(
                f"{function}: {kind}={mode!r} is refused, since kernels do not report "
                "floating-point errors; test results with isfinite"
            )
    return modes
