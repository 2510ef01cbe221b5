"""The directives of a rebuilt tree, which make it trace as the function's source would.

The rebuilt `if`s and loops also join paths that are bound for different blocks of the bytecode. No
run takes the extra paths that this makes, but a trace would follow them and promote types on them.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..frame import Frame
from ..joins import Slot
from ..syntax import Directive, is_temporary
from ..values import Value, is_number


@dataclass
class _Waiting:
    """The values of the paths that have set out for a block, in one call of the function."""

    key: object
    slots: dict[str, Slot] = field(default_factory=dict)
    # The names that hold something other than numbers on some path. The tree's own joins take them.
    others: set[str] = field(default_factory=set)


class Block:
    """A block of bytecode. Numbers go straight to it, so their types join only where it begins."""

    def __init__(self) -> None:
        # The top of a loop is reached from before the loop, and from the end of its body.
        self._arrivals: list[Directive] = []

    def departure(self) -> Directive:
        """Marks where a path sets out for this block."""
        return Directive(self._depart)

    def arrival(self) -> Directive:
        """Marks where this block begins. The trace stops there if no path has set out for it."""
        self._arrivals.append(Directive(self._arrive))
        return self._arrivals[-1]

    def _depart(self, frame: Frame, node: Directive) -> bool:
        if self not in frame.directive_state:
            frame.directive_state[self] = _Waiting(frame.trace.key(node))
        waiting: _Waiting = frame.directive_state[self]
        live_at = frame.closure.definition.liveness.live_at
        live = {name for arrival in self._arrivals for name in live_at.get(arrival, ())}
        for name in sorted(live):
            if is_temporary(name) or name not in frame.names:
                continue
            if _is_numeric(frame.names[name]):
                slot = waiting.slots.setdefault(name, Slot(frame.trace, (waiting.key, name)))
                slot.put(frame.names[name])
            else:
                waiting.others.add(name)
        return True

    def _arrive(self, frame: Frame, node: Directive) -> bool:
        waiting: _Waiting | None = frame.directive_state.pop(self, None)
        if waiting is None:
            return False
        slots = waiting.slots.items()
        frame.names |= {name: slot.get() for name, slot in slots if name not in waiting.others}
        return True


def forgetting(temporaries: frozenset[str]) -> Directive:
    """Begins the body of a `for`, and drops what the iteration before left in the temporaries.

    The extra paths make them seem live, so each copy of an unrolled body would merge with the last.
    """

    def forget(frame: Frame, node: Directive) -> bool:
        frame.replace(temporaries, {})
        return True

    return Directive(forget)


def _is_numeric(value: Value) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, tuple) else is_number(value)
