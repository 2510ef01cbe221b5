"""Carries values through the places where paths meet. Their types are never promoted."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from .. import _core
from .values import ABSENT, Compound, Either, Input, Method, Number, Tensor, Unsupported, Value

if TYPE_CHECKING:
    from .frame import Trace

_DEEPEST_TUPLE = 6


class Form:
    """What one name may be at a join. At the top of a loop it lasts from one trace to the next."""

    def __init__(self, depth: int = 0) -> None:
        if depth > _DEEPEST_TUPLE:
            raise Unsupported("its tuples are nested too deeply")
        self._depth = depth
        self._tag = _core.LoopSlot()
        # By code: a slot, a type with the forms of its items, or a value that is always the same.
        self._choices: dict[int, tuple[Value, _core.LoopSlot | list[Form] | None]] = {}

    def _parts(self) -> Iterable[_core.LoopSlot]:
        yield self._tag
        for _, part in self._choices.values():
            if isinstance(part, list):
                yield from (slot for form in part for slot in form._parts())
            elif part:
                yield part

    def _restart(self) -> None:
        for slot in self._parts():
            slot.restart()

    def declare(self, trace: Trace, join: _core.LoopJoin) -> None:
        for slot in self._parts():
            trace.tracer.declare(slot, join)

    def enter(self, trace: Trace, top: _core.LoopJoin, entry: int, value: Value) -> None:
        """Starts a trace of a loop, which this value enters."""
        self._restart()
        self.widen(trace, top, value)
        self.declare(trace, top)
        self.assign(trace, entry, value)

    def widen(
        self, trace: Trace, join: _core.LoopJoin, value: Value, *, again: bool = False
    ) -> bool:
        """Makes room for a value, and returns whether there was none."""
        either = _as_either(trace, value)
        widened = trace.tracer.widen(self._tag, join, either.tag, again)
        for code, each in either.choices.items():
            if code not in self._choices:
                widened = True
                if isinstance(each, Compound):
                    self._choices[code] = (each.kind, [Form(self._depth + 1) for _ in each.items])
                else:
                    is_traced = isinstance(each, Number | Tensor)
                    self._choices[code] = (None, _core.LoopSlot()) if is_traced else (each, None)
            part = self._choices[code][1]
            if isinstance(part, list):
                for form, item in zip(part, each.items, strict=True):
                    widened |= form.widen(trace, join, item, again=again)
            elif part:
                widened |= trace.tracer.widen(part, join, each, again)
        return widened

    def assign(self, trace: Trace, place: int, value: Value) -> None:
        either = _as_either(trace, value)
        trace.tracer.assign_slot(self._tag, place, either.tag)
        for code, each in either.choices.items():
            part = self._choices[code][1]
            if isinstance(part, list):
                for form, item in zip(part, each.items, strict=True):
                    form.assign(trace, place, item)
            elif part:
                trace.tracer.assign_slot(part, place, each)

    def read(self, trace: Trace) -> Value:
        choices = {}
        for code, (fixed, part) in self._choices.items():
            if isinstance(part, list):
                choices[code] = Compound(fixed, tuple(form.read(trace) for form in part))
            else:
                choices[code] = trace.tracer.read_slot(part) if part else fixed
        if len(choices) == 1:
            return choices.popitem()[1]
        return Either(trace.tracer.read_slot(self._tag), choices)


def _kind_of(value: Value) -> Hashable:
    if isinstance(value, Number):
        return Number
    if isinstance(value, Tensor):
        return value.dtype, tuple(value.order), value.writeable
    if isinstance(value, Compound):
        return value.kind, len(value.items)
    if isinstance(value, Method):
        return _kind_of(value.receiver), value.name
    return (Input, value.path) if isinstance(value, Input) else id(value)


def _as_either(trace: Trace, value: Value) -> Either:
    if isinstance(value, Either):
        return value
    if isinstance(value, Input) and isinstance(value.sample, tuple):
        value = trace.inputs.opened(value)
    code = trace.codes.setdefault(_kind_of(value), len(trace.codes))
    return Either(trace.tracer.constant(code), {code: value})


def _is_seen(join: _core.LoopJoin, value: Value) -> bool:
    if isinstance(value, Either):
        return all(_is_seen(join, each) for each in (value.tag, *value.choices.values()))
    if isinstance(value, Compound):
        return all(_is_seen(join, each) for each in value.items)
    return join.sees(value) if isinstance(value, Number | Tensor) else True


class Meeting:
    """The end of a branch, a loop or a call, and the paths that lead there."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.join = trace.tracer.join()
        self.paths: list[tuple[int, dict[str, Value], bool]] = []
        self._label = -1

    def open(self) -> None:
        """Begins the block that jumps to here leave."""
        self._label = self._trace.tracer.begin_block()

    def arrive(self, values: dict[str, Value], *, jumps: bool = False) -> None:
        self.paths.append((self._trace.tracer.placeholder(), dict(values), jumps))
        if jumps:
            self._trace.tracer.leave(self._label)

    def select(
        self, condition: Number, names: Iterable[str], *, at_any_cost: bool
    ) -> dict[str, Value] | None:
        """The values after a branch whose two arms did nothing, if no branch is needed for them."""
        tracer = self._trace.tracer
        (_, yes, _), (_, no, _) = self.paths
        values = dict(yes)
        for name in names:
            pair = (yes.get(name, ABSENT), no.get(name, ABSENT))
            if pair[0] is pair[1]:
                continue
            if not all(
                isinstance(x, Number) and (at_any_cost or tracer.is_cheap(x, self.join))
                for x in pair
            ):
                return None
            values[name] = tracer.choose(condition, *pair)
        return values

    def merge(self, names: Iterable[str]) -> dict[str, Value] | None:
        """The values here, or None if no path leads here. Only those of `names` may differ."""
        trace = self._trace
        if not self.paths:
            return None
        values = dict(self.paths[0][1])
        if len(self.paths) == 1 and not self.paths[0][2]:
            return values
        for name in sorted(names):
            given = [(place, each.get(name, ABSENT)) for place, each, _ in self.paths]
            first = given[0][1]
            if all(value is first for _, value in given) and _is_seen(self.join, first):
                continue
            form = Form()
            for _, value in given:
                form.widen(trace, self.join, value)
            form.declare(trace, self.join)
            for place, value in given:
                form.assign(trace, place, value)
            values[name] = form.read(trace)
        return values
