"""A kernel's hidden arguments: the arrays that it reads from outside, and a grid's counter.

Only a trace finds them. It notes each, and then the launch starts again with one more argument.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import Device

# Stands for a counter that is zero at each launch.
COUNTER = object()
# The items that can wait for each other on the CPU, with room to spare.
MOST_WAITING = 2**18


class Again(Exception):
    """The trace has changed what its kernel needs, so the launch must start again."""


class Captures:
    """The objects that a kernel's traces have found, with their names."""

    def __init__(self) -> None:
        self.found: list[tuple[str, Any]] = []

    def arguments(
        self, extents: Any, device: Device | None, convert: Callable[[Any], Any]
    ) -> tuple[Any, ...]:
        return tuple(
            _counter(extents, device) if x is COUNTER else convert(x) for _, x in self.found
        )

    def find(self, passed: list[Any], value: Any, name: str) -> Any:
        """The one that stands for `value`, among a trace's values for the hidden arguments."""
        for (_, known), argument in zip(self.found, passed, strict=False):
            if known is value:
                return argument
        if not any(known is value for _, known in self.found):
            self.found.append((name, value))
        raise Again


def _counter(extents: Any, device: Device | None) -> Any:
    if device is not None and device.backend != "cpu":
        return None
    if np.prod(extents, dtype=float) > MOST_WAITING:
        raise ValueError(
            f"on the CPU, a launch with a grid barrier has at most {MOST_WAITING} items"
        )
    return np.zeros((), np.int64)
