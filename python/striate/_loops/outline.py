"""The rewritten form of a function, which is made once for its code."""

from __future__ import annotations
import __future__

import ast
import builtins
import warnings
import weakref
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .. import _core
from .._language.source import definition_of
from .._language.syntax import mentioned_names
from ..accelerate._jit import JitFunction, may_gain
from ..accelerate._linking import link_jit
from ..accelerate._marks import plain_code
from ..accelerate._setup import prepare
from .libraries import is_users
from .loop import Loop
from .resuming import sequence
from .rewriting import Rewriter
from .structure import LoopNode, Structure

# A function that names one of these may look at any of its variables.
_INTROSPECTION = {"locals", "vars", "eval", "exec", "dir", "breakpoint"}


class Outline:
    """A function's loops, and its code with them offered to the compiler."""

    def __init__(self, function: FunctionType, structure: Structure) -> None:
        self.structure = structure
        self.loops = {node: Loop(self, node) for node in structure.loops}
        self._flags = function.__code__.co_flags & __future__.annotations.compiler_flag
        self._names = (function.__code__.co_name, function.__code__.co_qualname)
        self._codes: dict[bool | LoopNode, CodeType] = {}
        self._changes: bool | None = None

    def changes(self, function: FunctionType) -> bool:
        """Whether rewriting would change it. That takes a costly look at its callees."""
        if self._changes is None:
            structure = self.structure
            # The names that stand for modules tell NumPy's functions from others.
            self._modules = {
                name: value
                for name in mentioned_names(structure.definition.node)
                if isinstance(value := function.__globals__.get(name), ModuleType)
            }
            self._fuses = may_gain(structure, self._modules)
            support = {
                "ENTER": _core.ENTER,
                "ABSENT": _core.ABSENT,
                "callee": callee if self._fuses else _sealed_callee,
                "locals": locals,
                "sequence": sequence,
            }
            support |= {f"loop{structure.spans[at].first}": x for at, x in self.loops.items()}
            self._cells = {f"_jit_{name}": CellType(value) for name, value in support.items()}
            self._calls_loops: set[ast.expr] = set()
            # Functions that call each other see this meanwhile.
            self._changes = bool(self.loops or self._fuses)
            called = (node.func for node in structure.calls)
            self._calls_loops = {x for x in called if _may_reach_loop(function, structure, x)}
            self._changes |= bool(self._calls_loops)
        return self._changes

    def _compile(self, own: ast.FunctionDef, free: Iterable[str]) -> CodeType:
        structure = self.structure
        if self._fuses:
            prepare()
            JitFunction(structure, self._modules).rewrite(own)
        module = ast.parse(f"def outer({', '.join((*free, *self._cells))}): pass")
        outer: Any = module.body[0]
        # So the classes and functions that it defines get the names that they had.
        name, own.name = self._names
        outer.body = [ast.copy_location(ast.Global([own.name]), outer), own]
        if own.name in free:
            del outer.body[0]
        with warnings.catch_warnings(action="ignore"):
            compiled = compile(
                module, structure.definition.file, "exec", self._flags, dont_inherit=True
            )
        code = _last_code(_last_code(compiled)).replace(co_name=name, co_qualname=own.name)
        return link_jit(code) if self._fuses else code

    def code(self, *, resumed: bool) -> CodeType:
        if resumed not in self._codes:
            own = Rewriter(self.structure, self._calls_loops).function(resumed=resumed)
            self._codes[resumed] = self._compile(own, self.structure.free)
        return self._codes[resumed]

    def turn_finisher(
        self, function: FunctionType, loop: LoopNode, cells: dict[str, CellType]
    ) -> tuple[FunctionType, list[str]]:
        """See `Rewriter.turn`. Also gives the variables that the function takes."""
        self.changes(function)
        variables = sorted(mentioned_names(loop) & self.structure.locals - cells.keys())
        if loop not in self._codes:
            own = Rewriter(self.structure, self._calls_loops).turn(loop, variables, [*cells])
            self._codes[loop] = self._compile(own, cells)
        code = self._codes[loop]
        closure = tuple(map((self._cells | cells).__getitem__, code.co_freevars))
        return FunctionType(code, function.__globals__, None, None, closure), variables

    def bind(self, function: FunctionType, *, resumed: bool = False) -> FunctionType:
        """The rewritten function, with the globals, cells and defaults that this one has now."""
        self.changes(function)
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
        return isinstance(outline, Outline) and outline.changes(known)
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
    code = plain_code(function.__code__)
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
        return Outline(function, Structure(plain_code(function.__code__), definition))
    except (SyntaxError, RecursionError):
        return "its source cannot be read"


def callee_of(function: FunctionType) -> FunctionType:
    """The rewritten function, or the function itself if nothing in it can be compiled."""
    outline = outline_of(function)
    if isinstance(outline, Outline) and outline.changes(function):
        try:
            return outline.bind(function)
        except (SyntaxError, RecursionError):
            _outlines[id(plain_code(function.__code__))] = "its source cannot be read"
    return function


def callee(function: Any) -> Any:
    """What a jit function calls in place of this one."""
    kind = type(function)
    if kind is MethodType:
        own = callee(function.__func__)
        return function if own is function.__func__ else MethodType(own, function.__self__)
    return callee_of(function) if kind is FunctionType and is_users(function) else function


def _sealed_callee(function: Any) -> Any:
    """As `callee`, for a caller that must not meet large arrays."""
    own = callee(function)
    return own if own is function else _core.accelerate.leaving_jit(own)
