"""Gives results the class of their operands, for users' subclasses of `ndarray`, as NumPy does.

An instance here means an instance of such a subclass.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from . import _core
from ._core import ndarray


def is_instance(obj: object) -> bool:
    return issubclass(type(obj), ndarray) and _core.has_protocols(obj)


def plain(obj: Any) -> Any:
    """Views an instance as a plain array. Anything else stays as it is."""
    return _core.to_array(obj, None, None) if is_instance(obj) else obj


def highest_priority(operands: Iterable[Any]) -> Any:
    """The first instance among the operands that has the highest `__array_priority__`, or None."""
    return max(filter(is_instance, operands), key=lambda x: x.__array_priority__, default=None)


def overriding(operands: Iterable[Any]) -> list[Any]:
    """One instance of each subclass with an `__array_ufunc__` of its own, subclasses first."""
    found: list[Any] = []
    for x in filter(is_instance, operands):
        known = any(type(x) is type(other) for other in found)
        if not known and type(x).__array_ufunc__ is not ndarray.__array_ufunc__:
            bases = (i for i, other in enumerate(found) if isinstance(x, type(other)))
            found.insert(next(bases, len(found)), x)
    return found


def inherit(
    result: Any, model: Any, given: Sequence[Any], context: Any = None, keep_values: bool = False
) -> Any:
    """A result in the class of `model`, or as a plain array for None.

    An array that the call was `given`, such as its `out`, stays the object that it is.
    """
    if isinstance(result, list | tuple):
        items = (inherit(item, model, given, context, keep_values) for item in result)
        return getattr(result, "_make", type(result))(items)
    if not isinstance(result, ndarray) or _core.is_compound(result):
        return result
    if any(result is x for x in given) or (keep_values and _core.is_value(result)):
        return result
    if model is None:
        return plain(result)
    if context is None and type(result) is type(model):
        return result
    array = _core.to_array(result, None, None)
    return model.__array_wrap__(array, context, array.ndim == 0)


def new_instance(cls: type[ndarray], array: ndarray, parent: ndarray | None = None) -> ndarray:
    """An instance that takes the place of a new plain array."""
    instance = _core.array_as(array, cls)
    instance.__array_finalize__(parent)
    return instance


def array_wrap(self: ndarray, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
    """Gives a result the class of this array. A subclass may override it."""
    if type(self) is ndarray or not isinstance(array, ndarray):
        return array[()] if return_scalar else array
    return new_instance(type(self), array, self)


def array_finalize(self: ndarray, obj: Any) -> None:
    """Called on each new instance of a subclass, with the array that it comes from, or None."""
