"""Reads the objects around a loop, in ways that each later call can repeat with no side effect."""

from __future__ import annotations

import inspect
import types
from typing import Any

import numpy as np

from .. import _core
from .resuming import Grid, Listed, Promised, Zipped
from .values import ABSENT, Compound, Input, Route, Unsupported, Value, describe

Step = _core.LoopStep
Detail = _core.LoopDetail

# The tracer looks into no longer tuple or list.
MOST_ITEMS = 64
_PLAIN_READERS = (object, tuple, type, types.SimpleNamespace)
_FIELD = type(inspect.getattr_static(inspect.Attribute, "name"))
_PLAIN_DESCRIPTORS = (
    types.FunctionType,
    types.MemberDescriptorType,
    staticmethod,
    classmethod,
    _FIELD,
)


class _Same:
    """A step's key. A constant's may be any object, and is compared by identity."""

    def __init__(self, key: Any) -> None:
        self.key = key
        self._value = key if type(key) in (int, str) else id(key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)


class Inputs:
    def __init__(self, tracer: _core.LoopTracer) -> None:
        self._tracer = tracer
        self._known: dict[tuple[Any, ...], Value] = {}
        # The libraries whose arrays the region makes. It makes striate's if it reads any.
        self.libraries: set[str] = set()
        # The lists that the region changes. None stands for those inside others.
        self.changed: list[Route | None] = []
        self.reads_numpys = False
        self.leaves_cpu = False

    def _read(
        self, step: Step, parent: Input | None, key: Any, detail: Detail = Detail.size
    ) -> Value:
        parent_path = parent.path if parent else -1
        known = (step, parent_path, id(key) if step is Step.constant else key)
        if known not in self._known:
            path, sample, value, refusal = self._tracer.read(step, parent_path, key, detail)
            self.reads_numpys |= value is not None and isinstance(sample, np.ndarray)
            if value is not None and isinstance(sample, _core.ndarray):
                self.libraries.add("striate")
                self.leaves_cpu |= sample.device.backend != "cpu"
            if sample is ABSENT:
                self._tracer.pin(path)
            is_fixed = sample is None or sample is ABSENT
            route = (*(parent.route if parent else ()), (step, _Same(key), detail))
            self._known[known] = (
                sample
                if is_fixed
                else Input(path, sample, refusal, route)
                if value is None
                else value
            )
        return self._known[known]

    def follow(self, route: Route) -> Input:
        value: Any = None
        for step, same, detail in route:
            if value is not None and not isinstance(value, Input):
                break
            value = self._read(step, value, same.key, detail)
        if not isinstance(value, Input):
            raise Unsupported("what it reads has changed meanwhile")
        return value

    def argument(self, index: int) -> Value:
        return self._read(Step.argument, None, index)

    def constant(self, sample: Any) -> Value:
        return self._read(Step.constant, None, sample)

    def cell(self, function: Input, index: int) -> Value:
        return self._read(Step.cell, function, index)

    def field(self, parent: Input, name: str, detail: Detail = Detail.size) -> Value:
        """An attribute that is known to be plain."""
        return self._read(Step.attribute, parent, name, detail)

    def global_(self, function: Input | None, name: str) -> Value:
        """One of this function's globals, or of those of the loop's own."""
        names = (
            self.field(function, "__globals__")
            if function
            else self._read(Step.globals, None, None)
        )
        return self.entry(names, name)

    def entry(self, names: Input, name: str) -> Value:
        return self._read(Step.global_, names, name, _detail_for(name))

    def lookup(self, table: Input, key: str) -> Value:
        value = self._read(Step.entry, table, key)
        if value is ABSENT:
            raise Unsupported(f"a dict has no key {key!r}")
        return value

    def note_items(self, items: Input) -> None:
        """Gives lists with other types of item a variant of their own."""
        self._read(Step.item_types, items, None, Detail.exact)

    def may_change(self, items: Input) -> bool:
        return type(items.sample) is list and any(
            route is None or self.are_identical(self.follow(route), items) for route in self.changed
        )

    def attribute(self, parent: Input, name: str) -> Value:
        """For a property, it gives the property itself."""
        sample, kind = parent.sample, type(parent.sample)
        if not isinstance(sample, types.ModuleType):
            found = inspect.getattr_static(sample if kind is type else kind, name, None)
            reader = getattr(kind.__getattribute__, "__objclass__", None)
            is_plain = reader in _PLAIN_READERS and not hasattr(kind, "__getattr__")
            if is_plain and type(found) is property and kind is not type:
                return self.field(self.constant(kind), name)
            if not is_plain or (
                hasattr(type(found), "__get__") and not isinstance(found, _PLAIN_DESCRIPTORS)
            ):
                raise Unsupported(f"it reads .{name} of {describe(parent)}")
        value = self.field(parent, name, _detail_for(name))
        if value is ABSENT:
            raise Unsupported(f"{describe(parent)} has no attribute {name}")
        return value

    def are_identical(self, a: Input, b: Input) -> bool:
        """The code then relies on the answer."""
        if a.path == b.path or type(a.sample) is not type(b.sample):
            return a.path == b.path
        pair = (Step.identical, *sorted((a.path, b.path)))
        if pair not in self._known:
            path, self._known[pair], _, _ = self._tracer.read(
                Step.identical, a.path, b.path, Detail.size
            )
            self._tracer.pin(path)
        return bool(self._known[pair])

    def static(self, value: Value) -> Any:
        """The object itself, on which the code then relies."""
        if not isinstance(value, Input):
            return value
        self._tracer.pin(value.path)
        return value.sample

    def opened(self, value: Value) -> Value:
        """A `Compound` for a short tuple or list, a range, a slice or a sequence. Others stay."""
        if not isinstance(value, Input):
            return value
        sample = value.sample
        kind = type(sample)
        is_named = (
            issubclass(kind, tuple)
            and hasattr(kind, "_fields")
            and kind.__getitem__ is tuple.__getitem__
        )
        if kind is list and not self.may_change(value):
            length = self._read(Step.length, value, None, Detail.exact).known
        else:
            length = len(sample) if kind is tuple or is_named else MOST_ITEMS + 1
        if length <= MOST_ITEMS:
            return Compound(kind, tuple(self._read(Step.item, value, i) for i in range(length)))
        if kind in (range, slice):
            details = {"start": Detail.unit, "stop": Detail.extent, "step": Detail.unit}
            return Compound(kind, tuple(self.field(value, *each) for each in details.items()))
        if kind is Promised:
            return Compound(kind, self.opened(self.field(value, "turns")).items)
        if kind is Listed:
            return Compound(kind, (self.field(value, "items"), self.field(value, "start")))
        if kind is Grid:
            return Compound(
                kind,
                tuple(
                    map(
                        self.opened,
                        (
                            self.field(value, "turns"),
                            *self.opened(self.field(value, "parts")).items,
                        ),
                    )
                ),
            )
        if kind is Zipped:
            return Compound(
                kind, tuple(map(self.opened, self.opened(self.field(value, "parts")).items))
            )
        return value


def _detail_for(name: str) -> Detail:
    """An integer whose name is in capitals is taken for a constant, as long as it stays one."""
    return Detail.exact if name.isupper() and len(name) > 1 else Detail.size
