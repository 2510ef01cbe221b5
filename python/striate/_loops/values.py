"""The values of names while a loop is traced.

Numbers and arrays are the tracer's. Anything else that the source spells out, such as None or a
string, stands for itself.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import _core

Number = _core.LoopNumber
Tensor = _core.LoopTensor
Unsupported = _core.Unsupported
ABSENT = _core.ABSENT

Value: TypeAlias = Any
Route: TypeAlias = tuple[tuple[Any, ...], ...]


@dataclass(frozen=True, eq=False)
class Input:
    """An object that the region reads at its start. Later calls have one of the same type."""

    path: int
    sample: Any
    # Why it is not a number or an array for the tracer, if it looks like one.
    refusal: str = ""
    # The steps that lead to it, which also serve in another trace.
    route: Route = ()


@dataclass(frozen=True, eq=False)
class Compound:
    """A tuple, a named tuple, a list, a slice, a range or a sequence of `resuming`, by its type."""

    kind: type
    items: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Either:
    """One of several values, by the code that `tag` has."""

    tag: Number
    choices: dict[int, Value]


@dataclass(frozen=True, eq=False)
class Method:
    """A method of a number, an array, a ufunc, a list or a generator of random numbers."""

    receiver: Value
    name: str


def describe(value: Value) -> str:
    if isinstance(value, Number | Tensor):
        return "a number" if isinstance(value, Number) else "an array"
    if isinstance(value, Input) and value.refusal:
        return f"a {type(value.sample).__name__} ({value.refusal})"
    kind = (
        type(value.sample)
        if isinstance(value, Input)
        else value.kind
        if isinstance(value, Compound)
        else type(value)
    )
    return "None" if value is None else f"a {kind.__name__}"
