"""The places at which another library's spelling of kernels departs from striate's own."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from .values import Trace, Value


class Dialect(Protocol):
    """A dialect has no weak numbers, and ignores annotations."""

    def operate(self, trace: Trace, op: str, operands: tuple[Value, ...]) -> Value:
        """An operator on numbers, by its name in the table of scalar operations."""

    def call(
        self, trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
    ) -> Value:
        """The result of a call, or NotImplemented to leave it to the language."""

    def outer(self, key: Hashable, value: Value) -> Value:
        """What a kernel sees of a global, a closure's cell or an attribute that now has `value`."""

    def adopt(self, trace: Trace, value: Value, name: str) -> Value:
        """What stands for an object from outside the kernel, or else that object."""
