"""Takes out of a traceback the frames that plain Python would not have had."""

from __future__ import annotations

import os
from types import TracebackType

_OWN = os.path.dirname(os.path.dirname(__file__)) + os.sep
_HOT = os.path.join(os.path.dirname(__file__), "_hot.py")


def without_own_frames(error: BaseException, seen: set[int] | None = None) -> TracebackType | None:
    """Also changes the errors that led to this one."""
    seen = seen or set()
    seen.add(id(error))
    for earlier in (error.__cause__, error.__context__):
        if earlier is not None and id(earlier) not in seen:
            earlier.__traceback__ = without_own_frames(earlier, seen)
    kept: list[TracebackType] = []
    entry = error.__traceback__
    is_within = False
    while entry is not None:
        file = entry.tb_frame.f_code.co_filename
        if not file.startswith(_OWN):
            # A function that finishes a compiled loop's turn stands for the frame of that loop.
            if is_within and entry.tb_frame.f_code.co_name == kept[-1].tb_frame.f_code.co_name:
                kept.pop()
            kept.append(entry)
            is_within = False
        is_within |= file == _HOT and bool(kept)
        entry = entry.tb_next
    # Importing drops its own frames only when it knows them to have run nothing else.
    if isinstance(error, SyntaxError):
        kept = [x for x in kept if "importlib._bootstrap" not in x.tb_frame.f_code.co_filename]
    for each in reversed(kept):
        entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return entry
