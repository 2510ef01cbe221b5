"""Traces a region: one loop, with all that is inside it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _core
from .frame import Frame, Learnt, Trace
from .iteration import region_loop
from .notes import Notes
from .statements import Unreachable
from .structure import DECLINED
from .values import Unsupported

if TYPE_CHECKING:
    from .loop import Loop


_MOST_TRACES = 8


def compiles(name: str) -> bool:
    """Whether a loop can have NumPy's function of this name, unless that is a ufunc."""
    from . import array_functions, derived_functions

    return name in array_functions.FUNCTIONS or name in derived_functions.FUNCTIONS


def trace_region(tracer: _core.LoopTracer, loop: Loop) -> Notes:
    learnt = Learnt()
    for count in range(_MOST_TRACES):
        trace = Trace(tracer, loop, learnt)
        _trace_once(trace, loop)
        if tracer.cannot_use_objects():
            learnt = Learnt(has_objects=False)
        elif not trace.has_learnt:
            return trace.notes
        if count + 1 < _MOST_TRACES:
            tracer.restart()
    trace.notes.decline("what it changes does not settle")
    return trace.notes


def _trace_once(trace: Trace, loop: Loop) -> None:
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
        } | trace.attributes.begin()
        trace.tracer.checkpoint([([DECLINED], None)], None)
        region_loop(frame, loop)
        if len(trace.inputs.libraries) > 1:
            raise Unsupported("it makes NumPy's arrays, and also uses striate's")
        if trace.inputs.reads_numpys and trace.inputs.leaves_cpu:
            raise Unsupported("it mixes NumPy's arrays with those of a device")
    except Unreachable as error:
        trace.notes.decline(error.handover)
    except Unsupported as error:
        trace.notes.decline(str(error))
    except RecursionError:
        trace.notes.decline("it is nested too deeply")
