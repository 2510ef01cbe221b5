"""Traces calls: of the language's built-in functions, and of the user's, which are inlined."""

from __future__ import annotations

import ast
import cmath
import contextlib
import functools
import inspect
import math
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from . import (
    expressions,
    library,
    operators,
    parallel,
    raising,
    scalars,
    sequences,
    statements,
    strict,
    text,
)
from .arrays import Array, NumberArray, PackedArray, is_row
from .frame import Closure, Frame, adopt, available, static_attribute
from .joins import Slot
from .names import Helper
from .numbers import as_python, cast, dtype_of, to_dtype
from .source import definition_of
from .values import Method, Number, Trace, Value, describe, is_static

_BUILTINS: dict[Any, Callable[..., Value]] = {
    **scalars.BUILTINS,
    **sequences.BUILTINS,
    **parallel.BUILTINS,
    print: text.print_,
}
_MATH_MODULES = (math, cmath)
_MAX_REENTRY = 8


def call(trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]) -> Value:
    if isinstance(function, Closure):
        return call_closure(trace, function, arguments, keywords)
    if isinstance(function, Method):
        return call_builtin(trace, function.function, [function.receiver, *arguments], keywords)
    if isinstance(function, functools.partial):
        bound = adopt(trace, function.keywords, "keywords")
        arguments = [*adopt(trace, function.args, "args"), *arguments]
        return call(trace, function.func, arguments, bound | keywords)
    if isinstance(function, MethodType):
        return call(trace, function.__func__, [function.__self__, *arguments], keywords)
    if trace.dialect:
        result = trace.dialect.call(trace, function, arguments, keywords)
        if result is not NotImplemented:
            return result
    if any(map(is_row, (*arguments, *keywords.values()))) and takes_arrays(function):
        return _call_on_arrays(trace, function, arguments, keywords)
    if type(function).__hash__ is not None:
        if function in _BUILTINS:
            return call_builtin(trace, _BUILTINS[function], arguments, keywords)
        if is_static((*arguments, *keywords.values())) and _is_foldable(function):
            return trace.fold(function, *arguments, **keywords)
        if function in operators.SYNTAX and not keywords:
            return operators.operate(trace, operators.SYNTAX[function], *arguments)
        if function in scalars.MATH or function in library.REPLACEMENTS:
            is_strict = trace.python_float and _is_from_math(function)
            return (_call_math if is_strict else _call_math_or_replacement)(
                trace, function, arguments, keywords
            )
    return _call_object(trace, function, arguments, keywords)


def takes_arrays(function: Value) -> bool:
    """Whether it is one of NumPy's or striate's functions of arrays."""
    is_own = isinstance(function, Closure) or (
        isinstance(function, FunctionType) and _is_traceable(function)
    )
    if (
        is_own
        or type(function).__hash__ is None
        or function in sequences.BUILTINS
        or function in parallel.BUILTINS
    ):
        return False
    from . import rows

    return rows.is_function(function)


def _call_on_arrays(
    trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    from . import rows

    return rows.call(trace, function, arguments, keywords)


def _call_math_or_replacement(
    trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    if function in scalars.MATH:
        return call_builtin(trace, scalars.MATH[function], arguments, keywords)
    closure = closure_of(trace, library.REPLACEMENTS[function])
    return call_closure(trace, closure, arguments, keywords)


def _call_math(
    trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    """In a vectorized function, `math` and `cmath` take and give Python's numbers, and raise."""
    arguments = [as_python(trace, x) for x in arguments]
    if function in (math.log, cmath.log) and len(arguments) == 2:
        logs = [call(trace, function, [x], keywords) for x in arguments]
        return operators.operate(trace, ast.Div, *logs)
    if function in (math.floor, math.ceil, math.trunc, math.gcd, math.lcm, math.prod):
        return _call_math_or_replacement(trace, function, arguments, keywords)
    # The steps inside any other function may pass through infinities, so only its result is
    # checked.
    with trace.ignoring_faults():
        result = _call_math_or_replacement(trace, function, arguments, keywords)
    strict.check_math(trace, function, arguments, result)
    return as_python(trace, result) if isinstance(result, Number) else result


def _call_object(
    trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    if names_dtype(function) and len(arguments) == 1 and not keywords:
        strict.check_conversion(trace, arguments[0], to_dtype(trace, function))
        return cast(trace, arguments[0], function)
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_make"):
        return trace.fold(function, *arguments, **keywords)
    if raising.is_exception_class(function) and not keywords:
        fixed = (x if is_static(x) else text.message(trace, x) for x in arguments)
        return raising.Planned(function, tuple(fixed))
    if not callable(function):
        trace.fail(f"cannot call {describe(function)}")
    if isinstance(function, Helper):
        result = call(trace, function.function, arguments, keywords)
        return _with_otypes(trace, result, getattr(function, "otypes", None))
    if takes_arrays(function):
        return _call_on_arrays(trace, function, arguments, keywords)
    if isinstance(function, FunctionType):
        if _is_traceable(function):
            return call_closure(trace, closure_of(trace, function), arguments, keywords)
    elif isinstance(wrapped := getattr(function, "__wrapped__", None), FunctionType):
        if _is_traceable(wrapped):
            return call(trace, wrapped, arguments, keywords)
    elif isinstance(type(function).__call__, FunctionType) and not isinstance(function, type):
        method = static_attribute(trace, type(function), "__call__")
        return call(trace, method, [function, *arguments], keywords)
    trace.fail(
        f"{describe(function)} cannot be called in a kernel: use the functions that the manual "
        "lists, or your own Python functions"
    )


def _with_otypes(trace: Trace, result: Value, otypes: list[np.dtype[Any]] | None) -> Value:
    """What a vectorized function gives where it is called as a helper."""
    if otypes is None:
        return result
    values = result if isinstance(result, tuple) else (result,)
    if len(values) != len(otypes):
        trace.fail(f"it gives {len(values)} results, but otypes has {len(otypes)}")
    converted = tuple(cast(trace, *pair) for pair in zip(values, otypes, strict=True))
    return converted if isinstance(result, tuple) else converted[0]


def _is_foldable(function: Value) -> bool:
    """Whether a call on static values can be made now, since it has no effect."""
    if function in scalars.MATH or function in library.REPLACEMENTS:
        return True
    owner = getattr(function, "__self__", None)
    return isinstance(function, BuiltinFunctionType) and (
        _is_from_math(function) or isinstance(owner, int | float | complex | np.generic | str)
    )


def _is_from_math(function: Value) -> bool:
    return any(getattr(function, "__self__", None) is module for module in _MATH_MODULES)


def _is_traceable(function: FunctionType) -> bool:
    """Whether a function can be inlined. The array functions of NumPy and striate cannot."""
    return function.__module__ == library.__name__ or is_users(function)


def is_users(function: FunctionType) -> bool:
    return (function.__module__ or "").partition(".")[0] not in ("numpy", "striate")


def call_builtin(
    trace: Trace, function: Callable[..., Value], arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    try:
        return function(trace, *arguments, **keywords)
    except TypeError:
        # Binding is slow, so the arguments are checked only after a call has failed.
        try:
            inspect.signature(function).bind(trace, *arguments, **keywords)
        except TypeError as error:
            problem = str(error)
        else:
            raise
    trace.fail(f"this call has the wrong arguments: {problem}")


def names_dtype(value: Value) -> bool:
    if isinstance(value, np.dtype):
        return value.kind in "biufc"
    return isinstance(value, type) and value in np.sctypeDict.values()


def conform(trace: Trace, value: Value, annotation: Value, name: str) -> Value:
    """Applies an annotation that names a dtype: checks an array, and converts a number."""
    if value is None or trace.dialect or not names_dtype(annotation):
        return value
    dtype = to_dtype(trace, annotation)
    if isinstance(value, Array):
        found = value.dtype if isinstance(value, NumberArray | PackedArray) else describe(value)
        if isinstance(found, str) or found != dtype:
            trace.fail(f"{name} is annotated {dtype}, but the array is {found}")
        return value
    found = dtype_of(trace, value)
    if not np.can_cast(found, dtype, "same_kind") and not {found.kind, dtype.kind} <= {"i", "u"}:
        trace.fail(f"{name} is annotated {dtype}, but the value is {found}: cast it explicitly")
    return cast(trace, value, dtype)


def closure_of(trace: Trace, function: Any) -> Closure:
    code = function.__code__
    for name in ("__code__", "__defaults__"):
        trace.dependencies.watch(function, name, getattr(function, name))
    if function.__kwdefaults__:
        trace.dependencies.snapshot(lambda: function.__kwdefaults__)
    try:
        definition = definition_of(function)
    except SyntaxError as error:
        trace.tracer.locate(code.co_filename, error.lineno or code.co_firstlineno, "", 0, 0)
        trace.fail(error.msg)
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    return Closure(definition, function, defaults, _annotations(trace, function))


def _annotations(trace: Trace, function: Any) -> dict[str, Value]:
    annotations = dict(function.__annotations__)
    for name, annotation in annotations.items():
        if isinstance(annotation, str):
            # A postponed annotation may name what only a type checker sees.
            with contextlib.suppress(Exception):
                annotations[name] = eval(annotation, function.__globals__)
            if annotation in function.__globals__:
                trace.dependencies.watch(function.__globals__, annotation, annotations[name])
    return annotations


def bind(
    trace: Trace, closure: Closure, arguments: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    signature, title = closure.definition.node.args, closure.definition.name
    positional = [argument.arg for argument in (*signature.posonlyargs, *signature.args)]
    named = [argument.arg for argument in (*signature.args, *signature.kwonlyargs)]
    names = dict(zip(positional, arguments, strict=False))
    if signature.vararg:
        names[signature.vararg.arg] = tuple(arguments[len(positional) :])
    elif len(arguments) > len(positional):
        trace.fail(f"{title} takes {len(positional)} arguments, but got {len(arguments)}")
    if signature.kwarg:
        names[signature.kwarg.arg] = {k: v for k, v in keywords.items() if k not in named}
    for name, value in keywords.items():
        if name in named and name in names:
            trace.fail(f"{title} got two values for '{name}'")
        if name in named:
            names[name] = value
        elif not signature.kwarg:
            trace.fail(f"{title} has no parameter '{name}'")
    for name in dict.fromkeys((*positional, *named)):
        if name not in names:
            if name not in closure.defaults:
                trace.fail(f"{title} is missing the argument '{name}'")
            names[name] = adopt(trace, closure.defaults[name], name)
        names[name] = conform(trace, names[name], closure.annotations.get(name), f"'{name}'")
    return names


def call_closure(
    trace: Trace, closure: Closure, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    definition = closure.definition
    # One function may appear twice in a chain of calls, if it is given different functions.
    functions = [id(x) for x in (*arguments, *keywords.values()) if _is_function(x)]
    identity = (definition, closure.function, id(closure.parent), functions)
    depth = sum(caller[0] is definition for caller in trace.callers)
    if identity in trace.callers or depth >= _MAX_REENTRY:
        trace.fail(f"{definition.name} calls itself: kernels have no recursion, so use a loop")
    result = Slot(trace, trace.key(definition.node))
    frame = Frame(trace, closure, bind(trace, closure, arguments, keywords), result)
    trace.callers.append(identity)
    value = statements.run_function(frame)
    trace.callers.pop()
    return conform(trace, available(trace, value), closure.annotations.get("return"), "the result")


def _is_function(value: Value) -> bool:
    return callable(value) or isinstance(value, Closure)


def define(frame: Frame, node: ast.FunctionDef | ast.Lambda) -> Closure:
    """Makes the closure of a function that is defined inside a kernel."""
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args]
    pairs = [
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    defaults = {name.arg: expressions.evaluate(frame, value) for name, value in pairs if value}
    written = {x.arg: x.annotation for x in (*positional, *signature.kwonlyargs)}
    written["return"] = getattr(node, "returns", None)
    annotations = {name: expressions.annotation(frame, x) for name, x in written.items() if x}
    definition = frame.closure.definition.nested(node)
    return Closure(definition, frame.closure.function, defaults, annotations, frame)
