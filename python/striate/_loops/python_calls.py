"""Pure functions of numbers that have no compiled form. Compiled code calls Python's own."""

from __future__ import annotations

import cmath
import functools
import itertools
import math
from typing import Any

import numpy as np

from .frame import Frame
from .lists import NumberType, type_of
from .values import Number, Unsupported, Value

INTEGER_METHODS = ("bit_length", "bit_count")
_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
_MOST_CASES = 16


def is_pure(function: Any) -> bool:
    if isinstance(function, np.ufunc):
        # One that takes only objects wraps a function of the user's.
        return function.nout == 1 and any("O" not in loop for loop in function.types)
    owner = getattr(function, "__self__", None)
    return owner is math or owner is cmath or function is round or function is pow


def _result_types(function: Any, arguments: list[Number]) -> list[NumberType]:
    """As trials show them. A call that gives another is left to Python."""
    kinds = [
        [_PYTHON_TYPES[dtype.kind] if weak else dtype.type for dtype, weak in each.types]
        for each in arguments
    ]
    found = set()
    with np.errstate(all="ignore"):
        for case in itertools.islice(itertools.product(*kinds), _MOST_CASES):
            for trial in (1, 2):
                try:
                    found.add(type_of(function(*(kind(trial) for kind in case))))
                    break
                except (ArithmeticError, TypeError, ValueError):
                    continue
    return sorted((each for each in found if each), key=str)


def _with_keywords(function: Any, names: tuple[str, ...], *values: Any) -> Any:
    count = len(values) - len(names)
    return function(*values[:count], **dict(zip(names, values[count:], strict=True)))


def call(frame: Frame, function: Any, arguments: list[Value], keywords: dict[str, Value]) -> Number:
    trace = frame.trace
    trace.use_objects()
    name = function.__name__
    if keywords:
        function = functools.partial(_with_keywords, function, tuple(keywords))
    numbers = [*map(trace.number, (*arguments, *keywords.values()))]
    types = _result_types(function, numbers)
    if not types:
        raise Unsupported(f"these arguments of {name} are not compiled")
    return frame.tracer.call(trace.inputs.constant(function).path, numbers, types)
