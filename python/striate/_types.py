"""Type aliases and protocols for the arguments that functions accept."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict

import numpy as np

from ._core import Device, Event, Memory, Queue, ndarray
from ._unions import Union


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


class SupportsCudaInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class SupportsArray(Protocol):
    def __array__(self) -> np.ndarray[Any, Any]: ...


class SupportsBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


_AnyArray: TypeAlias = (
    ndarray | Memory | np.ndarray[Any, Any] | SupportsDLPack | SupportsCudaInterface
)
Number: TypeAlias = complex | np.generic | ndarray
ArrayLike: TypeAlias = Number | _AnyArray | SupportsArray | Sequence[Any]
BufferLike: TypeAlias = _AnyArray | SupportsBuffer
DTypeLike: TypeAlias = np.dtype[Any] | type | str
ElementType: TypeAlias = DTypeLike | list[Any] | dict[str, Any] | Union
DeviceLike: TypeAlias = Device | str
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = ShapeLike
Out: TypeAlias = ndarray | tuple[ndarray] | None
Order: TypeAlias = Literal["C", "F", "A", "K"] | None
Depends: TypeAlias = Event | Iterable[Event] | None
Capabilities: TypeAlias = str | Iterable[str]
MemoryKind: TypeAlias = Literal["device", "shared", "host"]
Advice: TypeAlias = Literal[
    "read_mostly",
    "unset_read_mostly",
    "prefer_device",
    "prefer_host",
    "unset_preference",
    "accessed_by_device",
    "unset_accessed_by_device",
]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]


class Scheduling(TypedDict, total=False):
    """The keywords that `scheduled` gives a function, as type checkers see them."""

    queue: Queue | None
    depends: Depends
