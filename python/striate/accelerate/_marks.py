"""The last constant of rewritten code, which says so and remembers the code as it was."""

from __future__ import annotations

from types import CodeType
from typing import Any

from .._core import accelerate as core


class Mark(core.Mark):
    def __init__(self, rewriting: core.Rewriting, plain: CodeType | None = None) -> None:
        super().__init__(rewriting)
        self.plain = plain

    def __reduce__(self) -> tuple[Any, ...]:
        """Code that is sent to another process runs there with NumPy's arrays."""
        return object, ()


def plain_code(code: CodeType) -> CodeType:
    """What plain Python compiles from the same source."""
    last = code.co_consts[-1] if code.co_consts else None
    return last.plain or code if type(last) is Mark else code
