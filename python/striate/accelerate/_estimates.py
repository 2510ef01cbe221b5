"""Guesses what compiling a loop would cost, far more quickly than reading its callees' source."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ._marks import plain_code

# In the nanoseconds of `_sites`: at all, and for each operation.
_COMPILE_COST = 40_000_000
_OPERATION_COST = 400_000
_BYTES_PER_OPERATION = 30
# A loop that is likely to be declined must be so much hotter, for the attempt to cost little.
_DOUBT = 12

# A call of one of these is Python's to make.
_UNCOMPILED = {"extend", "format", "print", "sorted", "write"}


def _is_uncompiled(name: str) -> bool:
    function = vars(np).get(name)
    if name in _UNCOMPILED or hasattr(np.ndarray, name) or isinstance(function, np.ufunc | type):
        return name in _UNCOMPILED
    if not callable(function):
        return False
    from .._loops.walker import compiles

    return not compiles(name)


def _users_functions(name: str, names: dict[str, Any], owners: list[Any]) -> list[FunctionType]:
    found = [names.get(name), *(inspect.getattr_static(each, name, None) for each in owners)]
    functions = (getattr(each, "__func__", each) for each in found if type(each) is not ModuleType)
    return [
        each
        for each in functions
        if type(each) is FunctionType and plain_code(each.__code__) is not each.__code__
    ]


def due(
    size: int, called: Iterable[str], doubt: str, names: dict[str, Any], values: Iterable[Any]
) -> tuple[int, str]:
    """The cost at which a loop is hot, and why it may be declined, if anything shows that.

    It has `size` operations, and every turn calls `called`. `names` are what those may mean, and
    `values` may have them as methods.
    """
    kinds = {type(each) for each in values}
    owners = [kind for kind in kinds if kind.__module__ not in ("builtins", "numpy")]
    pending = [(name, names) for name in called]
    seen: set[CodeType] = set()
    for name, meanings in pending:
        functions = _users_functions(name, meanings, owners)
        if not (doubt or functions) and _is_uncompiled(name):
            doubt = f"it seems to use {name}"
        for function in functions:
            code = plain_code(function.__code__)
            if code not in seen:
                seen.add(code)
                size += len(code.co_code) // _BYTES_PER_OPERATION
                inner = (each for each in code.co_consts if isinstance(each, CodeType))
                if any(each.co_name != "<genexpr>" for each in inner):
                    doubt = doubt or f"{name} has a function or a comprehension inside"
                pending += [(each, function.__globals__) for each in code.co_names]
    return (_COMPILE_COST + _OPERATION_COST * size) * (_DOUBT if doubt else 1), doubt
