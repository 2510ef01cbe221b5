"""Hands calls over to other libraries, when an operand is more than its numbers.

`_core` sends a call here if an operand is a masked array, a data frame, an instance of a subclass
or the like. The call goes to the operand's own library wherever NumPy's would. Otherwise it goes on
as usual, and converting an operand that would lose its meaning raises TypeError.
"""

from __future__ import annotations

import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _core, _namesakes, _subclasses
from ._core import ndarray, ufunc

# Maps the name of each binary function to its operator and its reflected method.
_OPERATORS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    "add": (operator.add, "__radd__"),
    "subtract": (operator.sub, "__rsub__"),
    "multiply": (operator.mul, "__rmul__"),
    "divide": (operator.truediv, "__rtruediv__"),
    "floor_divide": (operator.floordiv, "__rfloordiv__"),
    "remainder": (operator.mod, "__rmod__"),
    "divmod": (divmod, "__rdivmod__"),
    "pow": (operator.pow, "__rpow__"),
    "matmul": (operator.matmul, "__rmatmul__"),
    "bitwise_and": (operator.and_, "__rand__"),
    "bitwise_or": (operator.or_, "__ror__"),
    "bitwise_xor": (operator.xor, "__rxor__"),
    "bitwise_left_shift": (operator.lshift, "__rlshift__"),
    "bitwise_right_shift": (operator.rshift, "__rrshift__"),
    "less": (operator.lt, "__gt__"),
    "less_equal": (operator.le, "__ge__"),
    "equal": (operator.eq, "__eq__"),
    "not_equal": (operator.ne, "__ne__"),
    "greater": (operator.gt, "__lt__"),
    "greater_equal": (operator.ge, "__le__"),
}
_METHOD_INPUTS = {"reduce": 1, "accumulate": 1, "reduceat": 2, "outer": 2}

_signature = functools.cache(inspect.signature)


def operate(name: str, *operands: Any) -> Any:
    """Applies the operator of the function `name`. Gives its result, or NotImplemented."""
    if any(map(_refuses_ufuncs, operands)):
        return NotImplemented
    other = next(filter(_is_foreign, operands), None)
    if other is not None:
        apply, reflection = _OPERATORS[name]
        if lives_on_host(other):
            return apply(*on_host(operands))
        # xarray and Dask can hold our arrays, so they get them as they are.
        reflected = getattr(type(other), reflection, None) if other is operands[1] else None
        if reflected and (result := reflected(other, operands[0])) is not NotImplemented:
            return result
        if _has_priority(other, reflection):
            return apply(*on_host(operands))
    return _striate_function(name)(*operands) if all(map(_is_operand, operands)) else NotImplemented


def update(name: str, target: ndarray, *others: Any) -> Any:
    """An operator in place. It stores into the target wherever NumPy's would, or raises."""
    if _core.is_value(target):
        return operate(name, target, *others)
    for other in others:
        if not _is_operand(other) or _has_priority(other, _OPERATORS[name][1]):
            return NotImplemented
    return _striate_function(name)(target, *others, out=target)


def call_ufunc(function: ufunc, /, *args: Any, **keywords: Any) -> Any:
    run = functools.partial(_core.apply_ufunc, function)
    if function.__name__ == "where":
        # `numpy.where` is a function rather than a ufunc, and gives a plain array.
        return _offer_to_operands(np.where, run, args, keywords)
    return _apply_ufunc(
        function, "__call__", run, args[: function.nin], args[function.nin :], keywords
    )


def call_function(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Calls a function or a method that is under `scheduled`, or hands the call over."""
    if not function.__module__.startswith("striate."):
        return function(*args, **keywords)
    try:
        bound = _signature(function).bind(*args, **keywords)
    except TypeError:
        # Calling it raises the same error, with the function's name in the message.
        return function(*args, **keywords)
    name, namesake = _namesakes.name_of(function), _namesakes.namesake_of(function)
    if isinstance(namesake, np.ufunc):
        inputs, outputs = args[: namesake.nin], args[namesake.nin :]
        return _apply_ufunc(
            _striate_function(name), "__call__", function, inputs, outputs, keywords
        )
    if function is getattr(getattr(ufunc, name, None), "__wrapped__", None) and name != "at":
        return _apply_ufunc_method(function, bound)

    every = name in _namesakes.SYMMETRIC or name in _namesakes.ONE_EACH
    subjects = bound.args if every else bound.args[:1]
    # With `subok`, these two are as `asanyarray`.
    rule = "asanyarray" if name in ("array", "copy") and bound.arguments.get("subok") else name
    if namesake is not None and any(_numpy_defers_to(rule, x) for x in subjects):
        if _has_striate_output(bound.arguments.get("out")):
            raise _cannot_store(name, next(filter(_is_foreign, subjects)))
        return namesake(*on_host(args), **on_host(keywords))
    result = _offer_to_operands(namesake, function, args, keywords)
    return _with_subclass(name, result, subjects, bound)


def lives_on_host(operand: object) -> bool:
    """Whether the operand belongs to NumPy or pandas, which compute only with host arrays."""
    kind = type(operand)
    return issubclass(kind, np.ndarray) or hasattr(kind, "__pandas_priority__")


def on_host(obj: Any) -> Any:
    """Copies our arrays to the host, also inside lists, tuples and dicts.

    A value becomes NumPy's scalar, and any other array a read-only NumPy array.
    """
    if isinstance(obj, ndarray):
        host = _striate_function("to_numpy")(obj)
        host.flags.writeable = False
        return host[()] if _core.is_value(obj) else host
    if isinstance(obj, list | tuple):
        return (list if isinstance(obj, list) else tuple)(map(on_host, obj))
    return {key: on_host(item) for key, item in obj.items()} if isinstance(obj, dict) else obj


def _apply_ufunc_method(method: Callable[..., Any], bound: inspect.BoundArguments) -> Any:
    """A method of a ufunc. As in NumPy, an override gets all but the inputs by keyword."""
    (_, function), *named = bound.arguments.items()
    count = _METHOD_INPUTS[method.__name__]
    keywords = dict(named[count:])
    keywords |= keywords.pop("keywords", {})
    inputs = [given for _, given in named[:count]]
    return _apply_ufunc(
        function, method.__name__, functools.partial(method, function), inputs, (), keywords
    )


def _apply_ufunc(
    function: Any,
    method: str,
    run: Callable[..., Any],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    keywords: dict[str, Any],
) -> Any:
    """Calls a method of a ufunc, or hands it over. `run` makes the call if no operand takes it."""
    name = function.__name__
    out = keywords.get("out")
    targets = tuple(outputs) or (out if isinstance(out, tuple) else (out,))
    operands = (*(inputs[:1] if method == "reduceat" else inputs), *targets)
    for x in filter(_refuses_ufuncs, operands):
        raise TypeError(f"{name}: a {type(x).__name__} does not support ufuncs")

    others = [x for x in operands if _is_foreign(x) and _handles_ufuncs(x)]
    if others and not _has_striate_output(targets):
        namesake = getattr(np, name, None)
        if not isinstance(namesake, np.ufunc):
            raise TypeError(
                f"{name}: NumPy has no such ufunc to hand a {type(others[0]).__name__} to: use "
                "its own library, or pass asarray(x) for the numbers alone"
            )
        return _call_numpy(getattr(namesake, method), (*inputs, *outputs), keywords, others)
    if others and method in ("reduce", "accumulate", "reduceat"):
        raise _cannot_store(name, others[0])

    if overriding := _subclasses.overriding(operands):
        named = {key: given for key, given in keywords.items() if key != "out"}
        if any(target is not None for target in targets):
            named["out"] = targets
        for x in overriding:
            result = x.__array_ufunc__(function, method, *inputs, **named)
            if result is not NotImplemented:
                return result
        raise TypeError(f"{name}: {type(overriding[0]).__name__}.__array_ufunc__ declined the call")

    result = run(*map(_subclasses.plain, inputs), *outputs, **keywords)
    model = _subclasses.highest_priority(inputs) if keywords.get("subok", True) else None
    context = (function, tuple(inputs), 0) if method == "__call__" else None
    return _subclasses.inherit(result, model, targets, context)


def _call_numpy(
    function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any], others: list[Any]
) -> Any:
    """Calls NumPy's function. Our arrays stay on their device if the other operands accept them."""
    if all(hasattr(type(x), "__array_ufunc__") and not lives_on_host(x) for x in others):
        try:
            return function(*args, **keywords)
        except TypeError:
            if not any(isinstance(x, ndarray) for x in args):
                raise
    return function(*on_host(args), **on_host(keywords))


def _offer_to_operands(
    namesake: Any, run: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """Offers the call to each operand's own `__array_function__`. If none takes it, calls `run`."""
    given = list(_flattened((*args, *keywords.values())))
    owners = [x for x in given if _is_foreign(x) and _overrides_functions(x)]
    if owners and type(namesake) is type(np.sum):
        # The hooks are called directly, since NumPy's function could dispatch on one of our arrays
        # and come back here.
        for move in [on_host] if lives_on_host(owners[0]) else [lambda same: same, on_host]:
            positional, named = move(args), move(keywords)
            items = _flattened((*positional, *named.values()))
            types = tuple({type(x): None for x in items if hasattr(type(x), "__array_function__")})
            for x in owners:
                result = x.__array_function__(namesake, types, tuple(positional), named)
                if result is not NotImplemented:
                    return result
    return run(*args, **keywords)


def _with_subclass(
    name: str, result: Any, subjects: Sequence[Any], bound: inspect.BoundArguments
) -> Any:
    """A function's result, in the class that NumPy would give it."""
    bound.apply_defaults()
    keeps = bound.arguments.get("subok", name in _namesakes.KEEPING_SUBCLASS)
    given = list(_flattened(bound.arguments.values()))
    if not keeps:
        return _subclasses.inherit(result, None, given)
    if name in _namesakes.ONE_EACH and isinstance(result, tuple):
        models = (_subclasses.highest_priority([x]) for x in subjects)
        return tuple(map(_subclasses.inherit, result, models, [given] * len(result)))
    keep_values = name in _namesakes.SCALAR_GIVING
    return _subclasses.inherit(
        result, _subclasses.highest_priority(subjects), given, None, keep_values
    )


def _numpy_defers_to(name: str, operand: object) -> bool:
    """Whether NumPy's function of that name goes by the operand's methods or its subclass."""
    if not _is_foreign(operand) or _overrides_functions(operand):
        return False
    if name in _namesakes.WRAPPING:
        return hasattr(operand, "__array_wrap__") and not isinstance(operand, np.ma.MaskedArray)
    if name in _namesakes.SUBCLASS_AWARE:
        return isinstance(operand, np.ndarray)
    return name in _namesakes.DELEGATING and _handles_ufuncs(operand)


def _is_foreign(operand: object) -> bool:
    return _core.has_protocols(operand) and not issubclass(type(operand), ndarray)


def _is_operand(operand: object) -> bool:
    return hasattr(type(operand), "__array_ufunc__") or _core.is_operand(operand)


def _handles_ufuncs(operand: object) -> bool:
    return hasattr(type(operand), "__array_ufunc__") or hasattr(operand, "__array_wrap__")


def _has_priority(operand: object, reflection: str) -> bool:
    """Whether NumPy leaves an operator to its method, also in place, as for a sparse matrix."""
    return _is_foreign(operand) and not _handles_ufuncs(operand) and hasattr(operand, reflection)


def _refuses_ufuncs(operand: object) -> bool:
    return getattr(type(operand), "__array_ufunc__", True) is None


def _overrides_functions(operand: object) -> bool:
    usual = np.ndarray.__array_function__
    return getattr(type(operand), "__array_function__", usual) is not usual


def _has_striate_output(out: object) -> bool:
    return any(isinstance(target, ndarray) for target in _flattened([out]))


def _cannot_store(name: str, operand: object) -> TypeError:
    return TypeError(
        f"{name}: the library of a {type(operand).__name__} cannot store in a striate array: leave "
        "`out` out, or pass asarray(x) for the numbers alone"
    )


def _flattened(arguments: Any) -> Iterator[Any]:
    """The arguments, with the items of lists and tuples in their place."""
    for argument in arguments:
        yield from argument if isinstance(argument, list | tuple) else [argument]


def _striate_function(name: str) -> Any:
    return getattr(sys.modules["striate"], name)
