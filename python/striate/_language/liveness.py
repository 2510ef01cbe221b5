"""Finds the names whose values must survive each branch and loop.

Only those go through variables. The rest keep the dtype, and the known bounds, of their last
assignment.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from .syntax import (
    FUNCTIONS,
    Directive,
    assigned_names,
    inner_blocks,
    is_endless,
    mentioned_names,
    own_nodes,
    read_names,
)


class Effects(NamedTuple):
    """What a branch or a loop does."""

    assigned: frozenset[str]
    # Those of the assigned names that may be read afterwards, or in the next iteration.
    carried: tuple[str, ...]
    returns: bool


class Liveness:
    """A backward pass over a function's body."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.effects: dict[ast.stmt, Effects] = {}
        # The effects of each loop together with its `else`.
        self.whole_effects: dict[ast.stmt, Effects] = {}
        # For each loop, the names that an iteration may take over from the one before.
        self.inherited: dict[ast.stmt, set[str]] = {}
        # For each directive, the names that may be read after it.
        self.live_at: dict[Directive, set[str]] = {}
        # The names that are live before and after each statement.
        self.before: dict[ast.stmt, set[str]] = {}
        self.after: dict[ast.stmt, set[str]] = {}
        # A nested function may be called at any time.
        nested = [node for node in own_nodes(body) if isinstance(node, FUNCTIONS)]
        self._captured = set().union(*map(read_names, nested))
        self._block(body, set(), (set(), set()))

    def _effects(self, nodes: Iterable[ast.AST], live: set[str]) -> Effects:
        assigned = assigned_names(nodes)
        returns = any(isinstance(node, ast.Return) for node in own_nodes(nodes))
        return Effects(
            frozenset(assigned), tuple(sorted(assigned & (live | self._captured))), returns
        )

    def _block(
        self, block: list[ast.stmt], live: set[str], loop: tuple[set[str], set[str]]
    ) -> set[str]:
        """The names that are live before a block, given those that are `live` after it.

        `loop` has the names that are live after a `break`, and after a `continue`.
        """
        for node in reversed(block):
            self.after[node] = live | self._captured
            if isinstance(node, ast.If):
                self.effects[node] = self._effects([node], live)
                arms = self._block(node.body, live, loop) | self._block(node.orelse, live, loop)
                live = arms | read_names(node.test)
            elif isinstance(node, ast.For | ast.While):
                live = self._loop(node, live, loop)
            elif isinstance(node, ast.Break | ast.Continue):
                live = loop[isinstance(node, ast.Continue)]
            elif isinstance(node, Directive):
                self.live_at.setdefault(node, set()).update(live, self._captured)
            elif isinstance(node, ast.Return):
                live = read_names(node)
            elif isinstance(node, ast.AugAssign):
                live = live | read_names(node) | assigned_names([node.target])
            elif isinstance(node, ast.Assign):
                live = (live - assigned_names(node.targets)) | read_names(node)
            elif isinstance(node, ast.AnnAssign) and node.value:
                live = (live - assigned_names([node.target])) | read_names(node)
            elif blocks := inner_blocks(node):
                live = self._protected(node, blocks, live | loop[0] | loop[1])
            else:
                live = live | (
                    mentioned_names(node) if isinstance(node, ast.Delete) else read_names(node)
                )
            self.before[node] = live | self._captured
        return live

    def _protected(self, node: ast.stmt, blocks: list[list[ast.stmt]], live: set[str]) -> set[str]:
        """A `try`, `with` or `match`. An exception may lead from anywhere in it to its end."""
        live = live | mentioned_names(node)
        outer = self._captured
        self._captured = outer | live
        for block in blocks:
            self._block(block, live, (live, live))
        self._captured = outer
        return live

    def _loop(
        self, node: ast.For | ast.While, after: set[str], outer: tuple[set[str], set[str]]
    ) -> set[str]:
        self.whole_effects[node] = self._effects([node], after)
        targets = assigned_names([node.target]) if isinstance(node, ast.For) else set()
        header = read_names(node.iter if isinstance(node, ast.For) else node.test)
        top = set() if is_endless(node) else self._block(node.orelse, after, outer)
        top = top | (read_names(node.target) if isinstance(node, ast.For) else header)
        while not (needed := self._block(node.body, top, (after, top)) - targets) <= top:
            top = top | needed
        repeated = [node.target if isinstance(node, ast.For) else node.test, *node.body]
        returns = self._effects([node], top).returns
        self.effects[node] = self._effects(repeated, top | after)._replace(returns=returns)
        self.inherited[node] = top | self._captured
        return top | header
