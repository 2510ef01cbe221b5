"""Arrays inside a kernel: of numbers, of records and of unions."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from .numbers import (
    Loadable,
    apply,
    as_number,
    cast,
    dtype_of,
    handle,
    narrowed,
    settled,
    static_integer,
    type_of,
)
from .values import Number, Option, Trace, Value, Variant, describe, is_number

Subscripts: TypeAlias = list[int | tuple[int | None, int | None, int]]


def is_row(value: Value) -> bool:
    return isinstance(value, Array) and value.ndim > 0


def is_basic(index: Value) -> bool:
    """Whether an index has no new axis, mask or array of positions."""
    entries = index if isinstance(index, tuple) else (index,)
    return not any(x is None or isinstance(x, tuple) or is_row(x) for x in entries)


class Array(Loadable):
    """An array or a view of one. With no axes, it names the place of one element."""

    def __init__(self, trace: Trace, ndim: int) -> None:
        self.trace = trace
        self.block = trace.blocks[-1]
        self.ndim = ndim
        self.description = f"a {ndim}-d array"
        # The array that this is a view of, and the subscripts that led here.
        self.root = self
        self.path: tuple[Hashable, ...] = ()
        # Whether it may overlap another view of its root without being the same elements.
        self.shifted = False

    def extent(self, axis: int) -> Value:
        raise NotImplementedError

    def store(self, value: Value) -> None:
        """Sets the element."""
        raise NotImplementedError

    def transformed(self, transform: Callable[[int], int], ndim: int) -> Array:
        """The array of `ndim` axes that results from transforming each of the tracer's views."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(self.extent(axis) for axis in range(self.ndim))

    def fix_short_extents(self) -> None:
        """Makes constants of the extents that are short."""
        self.transformed(self.trace.tracer.fix_short_extents, self.ndim)

    def select(self, index: Value) -> Array:
        """The view `array[index]`, which can be read or assigned. It loads nothing."""
        entries = self._entries(index)
        subscripts: Subscripts = [self._subscript(entry) for entry in entries]
        slices = [entry for entry in entries if isinstance(entry, slice)]
        ndim = self.ndim - len(entries) + len(slices)
        tracer = self.trace.tracer
        result = self.transformed(lambda view: tracer.index(view, subscripts), ndim)
        steps = [object() if isinstance(entry, slice) else entry for entry in entries]
        return result._derive(self, steps, shifted=bool(slices) and index != slice(None))

    def transpose(self) -> Array:
        tracer = self.trace.tracer

        def permute(view: int) -> int:
            own = range(self.ndim, tracer.ndim(view))
            return tracer.permute(view, [*reversed(range(self.ndim)), *own])

        return self.transformed(permute, self.ndim)._derive(self, ["T"], shifted=True)

    def read(self) -> Value:
        """What indexing gives: the element, if there are no axes left."""
        return self if self.ndim else self.value()

    def assign(self, value: Value) -> None:
        """`array[...] = value`, with a loop for each axis."""
        trace, tracer = self.trace, self.trace.tracer
        if self.ndim == 0:
            self.store(value)
        elif isinstance(value, tuple):
            self._check_length(len(value))
            for index, element in enumerate(value):
                self.select(index).assign(element)
        else:
            by_rows = isinstance(value, Array) and self._check_source(value)
            bounds = [handle(trace, bound) for bound in (0, self.extent(0), 1)]
            counter = tracer.begin_range(*bounds)
            with trace.block():
                row = trace.number(counter)
                self.select(row).assign(value.select(row).read() if by_rows else value)
            tracer.end_loop()

    def _check_source(self, source: Array) -> bool:
        """Whether the source has this array's first axis, rather than being broadcast along it."""
        if source.ndim > self.ndim:
            self.trace.fail(f"cannot assign {describe(source)} to {describe(self)}")
        is_view = any(isinstance(x, PackedArray) and x.is_view for x in (self, source))
        if is_view or (source.root is self.root and (source.shifted or self.shifted)):
            self.trace.fail("these views of one array may overlap: copy the elements in a loop")
        if source.ndim == self.ndim:
            self._check_length(source.extent(0))
        return source.ndim == self.ndim

    def _check_length(self, length: Value) -> None:
        equal = apply(self.trace, "equal", self.extent(0), length)
        self.trace.tracer.check(equal.handle, "the two sides of the assignment differ in shape")

    def _derive(self, parent: Array, steps: list[Hashable], *, shifted: bool) -> Array:
        self.root = parent.root
        self.path = (*parent.path, *steps)
        self.shifted = parent.shifted or shifted
        return self

    def _entries(self, index: Value) -> list[Value]:
        entries = list(index) if isinstance(index, tuple) else [index]
        dots = [position for position, entry in enumerate(entries) if entry is ...]
        given = len(entries) - len(dots[:1])
        if given > self.ndim:
            self.trace.fail(f"too many indices: {given} for {describe(self)}")
        if dots:
            entries[dots[0] : dots[0] + 1] = [slice(None)] * (self.ndim - given)
        return entries

    def _subscript(self, entry: Value) -> int | tuple[int | None, int | None, int]:
        trace = self.trace
        if not isinstance(entry, slice):
            return handle(trace, entry)
        start, stop = (None if x is None else handle(trace, x) for x in (entry.start, entry.stop))
        step = 1 if entry.step is None else static_integer(trace, entry.step, "a slice's step")
        if step == 0:
            trace.fail("a slice's step cannot be zero")
        return start, stop, step


class NumberArray(Array):
    """An array of aligned numbers, which is one of the tracer's views."""

    def __init__(self, trace: Trace, view: int) -> None:
        super().__init__(trace, trace.tracer.ndim(view))
        self.view = view
        self.dtype = trace.tracer.element_dtype(view)
        self.unnamed = False

    def extent(self, axis: int) -> Value:
        return self.trace.integer(self.trace.tracer.extent(self.view, axis))

    def transformed(self, transform: Callable[[int], int], ndim: int) -> Array:
        return NumberArray(self.trace, transform(self.view))

    def value(self) -> Value:
        return self.trace.number(self.trace.tracer.load(self.view))

    def store(self, value: Value) -> None:
        self.trace.tracer.store(self.view, handle(self.trace, settled(self.trace, value)))

    def assign(self, value: Value) -> None:
        is_whole = isinstance(value, NumberArray) or (is_number(value) and self.dtype != np.float16)
        if self.ndim and is_whole:
            from . import rows

            rows.set_item(self.trace, self, ..., value)
        else:
            super().assign(value)


class Selection:
    """The elements that masks and arrays of positions pick, which are no view."""

    def __init__(self, array: NumberArray, index: Value) -> None:
        self._array, self._index = array, index

    def read(self) -> Value:
        from . import rows

        return rows.get_item(self._array.trace, self._array, self._index)

    def assign(self, value: Value) -> None:
        from . import rows

        rows.set_item(self._array.trace, self._array, self._index, value)


def part_of(array: Array, index: Value) -> Array | Selection:
    """`array[index]`, which can be read or assigned."""
    if isinstance(array, NumberArray) and not is_basic(index):
        return Selection(array, index)
    return array.select(index)


class PackedArray(Array):
    """Numbers that lie along the last axis of another array, as unaligned ones do in bytes."""

    def __init__(self, raw: NumberArray, dtype: np.dtype[Any], *, is_view: bool = False) -> None:
        super().__init__(raw.trace, raw.ndim - 1)
        # Whether the kernel also has these elements under another dtype.
        self.is_view = is_view
        self.raw = raw
        self.dtype = dtype
        self._part = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
        self._bits = np.dtype(f"u{self._part.itemsize}")
        self._unit = np.dtype(f"u{raw.dtype.itemsize}")

    def extent(self, axis: int) -> Value:
        return self.raw.extent(axis)

    def transformed(self, transform: Callable[[int], int], ndim: int) -> Array:
        return PackedArray(
            NumberArray(self.trace, transform(self.raw.view)), self.dtype, is_view=self.is_view
        )

    def _units(self, part: int) -> list[Array]:
        """The pieces of the real or the imaginary part, least significant first."""
        size = self._part.itemsize // self._unit.itemsize
        places = [self.raw.select(part * size + offset) for offset in range(size)]
        return places if sys.byteorder == "little" else places[::-1]

    def _load_part(self, part: int) -> int:
        trace = self.trace
        bits = self._bits.type(0)
        for position, place in enumerate(self._units(part)):
            unit = trace.number(trace.tracer.bitcast(handle(trace, place.value()), self._unit))
            offset = 8 * self._unit.itemsize * position
            shifted = apply(trace, "bitwise_left_shift", cast(trace, unit, self._bits), offset)
            bits = apply(trace, "bitwise_or", bits, shifted)
        return trace.tracer.bitcast(handle(trace, bits), self._part)

    def value(self) -> Value:
        real = self._load_part(0)
        if self.dtype.kind == "c":
            return self.trace.number(self.trace.tracer.complex(real, self._load_part(1)))
        return self.trace.number(real)

    def store(self, value: Value) -> None:
        trace, tracer = self.trace, self.trace.tracer
        parts = [handle(trace, cast(trace, settled(trace, value), self.dtype))]
        if self.dtype.kind == "c":
            parts = [tracer.part(parts[0], False), tracer.part(parts[0], True)]
        for part, number in enumerate(parts):
            bits = trace.number(tracer.bitcast(number, self._bits))
            for position, place in enumerate(self._units(part)):
                rest = apply(trace, "bitwise_right_shift", bits, 8 * self._unit.itemsize * position)
                unit = handle(trace, cast(trace, rest, self._unit))
                place.store(trace.number(tracer.bitcast(unit, self.raw.dtype)))


class RecordArray(Array):
    """As in NumPy, one record is a view of its place in the array."""

    def __init__(self, trace: Trace, fields: dict[str, Array], ndim: int) -> None:
        super().__init__(trace, ndim)
        self.fields = fields
        self.description = f"a {ndim}-d array of records" if ndim else "a record"

    def extent(self, axis: int) -> Value:
        return next(iter(self.fields.values())).extent(axis)

    def transformed(self, transform: Callable[[int], int], ndim: int) -> Array:
        fields = {
            name: field.transformed(transform, field.ndim - self.ndim + ndim)
            for name, field in self.fields.items()
        }
        return RecordArray(self.trace, fields, ndim)

    def field(self, name: str) -> Array:
        if name not in self.fields:
            self.trace.fail(f"no field '{name}': the fields are {', '.join(self.fields)}")
        return self.fields[name]._derive(self, [name], shifted=False)

    def select(self, index: Value) -> Array:
        return self.field(index) if isinstance(index, str) else super().select(index)

    def value(self) -> Value:
        return self

    def store(self, value: Value) -> None:
        if isinstance(value, RecordArray) and value.ndim == 0:
            value = tuple(field.read() for field in value.fields.values())
        if not isinstance(value, tuple) or len(value) != len(self.fields):
            self.trace.fail(
                f"cannot assign {describe(value)} to a record: give a record or a tuple with its "
                f"{len(self.fields)} fields"
            )
        for field, element in zip(self.fields.values(), value, strict=True):
            field.assign(element)


class UnionArray(Array):
    """Tags that number the alternatives, and the payload as an array of each alternative."""

    def __init__(self, tag: Array, alternatives: dict[np.dtype[Any] | None, Array | None]) -> None:
        super().__init__(tag.trace, tag.ndim)
        self.tag = tag
        self.alternatives = alternatives
        self.description = f"a {tag.ndim}-d array of unions"

    def extent(self, axis: int) -> Value:
        return self.tag.extent(axis)

    def transformed(self, transform: Callable[[int], int], ndim: int) -> Array:
        alternatives = {
            dtype: payload and payload.transformed(transform, ndim)
            for dtype, payload in self.alternatives.items()
        }
        return UnionArray(self.tag.transformed(transform, ndim), alternatives)

    def value(self) -> Value:
        trace = self.trace
        tag = self.tag.value()
        options: dict[Hashable, Option] = {
            dtype: Option(apply(trace, "equal", tag, number), payload.value() if payload else None)
            for number, (dtype, payload) in enumerate(self.alternatives.items())
        }
        origin = (self.root, self.path, trace.union_epoch)
        return narrowed(trace, Variant(trace, options, origin))

    def store(self, value: Value) -> None:
        trace = self.trace
        trace.union_epoch += 1
        value = narrowed(trace, value)
        if isinstance(value, Variant):
            for option in value.options.values():
                trace.tracer.begin_if(option.holds.handle)
                with trace.block():
                    self.store(option.value)
                trace.tracer.end_if()
            return
        dtype = None if value is None else self._alternative_for(as_number(trace, value))
        if dtype not in self.alternatives:
            self._refuse("None")
        self.tag.store(list(self.alternatives).index(dtype))
        if payload := self.alternatives[dtype]:
            payload.store(value)

    def _alternative_for(self, number: Number | complex) -> np.dtype[Any]:
        """The alternative that stores a number.

        That is its own dtype, or else the first of the nearest kind, preferring one that holds it
        safely.
        """
        dtype = dtype_of(self.trace, number)
        strong = issubclass(type_of(self.trace, number), np.generic)
        ranks = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}

        def distance(other: np.dtype[Any]) -> tuple[float, bool, bool]:
            gap = ranks[other.kind] - ranks[dtype.kind]
            lossy = strong and not np.can_cast(dtype, other)
            return (gap if gap >= 0 else math.inf), strong and other != dtype, lossy

        best = min((other for other in self.alternatives if other is not None), key=distance)
        if distance(best)[0] == math.inf:
            self._refuse(dtype.name)
        return best

    def _refuse(self, what: str) -> None:
        names = ", ".join(str(dtype) for dtype in self.alternatives)
        self.trace.fail(f"cannot store {what} in a union of {names}")
