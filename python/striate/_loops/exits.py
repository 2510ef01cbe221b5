"""Describes to the tracer the state that Python gets at an exit.

The tracer gives back a flat list of numbers and arrays. A generated lambda puts them together.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .resuming import (
    Grid,
    Listed,
    ListItem,
    Promised,
    Resume,
    Zipped,
    after_storing,
    finish_call,
    item_of,
)
from .values import ABSENT, Compound, Either, Input, Method, Number, Tensor, Value

if TYPE_CHECKING:
    from .frame import Frame, Trace

_MAKERS = {
    tuple: "({})",
    list: "[{}]",
    range: "range({})",
    slice: "slice({})",
    Promised: "Promised(range({}))",
    Zipped: "Zipped({})",
    Grid: "Grid({})",
    Listed: "Listed({})",
    ListItem: "item_of({})",
}
_NAMES = {
    "Promised": Promised,
    "Zipped": Zipped,
    "Grid": Grid,
    "Listed": Listed,
    "item_of": item_of,
    "Resume": Resume,
    "after_storing": after_storing,
    "finish_call": finish_call,
    "partial": functools.partial,
}


@functools.lru_cache(maxsize=1024)
def _builder(source: str) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(source, dict(_NAMES))
    return function


def _build(source: str, *leaves: Any) -> Any:
    return _builder(source)(*leaves)


class State:
    """One state, as the text of an expression over its leaves."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._leaves: list[tuple[Any, Number | None]] = []

    def text(self, value: Value, when: Number | None = None) -> str:
        if isinstance(value, Compound):
            items = "".join(f"{self.text(each, when)}, " for each in value.items)
            if value.kind in _MAKERS:
                return _MAKERS[value.kind].format(items)
            return f"tuple.__new__({self.text(value.kind)}, ({items}))"
        if isinstance(value, Method):
            return f"getattr({self.text(value.receiver)}, {self.text(value.name)})"
        if isinstance(value, Either):
            tag = self.text(value.tag)
            arms = [
                f"{self.text(each, self._has(value, code, when))} if {tag} == {code} else "
                for code, each in value.choices.items()
            ]
            return f"({''.join(arms)}None)"
        is_traced = isinstance(value, Number | Tensor)
        self._leaves.append(
            (value if is_traced else value.path if isinstance(value, Input) else [value], when)
        )
        return f"v{len(self._leaves) - 1}"

    def _has(self, either: Either, code: int, when: Number | None) -> Number | None:
        """Only an array's words can be harmful where they are not meant."""
        if isinstance(either.choices[code], Number | Input) or either.choices[code] is ABSENT:
            return None
        has = self._trace.has_code(either, code)
        return self._trace.operate("bitwise_and", when, has) if when else has

    def variables(self, frame: Frame, values: dict[str, Value], live: set[str]) -> str:
        return "".join(
            f"{self.text(values.get(name, ABSENT) if name in live else ABSENT)}, "
            for name in frame.handed_back
        )

    def frame(self, frame: Frame, inner: str = "") -> str:
        """The state of a frame at its statement. `inner` finishes the call that it is making."""
        own = frame.loops if frame.caller else frame.loops[1:]
        loops = "".join(
            f"{frame.structure.spans[each.loop.node].first}: "
            f"({self.text(each.loop)}, {self.text(each.items)}, {self.text(each.position)}), "
            for each in own
        )
        calls = "".join(
            f"{number}: lambda x={self.text(value)}: x, "
            for number, value in frame.finished_calls.items()
        )
        done = "0" if frame.caller else self.text(frame.loops[0].position)
        resume = f"Resume({done}, {{{loops}}}, {{{calls}{inner}}})"
        state = f"({frame.at}, {resume}, {self.variables(frame, frame.values_at, frame.live_at)})"
        if not frame.caller:
            return state
        callee = f"{self.text(frame.outline)}, {self.text(frame.function)}"
        call = f"partial(finish_call, {callee}, {state})"
        return self.frame(frame.caller, f"{frame.call_number}: {call}")

    def set_checkpoint(self, text: str, values: dict[str, Value], *, is_rare: bool) -> None:
        """`values` has the variables of the attributes."""
        stores = []
        for each in self._trace.attributes.carried:
            flag = values[each.flag]
            if flag.known != 0:
                parts = map(self.text, (each.owner, each.name, flag, values[each.variable]))
                stores.append(f"({', '.join(parts)})")
        if stores:
            text = f"after_storing({text}, {', '.join(stores)})"
        names = "".join(f"v{i}, " for i in range(len(self._leaves)))
        source = f"lambda {names}: {text}"
        build = (
            None
            if text == f"({names})"
            else functools.partial(_build, source)
            if is_rare
            else _builder(source)
        )
        self._trace.tracer.checkpoint(self._leaves, build)
