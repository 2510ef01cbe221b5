"""What both the rewritten function and its compiled loops must agree on: numbers and names."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple, TypeAlias

from .._language.liveness import Liveness
from .._language.source import Definition
from .._language.syntax import inner_blocks, mentioned_names, read_names

LoopNode: TypeAlias = ast.For | ast.While

# What a loop's state has in place of a statement's number, when Python has no turn to finish.
DECLINED, FINISHED, BROKE, RETURNED = 0, -1, -2, -3

SCOPES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def in_own_scope(*roots: ast.AST) -> Iterator[ast.AST]:
    """The nodes and their descendants in the order of the source, but not inside other scopes."""
    for node in roots:
        yield node
        if not isinstance(node, SCOPES):
            yield from in_own_scope(*ast.iter_child_nodes(node))


def _targets(*roots: ast.AST) -> set[str]:
    names = (node for node in in_own_scope(*roots) if isinstance(node, ast.Name))
    return {node.id for node in names if not isinstance(node.ctx, ast.Load)}


class Span(NamedTuple):
    """The numbers of a statement and of the last one inside it. A `while`'s test has the second."""

    first: int
    last: int


class Variables(NamedTuple):
    """How a loop and its function pass variables to each other."""

    # Those that a turn may read before it assigns them, and the cells among the others.
    given: tuple[str, ...]
    cells: tuple[str, ...]
    assigned: tuple[str, ...]


class Structure:
    """The statements, calls and variables of one function."""

    def __init__(self, code: CodeType, definition: Definition) -> None:
        self.definition = definition
        self.body = definition.body
        nodes = list(in_own_scope(*self.body))
        self.spans: dict[ast.stmt, Span] = {}
        self._number(self.body, 0)
        self.calls = {node: i for i, node in enumerate(nodes) if isinstance(node, ast.Call)}
        self.loops = [node for node in nodes if isinstance(node, ast.For | ast.While)]
        self.declarations = [node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)]
        self.declared = {name for node in self.declarations for name in node.names}
        self.free = code.co_freevars
        self.cells = {*code.co_cellvars, *code.co_freevars}

        arguments = definition.node.args
        parameters = {node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)}
        # Since Python 3.12 the code also lists the variables of its comprehensions.
        inner = (node for node in ast.walk(definition.node) if isinstance(node, ast.comprehension))
        private = set().union(*(mentioned_names(node.target) for node in inner))
        private -= parameters | _targets(*self.body)
        self.locals = {*code.co_varnames, *code.co_cellvars} - private
        deleted = (node for node in nodes if isinstance(node, ast.Delete))
        caught = {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
        self.always_bound = parameters - caught - set().union(*map(mentioned_names, deleted))
        # Other code may read these at any time.
        self.shared = self.declared | self.cells
        # `super()` reads the first parameter.
        self.receiver = code.co_varnames[0] if "__class__" in self.free and code.co_argcount else ""
        if self.receiver:
            self.shared.add(self.receiver)

    def _number(self, block: list[ast.stmt], last: int) -> int:
        for node in block:
            first = last + 1
            last = first + isinstance(node, ast.While)
            for inner in inner_blocks(node):
                last = self._number(inner, last)
            self.spans[node] = Span(first, last)
        return last

    def live_before(self, node: ast.stmt) -> set[str]:
        return self.definition.liveness.before[node] | self.shared

    def live_after(self, node: ast.stmt) -> set[str]:
        return self.definition.liveness.after[node] | self.shared

    def live_between_turns(self, loop: LoopNode) -> set[str]:
        return self.definition.liveness.inherited[loop] | self.shared

    def assigned_in(self, *nodes: ast.AST) -> set[str]:
        return _targets(*nodes)

    def variables(self, loop: LoopNode) -> Variables:
        turn = [loop.target if isinstance(loop, ast.For) else loop.test, *loop.body]
        assigned = _targets(*turn)
        # A loop alone has no reads after it.
        read = Liveness([loop]).inherited[loop] & (assigned | set().union(*map(read_names, turn)))
        own = read & (self.locals | self.cells | assigned)
        cells = (own & self.cells) - assigned
        return Variables(*(tuple(sorted(names)) for names in (own - cells, cells, assigned)))

    def place(self, node: ast.stmt | ast.expr) -> str:
        return f"{self.definition.file}:{node.lineno}"
