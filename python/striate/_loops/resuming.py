"""What a rewritten function uses as it runs: sequences, and the state after an exit."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._jit import prange

if TYPE_CHECKING:
    from .loop import Loop
    from .outline import Outline

_WALKED_ITEMS = (int, float, complex, np.number, np.bool_, list, tuple)


class Promised:
    """The range of a `prange`."""

    __slots__ = ("turns",)

    def __init__(self, turns: range) -> None:
        self.turns = turns

    def __len__(self) -> int:
        return len(self.turns)

    def __iter__(self) -> Iterator[int]:
        return iter(self.turns)

    def __getitem__(self, key: Any) -> Any:
        return Promised(self.turns[key]) if isinstance(key, slice) else self.turns[key]


class Zipped:
    """What `zip` or `enumerate` gives, but as a sequence."""

    __slots__ = ("parts",)

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    @property
    def is_live(self) -> bool:
        return any(map(_is_live, self.parts))

    def __len__(self) -> int:
        return min(map(len, self.parts))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.parts, strict=False)

    def __getitem__(self, key: Any) -> Any:
        items = (part[key] for part in self.parts)
        return Zipped(*items) if isinstance(key, slice) else tuple(items)


class Grid:
    """Some turns of `itertools.product` over ranges, or of `np.ndindex`."""

    __slots__ = ("parts", "turns")

    def __init__(self, turns: range, *parts: range) -> None:
        self.turns, self.parts = turns, parts

    def __len__(self) -> int:
        return len(self.turns)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return itertools.islice(itertools.product(*self.parts), self.turns.start, None)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return Grid(self.turns[key], *self.parts)
        rest, items = self.turns[key], []
        for part in reversed(self.parts):
            rest, position = divmod(rest, len(part))
            items.append(part[position])
        return tuple(reversed(items))


class Listed:
    """The turns that are left of a loop over a list."""

    __slots__ = ("items", "start")
    # Its length may change from turn to turn.
    is_live = True

    def __init__(self, items: list[Any], start: int) -> None:
        self.items, self.start = items, start

    def __len__(self) -> int:
        return max(len(self.items) - self.start, 0)

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(self.items, self.start, None)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return Listed(self.items, self.start + key.start)
        return self.items[self.start + key]


class ListItem:
    """Stands for what a list and some indices lead to."""


def item_of(items: Any, *indices: int) -> Any:
    return functools.reduce(operator.getitem, indices, items)


def _is_live(items: Any) -> bool:
    return type(items) in (Listed, Zipped) and items.is_live


def has_numbers(items: Any) -> bool:
    """Whether it is a list that seems to have numbers, or rows of them."""
    return type(items) is list and bool(items) and issubclass(type(items[0]), _WALKED_ITEMS)


def _as_sequence(items: Any) -> Any:
    return Listed(items, 0) if has_numbers(items) else items


def can_walk(items: Any) -> bool:
    """Whether it is a sequence whose items compiled code can take."""
    kind = type(items)
    return kind in (range, Promised, Zipped, Grid, Listed) or (
        kind in (np.ndarray, _core.ndarray) and items.ndim > 0
    )


def _zip(*parts: Any, **options: Any) -> Any:
    sequences = [*map(_as_sequence, parts)]
    can = parts and all(map(can_walk, sequences)) and options.keys() <= {"strict"}
    if can and options.get("strict"):
        can = len(set(map(len, parts))) == 1 and not any(map(_is_live, sequences))
    return Zipped(*sequences) if can else zip(*parts, **options)  # noqa: B905


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    items = _as_sequence(iterable)
    if not can_walk(items):
        return enumerate(iterable, start)
    first = operator.index(start)
    return Zipped(range(first, first + (2**62 if _is_live(items) else len(items))), items)


def _reversed(items: Any, /) -> Any:
    return items[::-1] if can_walk(items) and type(items) not in (Grid, Zipped) else reversed(items)


def _product(*parts: Any, **options: Any) -> Any:
    if options or not all(type(part) is range for part in parts) or not parts:
        return itertools.product(*parts, **options)
    return Grid(range(math.prod(map(len, parts))), *parts)


def _ndindex(*shape: Any) -> Any:
    extents = shape[0] if len(shape) == 1 and type(shape[0]) is tuple else shape
    if not all(type(extent) is int and extent >= 0 for extent in extents):
        return np.ndindex(*shape)
    return _product(*map(range, extents))


_SEQUENCES: dict[int, Callable[..., Any]] = {
    id(zip): _zip,
    id(enumerate): _enumerate,
    id(reversed): _reversed,
    id(itertools.product): _product,
    id(np.ndindex): _ndindex,
    id(prange): lambda *bounds: Promised(prange(*bounds)),
}


def sequence(function: Any) -> Any:
    """What the head of a `for` calls in place of this function."""
    return _SEQUENCES.get(id(function), function)


class Resume:
    """What one frame needs, beyond its variables, to go on from the statement of an exit."""

    __slots__ = ("_loops", "calls", "done", "error")

    def __init__(
        self,
        done: int,
        loops: dict[int, tuple[Loop, Any, int]],
        calls: dict[int, Callable[[], Any]],
    ) -> None:
        self.done = done
        self._loops = loops
        # The calls of that statement that have been begun. Each of these finishes one.
        self.calls = calls
        self.error: BaseException | None = None

    def begin(self, turns: _core.Turns) -> dict[int, Callable[[], Any]]:
        if self.error:
            try:
                raise self.error
            finally:
                self.error = None
        turns.advance(self.done)
        return self.calls

    def turns(self, number: int) -> Any:
        """Those of a loop around the statement. It has none left if that is in its `else`."""
        if number not in self._loops:
            return ()
        loop, items, position = self._loops.pop(number)
        if items is None or can_walk(items):
            return loop.resumed(items, position)
        # The rest of this turn may change a list.
        rest: Any = iter(items)
        rest.__setstate__(position + 1)
        return itertools.chain([None], rest)


def after_storing(state: tuple[Any, ...], *stores: tuple[Any, str, bool, Any]) -> tuple[Any, ...]:
    """Sets the attributes that compiled code has assigned."""
    for owner, name, is_assigned, value in stores:
        if is_assigned:
            setattr(owner, name, value)
    return state


def finish_call(outline: Outline, function: FunctionType, state: tuple[Any, ...]) -> Any:
    return _core.accelerate.leaving_jit(outline.bind(function, resumed=True))(None, state)


class _Interface:
    def __init__(self, base: np.ndarray, interface: dict[str, Any]) -> None:
        self.base = base
        self.__array_interface__ = interface


def numpy_view(
    parent: np.ndarray,
    shift: int,
    dtype: np.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    writeable: bool,
) -> np.ndarray:
    """A view that starts `shift` bytes from the parent's first element."""
    if parent.flags.forc and parent.size and writeable:
        return np.ndarray(shape, dtype, parent, shift, strides)
    address, is_read_only = parent.__array_interface__["data"]
    description = {"shape": shape, "strides": strides, "typestr": dtype.str, "version": 3}
    data = (address + shift, is_read_only or not writeable)
    return np.asarray(_Interface(parent, description | {"data": data}))
