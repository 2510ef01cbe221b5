"""The state of a trace, and of each function that is being inlined in it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import _core
from .attributes import Attributes
from .exits import State
from .inputs import Inputs
from .joins import Form, Meeting
from .notes import Notes
from .values import (
    ABSENT,
    Compound,
    Either,
    Input,
    Number,
    Route,
    Tensor,
    Unsupported,
    Value,
    describe,
)

if TYPE_CHECKING:
    from .loop import Loop
    from .outline import Outline


class Tracing:
    """The values of a tracer, in a loop or in a kernel."""

    def __init__(self, tracer: _core.LoopTracer) -> None:
        self.tracer = tracer
        self.inputs = Inputs(tracer)

    def number(self, value: Value) -> Number:
        value = self.resolved(value)
        if isinstance(value, Tensor) and value.ndim == 0:
            value = self.tracer.get_item(value, [])
        if not isinstance(value, Number):
            raise Unsupported(f"it needs a number, and has {describe(value)}")
        return value

    def integer(self, value: Value) -> int:
        """One that must be known while tracing."""
        number = self.tracer.to_index(self.number(value))
        if number.known is None:
            raise Unsupported("it needs an integer that is a constant")
        return number.known

    def operate(self, name: str, *operands: Value) -> Any:
        """Python's operator, by the name of its ufunc. The operands may be constants."""
        values = [self.tracer.constant(x) if isinstance(x, int | float) else x for x in operands]
        return self.tracer.apply(name, values, True)

    def has_code(self, either: Either, code: int) -> Number:
        has: Number = self.operate("equal", either.tag, code)
        return has

    def resolved(self, value: Value) -> Value:
        """The choice that it is likely to be. The region exits where it is another."""
        if isinstance(value, Either):
            choices = value.choices
            code = max(
                reversed(choices),
                key=lambda each: (choices[each] is not ABSENT, choices[each] is not None),
            )
            self.tracer.require(self.has_code(value, code))
            value = choices[code]
        if value is ABSENT:
            raise Unsupported("it reads a variable that has no value")
        return value

    def kept(self, value: Value) -> Value:
        """The value as a name may have it: with its arrays in memory."""
        if isinstance(value, Compound):
            return Compound(value.kind, tuple(map(self.kept, value.items)))
        return (
            self.tracer.stored(value)
            if isinstance(value, Tensor) and not value.is_stored
            else value
        )


@dataclass
class Learnt:
    """What a trace of a region needs from its start, and finds out only on its way."""

    attributes: list[tuple[Route, str]] = field(default_factory=list)
    # The checkpoints after which random numbers are drawn.
    drawing: list[Hashable] = field(default_factory=list)
    # The lists that it changes, and those whose length it does. None is any inside another.
    changed: list[Route | None] = field(default_factory=list)
    resized: list[Route | None] = field(default_factory=list)
    stored_types: dict[Route, list[Any]] = field(default_factory=dict)
    # Whether it can use Python's objects as it runs, which it cannot on a device.
    has_objects: bool = True


class Trace(Tracing):
    """What the frames of one trace share."""

    def __init__(self, tracer: _core.LoopTracer, loop: Loop, learnt: Learnt) -> None:
        super().__init__(tracer)
        self.learnt = learnt
        self.inputs.changed = list(learnt.changed)
        self.notes = Notes(loop)
        # A code for each kind of value that a join has carried.
        self.codes: dict[Hashable, int] = {}
        # These are learnt by tracing again: what loops carry, and which calls have effects.
        self.forms: dict[Hashable, dict[str, Form]] = {}
        self.impure: set[Hashable] = set()
        # Within a call that has no effect, an exit starts the whole calling statement again.
        self.in_pure_call = False
        # The cells and globals that the region keeps to itself while it runs.
        self.withheld: set[str] = set()
        # How often the items of a list have been copied into another sequence.
        self.list_copies = 0
        self.attributes = Attributes(self)
        self.has_learnt = False
        # The latest checkpoint.
        self.place: Hashable = None
        # The changes to lists that wait for the end of this statement, if it can have any.
        self.pending: list[tuple[Hashable, Callable[[], None]]] | None = None

    def learn(self, facts: list[Any], fact: Any) -> None:
        if fact not in facts:
            facts.append(fact)
            self.has_learnt = True

    def use_objects(self) -> None:
        if not self.learnt.has_objects:
            raise Unsupported("it needs Python's objects, and its arrays are on a device")


class Context:
    """What the array functions need of a frame. Kernels call them too."""

    # Whether the statement at hand has read memory.
    has_read = False
    # Whether the call that is being made is all that is left of its statement.
    is_last_step = False
    # Whether Python can take over in a rare case.
    has_exits = False

    def __init__(self, trace: Tracing) -> None:
        self.trace, self.tracer = trace, trace.tracer


@dataclass
class Turn:
    """The turn that is under way in a loop."""

    loop: Loop
    # The loop's sequence, or None for a `while`, and the number of turns before this one.
    items: Value
    position: Value
    # Where `continue` and `break` lead. A `break` of the region's own loop is an exit.
    end: Meeting
    after: Meeting | None


@dataclass
class Frame(Context):
    has_exits = True

    trace: Trace
    outline: Outline
    # The variables that Python gets at an exit, in order.
    handed_back: tuple[str, ...]
    values: dict[str, Value]
    # For the region's own function: how to read the variables that it does not assign.
    arguments: dict[str, int] = field(default_factory=dict)
    cells: dict[str, int] = field(default_factory=dict)
    # For an inlined one.
    function: Input | None = None
    caller: Frame | None = None
    call_number: int = 0
    key: tuple[Hashable, ...] = ()
    returns: Meeting | None = None

    loops: list[Turn] = field(default_factory=list)
    # The statement at hand, the variables as they were before it, and what it has done so far.
    at: int = 0
    values_at: dict[str, Value] = field(default_factory=dict)
    live_at: set[str] = field(default_factory=set)
    finished_calls: dict[int, Value] = field(default_factory=dict)
    is_conditional: bool = False
    # The expressions whose values the statement only drops, or only iterates over.
    dropped: ast.expr | None = None
    iterated: set[ast.expr] = field(default_factory=set)
    # The variables of the comprehensions that are being traced.
    inner_values: dict[str, Value] = field(default_factory=dict)
    # Where each `any` and `all` over one ends.
    searches: list[Meeting] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.structure = self.outline.structure
        self.tracer = self.trace.tracer

    def begin(self, number: int, live: set[str], *, only_polls: bool = False) -> None:
        """Starts a statement, at which Python goes on after any exit in it."""
        self.at, self.values_at, self.live_at = number, dict(self.values), live
        self.finished_calls = {}
        self.has_read = self.is_conditional = False
        self.checkpoint(only_polls=only_polls)

    def begin_statement(self, node: ast.stmt, *, only_polls: bool = False) -> None:
        structure = self.structure
        self.begin(structure.spans[node].first, structure.live_before(node), only_polls=only_polls)

    def checkpoint(self, *, only_polls: bool = False) -> None:
        if not self.trace.in_pure_call:
            state = State(self.trace)
            state.set_checkpoint(state.frame(self), self.values_at, is_rare=True)
            self.trace.place = (self.key, self.at, len(self.finished_calls))
            if self.trace.place in self.trace.learnt.drawing and not only_polls:
                self.tracer.mark_draws()

    def leave_region(self, how: int, live: set[str], result: Value = None) -> None:
        state = State(self.trace)
        text = (
            f"({state.text(how)}, {state.text(result)}, {state.variables(self, self.values, live)})"
        )
        state.set_checkpoint(text, self.values, is_rare=False)
        self.tracer.exit(False)

    def look_up(self, name: str) -> Value:
        inputs, structure = self.trace.inputs, self.structure
        if name in self.inner_values:
            return self.inner_values[name]
        if name in self.handed_back:
            return self.values.get(name, ABSENT)
        if name in self.arguments:
            return inputs.argument(self.arguments[name])
        if name in self.cells:
            return inputs.cell(inputs.argument(1 + len(self.arguments)), self.cells[name])
        if name in structure.locals:
            return ABSENT
        if name in self.trace.withheld:
            raise Unsupported(f"a function that it calls reads {name}, which the loop assigns")
        if self.function and name in structure.free:
            return inputs.cell(self.function, structure.free.index(name))
        return inputs.global_(self.function, name)

    def mark(self) -> Mark:
        return Mark(self)


class Mark:
    """A point of a trace to go back to."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._mark = frame.tracer.mark()
        self._values = dict(frame.values)
        meetings = [each for turn in frame.loops for each in (turn.end, turn.after)]
        notes = frame.trace.notes
        meetings += [frame.returns, *frame.searches]
        lists: list[list[Any]] = [each.paths for each in meetings if each]
        self._lengths = [
            (each, len(each)) for each in (*lists, frame.loops, notes.handovers, notes.compiled)
        ]

    def go_back(self) -> None:
        self._frame.tracer.rollback(self._mark)
        self._frame.values = dict(self._values)
        for items, length in self._lengths:
            del items[length:]
