"""Traces `print`, f-strings and the messages of assertions."""

from __future__ import annotations

from .numbers import handle
from .values import Number, Trace, Traced, Value, Variant, describe, is_static


class Text(Traced):
    """An f-string that has traced values among its pieces."""

    description = "a formatted string"

    def __init__(self, trace: Trace, pieces: list[Value]) -> None:
        self.block = trace.blocks[-1]
        self.pieces = pieces


def joined(trace: Trace, pieces: list[Value]) -> Value:
    return "".join(map(str, pieces)) if all(map(is_static, pieces)) else Text(trace, pieces)


def _flatten(trace: Trace, value: Value) -> list[str | Number | Variant]:
    if is_static(value):
        return [str(value)]
    if isinstance(value, Number | Variant):
        return [value]
    if isinstance(value, Text):
        pieces = value.pieces
    elif isinstance(value, tuple):
        pieces = ["(", *_separated(value, ", "), ",)" if len(value) == 1 else ")"]
    else:
        trace.fail(f"cannot print {describe(value)}: print its elements")
    return [part for piece in pieces for part in _flatten(trace, piece)]


def _separated(values: tuple[Value, ...], separator: Value) -> list[Value]:
    return [piece for value in values for piece in (separator, value)][1:]


def _emit(trace: Trace, pieces: list[Value]) -> None:
    """One print for each combination of the unions' alternatives, so that lines stay whole."""
    for index, piece in enumerate(pieces):
        if isinstance(piece, Variant):
            for holds, value in piece.options.values():
                trace.tracer.begin_if(holds.handle)
                with trace.block():
                    _emit(trace, [*pieces[:index], value or "None", *pieces[index + 1 :]])
                trace.tracer.end_if()
            return
    trace.tracer.print([x if isinstance(x, str) else handle(trace, x) for x in pieces])


def print_(
    trace: Trace, *values: Value, sep: str = " ", end: str = "\n", flush: bool = False
) -> None:
    if trace.may_report():
        _emit(trace, _flatten(trace, Text(trace, [*_separated(values, sep), end])))


def message(trace: Trace, value: Value) -> str:
    """An assertion's message is fixed when the kernel is compiled, so traced values show as `?`."""
    return "".join(x if isinstance(x, str) else "?" for x in _flatten(trace, value))
