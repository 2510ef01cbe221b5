"""What a trace has to say about one variant of a loop."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .loop import Loop
    from .structure import Structure


class Handover(NamedTuple):
    """A statement that is left to Python."""

    structure: Structure
    node: ast.stmt
    reason: str
    # The innermost loop around it.
    loop: Loop

    def __str__(self) -> str:
        return f"line {self.node.lineno}: {self.reason}"


class Notes:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        # The loops that the tracer's reports are about, and those that are in the compiled code.
        self.sources: list[Loop] = []
        self.compiled: list[Loop] = []
        self.handovers: list[Handover] = []
        self.is_compiled = True

    def decline(self, reason: str | Handover) -> None:
        if isinstance(reason, str):
            reason = Handover(self.loop.outline.structure, self.loop.node, reason, self.loop)
        self.is_compiled = False
        self.compiled = []
        self.handovers = [reason]
