"""`jit` and `prange`: Python's loops, compiled."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, NamedTuple, SupportsIndex, overload

from ._core import KernelError, accelerate
from ._tables import as_text

__all__ = ["Jit", "JitReport", "LoopReport", "jit", "prange"]


class LoopReport(NamedTuple):
    """What became of one loop."""

    function: str
    """The name of the function that has it."""
    file: str
    """That function's file."""
    line: int
    """The line of its `for` or `while`."""
    compiled: bool = False
    """Whether its turns ran as machine code."""
    vectorised: bool = False
    """Whether its turns, or the array statements in it, use SIMD lanes."""
    parallel: bool = False
    """Whether threads or a grid share its turns, or its array statements, given enough work."""
    reason: str = ""
    """Why it was left to Python."""
    in_order: str = ""
    """Why the turns of a compiled loop keep their order."""
    handovers: tuple[str, ...] = ()
    """The statements of a compiled loop that Python runs when they are reached, and why."""
    device: str = ""
    """The device whose kernels ran it. Empty if it ran on the host."""


class JitReport(NamedTuple):
    """What `Jit.explain` gives. It prints as a table."""

    loops: tuple[LoopReport, ...]
    """The function's loops, and those that ran in the functions that it called."""
    exits: int
    """How many times compiled code handed a statement to Python."""

    def __str__(self) -> str:
        rows = []
        for each in self.loops:
            ways = {
                "compiled": each.compiled,
                "vectorised": each.vectorised,
                "parallel": each.parallel,
                f"on {each.device}": bool(each.device),
            }
            notes = [each.reason, each.in_order and f"in order: {each.in_order}"]
            notes += [f"Python runs {handover}" for handover in each.handovers]
            how = ", ".join(way for way, holds in ways.items() if holds) or "Python"
            rows.append((each.function, str(each.line), how, "; ".join(filter(None, notes))))
        table = as_text(("function", "line", "runs as", "why"), rows, numeric={1})
        return f"{table}\n{self.exits} exits to Python"


def _entry(function: FunctionType) -> Callable[..., Any]:
    from ._loops.outline import callee_of

    return accelerate.leaving_jit(callee_of(function))


class Jit(functools.partial[Any]):
    """A function whose loops are compiled. `jit` makes one."""

    py_func: Any
    """The function as it was written."""
    _options: dict[str, bool]

    def __new__(cls, function: FunctionType, *, strict: bool = False) -> Jit:  # noqa: PYI034
        from ._loops.outline import outline_of

        if not inspect.isfunction(function):
            raise TypeError(f"jit: expected a Python function, not {type(function).__name__}")
        if strict:
            from ._loops.report import insist, observed

            if isinstance(why := outline_of(function), str):
                raise KernelError(f"jit: {function.__name__} cannot be compiled: {why}")
            self = super().__new__(cls, observed, insist, _entry(function))
        else:
            self = super().__new__(cls, _entry(function))
        functools.update_wrapper(self, function)
        self.py_func = function
        self._options = {"strict": strict}
        return self

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<striate.Jit {self.py_func.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from ._language.shipping import reduce_wrapper

        return reduce_wrapper(self, self.py_func, self._options)

    def explain(self, /, *args: Any, **kwargs: Any) -> JitReport:
        """Calls the function, with all its effects, and says how each loop ran and why."""
        from ._loops.outline import outline_of
        from ._loops.report import Recorder, observed

        outline = outline_of(self.py_func)
        recorder = Recorder([] if isinstance(outline, str) else list(outline.loops.values()))
        observed(recorder, _entry(self.py_func), *args, **kwargs)
        if not isinstance(outline, str):
            return recorder.report()
        code = self.py_func.__code__
        return JitReport(
            (LoopReport(code.co_name, code.co_filename, code.co_firstlineno, reason=outline),), 0
        )


@overload
def jit(function: Callable[..., Any], /) -> Jit: ...
@overload
def jit(*, strict: bool = False) -> Callable[[Callable[..., Any]], Jit]: ...
def jit(function: Any = None, /, *, strict: bool = False) -> Any:
    """Compiles the loops of a function, and of the user's functions that it calls.

    The function does what it did before. What cannot be compiled runs as Python, or with `strict`
    raises `KernelError`.
    """
    return (
        functools.partial(Jit, strict=strict) if function is None else Jit(function, strict=strict)
    )


def prange(*bounds: SupportsIndex) -> range:
    """A `range` whose turns the caller promises to be independent, apart from reductions."""
    return range(*bounds)
