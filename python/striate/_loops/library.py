"""Finds the tracer's form of a function of Python, `math`, NumPy or striate."""

from __future__ import annotations

import bisect
import builtins
import functools
import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import striate

from .. import _core
from . import array_functions, builtin_functions, calls, derived_functions, lists, python_calls
from .frame import Context, Frame
from .values import Input, Method, Number, Tensor, Unsupported, Value, describe

Handler = Callable[..., Value]

_MATH = (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign"),
    *("cos", "cosh", "degrees", "erf", "erfc", "exp", "exp2", "expm1", "fabs", "floor", "fmod"),
    *("gcd", "hypot", "isfinite", "isinf", "isnan", "log", "log10", "log1p", "log2", "pow"),
    *("radians", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"),
)


@functools.cache
def _functions() -> dict[int, tuple[Handler, str]]:
    """By the function's id: its handler, and the library of the arrays that it makes."""
    table: dict[int, tuple[Handler, str]] = {}
    for name, handler in builtin_functions.FUNCTIONS.items():
        table[id(getattr(builtins, name))] = (handler, "")
    table[id(itertools.product)] = (builtin_functions.product, "")
    for side in ("left", "right"):
        search = functools.partial(derived_functions.bisect, side)
        table[id(getattr(bisect, f"bisect_{side}"))] = (search, "")
    table[id(np.ndindex)] = (builtin_functions.ndindex, "")
    table[id(striate.prange)] = (builtin_functions.prange, "")
    for name in _MATH:
        table[id(getattr(math, name))] = (
            functools.partial(builtin_functions.math_function, name),
            "",
        )
    for module in (np, striate):
        for name, handler in (array_functions.FUNCTIONS | derived_functions.FUNCTIONS).items():
            table[id(functools.reduce(getattr, name.split("."), module))] = (
                handler,
                module.__name__,
            )
    return table


@functools.cache
def array_methods() -> dict[str, Handler]:
    return array_functions.METHODS | derived_functions.METHODS


def run(
    frame: Context, name: str, handler: Handler, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    try:
        _signature(getattr(handler, "func", handler)).bind(
            *getattr(handler, "args", ()), frame, *arguments, **keywords
        )
    except TypeError:
        raise Unsupported(f"these arguments of {name} are not compiled") from None
    frame.has_read |= not all(isinstance(each, Number) for each in (*arguments, *keywords.values()))
    return handler(frame, *arguments, **keywords)


_signature = functools.cache(inspect.signature)


def _run_from(
    library: str,
    frame: Frame,
    name: str,
    handler: Handler,
    arguments: list[Value],
    keywords: dict[str, Value],
) -> Value:
    """Given striate's arrays, NumPy's functions give those too. Otherwise each makes its own."""
    has_array = any(isinstance(each, Tensor) for each in arguments)
    if library == "striate":
        frame.trace.inputs.libraries.add(library)
        frame.tracer.make_striate_arrays()
        if not has_array:
            frame.tracer.use_default_device()
            frame.trace.inputs.leaves_cpu |= striate.Device().backend != "cpu"
    result = run(frame, name, handler, arguments, keywords)
    if (
        library == "numpy"
        and isinstance(result, Tensor)
        and (not has_array or name in ("array", "asarray"))
    ):
        frame.trace.inputs.libraries.add(library)
    is_strong = isinstance(result, Number) and not any(weak for _, weak in result.types)
    return frame.tracer.as_striates(result) if library == "striate" and is_strong else result


def _ufunc_name(function: Any) -> str:
    """The name that the tracer has for it."""
    name = function.__name__
    own = getattr(striate, name, None) if getattr(np, name, None) is function else function
    if not isinstance(own, _core.ufunc):
        raise Unsupported(f"it calls {name}, which is not compiled")
    return str(own.__name__)


def _library_of(ufunc: Any) -> str:
    return "numpy" if isinstance(ufunc, np.ufunc) else "striate"


def find(function: Any) -> tuple[Handler, str] | None:
    """Its handler, and the library of the arrays that it makes."""
    if id(function) in _functions():
        return _functions()[id(function)]
    if calls.is_ufunc(function):
        handler = functools.partial(array_functions.ufunc, _ufunc_name(function))
        return handler, _library_of(function)
    if isinstance(function, type) and issubclass(function, np.number | np.bool_):
        return functools.partial(array_functions.scalar, function), ""
    return None


def call(
    frame: Frame, function: Value, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    try:
        return _call_compiled(frame, function, arguments, keywords)
    except Unsupported:
        has_numbers = all(isinstance(each, Number) for each in (*arguments, *keywords.values()))
        if not has_numbers or not python_calls.is_pure(getattr(function, "sample", None)):
            raise
    return python_calls.call(frame, frame.trace.inputs.static(function), arguments, keywords)


def _call_compiled(
    frame: Frame, function: Value, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    sample = function.sample if isinstance(function, Input) else function
    name = getattr(sample, "__name__", None) if callable(sample) else None
    found = find(sample)
    if found is None:
        # A later call may bring a function of the same type that can be compiled.
        if inspect.isbuiltin(sample) and inspect.ismodule(sample.__self__):
            frame.trace.inputs.static(function)
        called = name if isinstance(name, str) else describe(function)
        raise Unsupported(f"it calls {called}, which is not compiled")
    frame.trace.inputs.static(function)
    handler, library = found
    return _run_from(library, frame, str(name), handler, arguments, keywords)


def call_method(
    frame: Frame, method: Method, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    receiver, name = method.receiver, method.name
    if lists.is_list(receiver) and not keywords:
        return lists.call(frame, receiver, name, arguments)
    if isinstance(receiver, Number) and name in python_calls.INTEGER_METHODS and not arguments:
        return python_calls.call(frame, getattr(int, name), [receiver], keywords)
    if isinstance(receiver, Input) and calls.is_ufunc(receiver.sample):
        ufunc = frame.trace.inputs.static(receiver)
        handler = functools.partial(array_functions.ufunc_outer, _ufunc_name(ufunc))
        return _run_from(_library_of(ufunc), frame, name, handler, arguments, keywords)
    methods = array_functions.NUMBER_METHODS if isinstance(receiver, Number) else array_methods()
    if name not in methods:
        raise Unsupported(f"the method {name} of {describe(receiver)} is not compiled")
    return run(frame, name, methods[name], [receiver, *arguments], keywords)
