"""One loop of a user's function. Its base class keeps its compiled variants, and runs them."""

from __future__ import annotations

import contextvars
from typing import TYPE_CHECKING, Any

from .. import _core
from ..accelerate._setup import error_state, reports_float_errors
from .notes import Notes
from .resuming import Listed, can_walk, has_numbers
from .structure import LoopNode

if TYPE_CHECKING:
    from .outline import Outline

_core.watch_error_state(error_state, contextvars.Context().run(error_state.get))


class Loop(_core.Loop):
    def __init__(self, outline: Outline, node: LoopNode) -> None:
        super().__init__()
        self.outline = outline
        self.node = node
        # The objects that its variants refer to.
        self.kept: list[Any] = []

    def can_walk(self, items: Any) -> bool:
        if can_walk(items) or has_numbers(items):
            return True
        if observer := _core.loop_observer.get():
            observer(self, f"it iterates over a {type(items).__name__}")
        return False

    rest_of = Listed

    reports_float_errors = staticmethod(reports_float_errors)

    def trace(self, tracer: _core.LoopTracer) -> Notes:
        from .walker import trace_region

        return trace_region(tracer, self)
