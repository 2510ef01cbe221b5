"""Runs a script's hot loop as compiled code, on the variables of the frame that is running it."""

from __future__ import annotations

import ast
import pickle
from collections.abc import Callable
from types import CellType, FrameType, FunctionType
from typing import Any

from .. import _core
from .._core import accelerate as core
from .._language.source import Definition
from .._language.syntax import mentioned_names
from .._loops.outline import Outline, outline_of
from .._loops.resuming import sequence
from .._loops.structure import BROKE, FINISHED, RETURNED, LoopNode, Structure
from ._marks import plain_code
from ._sites import NEVER, Site

# Compiled code is given up when it has declined, or stopped early, this often in a row.
_MOST_FAILURES = 8
# It has stopped early if Python would have taken less than this for the same turns.
_SHORT_STAY = 50_000


def _call(function: Callable[..., Any], arguments: list[Any]) -> Any:
    return function(*arguments)


def rest_of(head: tuple[Any, ...], position: int) -> Any:
    """The items of a `for` from this position."""
    parts = core.plain(head)
    items = sequence(parts[0])(*parts[1:]) if parts[1:] else parts[0]
    return items[position:] if position else items


def _module_outline(frame: FrameType, loop: ast.stmt) -> tuple[FunctionType, Outline]:
    """A function that has only the loop, and whose variables are all global."""
    module = ast.parse("def loop(): pass")
    node: Any = ast.copy_location(module.body[0], loop)
    names = sorted(mentioned_names(loop))
    node.body = [ast.copy_location(ast.Global(names) if names else ast.Pass(), loop), loop]
    file = frame.f_code.co_filename
    made = compile(module, file, "exec", dont_inherit=True).co_consts[0]
    code = made.replace(co_name="<module>", co_qualname="<module>")
    node.name = code.co_name
    function = FunctionType(code, frame.f_globals)
    return function, Outline(function, Structure(code, Definition(node, file, [])))


def _function_outline(frame: FrameType) -> tuple[FunctionType, Outline | str]:
    code = plain_code(frame.f_code)
    cells = tuple(CellType() for _ in code.co_freevars)
    function = FunctionType(code, frame.f_globals, None, None, cells)
    return function, outline_of(function)


class Hot:
    """What a site needs to run its loop."""

    def __init__(self, function: FunctionType, outline: Outline, node: LoopNode) -> None:
        self.function = function
        self.outline = outline
        self.node = node
        self.loop = outline.loops[node]
        self.structure = structure = outline.structure
        self.given, self.cells, self.assigned = structure.variables(node)
        self.globals = structure.declared - structure.cells
        self.is_in_module = function.__code__.co_name == "<module>"
        # Compiled code reads the globals of the frame that enters it.
        self.call = FunctionType(_call.__code__, function.__globals__)
        self.failures = 0

    def read(self, frame: FrameType, names: Any) -> dict[str, Any]:
        variables = frame.f_locals
        found = ((name, frame.f_globals if name in self.globals else variables) for name in names)
        values = {name: place[name] for name, place in found if name in place}
        self.write(frame, {})
        return values

    def write(self, frame: FrameType, values: dict[str, Any]) -> None:
        core.claim_values(values)
        for name in self.globals & values.keys():
            frame.f_globals[name] = values.pop(name)
        if not self.is_in_module:
            core.assign(frame, values)

    def enter(self, frame: FrameType, turns: _core.Turns, closure: dict[str, CellType]) -> Any:
        """Runs compiled code, and gives the first two items of its state, or None."""
        values = self.read(frame, self.given)
        arguments = [values.pop(name, _core.ABSENT) for name in self.given]
        if self.cells:
            arguments.append(_holder(tuple(closure[name] for name in self.cells)))
        state = self.call(turns.run, arguments)
        if state is None:
            return None
        how, detail, *results = state
        pairs = zip(self.assigned, results, strict=True)
        values = {name: value for name, value in pairs if value is not _core.ABSENT}
        del state, results, pairs, arguments
        self.write(frame, values)
        return how, detail

    def finish_turn(
        self, frame: FrameType, at: int, resume: Any, closure: dict[str, CellType]
    ) -> tuple[int, Any]:
        """Goes on from the statement that compiled code has left to Python."""
        function, names = self.outline.turn_finisher(self.function, self.node, closure)
        values = self.read(frame, names)
        try:
            result = core.leaving_jit(function)(values, at, resume)
        finally:
            how = values.get("_jit_how", RETURNED)
            values = {name: values[name] for name in names if name in values}
            self.write(frame, values)
        return how, result


def _holder(cells: tuple[CellType, ...]) -> FunctionType:
    """A function with this closure."""
    code = _call.__code__.replace(co_freevars=tuple(f"cell{i}" for i in range(len(cells))))
    return FunctionType(code, {}, None, None, cells)


def _prepare(site: Site, frame: FrameType) -> None:
    if site.tree and frame.f_locals is not frame.f_globals:
        return
    function, outline = (
        _module_outline(frame, pickle.loads(site.tree)) if site.tree else _function_outline(frame)
    )
    if isinstance(outline, str):
        site.tell(frame, outline)
        return
    for node in outline.loops:
        if (node.lineno, node.col_offset) == site.place[:2]:
            site.hot = Hot(function, outline, node)


def _fail(site: Site) -> None:
    site.hot.failures += 1
    site.pause = 4**site.hot.failures
    if site.hot.failures == _MOST_FAILURES:
        site.due = NEVER


def offer(
    site: Site, frame: FrameType, position: int, cells: FunctionType | None, head: tuple[Any, ...]
) -> int | tuple[Any, ...]:
    """See `Site.run`. Its tuple has one item after a `break`, and two after a `return`."""
    if site.hot is None:
        _prepare(site, frame)
    # The same code may be run again with other globals.
    if site.hot is None or site.hot.function.__globals__ is not frame.f_globals:
        site.due = NEVER
        return 0
    hot: Hot = site.hot
    # A debugger must see every line.
    if core.watches_float_errors() or frame.f_trace is not None:
        site.pause = 1024
        return 0
    closure = (
        dict(zip(cells.__code__.co_freevars, cells.__closure__ or (), strict=True)) if cells else {}
    )
    turns = hot.loop.over(rest_of(head, position)) if head else hot.loop.endless()
    state = hot.enter(frame, turns, closure)
    if state is None:
        _fail(site)
        return 0
    how, detail = state
    done = 0
    if how > 0:
        resume = detail
        done = resume.done
        resume.begin(turns)
        if done * site.spent < _SHORT_STAY * site.turns:
            _fail(site)
        else:
            hot.failures = 0
        # A `while` whose test is left to Python has begun no turn.
        if not head and how <= hot.structure.spans[hot.node].first + 1:
            site.pause += 1
            return int(done)
        how, detail = hot.finish_turn(frame, how, resume, closure)
        if how == FINISHED:
            return int(done + 1)
    else:
        hot.failures = 0
    return () if how == FINISHED else (None,) if how == BROKE else (None, detail)
