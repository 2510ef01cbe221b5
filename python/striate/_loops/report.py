"""Follows a call of a jit function, for `explain` and for `strict`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .. import _core
from .._jit import JitReport, LoopReport
from .loop import Loop
from .notes import Handover, Notes


def observed(
    observer: Callable[..., None], function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Calls a function, whose loops tell the observer how they run.

    The news of a loop that compiles, and is still quicker in Python, is None.
    """
    token = _core.loop_observer.set(observer)
    try:
        return function(*args, **kwargs)
    finally:
        _core.loop_observer.reset(token)


def _refuse(handover: Handover) -> NoReturn:
    file, line, text, _, _ = handover.structure.definition.location(handover.node)
    raise _core.KernelError(f'File "{file}", line {line}: {handover.reason}\n    {text.strip()}')


def insist(loop: Loop, news: Notes | str | None, *details: Any) -> None:
    """The observer of a strict function."""
    if isinstance(news, str):
        _refuse(Handover(loop.outline.structure, loop.node, news, loop))
    if news and news.handovers:
        _refuse(news.handovers[0])


class Recorder:
    """The observer of `explain`."""

    def __init__(self, loops: Sequence[Loop]) -> None:
        self._records = {loop: self._blank(loop) for loop in loops}
        self._exits = 0

    @staticmethod
    def _blank(loop: Loop) -> LoopReport:
        definition = loop.outline.structure.definition
        return LoopReport(
            definition.name, definition.file, loop.node.lineno, reason="it took no turn"
        )

    def _update(self, loop: Loop, **changes: Any) -> None:
        self._records[loop] = self._records.get(loop, self._blank(loop))._replace(**changes)

    def __call__(
        self,
        loop: Loop,
        news: Notes | str | None,
        schedules: Sequence[tuple[bool, bool, str, str]] = (),
        has_exited: bool = False,
    ) -> None:
        self._exits += has_exited
        news = news or "at these sizes its array operations are quicker one by one"
        if isinstance(news, str) or not news.is_compiled:
            if not (loop in self._records and self._records[loop].compiled):
                self._update(loop, reason=news if isinstance(news, str) else str(news.handovers[0]))
            return
        for each in news.compiled:
            left = (str(handover) for handover in news.handovers if handover.loop is each)
            self._update(each, compiled=True, reason="", handovers=tuple(dict.fromkeys(left)))
        for each, schedule in zip(news.sources, schedules, strict=False):
            vectorised, parallel, serial, device = schedule
            if each in news.compiled:
                old = self._records[each]
                self._update(
                    each,
                    vectorised=old.vectorised or vectorised,
                    parallel=old.parallel or parallel,
                    in_order=serial,
                    device=old.device or device,
                )

    def report(self) -> JitReport:
        records = sorted(self._records.values(), key=lambda each: (each.file, each.line))
        return JitReport(tuple(records), self._exits)
