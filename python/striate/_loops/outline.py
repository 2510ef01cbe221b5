"""The rewritten form of a function, which is made once for its code."""

from __future__ import annotations
import __future__

import ast
import builtins
import weakref
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .. import _core
from .._language.source import definition_of
from .._language.syntax import mentioned_names
from .libraries import is_users
from .loop import Loop
from .resuming import sequence
from .rewriting import Rewriter
from .structure import Structure

# A function that names one of these may look at any of its variables.
_INTROSPECTION = {"locals", "vars", "eval", "exec", "dir", "breakpoint"}


class Outline:
    """A function's loops, and its code with them offered to the compiler."""

    def __init__(self, function: FunctionType, structure: Structure) -> None:
        self.structure = structure
        self.loops = {node: Loop(self, node) for node in structure.loops}
        self._flags = function.__code__.co_flags & __future__.annotations.compiler_flag
        self._names = (function.__code__.co_name, function.__code__.co_qualname)
        support = {
            "ENTER": _core.ENTER,
            "ABSENT": _core.ABSENT,
            "callee": callee,
            "sequence": sequence,
        }
        support |= {f"loop{structure.spans[node].first}": loop for node, loop in self.loops.items()}
        self._cells = {f"_jit_{name}": CellType(value) for name, value in support.items()}
        self._calls_loops = {
            node.func for node in structure.calls if _may_reach_loop(function, structure, node.func)
        }
        self._codes: dict[bool, CodeType] = {}
        self.changes = bool(self.loops or self._calls_loops)

    def code(self, *, resumed: bool) -> CodeType:
        if resumed not in self._codes:
            structure = self.structure
            own = Rewriter(structure, self._calls_loops).function(resumed=resumed)
            module = ast.parse(f"def outer({', '.join((*structure.free, *self._cells))}): pass")
            outer: Any = module.body[0]
            # So the classes and functions that it defines get the names that they had.
            name, own.name = self._names
            outer.body = [ast.copy_location(ast.Global([own.name]), outer), own]
            if own.name in structure.free:
                del outer.body[0]
            compiled = compile(
                module, structure.definition.file, "exec", self._flags, dont_inherit=True
            )
            self._codes[resumed] = _last_code(_last_code(compiled)).replace(
                co_name=name, co_qualname=own.name
            )
        return self._codes[resumed]

    def bind(self, function: FunctionType, *, resumed: bool = False) -> FunctionType:
        """The rewritten function, with the globals, cells and defaults that this one has now."""
        code = self.code(resumed=resumed)
        cells = self._cells
        if function.__closure__:
            cells = cells | dict(zip(self.structure.free, function.__closure__, strict=True))
        closure = tuple(map(cells.__getitem__, code.co_freevars))
        result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
        result.__kwdefaults__ = function.__kwdefaults__
        return result


def _last_code(code: CodeType) -> CodeType:
    return [each for each in code.co_consts if isinstance(each, CodeType)][-1]


def _may_reach_loop(function: FunctionType, structure: Structure, called: ast.expr) -> bool:
    """A guess from the names as they are now. If it is wrong, some loops only stay slow."""
    root = called
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name) or root.id in structure.locals | structure.cells:
        return getattr(called, "attr", "") not in _COMMON_METHODS
    if root is called and root.id == function.__name__:
        return bool(structure.loops)
    known = function.__globals__.get(root.id, vars(builtins).get(root.id, _core.ABSENT))
    if isinstance(known, FunctionType) and root is called:
        outline = outline_of(known) if is_users(known) else ""
        return isinstance(outline, Outline) and outline.changes
    return known is _core.ABSENT or (
        is_users(known) if isinstance(known, ModuleType) else root is not called
    )


_COMMON_METHODS = {*dir(list), *dir(dict), *dir(set), *dir(str), *dir(_core.ndarray)} - {
    "update",
    "get",
    "add",
}

# By the id of the code: its outline, or why it has none.
_outlines: dict[int, Outline | str] = {}


def outline_of(function: FunctionType) -> Outline | str:
    """The function's outline, or why it has none."""
    code = function.__code__
    key = id(code)
    if key not in _outlines:
        weakref.finalize(code, _outlines.pop, key, None).atexit = False
        _outlines[key] = _new_outline(function)
    return _outlines[key]


def _new_outline(function: FunctionType) -> Outline | str:
    try:
        definition = definition_of(function)
        if not definition.lines:
            return "its source cannot be found"
        if used := mentioned_names(definition.node) & _INTROSPECTION - set(
            function.__code__.co_varnames
        ):
            return f"it uses {min(used)}(), which may read any variable"
        # Functions that call each other see this meanwhile.
        _outlines[id(function.__code__)] = "it is being read"
        outline = Outline(function, Structure(function.__code__, definition))
        if outline.changes:
            outline.code(resumed=False)
    except (SyntaxError, RecursionError):
        return "its source cannot be read"
    return outline


def callee_of(function: FunctionType) -> FunctionType:
    """The rewritten function, or the function itself if nothing in it can be compiled."""
    outline = outline_of(function)
    return outline.bind(function) if isinstance(outline, Outline) and outline.changes else function


def callee(function: Any) -> Any:
    """What a jit function calls in place of this one."""
    kind = type(function)
    if kind is MethodType:
        own = callee(function.__func__)
        return function if own is function.__func__ else MethodType(own, function.__self__)
    return callee_of(function) if kind is FunctionType and is_users(function) else function
