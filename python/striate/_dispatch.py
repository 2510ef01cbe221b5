"""`__array_ufunc__` and `__array_function__`, by which NumPy's functions call striate's.

A function that striate lacks gives NotImplemented, which NumPy turns into TypeError.
"""

import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._core import is_value, ndarray
from ._devices import default_device
from ._handover import lives_on_host, on_host

_MODULES = {
    "numpy": "striate",
    "numpy.lib.stride_tricks": "striate",
    "numpy.lib.scimath": "striate.emath",
    "numpy.fft": "striate.fft",
    "numpy.linalg": "striate.linalg",
}
_NUMPYS_HOOK = np.ndarray.__array_function__


def array_ufunc(self: ndarray, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    name = ufunc.__name__
    homes = ("numpy", "scipy.special", "striate")
    known = any(getattr(sys.modules.get(home), name, None) is ufunc for home in homes)
    ours = getattr(getattr(sys.modules["striate"], name, None), method, None)
    targets = (*keywords.get("out", ()), *inputs[: method == "at"])
    if not known or ours is None or any(map(_has_own_ufunc_hook, inputs)):
        return NotImplemented
    if not all(target is None or isinstance(target, ndarray) for target in targets):
        raise TypeError(
            f"{name}: cannot store a result from {self.device.filter} in a NumPy array; "
            "write a = a + x for a += x, or convert with to_numpy"
        )
    return ours(*inputs, **keywords)


def array_function(
    self: ndarray,
    function: Callable[..., Any],
    types: Collection[Any],
    args: tuple[Any, ...],
    keywords: Mapping[str, Any],
) -> Any:
    if function is np.broadcast_arrays and any(map(_is_not_numeric, args)):
        return _broadcast_where_they_are(args, **keywords)
    home = _MODULES.get(function.__module__)
    ours = None if home is None else getattr(sys.modules[home], function.__name__, None)
    others = [kind for kind in types if not issubclass(kind, ndarray)]
    if ours is None or any(kind.__array_function__ is not _NUMPYS_HOOK for kind in others):
        return NotImplemented
    # NumPy's own subclasses take a value for a scalar, as in `matrix * value`.
    arrays = [x for x in args if isinstance(x, ndarray)]
    if set(others) - {np.ndarray, np.memmap} and arrays and all(map(is_value, arrays)):
        return function(*on_host(args), **on_host(dict(keywords)))
    with default_device(self.device):
        return ours(*args, **keywords)


def _is_not_numeric(operand: object) -> bool:
    """Whether it is None, text, or a list that starts with either."""
    first = operand[0] if isinstance(operand, list | tuple) and operand else operand
    return first is None or isinstance(first, str)


def _broadcast_where_they_are(operands: tuple[Any, ...], subok: bool = False) -> tuple[Any, ...]:
    """Views of each operand in its own library, since no device holds text or None.

    Matplotlib's `bar` broadcasts its styles together with the data.
    """
    shape = np.broadcast_shapes(*map(np.shape, operands))
    return tuple(np.broadcast_to(operand, shape, subok) for operand in operands)


def _has_own_ufunc_hook(operand: object) -> bool:
    """Whether the operand is another library's array, to which NumPy should offer the call."""
    protocol = getattr(type(operand), "__array_ufunc__", ndarray.__array_ufunc__)
    # A library that computes on the host is called later, by our own function, which gives it host
    # copies.
    return protocol is not ndarray.__array_ufunc__ and not lives_on_host(operand)
