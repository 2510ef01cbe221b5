"""One loop of a user's function. Its base class keeps its compiled variants, and runs them."""

from __future__ import annotations

import contextvars
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy._core import _ufunc_config

from .. import _core
from .notes import Notes
from .resuming import Listed, can_walk, has_numbers
from .structure import LoopNode

if TYPE_CHECKING:
    from .outline import Outline

# NumPy replaces this variable's value whenever its handling of floating-point errors is set.
_error_state = vars(_ufunc_config)["_extobj_contextvar"]
_core.watch_error_state(_error_state, contextvars.Context().run(_error_state.get))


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

    @staticmethod
    def reports_float_errors() -> bool:
        return bool(set(np.geterr().values()) - {"ignore", "warn"})

    def trace(self, tracer: _core.LoopTracer) -> Notes:
        from .walker import trace_region

        return trace_region(tracer, self)
