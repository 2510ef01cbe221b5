"""Rewrites the calls and array expressions of the user's code, so that they pass through proxies.

Each rewritten place costs some 20 ns, so those that the source shows to be harmless are left alone.

Work on NumPy's own large arrays is lazy only while no other code can run. An expression that is
rewritten with `lends` may leave such work open. What evaluates next must then be *quiet*: it runs
nothing, or finishes that work first.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from ._linking import PREFIX
from ._names import Names

# Which argument of these random functions is the size.
_SIZE_PLACES = {"normal": 3, "random": 1, "random_sample": 1, "standard_normal": 1, "uniform": 3}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Mod: "mod",
    ast.FloorDiv: "floordiv",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
_PLAIN_ATTRIBUTES = {"T", "dtype", "imag", "ndim", "real", "shape", "size"}
_LEAVES = (ast.Name, ast.Constant, ast.expr_context, ast.operator, ast.cmpop, ast.pattern)
_UNVISITED = {"annotation", "returns", "type_params", "ctx", "op", "ops"}


def call_of(name: str, place: Any, *arguments: ast.expr) -> ast.Call:
    """A call of one of `_linking`'s hooks, at the place of another node."""
    return ast.copy_location(ast.Call(placeholder(name, place), list(arguments), []), place)


def placeholder(name: str, place: Any) -> ast.Constant:
    return ast.copy_location(ast.Constant(PREFIX + name), place)


def operation(node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    """The name and the operands of an operator that arrays have."""
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)], [node.left, node.right]
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)], [node.operand]
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _OPERATORS:
        return _OPERATORS[type(node.ops[0])], [node.left, node.comparators[0]]
    return None


def is_constant(node: ast.AST) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(is_constant, node.elts))
    parts = operation(node)
    return all(map(is_constant, parts[1])) if parts else isinstance(node, ast.Constant)


def entries_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def has_slice(node: ast.Subscript) -> bool:
    return any(
        isinstance(each, ast.Slice)
        or (isinstance(each, ast.Constant) and each.value in (None, ...))
        or getattr(each, "attr", "") == "newaxis"
        for each in entries_of(node)
    )


def _place_at_name(node: ast.Call, func: ast.expr) -> None:
    """Python places the call of a method on the line of the method's name."""
    if isinstance(func, ast.Attribute) and func.end_lineno not in (None, node.lineno):
        node.lineno = func.end_lineno or 0
        node.col_offset = max((func.end_col_offset or 0) - len(func.attr), 0)


def _drawing_hook(node: ast.Call, name: str) -> str:
    """For a call in `np.random` that `_draws` may make. A draw of one number needs none."""
    if name in ("rand", "randn"):
        return "draw_by_extents" if node.args else ""
    if name not in _SIZE_PLACES:
        return ""
    keywords = [keyword.arg for keyword in node.keywords]
    ends_with_size = keywords[-1] == "size" if keywords else len(node.args) == _SIZE_PLACES[name]
    return "draw_by_size" if ends_with_size else ""


class Expressions:
    """What scripts and jit functions have in common. It changes the tree in place."""

    # The start of the names of the hooks that differ between them.
    prefix = ""

    def __init__(self, names: Names) -> None:
        self.names = names
        # The names so far that have been given a view, and those given any array.
        self.views: set[str] = set()
        self.arrays: set[str] = set()

    def leaves_call(self, node: ast.Call) -> bool:
        raise NotImplementedError

    def claims_result(self, node: ast.Call) -> bool:
        """Whether a call that has no proxy may give a new large array of NumPy's."""
        return False

    def guards_subscript(self, node: ast.Subscript) -> bool:
        raise NotImplementedError

    def may_be_numpys(self, node: ast.expr) -> bool:
        """Whether the expression is likely to give an array that a proxy would not have claimed."""
        if parts := operation(node):
            return any(map(self.may_be_numpys, parts[1]))
        if isinstance(node, ast.Call):
            return getattr(node.func, "attr", "") in ("reshape", "transpose")
        if isinstance(node, ast.Subscript):
            return has_slice(node)
        return getattr(node, "attr", "") == "T" or getattr(node, "id", "") in self.views

    def looks_like_array(self, node: ast.expr) -> bool:
        if parts := operation(node):
            return any(map(self.looks_like_array, parts[1]))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return self.names.is_numpys(node.func) or self.looks_like_array(node.func.value)
        if isinstance(node, ast.Subscript):
            return has_slice(node) or any(map(self.looks_like_array, entries_of(node)))
        return getattr(node, "id", "") in self.arrays or self.may_be_numpys(node)

    def note_assignment(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple):
            is_paired = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
            for i, each in enumerate(target.elts):
                self.note_assignment(each, value.elts[i] if is_paired else value)  # type: ignore[attr-defined]
        elif isinstance(target, ast.Name) and self.looks_like_array(value):
            self.arrays.add(target.id)
            if not operation(value) and self.may_be_numpys(value):
                self.views.add(target.id)

    def is_quiet(self, node: ast.AST | None) -> bool:
        if node is None or isinstance(node, ast.Name | ast.Constant):
            return True
        if isinstance(node, ast.Attribute):
            is_plain = node.attr in _PLAIN_ATTRIBUTES or self.names.is_numpys(node)
            return is_plain and self.is_quiet(node.value)
        if isinstance(node, ast.Call):
            called = node.func.value if isinstance(node.func, ast.Attribute) else node.func
            parts = (*node.args, *(keyword.value for keyword in node.keywords))
            return (
                (self.names.gives_number(node) or not self.leaves_call(node))
                and self.is_quiet(called)
                and all(map(self.is_quiet, parts))
            )
        is_simple = operation(node) or isinstance(node, ast.Subscript | ast.Slice | ast.Tuple)
        inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return bool(is_simple) and all(map(self.is_quiet, inner))

    def can_lend(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Call):
            return self.names.is_numpys(node.func) and not self.leaves_call(node)
        return bool(operation(node)) and not is_constant(node) and self.may_be_numpys(node)

    def visit(self, node: Any, lends: bool = False) -> Any:
        if isinstance(node, _LEAVES):
            return node
        if isinstance(node, ast.Call):
            return self._call(node, lends)
        if (parts := operation(node)) and self.can_lend(node):
            name = f"{'lending ' * lends}__{parts[0]}__"
            return call_of(name, node, *self._in_order(parts[1], True))
        if isinstance(node, ast.Subscript):
            return self.subscript(node, self.guards_subscript(node))
        self.visit_children(node)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            if node.attr == "__class__":
                node.value = call_of("typed", node.value, node.value)
            elif node.attr == "base":
                return call_of("identified", node, node)
        elif isinstance(node, ast.Match) and ast.MatchClass in map(type, ast.walk(node)):
            node.subject = call_of("plain", node.subject, node.subject)
        return node

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self.visit(each) for each in statements]

    def visit_children(self, node: ast.AST) -> None:
        for field in node._fields:
            value = getattr(node, field, None) if field not in _UNVISITED else None
            if isinstance(value, ast.AST):
                setattr(node, field, self.visit(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self.block(value))
            elif isinstance(value, list):
                value[:] = [self.visit(x) if isinstance(x, ast.AST) else x for x in value]

    def subscript(self, node: ast.Subscript, guarded: bool) -> ast.Subscript:
        self.visit_children(node)
        if guarded:
            node.value = call_of(f"{self.prefix}subscripted", node.value, node.value)
        return node

    def fused_update(self, node: ast.AugAssign) -> ast.Assign | None:
        """Rewrites `x += expression`, so that the expression's last kernel does the store."""
        target = node.target
        load = ast.copy_location(ast.Name(getattr(target, "id", ""), ast.Load()), target)
        whole = ast.BinOp(load, node.op, node.value)
        if not (isinstance(target, ast.Name) and self.may_be_numpys(whole)):
            return None
        name = f"__i{_OPERATORS[type(node.op)]}__"
        value = call_of(name, node, load, self.visit(node.value, True))
        return ast.copy_location(ast.Assign([target], value), node)

    def fused_store(self, node: ast.stmt) -> bool:
        """Rewrites `x[a:b] = expression`, so that the expression's last kernel does the store."""
        target = node.targets[0] if isinstance(node, ast.Assign) and not node.targets[1:] else None
        if not (isinstance(node, ast.Assign) and isinstance(target, ast.Subscript)):
            return False
        if not (has_slice(target) and self.can_lend(node.value) and self.is_quiet(target)):
            return False
        node.value = self.visit(node.value, True)
        node.targets = [self.subscript(target, True)]
        return True

    def _in_order(self, nodes: Sequence[ast.expr], lend: bool) -> list[ast.expr]:
        """The operands of something that finishes their work, or that may leave it open too."""
        lends = [
            lend and self.can_lend(node) and all(map(self.is_quiet, nodes[i + 1 :]))
            for i, node in enumerate(nodes)
        ]
        return list(map(self.visit, nodes, lends))

    def _call(self, node: ast.Call, lends: bool) -> ast.expr:
        func = node.func
        is_numpys, leaves = self.names.is_numpys(func), self.leaves_call(node)
        claims = leaves and self.claims_result(node)
        asks_type = {"isinstance": 2, "type": 1}.get(self.names.built_in(func)) == len(node.args)
        values = [*node.args, *(keyword.value for keyword in node.keywords)]
        values = self._in_order(values, is_numpys and not leaves)
        node.args = values[: len(node.args)]
        for keyword, value in zip(node.keywords, values[len(node.args) :], strict=True):
            keyword.value = value
        if asks_type and not isinstance(node.args[0], ast.Starred):
            node.args[0] = call_of("typed", node.args[0], node.args[0])
        node.func = self.visit(func)
        if leaves:
            if hook := is_numpys and _drawing_hook(node, getattr(func, "attr", "")):
                node.func = call_of(hook, func, node.func)
                _place_at_name(node, func)
            return call_of("claimed", node, node) if claims else node
        node.func = call_of(f"{self.prefix}{'lending_' * lends}callee", func, node.func)
        _place_at_name(node, func)
        return node
