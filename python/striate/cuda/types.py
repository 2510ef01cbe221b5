"""Numba's type objects, with which signatures and casts are written. Numba's own are taken too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


class Type:
    """A type. Calling it on types gives a signature with it as the result."""

    def __call__(self, *arguments: Any) -> Any:
        return Signature(self, tuple(map(as_type, arguments)))


@dataclass(frozen=True)
class Void(Type):
    """The result of a function that returns nothing."""

    def __repr__(self) -> str:
        return "none"


@dataclass(frozen=True)
class Element(Type):
    """A number or a record. `float32[:, :]` is an array of them, and `float32(x)` a cast."""

    dtype: np.dtype[Any]

    @property
    def name(self) -> str:
        return str(self.dtype)

    @property
    def bitwidth(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def underlying_float(self) -> Element:
        return Element(np.finfo(self.dtype).dtype)

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) == 1 and isinstance(arguments[0], int | float | complex | np.generic):
            return self.dtype.type(arguments[0])
        return super().__call__(*arguments)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        slices = axes if isinstance(axes, tuple) else (axes,)
        if not all(isinstance(each, slice) for each in slices):
            raise TypeError(f"an array's type has a slice for each axis, as in {self}[:, ::1]")
        layout = "C" if slices[-1].step == 1 else "F" if slices[0].step == 1 else "A"
        return Array(self, len(slices), layout)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Array(Type):
    """An array. A kernel takes any layout, whichever this names."""

    dtype: Element
    ndim: int
    layout: str
    readonly: bool = False

    def __repr__(self) -> str:
        return f"array({self.dtype}, {self.ndim}d, {self.layout})"


class Tuple(Type):
    """A tuple of values of these types."""

    def __init__(self, types: Any) -> None:
        self.types = tuple(map(as_type, types))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tuple) and self.types == other.types

    def __hash__(self) -> int:
        return hash(self.types)

    def __repr__(self) -> str:
        return f"Tuple{self.types}"


def UniTuple(dtype: Any, count: int) -> Tuple:
    """A tuple of values of one type."""
    return Tuple([dtype] * count)


@dataclass(frozen=True)
class Signature:
    """The types of a function's result and arguments. Without the first, it is inferred."""

    return_type: Type | None
    args: tuple[Type, ...]

    def __repr__(self) -> str:
        return f"{self.args} -> {self.return_type}"


def from_dtype(dtype: Any) -> Element:
    """The type of a NumPy dtype's elements."""
    return Element(np.dtype(dtype))


def typeof(value: Any) -> Type:
    """The type that a value has as an argument."""
    if isinstance(value, tuple):
        return Tuple(map(typeof, value))
    if value is None:
        return void
    if not hasattr(value, "dtype"):
        value = np.asarray(value)[()]
    if isinstance(value, np.generic):
        return Element(value.dtype)
    flags = value.flags
    layout = "C" if flags["C_CONTIGUOUS"] else "F" if flags["F_CONTIGUOUS"] else "A"
    return Array(Element(value.dtype), value.ndim, layout)


def is_numbas(value: object, kind: str) -> bool:
    """Whether it is an instance of Numba's class of that name. This does not import Numba."""
    classes = type(value).__mro__
    return any(x.__name__ == kind and x.__module__.startswith("numba.") for x in classes)


def as_type(value: Any) -> Type:
    """Ours for one of Numba's types, or for a dtype."""
    if isinstance(value, Type):
        return value
    if is_numbas(value, "Number") or is_numbas(value, "Boolean"):
        return from_dtype(value.name)
    if is_numbas(value, "Array"):
        return Array(from_dtype(as_type(value.dtype)), value.ndim, value.layout)
    if is_numbas(value, "BaseTuple"):
        return Tuple(value.types)
    if is_numbas(value, "NoneType"):
        return void
    if isinstance(value, np.dtype | type) or is_numbas(value, "Record"):
        return from_dtype(value)
    raise TypeError(f"striate.cuda does not support the type {value!r}")


def is_signature(value: object) -> bool:
    return isinstance(value, str | tuple | Signature) or is_numbas(value, "Signature")


def as_signature(value: Any) -> Signature:
    """Takes a signature, its text, or a tuple of the arguments' types."""
    if isinstance(value, str):
        names = {k: v for k, v in globals().items() if isinstance(v, Type)}
        makers = {"Array": Array, "Tuple": Tuple, "UniTuple": UniTuple}
        value = eval(value, {"__builtins__": {}}, names | makers)
    if isinstance(value, tuple):
        return Signature(None, tuple(map(as_type, value)))
    if not is_signature(value):
        raise TypeError(f"invalid signature: {value!r}")
    result = value.return_type
    return Signature(None if result is None else as_type(result), tuple(map(as_type, value.args)))


void = none = Void()
boolean = bool_ = b1 = from_dtype("?")
int8 = i1 = char = from_dtype("i1")
int16 = i2 = short = from_dtype("i2")
int32 = i4 = intc = from_dtype("i4")
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = from_dtype("i8")
uint8 = u1 = byte = uchar = from_dtype("u1")
uint16 = u2 = ushort = from_dtype("u2")
uint32 = u4 = uintc = from_dtype("u4")
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = from_dtype("u8")
float16 = f2 = from_dtype("f2")
float32 = f4 = from_dtype("f4")
float64 = f8 = double = from_dtype("f8")
complex64 = c8 = from_dtype("c8")
complex128 = c16 = from_dtype("c16")
