"""Rebuilds `if`s and loops from the jumps of bytecode.

Blocks stay in the order of their addresses. A path that skips some of them records where it resumes
in a temporary, which costs nothing unless paths with different destinations meet.
"""

from __future__ import annotations

import ast
import collections
import dis
import inspect
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from ..syntax import assigned_names, is_temporary
from .directives import Block, forgetting
from .instructions import Stack, StackMachine

_DESTINATION = ".destination"
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_UNCONDITIONAL = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_EXITS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS")


class _Edge(NamedTuple):
    """A path that waits for the instruction `target` to be placed."""

    target: int
    stack: Stack


@dataclass
class _Loop:
    """A loop's first and last instructions, and the paths that leave it."""

    first: int
    last: int
    exits: list[_Edge] = field(default_factory=list)


def decompile(code: CodeType) -> ast.FunctionDef:
    """A tree that does what the code does. Raises SyntaxError for what kernels cannot contain."""
    machine = StackMachine(code, decompile)
    if code.co_exceptiontable or code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        machine.refuse("`try`, `with`, comprehensions and generators are")
    body = _Structurer(code, machine).function_body()
    return machine.at(ast.FunctionDef(code.co_name, _arguments(code), body, [], None), first=True)


def _arguments(code: CodeType) -> ast.arguments:
    names = (ast.arg(name) for name in code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keywords = [next(names) for _ in range(code.co_kwonlyargcount)]
    return ast.arguments(
        posonlyargs=positional[: code.co_posonlyargcount],
        args=positional[code.co_posonlyargcount :],
        kwonlyargs=keywords,
        vararg=next(names) if code.co_flags & inspect.CO_VARARGS else None,
        kwarg=next(names) if code.co_flags & inspect.CO_VARKEYWORDS else None,
        kw_defaults=[None] * len(keywords),
        defaults=[],
    )


class _Structurer:
    """Places a function's instructions, in order, in nested statements."""

    def __init__(self, code: CodeType, machine: StackMachine) -> None:
        self._machine = machine
        self._instructions: list[dis.Instruction] = []
        self._index_at: dict[int, int] = {}
        for instruction in dis.get_instructions(code):
            self._index_at[instruction.offset] = len(self._instructions)
            if instruction.opname != "EXTENDED_ARG":
                self._instructions.append(instruction)
        self._entries = collections.Counter([0])
        self._loop_ends: dict[int, int] = {}
        self._count_entries_and_loops()
        self._blocks: dict[int, Block] = collections.defaultdict(Block)
        self._cursor = 0
        self._loops: list[_Loop] = []

    def function_body(self) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        if self._run(self._edge(0, (), body), body):
            self._machine.refuse("this control flow is")
        return body

    def _successors(self, index: int) -> list[int]:
        instruction = self._instructions[index]
        ends = instruction.opname in (*_UNCONDITIONAL, *_EXITS)
        following = [] if ends or index + 1 == len(self._instructions) else [index + 1]
        jumps = [self._index_at[instruction.argval]] if instruction.opcode in _JUMPS else []
        return following + jumps

    def _count_entries_and_loops(self) -> None:
        """Counts the forward edges into each instruction, and finds where loops end."""
        for index, instruction in enumerate(self._instructions):
            if not self._entries[index]:
                continue
            for target in self._successors(index):
                if target > index:
                    self._entries[target] += 1
                else:
                    self._loop_ends[target] = max(index, self._loop_ends.get(target, 0))
            if instruction.opname == "FOR_ITER":
                self._loop_ends[index] = self._index_at[instruction.argval] - 1
        # A `while` that repeats its test at the bottom, and has a `continue`, is two loops.
        for first in sorted(self._loop_ends, reverse=True):
            last = self._loop_ends[first]
            inner = [end for start, end in self._loop_ends.items() if first <= start <= last]
            self._loop_ends[first] = max(inner)

    def _run(self, edges: list[_Edge], body: list[ast.stmt]) -> list[_Edge]:
        """Places the instructions that only these edges lead to. Gives the edges that remain."""
        while edges:
            while self._cursor < len(self._instructions) and not self._entries[self._cursor]:
                self._cursor += 1
            index = self._cursor
            arriving = [edge for edge in edges if edge.target == index]
            if not arriving or len(arriving) < self._entries[index]:
                break
            edges = [edge for edge in edges if edge.target != index]
            if edges:
                inner: list[ast.stmt] = []
                body.append(self._machine.when_equal(_DESTINATION, index, inner))
                edges += self._run(arriving, inner)
            else:
                body.append(self._machine.at(self._blocks[index].arrival()))
                place = self._loop if index in self._loop_ends else self._step
                edges = place(index, arriving[0].stack, body)
        return edges

    def _step(self, index: int, stack: Stack, body: list[ast.stmt]) -> list[_Edge]:
        """Places instructions up to the next jump or meeting of paths."""
        machine = self._machine
        while True:
            instruction = self._instructions[index]
            self._cursor = index + 1
            successors = self._successors(index)
            if len(successors) == 2:
                return self._branch(instruction, successors, stack, body)
            if instruction.opname not in _UNCONDITIONAL:
                stack = machine.execute(instruction, stack, body)
            if not successors:
                return []
            if successors != [index + 1] or self._starts_block(index + 1):
                return self._edge(successors[0], stack, body)
            index += 1

    def _starts_block(self, index: int) -> bool:
        leaves_loop = bool(self._loops) and index > self._loops[-1].last
        return self._entries[index] > 1 or index in self._loop_ends or leaves_loop

    def _branch(
        self, instruction: dis.Instruction, targets: list[int], stack: Stack, body: list[ast.stmt]
    ) -> list[_Edge]:
        node, near_stack, far_stack = self._machine.branch(instruction, stack)
        body.append(node)
        near = self._run(self._edge(targets[0], near_stack, node.body), node.body)
        if not near:
            return self._edge(targets[1], far_stack, body)
        return near + self._run(self._edge(targets[1], far_stack, node.orelse), node.orelse)

    def _edge(self, target: int, stack: Stack, body: list[ast.stmt]) -> list[_Edge]:
        stack = self._machine.spill(stack, target, body)
        body += self._depart(target)
        return self._leave([_Edge(target, stack)], body)

    def _depart(self, target: int) -> list[ast.stmt]:
        departure = self._machine.at(self._blocks[target].departure())
        return [self._machine.set(_DESTINATION, target), departure]

    def _leave(self, edges: list[_Edge], body: list[ast.stmt]) -> list[_Edge]:
        """Breaks out of the innermost loop for the edges that leave it, and gives the others."""
        if not self._loops:
            return edges
        loop = self._loops[-1]
        staying = [edge for edge in edges if loop.first <= edge.target <= loop.last]
        leaving = [edge for edge in edges if edge not in staying]
        loop.exits += leaving
        leave = self._machine.at(ast.Break())
        if leaving and not staying:
            body.append(leave)
        else:
            for target in sorted({edge.target for edge in leaving}):
                body.append(self._machine.when_equal(_DESTINATION, target, [leave]))
        return staying

    def _loop(self, index: int, stack: Stack, body: list[ast.stmt]) -> list[_Edge]:
        loop = _Loop(index, self._loop_ends[index])
        instruction = self._instructions[index]
        node: ast.For | ast.While
        if instruction.opname == "FOR_ITER":
            node, inner_stack, outer_stack = self._machine.iterate(instruction, stack)
            exhausted = self._index_at[instruction.argval]
            node.orelse += self._depart(exhausted)
            loop.exits.append(_Edge(exhausted, outer_stack))
            self._cursor = index + 1
            self._loops.append(loop)
            edges = self._edge(index + 1, inner_stack, node.body)
        else:
            node = self._machine.at(ast.While(self._machine.at(ast.Constant(True)), [], []))
            self._loops.append(loop)
            edges = self._step(index, stack, node.body)
        # What remains leads back to the top, which is where the end of the body goes.
        self._run(edges, node.body)
        node.body.append(self._machine.at(self._blocks[index].arrival()))
        if isinstance(node, ast.For):
            temporaries = frozenset(filter(is_temporary, assigned_names(node.body)))
            node.body.insert(0, self._machine.at(forgetting(temporaries)))
        self._loops.pop()
        body.append(node)
        return self._leave(loop.exits, body)
