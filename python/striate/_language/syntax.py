"""Questions about syntax trees, and the two things that a generated tree may add to Python's.

Those are temporaries and directives. The parser makes neither.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .frame import Frame

FUNCTIONS = (ast.FunctionDef, ast.Lambda)


class Directive(ast.Pass):
    """A statement that runs its maker's code when it is traced. Analyses take it for a `pass`.

    `run` gets the frame and this node, and returns whether any path goes on. It may keep state in
    `Frame.directive_state`, and `Liveness.live_at` tells it which names may still be read.
    """

    def __init__(self, run: Callable[[Frame, Directive], bool]) -> None:
        self.run = run


def is_temporary(name: str) -> bool:
    """Whether the name was generated, and so means nothing to the user. Those begin with a dot."""
    return name.startswith(".")


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
    return names


def jumps_out(block: list[ast.stmt]) -> bool:
    """Whether no path reaches the end of the block."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return jumps_out(last.body) and jumps_out(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue | ast.Raise)


def has_jump(block: list[ast.stmt], kinds: tuple[type[ast.stmt], ...]) -> bool:
    """Whether the body of a loop has a `break` or `continue` of its own."""
    return any(
        isinstance(node, kinds)
        or (isinstance(node, ast.If) and has_jump(node.body, kinds))
        or (isinstance(node, ast.If | ast.For | ast.While) and has_jump(node.orelse, kinds))
        for node in block
    )


def own_nodes(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    """The nodes and their descendants, but not the insides of nested functions."""
    found = list(nodes)
    for node in found:
        if not isinstance(node, FUNCTIONS):
            found.extend(ast.iter_child_nodes(node))
    return found


def read_names(node: ast.AST) -> set[str]:
    names = (child for child in ast.walk(node) if isinstance(child, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def mentioned_names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def inner_blocks(node: ast.AST) -> list[list[ast.stmt]]:
    """The blocks of a compound statement, unless they are another scope."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return []
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    own = [getattr(node, field, None) for field in ("body", "orelse", "finalbody")]
    return [block for block in (*own, *(clause.body for clause in clauses)) if block]


def is_endless(loop: ast.For | ast.While) -> bool:
    """Whether it is a `while True`, which only a jump can leave."""
    test = getattr(loop, "test", None)
    return isinstance(test, ast.Constant) and bool(test.value)


def indexed_by(counter: str, block: list[ast.stmt]) -> list[str]:
    """Each `name` for which the block has `name[counter]`."""
    return [
        node.value.id
        for node in own_nodes(block)
        if isinstance(node, ast.Subscript)
        and isinstance(node.value, ast.Name)
        and getattr(node.slice, "id", None) == counter
    ]


def makes_none(body: list[ast.stmt]) -> bool:
    """Whether a function names None, or returns a value on only some of its paths."""
    nodes = own_nodes(body)
    if any(isinstance(node, ast.Constant) and node.value is None for node in nodes):
        return True
    valued = [node.value is not None for node in nodes if isinstance(node, ast.Return)]
    return any(valued) and not (all(valued) and jumps_out(body))
