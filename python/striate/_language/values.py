"""What expressions evaluate to, and the trace that they belong to.

A value that is known while tracing is the Python object itself. Arrays are in `arrays`.
"""

from __future__ import annotations

import collections
import contextlib
import enum
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from .._core import ArrayTracer, Tracer
from .dependencies import Dependencies
from .dialect import Dialect

Value: TypeAlias = Any
# Which alternatives of a union, named by its origin, are still possible.
Narrowing: TypeAlias = tuple[tuple[Hashable, frozenset[Hashable]], ...]

STATIC_NUMBERS = (int, float, complex, np.number, np.bool_)


class Fault(enum.IntEnum):
    """What Python would raise in a vectorized function. The bindings have the exceptions."""

    ZERO_DIVISION = 1
    DOMAIN = 2
    RANGE = 3
    NAN_TO_INTEGER = 4
    NEGATIVE_SHIFT = 5
    COMPLEX_POWER = 6
    ZERO_STEP = 7
    OVERFLOW = 8


class Trace:
    """One run of a kernel's function."""

    def __init__(
        self, tracer: Tracer, *, is_kernel: bool, python_float: type[np.floating[Any]] | None = None
    ) -> None:
        self.tracer = tracer
        self.is_kernel = is_kernel
        # The dtype of Python's float in a vectorized function, where Python's numbers follow
        # Python's rules rather than NumPy's. It is None in a kernel.
        self.python_float = python_float
        self.dialect: Dialect | None = None
        # In a kernel: gives the value of a hidden argument, from its object and a name.
        self.capture: Callable[[Any, str], Value] | None = None
        # Whether the function can fail or print as it runs, which only a kernel can report.
        self.needs_reports = False
        # The variable that has a vectorized function's first `Fault`, or 0. None ignores faults.
        self.status: int | None = None
        self.has_faults = False
        self.dependencies = Dependencies()
        self.blocks = [object()]
        self.callers: list[tuple[object, ...]] = []
        # The node of the call that began last.
        self.call: object = None
        self.narrowed: dict[Hashable, frozenset[Hashable]] = {}
        # Whether a name may hold None on one path and a number on another, and so needs a tag.
        self.has_optionals = False
        # Grows whenever an element of a union array may have changed since it was tested.
        self.union_epoch = 0
        self.array_tracer: ArrayTracer | None = None
        # Counts the times that a path reaches a place where paths meet.
        self.arrivals = 0
        self._visits: collections.Counter[int] = collections.Counter()

    def fail(self, message: str) -> NoReturn:
        self.tracer.fail(message)

    def may_report(self) -> bool:
        """Notes that a check or a print is wanted, and says whether this trace can emit it."""
        self.needs_reports = True
        return self.is_kernel

    @contextlib.contextmanager
    def ignoring_faults(self) -> Iterator[None]:
        status, self.status = self.status, None
        yield
        self.status = status

    def key(self, node: object) -> Hashable:
        """Names this visit to a node of the syntax tree, in the same way in each trace."""
        self._visits[id(node)] += 1
        return id(node), self._visits[id(node)]

    def variable(self, key: Hashable) -> int:
        return self.tracer.variable(hash(key) % 2**64)

    def number(self, handle: int) -> Number:
        return Number(handle, self.blocks[-1])

    def integer(self, handle: int) -> Number | int:
        """An extent or a position: a Python int, if the tracer knows it."""
        known = self.tracer.known_integer(handle)
        return self.number(handle) if known is None else known

    def narrow(self, narrowing: Narrowing) -> None:
        for origin, kinds in narrowing:
            self.narrowed = self.narrowed | {origin: kinds & self.narrowed.get(origin, kinds)}

    @contextlib.contextmanager
    def assuming(self, narrowing: Narrowing) -> Iterator[None]:
        narrowed = self.narrowed
        self.narrow(narrowing)
        yield
        self.narrowed = narrowed

    @contextlib.contextmanager
    def block(self, narrowing: Narrowing = ()) -> Iterator[None]:
        """The inside of one of the tracer's blocks. What is made or learnt there stays there."""
        self.blocks.append(object())
        with self.assuming(narrowing):
            yield
        self.blocks.pop()

    def fold(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Value:
        """Computes on static values now. A failure is an error in the kernel."""
        try:
            with np.errstate(all="ignore"):
                return function(*args, **kwargs)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"{type(error).__name__}: {error}"
        self.fail(problem)


class Traced:
    """A value that exists only when the kernel runs, and only inside the block that made it."""

    __slots__ = ("block",)
    block: object
    description: str


class Number(Traced):
    """One of the tracer's numbers.

    If it is a test of a union, `if_true` and `if_false` say which alternatives each outcome leaves.
    """

    __slots__ = ("handle", "if_false", "if_true", "width", "wrapped")
    description = "a number"

    def __init__(self, handle: int, block: object) -> None:
        self.handle = handle
        self.block = block
        self.if_true: Narrowing = ()
        self.if_false: Narrowing = ()
        # These two apply to Python's integers. `width` bounds the bits of the magnitude. `wrapped`
        # is the condition that only the low 64 bits are right, which is a fault once the number is
        # used, unless it has been masked first.
        self.width = 64
        self.wrapped: Number | bool = False


class Option(NamedTuple):
    holds: Number
    value: Number | None


class Variant(Traced):
    """One of several alternatives. Their kinds are None, a dtype, or `float` for a plain number."""

    description = "a union"

    def __init__(self, trace: Trace, options: dict[Hashable, Option], origin: Hashable) -> None:
        self.block = trace.blocks[-1]
        self.options = options
        self.origin = origin


class Sequence(Traced):
    """What a loop can run over: `element(k)` for each k of `range(start, stop, step)`."""

    description = "an iterator"

    def __init__(
        self, trace: Trace, bounds: tuple[Value, Value, Value], element: Callable[[Value], Value]
    ) -> None:
        self.block = trace.blocks[-1]
        self.bounds = bounds
        self.element = element


@dataclass(frozen=True)
class Method:
    """A built-in function together with the value that it was looked up on."""

    function: Callable[..., Value]
    receiver: Value


@dataclass(frozen=True)
class Unavailable:
    """What a name holds when no one value can stand for it. Reading it is an error."""

    reason: str


def is_static(value: Value) -> bool:
    if isinstance(value, tuple):
        return all(map(is_static, value))
    return not isinstance(value, Traced)


def is_number(value: Value) -> bool:
    return isinstance(value, (Number, *STATIC_NUMBERS))


def describe(value: Value) -> str:
    if isinstance(value, Traced):
        return value.description
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if is_number(value):
        return "a number"
    if value is None or isinstance(value, str):
        return repr(value)
    name = getattr(value, "__name__", None)
    return f"'{name}'" if name else f"an object of type {type(value).__name__}"


def like_tuple(model: object, elements: list[Value]) -> tuple[Value, ...]:
    """A tuple of the elements, which has the field names of `model` if that is a named tuple."""
    make: Callable[[list[Value]], tuple[Value, ...]] = getattr(model, "_make", tuple)
    return make(elements)
