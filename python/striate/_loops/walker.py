"""Traces a region: one loop, with all that is inside it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _core
from .frame import Frame, Trace
from .iteration import region_loop
from .notes import Notes
from .statements import Unreachable
from .structure import DECLINED
from .values import Unsupported

if TYPE_CHECKING:
    from .loop import Loop


_MOST_TRACES = 8


def _trace_until_settled(frame: Frame, loop: Loop) -> None:
    trace, start = frame.trace, frame.mark()
    for _ in range(_MOST_TRACES):
        frame.values |= trace.attributes.begin()
        frame.tracer.checkpoint([([DECLINED], None)], None)
        try:
            region_loop(frame, loop)
        except Unsupported:
            if not trace.has_learnt:
                raise
        if not trace.has_learnt:
            return
        start.go_back()
        trace.forms.clear()
        trace.has_learnt = False
    raise Unsupported("what it changes does not settle")


def trace_region(tracer: _core.LoopTracer, loop: Loop) -> Notes:
    trace = Trace(tracer, loop)
    structure = loop.outline.structure
    given, cells, assigned = structure.variables(loop.node)
    trace.withheld = structure.shared & set(assigned)
    # The first argument is the sequence.
    arguments = {name: i for i, name in enumerate(given, 1)}
    frame = Frame(
        trace, loop.outline, assigned, {}, arguments, {name: i for i, name in enumerate(cells)}
    )
    try:
        frame.values = {
            name: trace.inputs.argument(arguments[name]) for name in assigned if name in arguments
        }
        _trace_until_settled(frame, loop)
        if len(trace.inputs.libraries) > 1:
            raise Unsupported("it mixes NumPy's arrays with striate's")
    except Unreachable as error:
        trace.notes.decline(error.handover)
    except Unsupported as error:
        trace.notes.decline(str(error))
    except RecursionError:
        trace.notes.decline("it is nested too deeply")
    return trace.notes
