"""Rewrites the statements that a jit function leaves to Python, so that they fuse.

Its caller knows nothing of large arrays. So they may live only in its plain local variables, and
whatever could keep one anywhere else gets NumPy's array instead.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

from .._language.syntax import mentioned_names
from .._loops.structure import SCOPES, Structure, in_own_scope
from ._expressions import Expressions, call_of, has_slice, is_constant, operation
from ._names import Names

# These built-in functions keep none of their arguments, or need the caller's frame.
_TRANSPARENT = {"abs", "divmod", "globals", "max", "min", "pow", "round", "super", "sum", "type"}


def _is_glue(node: ast.AST) -> bool:
    return getattr(node, "col_offset", 0) == -1


def may_gain(structure: Structure, known: Mapping[str, Any]) -> bool:
    """Whether the function has anything that could be an operation on arrays."""
    nodes = list(in_own_scope(*structure.body))
    if any(isinstance(node, ast.Yield | ast.YieldFrom | ast.Await) for node in nodes):
        return False
    names = Names(ast.walk(structure.definition.node), known)
    in_loops = set(in_own_scope(*structure.loops))
    return any(
        (operation(node) and not is_constant(node) and node not in in_loops)
        or (isinstance(node, ast.Subscript) and has_slice(node))
        or (isinstance(node, ast.Call) and names.is_numpys(node.func))
        for node in nodes
    )


class JitFunction(Expressions):
    prefix = "strict_"

    def __init__(self, structure: Structure, known: Mapping[str, Any]) -> None:
        super().__init__(Names(ast.walk(structure.definition.node), known))
        inner = (node for node in in_own_scope(*structure.body) if isinstance(node, SCOPES))
        # Other code can reach these variables.
        self._open = structure.shared.union(*map(mentioned_names, inner))
        self._loops = 0
        # Where an error may be caught, no work stays open between statements.
        self._handlers = 0

    def rewrite(self, function: ast.FunctionDef) -> None:
        function.body = self.block(function.body)
        arguments = (node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
        at = sum(isinstance(node, ast.Global | ast.Nonlocal) for node in function.body)
        for name in sorted(self._open.intersection(arguments)):
            place = function.body[-1]
            load, store = (
                ast.copy_location(ast.Name(name, x), place) for x in (ast.Load(), ast.Store())
            )
            assign = ast.Assign([store], call_of("plain", place, load))
            function.body.insert(at, ast.copy_location(assign, place))

    def leaves_call(self, node: ast.Call) -> bool:
        names = self.names
        if _is_glue(node):
            return True
        return names.gives_number(node) or names.built_in(node.func) in _TRANSPARENT

    def guards_subscript(self, node: ast.Subscript) -> bool:
        return not _is_glue(node) and (
            isinstance(node.ctx, ast.Store)
            or not (self._loops or has_slice(node) or is_constant(node.slice))
        )

    def may_be_numpys(self, node: ast.expr) -> bool:
        if _is_glue(node):
            return False
        is_call = isinstance(node, ast.Call) and self.names.is_numpys(node.func)
        return not self._loops or is_call or super().may_be_numpys(node)

    def can_lend(self, node: ast.expr) -> bool:
        return not _is_glue(node) and super().can_lend(node)

    def _stays_local(self, target: ast.expr) -> bool:
        if isinstance(target, ast.Tuple | ast.List):
            return all(map(self._stays_local, target.elts))
        # A subscript's guard converts for itself.
        return isinstance(target, ast.Subscript) or (
            isinstance(target, ast.Name) and target.id not in self._open
        )

    def _is_link(self, node: ast.stmt | None) -> bool:
        """Whether the statement runs no other code before it has finished any open work."""
        if isinstance(node, ast.Return):
            return self.is_quiet(node.value)
        if not isinstance(node, ast.Assign) or node.targets[1:] or _is_glue(node):
            return False
        target = node.targets[0]
        is_plain = isinstance(target, ast.Subscript | ast.Name) and self._stays_local(target)
        return is_plain and self.is_quiet(target) and self.is_quiet(node.value)

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        links = [not self._handlers and self._is_link(each) for each in statements]
        result: list[ast.stmt] = []
        is_open = False
        for i, node in enumerate(statements):
            named = (
                links[i] and isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            )
            if named or (links[i] and isinstance(node, ast.Return)):
                goes_on = not named or any(links[i + 1 : i + 2])
                value: Any = getattr(node, "value", None)
                lends = goes_on and value is not None and self.can_lend(value)
                value = value and self.visit(value, lends)
                if is_open and not goes_on:
                    value = call_of("settled", value, value)
                node.value = value  # type: ignore[attr-defined]
                is_open = goes_on and (is_open or lends)
                result.append(node)
            else:
                result.append(self.visit(node))
                if is_open:
                    nothing = ast.copy_location(ast.Constant(None), node)
                    result.append(
                        ast.copy_location(ast.Expr(call_of("settled", node, nothing)), node)
                    )
                is_open = False
        return result

    def visit(self, node: Any, lends: bool = False) -> Any:
        # All the names that these mention are open.
        if isinstance(node, SCOPES):
            return node
        if isinstance(node, ast.For | ast.Try | ast.With):
            is_loop = isinstance(node, ast.For)
            self._loops += is_loop
            self._handlers += not is_loop
            self.visit_children(node)
            self._loops -= is_loop
            self._handlers -= not is_loop
            return node
        if isinstance(node, ast.AugAssign):
            return self._update(node)
        if isinstance(node, ast.stmt) and self.fused_store(node):
            return node
        node = super().visit(node, lends)
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        is_assignment = isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr)
        if is_assignment and node.value and not all(map(self._stays_local, targets)):
            node.value = call_of("plain", node.value, node.value)
        elif (
            isinstance(node, ast.Call)
            and _is_glue(node)
            and getattr(node.func, "attr", "") == "over"
        ):
            node.args = [call_of("plain", node, *node.args)]
        elif isinstance(node, ast.List | ast.Dict | ast.Set) and not _is_glue(node):
            # Anyone may come to hold a container that can change.
            if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                return call_of("plain", node, node)
        elif isinstance(node, ast.Assert) and node.msg:
            node.msg = call_of("plain", node.msg, node.msg)
        return node

    def _update(self, node: ast.AugAssign) -> ast.stmt:
        target = node.target
        if assignment := self.fused_update(node):
            if not self._stays_local(target):
                assignment.value = call_of("plain", node, assignment.value)
            return assignment
        self.visit_children(node)
        if not isinstance(target, ast.Subscript) and not is_constant(node.value):
            node.value = call_of("plain", node.value, node.value)
        return node
