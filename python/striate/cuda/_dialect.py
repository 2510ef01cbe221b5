"""Traces a function as Numba reads it: with its types, its intrinsics and its frozen globals."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from .. import _core
from .._kernels import parameters_of
from .._language import Again, Captures, Dependencies, calls, entry, statements, views
from .._language.arrays import Array, NumberArray, RecordArray, is_row
from .._language.frame import Frame
from .._language.numbers import as_number
from .._language.values import Trace, Value, describe, is_number, like_tuple
from . import _arithmetic, types
from ._arithmetic import convert, type_of
from ._arrays import is_cuda_array
from ._overloads import EXACT, IMPOSSIBLE, best, conversion

UNCONFIGURED = (
    "Kernel launch configuration was not specified. Use the syntax "
    "kernel[blocks_per_grid, threads_per_block](arguments)"
)


class Intrinsic:
    """A function that only a kernel can call. `run` takes the trace, and then the arguments."""

    def __init__(self, run: Callable[..., Value], name: str | None = None) -> None:
        self.run, self.__doc__ = run, run.__doc__
        self.__name__ = name or run.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"cuda.{self.__name__} cannot be called from host code")

    def __repr__(self) -> str:
        return f"<intrinsic {self.__name__}>"


@dataclass(frozen=True)
class Register:
    """An attribute that has a value only in a kernel, such as `threadIdx.x`."""

    read: Callable[[Trace], Value]


class Function:
    """A function that kernels can call, with the signatures that it is limited to."""

    def __init__(self, function: Callable[..., Any], signatures: Sequence[types.Signature]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.declared = list(signatures)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise ValueError(UNCONFIGURED)


@functools.lru_cache(maxsize=1024, typed=True)
def as_constant(member: enum.Enum) -> Callable[[], enum.Enum]:
    """A launch takes a function as a constant, so that is how a member of an enumeration goes."""
    return functools.partial(_member, member)


def _member(member: enum.Enum) -> enum.Enum:
    return member


@dataclass
class Needs:
    """What the traces of a kernel have found."""

    captures: Captures = field(default_factory=Captures)
    # By the types of the arguments: the globals as they were first read, and the dtype of dynamic
    # shared memory.
    frozen: dict[Hashable, dict[Hashable, Value]] = field(default_factory=dict)
    dynamic: dict[Hashable, np.dtype[Any]] = field(default_factory=dict)


class Numba:
    """The dialect, for one trace."""

    def __init__(self, needs: Needs, shared_bytes: int, *, debug: bool) -> None:
        self.shared_bytes = shared_bytes
        self.dynamic: NumberArray | None = None
        # The static shared arrays, by the call in the source, its shape and its dtype.
        self.static: dict[Hashable, Value] = {}
        self._needs, self._debug = needs, debug
        # The types of the arguments, and the globals for those.
        self.key: Hashable = None
        self.frozen: dict[Hashable, Value] = {}

    def operate(self, trace: Trace, op: str, operands: tuple[Value, ...]) -> Value:
        return _arithmetic.operate(trace, op, operands, checked=self._debug)

    def call(
        self, trace: Trace, function: Value, arguments: list[Value], keywords: dict[str, Any]
    ) -> Value:
        if isinstance(function, Intrinsic):
            return calls.call_builtin(trace, function.run, arguments, keywords)
        if isinstance(function, FunctionType) and _is_own_helper(function):
            return calls.call_closure(trace, calls.closure_of(trace, function), arguments, keywords)
        if isinstance(function, Function):
            return _call_function(trace, function, arguments, keywords)
        if isinstance(function, types.Element) or calls.names_dtype(function):
            if len(arguments) != 1 or keywords:
                trace.fail("a cast takes one number")
            return convert(trace, arguments[0], np.dtype(function))
        if isinstance(function, np.ufunc) and all(map(is_number, arguments)) and not keywords:
            return _arithmetic.call_ufunc(trace, function, arguments)
        if type(function).__hash__ is not None and function in _arithmetic.FUNCTIONS:
            if function in (min, max) and any(map(is_row, arguments)):
                return NotImplemented
            return calls.call_builtin(trace, _arithmetic.FUNCTIONS[function], arguments, keywords)
        return NotImplemented

    def outer(self, key: Hashable, value: Value) -> Value:
        return self.frozen.setdefault(key, value)

    def adopt(self, trace: Trace, value: Value, name: str) -> Value:
        if isinstance(value, functools.partial) and value.func is _member:
            return value()
        if isinstance(value, Register):
            return value.read(trace)
        if types.is_numbas(value, "Type"):
            return trace.fold(types.as_type, value)
        if trace.capture and (isinstance(value, np.ndarray | np.void) or is_cuda_array(value)):
            return trace.capture(value, name)
        return value

    def shared_memory(self, trace: Trace, dtype: np.dtype[Any]) -> Array:
        """The dynamic shared memory, which is made before the function starts."""
        # It has the narrowest of its dtypes, and the others are views.
        unit = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
        if self.dynamic is None or unit.itemsize < self.dynamic.dtype.itemsize:
            self._needs.dynamic[self.key] = np.dtype("u1") if dtype.kind == "b" else unit
            raise Again
        used = self.shared_bytes // dtype.itemsize * dtype.itemsize
        part = self.dynamic.select(slice(0, used // self.dynamic.dtype.itemsize))
        assert isinstance(part, NumberArray)
        return self.dynamic if dtype == part.dtype else views.view(trace, part, dtype)


def _is_own_helper(function: FunctionType) -> bool:
    return function.__globals__.get("__package__") == __package__ and function.__name__[0] == "_"


def dialect_of(trace: Trace) -> Numba:
    assert isinstance(trace.dialect, Numba)
    return trace.dialect


def trace_kernel(
    function: Function,
    needs: Needs,
    debug: bool,
    tracer: _core.Tracer,
    signature: list[tuple[str, Any]],
) -> Dependencies:
    """A launch passes the bytes of shared memory, the hidden arguments, and then the user's."""
    shared, captures, *parameters = parameters_of(signature)
    trace = Trace(tracer, is_kernel=True)
    closure = entry.kernel_closure(trace, function.py_func)
    trace.dialect = dialect = Numba(needs, entry.parameter_value(trace, shared, ""), debug=debug)
    arguments = entry.argument_values(trace, closure, parameters, 0)
    key = dialect.key = _kind(trace, tuple(arguments))
    dialect.frozen = needs.frozen.setdefault(key, {})
    entry.allow_captures(trace, needs.captures, captures)
    if (dtype := needs.dynamic.get(key)) is not None:
        length = dialect.shared_bytes // dtype.itemsize
        dialect.dynamic = NumberArray(trace, tracer.local_array([length], dtype))
        tracer.name(dialect.dynamic.view, "dynamic shared memory")
    if function.declared:
        arguments, _ = _match(trace, function, arguments)
    try:
        names = calls.bind(trace, closure, arguments, {})
        statements.run_function(Frame(trace, closure, names, None))
    except TypeError:
        # The user may mend a global, and launch again.
        needs.frozen.pop(key, None)
        raise
    return Dependencies()


def _kind(trace: Trace, value: Value) -> Hashable:
    if isinstance(value, tuple):
        return tuple(_kind(trace, x) for x in value)
    if isinstance(value, Array):
        return getattr(value, "dtype", None), value.ndim
    return type_of(trace, value) if is_number(value) else id(value)


def _call_function(
    trace: Trace, function: Function, arguments: list[Value], keywords: dict[str, Any]
) -> Value:
    closure = calls.closure_of(trace, function.py_func)
    if not function.declared:
        return calls.call_closure(trace, closure, arguments, keywords)
    if keywords:
        bound = calls.bind(trace, closure, arguments, keywords)
        code = function.py_func.__code__
        arguments = [bound[name] for name in code.co_varnames[: code.co_argcount]]
    arguments, result = _match(trace, function, arguments)
    return _converted(trace, calls.call_closure(trace, closure, arguments, {}), result)


def _match(
    trace: Trace, function: Function, arguments: list[Value]
) -> tuple[list[Value], types.Type | None]:
    """The arguments as the best signature takes them, and the type of its result."""
    wanted = [types.Tuple(signature.args) for signature in function.declared]
    found = best(_conversions(trace, tuple(arguments), each) for each in wanted)
    if found is None:
        given = ", ".join(_spelled(trace, x) for x in arguments)
        trace.fail(
            f"No matching definition for argument type(s) {given}: it has {function.declared}"
        )
    converted = _converted(trace, tuple(arguments), wanted[found])
    return list(converted), function.declared[found].return_type


def _spelled(trace: Trace, value: Value) -> str:
    if isinstance(value, NumberArray):
        return f"array({value.dtype}, {value.ndim}d)"
    return str(type_of(trace, value)) if is_number(value) else describe(value)


def _conversions(trace: Trace, value: Value, wanted: types.Type) -> list[int]:
    if isinstance(wanted, types.Tuple):
        if not isinstance(value, tuple) or len(value) != len(wanted.types):
            return [IMPOSSIBLE]
        pairs = zip(value, wanted.types, strict=True)
        return [step for pair in pairs for step in _conversions(trace, *pair)]
    if isinstance(wanted, types.Element) and wanted.dtype.names is None:
        is_scalar = is_number(value) or (isinstance(value, NumberArray) and value.ndim == 0)
        return [conversion(type_of(trace, value), wanted.dtype) if is_scalar else IMPOSSIBLE]
    if isinstance(wanted, types.Element):
        wanted = types.Array(wanted, 0, "A")
    if not isinstance(wanted, types.Array):
        fits = value is None
    elif isinstance(value, RecordArray):
        fits = value.ndim == wanted.ndim and tuple(value.fields) == wanted.dtype.dtype.names
    else:
        fits = _kind(trace, value) == (wanted.dtype.dtype, wanted.ndim)
    return [EXACT if fits else IMPOSSIBLE]


def _converted(trace: Trace, value: Value, wanted: types.Type | None) -> Value:
    if isinstance(wanted, types.Tuple) and isinstance(value, tuple):
        if len(value) != len(wanted.types):
            trace.fail(f"{describe(value)} is not a {wanted}")
        pairs = zip(value, wanted.types, strict=True)
        return like_tuple(value, [_converted(trace, *pair) for pair in pairs])
    if isinstance(wanted, types.Element) and wanted.dtype.names is None:
        return convert(trace, as_number(trace, value), wanted.dtype)
    return value
