"""Kernels written in Python, and in a device's own language."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn, ParamSpec, TypeVar, overload

from . import _core, _elements
from ._core import Event, Queue
from ._language import (
    Again,
    Captures,
    Constant,
    Dependencies,
    Group,
    Helper,
    Item,
    Parameter,
    Plain,
    Static,
    atomic,
    clz,
    fma,
    local_array,
    popcount,
    private_array,
    random_bits,
    random_normal,
    random_uniform,
    trace_kernel,
)
from ._types import Depends, ShapeLike

__all__ = [
    "Constant",
    "Item",
    "Kernel",
    "KernelInfo",
    "RawKernel",
    "atomic",
    "clz",
    "fma",
    "function",
    "kernel",
    "local_array",
    "popcount",
    "private_array",
    "random_bits",
    "random_normal",
    "random_uniform",
]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class KernelInfo(NamedTuple):
    """A kernel as it is compiled for one kind of launch."""

    source: str
    """The generated code."""
    group: tuple[int, ...]
    """The items of a group, along each axis."""
    registers: int | None
    """The registers of an item. None where the driver does not tell."""
    local_bytes: int
    """The local memory of a group."""


class Kernel(_core.Specialiser):
    """What `kernel` makes of a function. It is compiled at the first launch of each kind."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        masked: bool = False,
        fastmath: bool = False,
        bounds_check: bool = True,
    ) -> None:
        require_function("kernel", function)
        super().__init__(
            function.__name__,
            functools.partial(_trace, function, None),
            list(constant_parameters(function).values())[1:],
            bool(masked),
            bool(fastmath),
            bool(bounds_check),
        )
        functools.update_wrapper(self, function)
        self._options = {"masked": masked, "fastmath": fastmath, "bounds_check": bounds_check}

    def inspect(
        self,
        range: ShapeLike,
        /,
        *args: Any,
        group: ShapeLike | None = None,
        queue: Queue | None = None,
    ) -> KernelInfo:
        """Compiles as `launch` would, and runs nothing."""
        return KernelInfo(*self._inspect(range, *args, group=group, queue=queue))

    def _capturing(self, method: str) -> Callable[..., Any]:
        """The bindings call this once a trace needs hidden arguments. It replaces both methods."""
        kernel = _Capturing(vars(self)["__wrapped__"], self._options)
        methods = {name: functools.partial(kernel.run, name) for name in ("launch", "_inspect")}
        for name, run in methods.items():
            vars(self).setdefault(name, run)
        return vars(self)[method]  # type: ignore[no-any-return]

    def __call__(self, *args: Any, **keywords: Any) -> NoReturn:
        name = vars(self)["__name__"]
        raise TypeError(f"{name} is a kernel, which needs a range: use {name}.launch(range, ...)")

    def __repr__(self) -> str:
        return f"<kernel {vars(self)['__qualname__']}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from ._language.shipping import reduce_wrapper

        return reduce_wrapper(self, vars(self)["__wrapped__"], self._options)


class _Capturing:
    """Launches a kernel that has hidden arguments."""

    def __init__(self, function: Callable[..., Any], options: dict[str, bool]) -> None:
        self._function, self._options = function, options
        self._state = self._start([])

    def _start(self, found: list[tuple[str, Any]]) -> tuple[Captures, _core.Specialiser]:
        function, captures = self._function, Captures()
        captures.found += found
        constants = [False, *list(constant_parameters(function).values())[1:]]
        trace = functools.partial(_trace, function, captures)
        options = map(bool, self._options.values())
        return captures, _core.Specialiser(function.__name__, trace, constants, *options)

    def run(self, method: str, range: ShapeLike, /, *args: Any, **keywords: Any) -> Any:
        device = next((x.device for x in args if isinstance(x, _core.ndarray)), None)
        is_first = True
        while True:
            captures, kernel = self._state
            hidden = captures.arguments(range, device, lambda array: array)
            try:
                return getattr(kernel, method)(range, hidden, *args, **keywords)
            except Again:
                # A name that now means another array must not keep the old one alive.
                names = [name for name, _ in captures.found]
                if is_first and names[-1] in names[:-1]:
                    self._state = self._start(captures.found[-1:])
                    is_first = False


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
def kernel(
    *, masked: bool = False, fastmath: bool = False, bounds_check: bool = True
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(
    function: Callable[..., Any] | None = None,
    /,
    *,
    masked: bool = False,
    fastmath: bool = False,
    bounds_check: bool = True,
) -> Kernel | Callable[[Callable[..., Any]], Kernel]:
    """Makes a kernel of a function that takes an `Item`, and then the arguments of a launch.

    `masked` lets a kernel whose items cooperate run on a range that is not a multiple of its group.
    `fastmath` allows fused multiply-add and the device's quick math functions.
    `bounds_check=False` leaves indices unchecked.
    """
    make = functools.partial(Kernel, masked=masked, fastmath=fastmath, bounds_check=bounds_check)
    return make if function is None else make(function)


def function(function: Callable[_Parameters, _Result], /) -> Helper[_Parameters, _Result]:
    """Marks a function that kernels call. Outside a kernel it runs as plain Python."""
    require_function("function", function)
    return Helper(function)


class RawKernel:
    """A kernel in CUDA C or OpenCL C, whichever the device of its arrays takes.

    `name` is the kernel's in the source, and `options` go to the compiler. It is compiled at its
    first launch on each device.
    """

    def __init__(self, source: str, name: str, options: str | Iterable[str] = ()) -> None:
        self.source, self.name = source, name
        self.options = tuple(options.split() if isinstance(options, str) else options)
        for text in (source, name, *self.options):
            if not isinstance(text, str):
                raise TypeError(f"RawKernel: expected a str, not {type(text).__name__}")
        self._kernel = _core.RawKernel(source, name, self.options)

    def launch(
        self,
        range: ShapeLike,
        /,
        *args: Any,
        group: ShapeLike | None = None,
        local_bytes: int = 0,
        queue: Queue | None = None,
        depends: Depends = (),
    ) -> Event:
        """Runs it on a range of up to three axes, which is rounded up to whole groups.

        The range counts items, and its last axis is x. An array is passed as the address of its
        first element, and must be contiguous. A NumPy scalar keeps its dtype, and Python's numbers
        are passed as int64, float64 or complex128. `local_bytes` is CUDA's dynamic shared memory.
        """
        local_bytes = operator.index(local_bytes)
        return self._kernel.launch(self.name, range, args, group, local_bytes, queue, depends)

    def __repr__(self) -> str:
        return f"<RawKernel {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return RawKernel, (self.source, self.name, self.options)


def require_function(decorator: str, function: object) -> None:
    if not inspect.isfunction(function):
        raise TypeError(f"{decorator}: expected a Python function, not {type(function).__name__}")


def constant_parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """Whether each positional parameter is annotated with `Constant`."""

    def is_constant(annotation: Any) -> bool:
        if not isinstance(annotation, str):
            return annotation is Constant
        try:
            return eval(annotation, function.__globals__) is Constant
        except NameError:
            # A postponed annotation cannot see the names of an enclosing function.
            return annotation.partition("[")[0].rpartition(".")[2] == "Constant"

    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    return {name: is_constant(function.__annotations__.get(name)) for name in names}


def _trace(
    function: Callable[..., Any],
    captures: Captures | None,
    tracer: _core.Tracer,
    signature: list[tuple[str, Any]],
) -> Dependencies:
    """Traces a kernel for the signature that `_core` made of a call's arguments."""
    return trace_kernel(tracer, function, parameters_of(signature), captures)


def parameters_of(signature: list[tuple[str, Any]]) -> list[Parameter]:
    tokens, indices = iter(signature), itertools.count()
    return [_parameter(token, tokens, indices) for token in tokens]


def _parameter(
    token: tuple[str, Any], rest: Iterator[tuple[str, Any]], indices: Iterator[int]
) -> Parameter:
    kind, value = token
    if kind == "plain":
        return Plain(next(indices))
    if kind == "tuple":
        named, count = (tuple, value) if isinstance(value, int) else (value, len(value._fields))
        return Group(tuple(_parameter(next(rest), rest, indices) for _ in range(count)), named)
    if kind == "compound":
        return _elements.describe(value, indices)
    try:
        hash(value)
    except TypeError:
        raise TypeError(
            f"a Constant argument must not be able to change, as this {type(value).__name__} can: "
            "pass a number or a tuple, or drop the annotation"
        ) from None
    return Static(value)
