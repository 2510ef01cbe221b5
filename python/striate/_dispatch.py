"""NumPy's protocols, by which its own functions hand our arrays to ours.

Whatever we lack gives NotImplemented, which NumPy turns into TypeError.
"""

import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._core import ndarray
from ._devices import default_device

_MODULES = {
    "numpy": "striate",
    "numpy.lib.stride_tricks": "striate",
    "numpy.lib.scimath": "striate.emath",
    "numpy.fft": "striate.fft",
    "numpy.linalg": "striate.linalg",
}


def array_ufunc(self: ndarray, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
    name = ufunc.__name__
    known = any(
        getattr(sys.modules.get(home), name, None) is ufunc for home in ("numpy", "scipy.special")
    )
    ours = getattr(getattr(sys.modules["striate"], name, None), method, None)
    targets = (*keywords.get("out", ()), *inputs[: method == "at"])
    if not known or ours is None or any(map(_overrides, inputs)):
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
    types: Collection[type],
    args: tuple[Any, ...],
    keywords: Mapping[str, Any],
) -> Any:
    if function is np.broadcast_arrays and any(map(_is_not_numeric, args)):
        return _broadcast_where_they_are(args, **keywords)
    home = _MODULES.get(function.__module__)
    ours = None if home is None else getattr(sys.modules[home], function.__name__, None)
    plain = all(issubclass(kind, ndarray) or kind in (np.ndarray, np.memmap) for kind in types)
    if ours is None or not plain:
        return NotImplemented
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


def _overrides(operand: object) -> bool:
    """Whether it is another library's array, which should have its turn."""
    protocol = getattr(type(operand), "__array_ufunc__", ndarray.__array_ufunc__)
    return protocol not in (ndarray.__array_ufunc__, np.ndarray.__array_ufunc__)
