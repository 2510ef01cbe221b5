"""The state of one traced call: its local names, its open loops, and the look-up of outer names."""

from __future__ import annotations

import ast
import contextlib
import enum
from collections.abc import Hashable, Iterator, MutableSequence
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from .. import _core
from .dependencies import ABSENT
from .joins import Join, Slot
from .numbers import narrowed
from .source import Definition
from .syntax import is_temporary
from .values import STATIC_NUMBERS, Narrowing, Trace, Unavailable, Value, like_tuple

_IMMUTABLE = (*STATIC_NUMBERS, str, tuple, range, np.dtype, np.finfo, np.iinfo, enum.Enum)


@dataclass
class Closure:
    """A function that is ready to be called. One defined in a kernel has a parent frame."""

    definition: Definition
    function: FunctionType
    defaults: dict[str, Value]
    annotations: dict[str, Value]
    parent: Frame | None = None


@dataclass
class Loop:
    """A loop whose body is being traced."""

    # A `break` must skip the loop's `else`, and any later copies of an unrolled body. If there are
    # such, `broke` is the tracer's variable that records a `break`, and `exits` holds the values at
    # each `break` until the loop is over.
    broke: int | None = None
    exits: Join | None = None
    # Joins the values at the start and the end of each iteration.
    join: Join = field(init=False)
    has_break: bool = False
    has_continue: bool = False


@dataclass
class Frame:
    """One call of a function, while it is traced."""

    trace: Trace
    closure: Closure
    names: dict[str, Value]
    # Joins the values that a helper returns. It is None for the kernel itself.
    result: Slot | None
    # Whether the call has been opened as a block in the tracer, as a conditional `return` requires.
    entered: bool = False
    returned: Value = None
    # The number of blocks that are open in this function.
    depth: int = 0
    loops: list[Loop] = field(default_factory=list)
    declared: dict[str, np.dtype[Any]] = field(default_factory=dict)
    # What the tree's `Directive`s keep during this call, under keys of their own.
    directive_state: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def is_users(self) -> bool:
        package = self.closure.function.__globals__.get("__package__") or ""
        return package.partition(".")[0] != "striate"

    def locate(self, node: ast.AST) -> None:
        """Points later errors at the node, if it is in the user's code rather than striate's."""
        if self.is_users:
            self.trace.tracer.locate(*self.closure.definition.location(node))

    def fail(self, node: ast.AST, message: str) -> NoReturn:
        self.locate(node)
        self.trace.fail(message)

    @contextlib.contextmanager
    def block(self, narrowing: Narrowing = ()) -> Iterator[None]:
        """The inside of a branch or a loop. Its assignments leave it only through a join."""
        names = self.names
        self.names = dict(names)
        self.depth += 1
        with self.trace.block(narrowing):
            yield
        self.depth -= 1
        self.names = names

    def replace(self, assigned: frozenset[str], values: dict[str, Value]) -> None:
        """Forgets the names that a block assigns, but for those that are given new values."""
        self.names = {k: v for k, v in self.names.items() if k not in assigned} | values

    def knows(self, name: str) -> bool:
        function, parent = self.closure.function, self.closure.parent
        scopes = (self.names, function.__code__.co_freevars, function.__globals__)
        return any(name in scope for scope in scopes) or bool(parent and parent.knows(name))

    def lookup(self, name: str) -> Value:
        if name in self.names:
            return narrowed(self.trace, available(self.trace, self.names[name], name))
        if name in self.closure.definition.locals:
            self.trace.fail(f"'{name}' has no value here: assign it first, and before any loop")
        if self.closure.parent:
            return self.closure.parent.lookup(name)
        value = self._outer(name)
        if self.trace.dialect:
            value = self.trace.dialect.outer((self.closure.function, name), value)
        return adopt(self.trace, value, name)

    def _outer(self, name: str) -> Value:
        function: Any = self.closure.function
        watch = self.trace.dependencies.watch
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            value = self.trace.fold(getattr, cell, "cell_contents")
            watch(cell, None, value)
            return value
        for namespace in (function.__globals__, function.__builtins__):
            value = namespace.get(name, ABSENT)
            watch(namespace, name, value)
            if value is not ABSENT:
                return value
        self.trace.fail(f"name '{name}' is not defined")


def available(trace: Trace, value: Value, name: str | None = None) -> Value:
    """Refuses a value that could not be merged."""
    if isinstance(value, Unavailable):
        subject = "this value" if name is None or is_temporary(name) else f"'{name}'"
        trace.fail(f"{subject} {value.reason}")
    if isinstance(value, tuple):
        for element in value:
            available(trace, element, name)
    return value


def adopt(trace: Trace, value: Value, name: str) -> Value:
    """Makes a static value of an object from outside the kernel. A list becomes a tuple."""
    if trace.dialect:
        value = trace.dialect.adopt(trace, value, name)
    is_array = isinstance(value, np.ndarray | _core.ndarray | _core.Memory | memoryview)
    if is_array and trace.capture:
        return trace.capture(value, name)
    if is_array or (isinstance(value, MutableSequence) and not isinstance(value, list)):
        trace.fail(f"'{name}' is an array from outside the kernel: pass it as an argument")
    if isinstance(value, list | dict | set):
        trace.dependencies.snapshot(lambda: value)
    if isinstance(value, dict):
        return {key: adopt(trace, element, name) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return like_tuple(value, [adopt(trace, element, name) for element in value])
    return value


def static_attribute(trace: Trace, owner: Value, name: str) -> Value:
    value = trace.fold(getattr, owner, name)
    if trace.dialect and not isinstance(owner, _IMMUTABLE):
        value = trace.dialect.outer((id(owner), name), (owner, value))[1]
    elif isinstance(owner, ModuleType) and name in vars(owner):
        trace.dependencies.watch(vars(owner), name, value)
    elif not isinstance(owner, _IMMUTABLE):
        # A property or a method gives a new object each time, so it cannot be watched by identity.
        if getattr(owner, name) is value:
            trace.dependencies.watch(owner, name, value)
        elif isinstance(value, np.ndarray | _core.ndarray):
            trace.fail(f"'{name}' is a new array each time that it is read: pass it as an argument")
        else:
            trace.dependencies.snapshot(lambda: getattr(owner, name))
    return adopt(trace, value, name)
