"""Pickles of kernels, helpers and vectorized functions.

Each is pickled as its function and its options, so the pickler chooses as it does for any function:
`pickle` writes a name, and cloudpickle the function itself where no name would do. The text of
the function goes along, since the loader may not have its file.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from . import source
from .calls import is_users, names_dtype
from .names import Constant
from .syntax import read_names

_INSIDE = ".__wrapped__"
_ANNOTATIONS = ("annotation", "returns")

# The key is a function's name and first line, since a pickler may change the name of its file.
_Excerpts: TypeAlias = dict[tuple[str, int], tuple[source.Excerpt, ...]]


def reduce_wrapper(wrapper: Any, function: Any, options: dict[str, Any]) -> tuple[Any, ...]:
    """The `__reduce__` of what `type(wrapper)(function, **options)` made."""
    owner = _owner(function)
    if owner is not None:
        # The module has the wrapper under the function's name, so pickle must reach the function
        # through `__wrapped__`.
        function.__qualname__ = function.__qualname__.removesuffix(_INSIDE) + _INSIDE
    excerpts: _Excerpts = {}
    annotated: dict[str, dict[str, Any]] = {}
    for each in _functions_in(function):
        code = each.__code__
        # What cannot be compiled is refused when it is used.
        with contextlib.suppress(SyntaxError):
            definition = source.definition_of(each)
            if definition.lines:
                key = (code.co_name, code.co_firstlineno)
                excerpts[key] = (*excerpts.get(key, ()), source.excerpt(definition, key[1]))
            names = _annotation_globals(each, definition.node)
            annotated.setdefault(each.__module__, {}).update(names)
    return restore, (type(wrapper), function, options, owner is wrapper, excerpts, annotated)


def restore(
    kind: type,
    function: Any,
    options: dict[str, Any],
    is_owner: bool,
    excerpts: _Excerpts,
    annotated: dict[str, dict[str, Any]],
) -> Any:
    """Rebuilds a wrapper from its pickle. Stored pickles name this function, so it cannot move."""
    if is_owner and (owner := _owner(function)) is not None:
        return owner
    for each in _functions_in(function):
        code = each.__code__
        vars(each)[source.RECEIVED] = excerpts.get((code.co_name, code.co_firstlineno), ())
        for name, value in annotated.get(each.__module__, {}).items():
            if name not in each.__globals__:
                found = importlib.import_module(value) if isinstance(value, str) else value
                each.__globals__[name] = found
    wrapper = kind(function, **options)
    if isinstance(function, FunctionType):
        wrapper.__qualname__ = function.__qualname__.removesuffix(_INSIDE)
    return wrapper


def _owner(function: Any) -> Any:
    """The wrapper that its module has under the function's name, or None."""
    if not isinstance(function, FunctionType):
        return None
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.removesuffix(_INSIDE).split("."):
        found = getattr(found, name, None)
    return found if getattr(found, "__wrapped__", None) is function else None


def _functions_in(root: Any) -> list[FunctionType]:
    """The user's plain functions that a trace of `root` may call. A wrapper pickles its own."""
    found, seen = [root], {id(root)}
    for value in found:
        fresh = {id(part): part for part in _referents(value) if id(part) not in seen}
        seen |= fresh.keys()
        found += fresh.values()
    return [x for x in found if isinstance(x, FunctionType) and is_users(x)]


def _referents(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        if not is_users(value):
            return []
        parts = [value.__globals__.get(name) for name in _global_names(value.__code__)]
        for cell in value.__closure__ or ():
            # An empty cell raises ValueError.
            with contextlib.suppress(ValueError):
                parts.append(cell.cell_contents)
        return [*parts, value.__defaults__, value.__kwdefaults__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, type(value.__self__)]
    if isinstance(value, type):
        return [x for x in vars(value).values() if isinstance(x, FunctionType)]
    if isinstance(value, tuple | list | dict):
        return list(filter(callable, value.values() if isinstance(value, dict) else value))
    return [type(value)] if callable(value) else []


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _annotation_globals(function: FunctionType, node: ast.AST) -> dict[str, Any]:
    """The globals that annotations name dtypes by. A pickler takes only those that code reads."""
    written = [getattr(x, field, None) for x in ast.walk(node) for field in _ANNOTATIONS]
    names = {name for annotation in written if annotation for name in read_names(annotation)}
    names |= {x.partition(".")[0] for x in function.__annotations__.values() if isinstance(x, str)}
    found: dict[str, Any] = {}
    for name in sorted(names):
        value = function.__globals__.get(name)
        if isinstance(value, ModuleType):
            # Plain pickle refuses a module.
            found[name] = value.__name__
        elif value is Constant or names_dtype(value):
            found[name] = value
    return found
