"""Merges values where control flow meets, after a branch or at the top of a loop.

A value that differs between the paths goes through one of the tracer's variables.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np

from .arrays import NumberArray
from .numbers import apply, dtype_of, for_device, handle, is_python, is_unsigned, narrowed, settled
from .values import (
    STATIC_NUMBERS,
    Method,
    Option,
    Trace,
    Traced,
    Unavailable,
    Value,
    Variant,
    describe,
    is_number,
    like_tuple,
)


class Slot:
    """One value that arrives along several paths. Numbers are promoted to a common dtype."""

    def __init__(self, trace: Trace, key: Hashable) -> None:
        self._trace = trace
        self.key = key
        self._arrivals: list[Value] = []
        self._elements: list[Slot] = []
        self._kinds: dict[Hashable, None] = {}
        self._all_tagged = True

    def put(self, value: Value) -> None:
        """Ends a path with this value."""
        self._trace.arrivals += 1
        self.add(value)

    def add(self, value: Value) -> None:
        """Likewise, for one of several values that end a path together."""
        value = narrowed(self._trace, value)
        self._arrivals.append(value)
        if isinstance(value, tuple):
            for index in range(len(self._elements), len(value)):
                self._elements.append(Slot(self._trace, (self.key, index)))
            for slot, element in zip(self._elements, value, strict=False):
                slot.add(element)
        elif isinstance(value, NumberArray):
            trace = self._trace
            trace.tracer.assign_view(self._variable(_form(value)), value.view, trace.arrivals)
        elif isinstance(value, Variant):
            tag: Value = 0
            for kind, option in value.options.items():
                tag = apply(self._trace, "where", option.holds, self._hold(kind, option.value), tag)
            self._assign("tag", tag)
        elif _is_scalar(value):
            tag = self._hold(None if value is None else float, value)
            self._all_tagged &= self._trace.has_optionals
            if self._trace.has_optionals:
                self._assign("tag", tag)

    def get(self) -> Value:
        """The value after the paths have met."""
        if not self._arrivals:
            return Unavailable("is never made, since every path raises")
        first = self._arrivals[0]
        if all(_same(first, other) for other in self._arrivals) and self._is_visible(first):
            return first
        if all(isinstance(x, tuple) and len(x) == len(self._elements) for x in self._arrivals):
            return like_tuple(first, [slot.get() for slot in self._elements])
        if all(map(_is_scalar, self._arrivals)) and (self._all_tagged or len(self._kinds) == 1):
            return self._read()
        if isinstance(first, NumberArray) and len(set(map(_form, self._arrivals))) == 1:
            return self._read_view(at_top=False)
        for value in self._arrivals:
            if isinstance(value, Unavailable):
                return value
        kinds = list(dict.fromkeys(map(_describe, self._arrivals)))
        if len(kinds) > 1:
            return Unavailable(f"is {kinds[0]} on one path and {kinds[1]} on another")
        return Unavailable(
            f"is {kinds[0]} that is chosen as the kernel runs, which only numbers and arrays of "
            "them can be: choose an index instead, or use it inside the branch"
        )

    def reenter(self) -> Value:
        """The value at the top of a loop, where the arrivals from its body are still to come."""
        first = self._arrivals[0]
        if isinstance(first, tuple):
            return like_tuple(first, [slot.reenter() for slot in self._elements])
        if _is_scalar(first):
            return self._read()
        if isinstance(first, NumberArray):
            return self._read_view(at_top=True)
        return Unavailable(
            f"is {describe(first)} that the loop replaces, which only numbers and arrays of them "
            "can be: change an index instead"
        )

    def expect_number(self) -> None:
        """Lets a value that is None before a loop become a number in a later iteration."""
        for slot in self._elements:
            slot.expect_number()
        if list(self._kinds) == [None] and self._all_tagged:
            self._hold(float, 0)

    def form(self) -> Hashable:
        """The value's structure, which a loop's body must not change once its top is traced."""
        shapes = set(map(_form, self._arrivals))
        return frozenset(shapes), len(self._kinds), tuple(slot.form() for slot in self._elements)

    def has_arrays(self) -> bool:
        is_own = any(isinstance(x, NumberArray) for x in self._arrivals)
        return is_own or any(slot.has_arrays() for slot in self._elements)

    def __str__(self) -> str:
        return " and then ".join(dict.fromkeys(map(_describe, self._arrivals)))

    def _hold(self, kind: Hashable, value: Value) -> int:
        """Assigns an alternative's variable, and gives its tag."""
        self._kinds[kind] = None
        if value is not None:
            self._assign(kind, value)
        return list(self._kinds).index(kind)

    def _variable(self, part: Hashable) -> int:
        return self._trace.variable((self.key, str(part)))

    def _assign(self, part: Hashable, value: Value) -> None:
        trace = self._trace
        value = settled(trace, value)
        if is_python(trace, value):
            dtype = dtype_of(trace, value)
            held = np.dtype(np.uint64) if is_unsigned(trace, value) else for_device(trace, dtype)
            if held != dtype:
                value = trace.number(trace.tracer.cast(handle(trace, value), held, True))
            if held.kind in "biu" and trace.status is not None:
                negative = held.kind == "i" and apply(trace, "less", value, 0)
                trace.tracer.assign(self._variable((part, "negative")), handle(trace, negative))
        trace.tracer.assign(self._variable(part), handle(trace, value))

    def _load(self, part: Hashable) -> Value:
        if part is None:
            return None
        trace = self._trace
        value = trace.number(trace.tracer.read(self._variable(part)))
        if trace.status is not None and is_python(trace, value) and is_unsigned(trace, value):
            # Another path may have brought an int64.
            value.wrapped = self._load((part, "negative"))
        return value

    def _read(self) -> Value:
        if len(self._kinds) == 1:
            return self._load(next(iter(self._kinds)))
        tag = self._load("tag")
        options = {
            kind: Option(apply(self._trace, "equal", tag, number), self._load(kind))
            for number, kind in enumerate(self._kinds)
        }
        return Variant(self._trace, options, object())

    def _read_view(self, *, at_top: bool) -> Value:
        variable = self._variable(_form(self._arrivals[0]))
        return NumberArray(self._trace, self._trace.tracer.read_view(variable, at_top))

    def _is_visible(self, value: Value) -> bool:
        if isinstance(value, tuple):
            return all(map(self._is_visible, value))
        if isinstance(value, Method):
            return self._is_visible(value.receiver)
        return not isinstance(value, Traced) or value.block in self._trace.blocks


def _is_scalar(value: Value) -> bool:
    return value is None or is_number(value) or isinstance(value, Variant)


def _form(value: Value) -> Hashable:
    if isinstance(value, NumberArray):
        return _describe(value)
    return len(value) if isinstance(value, tuple) else _is_scalar(value)


def _describe(value: Value) -> str:
    return (
        f"{describe(value)} of {value.dtype}" if isinstance(value, NumberArray) else describe(value)
    )


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, (str, np.dtype, *STATIC_NUMBERS)):
        return type(a) is type(b) and repr(a) == repr(b)
    return a is b


class Join:
    """A point where paths meet, with a slot for each name that is needed afterwards."""

    def __init__(self, trace: Trace, key: Hashable, names: Iterable[str]) -> None:
        self._trace = trace
        self._key = key
        self._names = names
        self.slots: dict[str, Slot] = {}

    def arrive(self, names: dict[str, Value]) -> None:
        self._trace.arrivals += 1
        for name in self._names:
            if name in names:
                if name not in self.slots:
                    self.slots[name] = Slot(self._trace, (self._key, name))
                self.slots[name].add(names[name])

    def merged(self) -> dict[str, Value]:
        return {name: slot.get() for name, slot in self.slots.items()}
