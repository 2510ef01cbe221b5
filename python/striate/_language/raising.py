"""`raise` in a kernel. A device reports a number, which stands for an exception kept here."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import NoReturn

from .values import Number, Trace, Value, describe


@dataclass(frozen=True)
class Planned:
    """An exception that is made only if it is raised."""

    kind: type[BaseException]
    arguments: tuple[Value, ...] = ()


_known: list[Planned] = []
_lock = threading.Lock()


def is_exception_class(value: Value) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def raise_(trace: Trace, exception: Value) -> None:
    """Ends the item, and makes a wait for the launch raise."""
    planned = Planned(exception) if is_exception_class(exception) else exception
    if not isinstance(planned, Planned):
        trace.fail(f"`raise` takes an exception's class or a call of one, not {describe(planned)}")
    if trace.python_float or not trace.is_kernel:
        trace.fail("`raise` is not supported in a vectorized function: use `assert`")
    with _lock:
        if planned not in _known:
            _known.append(planned)
        number = _known.index(planned)
    trace.tracer.raise_(number, "raised here")


def raise_if(trace: Trace, condition: Number | bool, kind: type[Exception], message: str) -> None:
    if condition is not False:
        test = trace.tracer.constant(True) if condition is True else condition.handle
        trace.tracer.begin_if(test)
        raise_(trace, Planned(kind, (message,)))
        trace.tracer.end_if()


def throw(number: int, place: bytes) -> NoReturn:
    """Called by the bindings, when a launch has reported this number."""
    error = _known[number].kind(*_known[number].arguments)
    error.add_note(place.decode(errors="replace"))
    raise error
