"""Rewrites a module of the user's: its calls, its results and its loops."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, NamedTuple

from . import _sites
from ._expressions import Expressions, call_of, entries_of, is_constant, operation
from ._linking import link_script
from ._names import Names

# These modules only pass arrays on, or use them as Python's own functions would.
_HARMLESS_PACKAGES = {
    *("bisect", "cmath", "collections", "copy", "heapq", "itertools", "math", "operator", "os"),
    *("random", "re", "sys", "time"),
}
_HARMLESS_METHODS = {
    *("append", "appendleft", "endswith", "extend", "format", "items", "keys", "pop", "popleft"),
    *("reshape", "setdefault", "startswith", "strip", "swapaxes", "transpose", "values"),
}
# A large array has its own, and NumPy's take a large array as an argument.
_ARRAY_METHODS = {"astype", "copy", "dot", "max", "mean", "min", "repeat", "sum"}
# Clocks, and the random functions that tell an array from other sequences.
_ALWAYS_PROXIED = {"choice", "now", "permutation", "shuffle", "today", "utcnow"}
# The subscripts of these packages' objects take only NumPy's own array for a mask or a column.
PICKY_PACKAGES = {"anndata", "geopandas", "pandas", "polars", "seaborn", "torch", "xarray"}
# C code calls these, and insists on NumPy's own array.
_ARRAY_PROTOCOLS = {"__array__", "__array_wrap__"}

Compile = Callable[[Any], CodeType]


class Rewritten(NamedTuple):
    """A module's code, in a form that `marshal` can keep."""

    plain: CodeType
    code: CodeType
    loops: list[tuple[Any, ...]]
    # Whether it imports one of the picky packages.
    is_picky: bool

    def link(self) -> CodeType:
        return link_script(self.code, self.plain, lambda i: _sites.Site(*self.loops[i]))


def rewrite(tree: ast.AST, build: Compile, known: Mapping[str, Any], is_picky: bool) -> Rewritten:
    """`known` has the globals that exist already. The tree is changed."""
    plain = build(tree)
    names = Names(ast.walk(tree), known)
    imports_picky = bool(names.imported & PICKY_PACKAGES)
    script = _Script(names, plain, is_picky or imports_picky)
    try:
        # The first compile has warned of what the user wrote. This one would of the placeholders.
        with warnings.catch_warnings(action="ignore"):
            return Rewritten(plain, build(script.visit(tree)), script.loops, imports_picky)
    except RecursionError:
        return Rewritten(plain, plain, [], imports_picky)


class _Script(Expressions):
    def __init__(self, names: Names, plain: CodeType, is_picky: bool) -> None:
        super().__init__(names)
        self.loops: list[tuple[Any, ...]] = []
        self._is_picky = is_picky
        self._scope = _sites.Scope(None, plain)

    def _is_harmless(self, node: ast.Call) -> bool:
        """Whether it neither needs NumPy's arrays nor makes one."""
        func, names = node.func, self.names
        if names.built_in(func) or names.is_own_function(func):
            return True
        if package := names.package(func):
            return package in _HARMLESS_PACKAGES
        return getattr(func, "attr", "") in _HARMLESS_METHODS

    def claims_result(self, node: ast.Call) -> bool:
        return not self._is_harmless(node)

    def leaves_call(self, node: ast.Call) -> bool:
        func = node.func
        if self._is_harmless(node):
            return True
        if not isinstance(func, ast.Attribute) or func.attr in _ALWAYS_PROXIED:
            return False
        if package := self.names.package(func):
            return package == "numpy" and getattr(func.value, "attr", "") == "random"
        arguments = (*node.args, *(keyword.value for keyword in node.keywords))
        return func.attr in _ARRAY_METHODS or all(map(is_constant, arguments))

    def guards_subscript(self, node: ast.Subscript) -> bool:
        entries = entries_of(node)
        if self.names.is_numpys(node.value):
            return True
        if any(isinstance(each, ast.Compare) or self.looks_like_array(each) for each in entries):
            return True
        if not self._is_picky:
            return False
        is_store = isinstance(node.ctx, ast.Store)
        return not all(
            isinstance(each, ast.Slice)
            or getattr(each, "id", "") in self._scope.counters
            or (is_constant(each) and not (is_store and isinstance(getattr(each, "value", 0), str)))
            for each in entries
        )

    def visit(self, node: Any, lends: bool = False) -> Any:
        if not isinstance(node, ast.stmt | ast.Lambda):
            return super().visit(node, lends)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            return self._definition(node)
        if isinstance(node, ast.For | ast.While):
            return self._loop(node)
        if isinstance(node, ast.Return) and node.value:
            node.value = self._result(node.value)
            return node
        if isinstance(node, ast.AugAssign) and (assignment := self.fused_update(node)):
            return assignment
        if isinstance(node, ast.Assign):
            self.note_assignment(node.targets[0], node.value)
        return node if self.fused_store(node) else super().visit(node)

    def _definition(self, node: Any) -> Any:
        outer, self._scope = self._scope, self._scope.inner(node)
        known = self.views, self.arrays
        self.views, self.arrays = map(set, known)
        body, node.body = node.body, []
        leaves = [self.names.built_in(each) for each in getattr(node, "decorator_list", ())]
        body = self._result(body) if isinstance(node, ast.Lambda) else self.block(body)
        self._scope, (self.views, self.arrays) = outer, known
        self.visit_children(node)
        node.body = body
        for i, is_built_in in enumerate(leaves):
            decorator = node.decorator_list[i]
            if not is_built_in:
                node.decorator_list[i] = call_of("callee", decorator, decorator)
        return node

    def _may_give_array(self, node: ast.expr) -> bool:
        if parts := operation(node):
            return any(map(self._may_give_array, parts[1]))
        if isinstance(node, ast.Call):
            # A recursive function's last call is the one that matters.
            is_recursive = getattr(node.func, "id", None) == self._scope.name
            return not (is_recursive or self.names.gives_number(node))
        return not isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare)

    def _result(self, node: ast.expr) -> ast.expr:
        if not self._may_give_array(node):
            return self.visit(node)  # type: ignore[no-any-return]
        name = "plain" if self._scope.name in _ARRAY_PROTOCOLS else "returned"
        return call_of(name, node, self.visit(node))

    def _loop(self, node: ast.For | ast.While) -> ast.stmt:
        site = self._scope.describe(node, self.names)
        if site is None:
            self.visit_children(node)
            return node
        number = len(self.loops)
        self.loops.append(site.fields)
        self.visit_children(node)
        return site.counted(node, number)
