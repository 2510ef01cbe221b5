"""Arithmetic on rows, slices and small arrays, by the tracer and the functions of compiled loops.

Most kernels need none of this, so it is imported where it is used.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from .. import _core
from .._loops import expressions, library
from .._loops.frame import Context, Tracing
from .._loops.values import Compound, Tensor, Unsupported
from .arrays import Array, NumberArray, PackedArray
from .numbers import cast, dtype_of, handle
from .sequences import unpack
from .values import Trace, Traced, Value, describe, is_number


class _Operation(Context):
    """One operation, which brings a kernel's values to the other tracer and its result back."""

    is_last_step = True

    def __init__(self, kernel: Trace) -> None:
        if kernel.array_tracer is None:
            kernel.array_tracer = _core.ArrayTracer(kernel.tracer)
        super().__init__(Tracing(kernel.array_tracer))
        self._kernel, self._arrays = kernel, kernel.array_tracer
        self._operands: list[tuple[Tensor, NumberArray]] = []

    def tensor(self, array: NumberArray) -> Tensor:
        self._operands.append((self._arrays.tensor(array.view), array))
        return self._operands[-1][0]

    def take(self, value: Value) -> Any:
        kernel = self._kernel
        if isinstance(value, NumberArray) and value.ndim:
            return self.tensor(value)
        if isinstance(value, PackedArray) and value.ndim:
            return expressions.operand(self, self.take(unpack(kernel, value)))
        if isinstance(value, tuple):
            return Compound(tuple, tuple(map(self.take, value)))
        if isinstance(value, slice):
            return Compound(slice, tuple(map(self.take, (value.start, value.stop, value.step))))
        if isinstance(value, Array) and value.ndim:
            kernel.fail(f"cannot compute with {describe(value)}: take a field")
        if is_number(value) or isinstance(value, Traced):
            return self._arrays.number(handle(kernel, value))
        return value

    def key(self, index: Value) -> list[Any]:
        return expressions.subscripts(self, self.take(index))

    def finish(self, result: Any) -> Value:
        for tensor, array in self._operands:
            if result is tensor:
                self._arrays.finish(None)
                return array
        made = self._arrays.finish(result)
        if isinstance(result, Tensor):
            return NumberArray(self._kernel, made)
        return None if result is None else self._kernel.number(made)


def _run(trace: Trace, compute: Callable[[_Operation], Any]) -> Value:
    operation = _Operation(trace)
    try:
        return operation.finish(compute(operation))
    except (Unsupported, OverflowError) as error:
        problem = str(error)
    trace.fail(f"this cannot be done in a kernel: {problem}")


def operate(trace: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    return _run(trace, lambda on: expressions.operate(on, kind(), *map(on.take, operands)))


def update(trace: Trace, kind: type[ast.AST], target: NumberArray, operand: Value) -> None:
    """`target += operand` and the like."""

    def compute(on: _Operation) -> None:
        old = on.tracer.stored(on.tensor(target))
        on.tracer.assign_result(old, expressions.operate(on, kind(), old, on.take(operand)))

    _run(trace, compute)


def get_item(trace: Trace, array: NumberArray, index: Value) -> Value:
    return _run(trace, lambda on: on.tracer.get_item(on.tensor(array), on.key(index)))


def set_item(trace: Trace, array: NumberArray, index: Value, value: Value) -> None:
    if is_number(value) and dtype_of(trace, value).kind != "c":
        # As a store of one element casts it.
        value = cast(trace, value, array.dtype)

    def compute(on: _Operation) -> None:
        source = expressions.operand(on, on.take(value), array.dtype)
        on.tracer.set_item(on.tensor(array), on.key(index), source)

    _run(trace, compute)


def is_function(function: Value) -> bool:
    try:
        found = library.find(function)
    except Unsupported:
        return False
    return function is abs or (found is not None and found[1] != "")


def _call(
    trace: Trace, name: str, handler: Any, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    def compute(on: _Operation) -> Any:
        named = {key: on.take(value) for key, value in keywords.items()}
        return library.run(on, name, handler, [*map(on.take, arguments)], named)

    return _run(trace, compute)


def call(trace: Trace, function: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    handler, _ = library.find(function) or (None, "")
    return _call(trace, function.__name__, handler, arguments, keywords)


def has_method(name: str) -> bool:
    return name in library.array_methods()


def call_method(name: str, trace: Trace, /, *arguments: Value, **keywords: Value) -> Value:
    return _call(trace, name, library.array_methods()[name], list(arguments), keywords)


def part(trace: Trace, array: NumberArray, *, imaginary: bool) -> Value:
    return _run(trace, lambda on: on.tracer.part(on.tensor(array), imaginary))
