"""Puts objects among the constants of rewritten code, in place of the strings that name them.

So they take no name in the user's namespaces, and cost no look-up.
"""

from __future__ import annotations

import collections
from collections.abc import Callable
from types import CodeType
from typing import Any

from .._core import accelerate as core
from ._functions import operators
from ._marks import Mark

PREFIX = "\0striate "
# The parameter of the lambda whose closure has a loop's cells.
CELLS = "_striate_cells"


def hook(name: str) -> Any:
    """One of the core's functions, or the proxy of an operator such as "lending __add__"."""
    *how, last = name.split()
    if last not in operators:
        return getattr(core, last)
    return operators[last].lending if how else operators[last]


def _with_constants(code: CodeType, replace: Callable[[Any], Any], mark: Mark) -> CodeType:
    return code.replace(co_consts=(*map(replace, code.co_consts), mark))


def _is_placeholder(constant: Any) -> bool:
    return type(constant) is str and constant.startswith(PREFIX)


def link_jit(code: CodeType) -> CodeType:
    return _with_constants(
        code,
        lambda each: hook(each[len(PREFIX) :]) if _is_placeholder(each) else each,
        Mark(core.Rewriting.jit),
    )


def link_script(code: CodeType, plain: CodeType | None, site: Callable[[int], Any]) -> CodeType:
    """`site` makes the object of the loop with that number."""
    twins = collections.defaultdict(list)
    for each in reversed(plain.co_consts if plain else ()):
        if isinstance(each, CodeType):
            twins[each.co_name, each.co_firstlineno].append(each)

    def replace(each: Any) -> Any:
        if _is_placeholder(each):
            name = each[len(PREFIX) :]
            return site(int(name)) if name.isdigit() else hook(name)
        if not isinstance(each, CodeType) or each.co_varnames == (CELLS,):
            return each
        found = twins[each.co_name, each.co_firstlineno]
        return link_script(each, found.pop() if found else None, site)

    return _with_constants(code, replace, Mark(core.Rewriting.script, plain))


def _reduce_proxy(proxy: core.Proxy) -> tuple[Any, ...]:
    """Another process gets the function that it stands for."""
    return next, (iter([proxy.__wrapped__]),)


core.Proxy.__reduce__ = _reduce_proxy  # type: ignore[assignment, method-assign]
