"""Arithmetic and logic on values, static or traced."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import _core
from .raising import raise_if
from .values import (
    STATIC_NUMBERS,
    Fault,
    Number,
    Option,
    Trace,
    Traced,
    Value,
    Variant,
    describe,
    is_number,
)

Condition = Number | bool

_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


class Loadable(Traced):
    """An array. With no axes it stands for its element."""

    ndim: int

    def value(self) -> Value:
        raise NotImplementedError


def narrowed(trace: Trace, value: Value) -> Value:
    """A union without the alternatives that tests have ruled out; the last one left, if one is."""
    if not isinstance(value, Variant):
        return value
    kinds = trace.narrowed.get(value.origin, value.options)
    options = {kind: option for kind, option in value.options.items() if kind in kinds}
    if len(options) == 1:
        return next(iter(options.values())).value
    return Variant(trace, options, value.origin) if options else value


def as_number(trace: Trace, value: Value) -> Value:
    """A static or traced number."""
    if is_number(value):
        return value
    if isinstance(value, Loadable) and value.ndim == 0:
        value = value.value()
    value = narrowed(trace, value)
    if isinstance(value, Variant):
        if None in value.options:
            if float not in value.options or trace.python_float or not trace.is_kernel:
                trace.fail("this union may hold None: test it with `is None` or `isinstance` first")
            raise_if(trace, value.options[None].holds, TypeError, "expected a number, not None")
            return value.options[float].value
        return _select_option(trace, value, lambda option: option.value)
    if not is_number(value):
        remedy = ": index it down to one element" if isinstance(value, Loadable) else ""
        trace.fail(f"expected a number, not {describe(value)}{remedy}")
    return value


def _select_option(trace: Trace, union: Variant, choose: Callable[[Option], Value]) -> Value:
    first, *others = union.options.values()
    result = choose(first)
    for option in others:
        result = apply(trace, "where", option.holds, choose(option), result)
    return result


def handle(trace: Trace, value: Value) -> int:
    """The tracer's number, for a use of its value."""
    if isinstance(value, Number) and value.wrapped is not False:
        fail_if(trace, value.wrapped, Fault.OVERFLOW)
    return _handle(trace, value)


def _handle(trace: Trace, value: Value) -> int:
    value = as_number(trace, value)
    if isinstance(value, Number):
        return value.handle
    if not isinstance(value, np.generic) and type(value) is not bool:
        # An enumeration, say, is a subclass.
        kinds: tuple[type, ...] = (int, float, complex)
        value = next(kind(value) for kind in kinds if isinstance(value, kind))
    constant: int = trace.fold(trace.tracer.constant, value)
    return constant


def settled(trace: Trace, value: Value) -> Value:
    """In a dialect, a weak number becomes one of 64 bits. All else stays as it is."""
    if trace.dialect is None or not is_number(value) or isinstance(value, np.generic):
        return value
    if isinstance(value, Number):
        is_weak = trace.tracer.weak(value.handle)
        return cast(trace, value, dtype_of(trace, value)) if is_weak else value
    return cast(trace, value, np.uint64 if is_unsigned(trace, value) else dtype_of(trace, value))


def apply(trace: Trace, op: str, *operands: Value) -> Number:
    """A row of the table of scalar operations."""
    skipped = int(op == "where")
    values = [as_number(trace, x) for x in operands[skipped:]] if trace.python_float else []
    if dtype := _working_dtype(trace, op, values):
        values = [_in_dtype(trace, op, x, dtype) for x in values]
        result = apply(trace, op, *operands[:skipped], *values)
        return trace.number(trace.tracer.cast(result.handle, dtype_of(trace, result), True))
    return trace.number(trace.tracer.apply(op, [handle(trace, x) for x in operands]))


def _working_dtype(trace: Trace, op: str, values: list[Value]) -> Any:
    """For Python's numbers that int64 and float64, which the tracer would take, do not serve."""
    if not values or not all(is_python(trace, x) for x in values):
        return None
    kinds = {dtype_of(trace, x).kind for x in values}
    if op == "divide" or kinds & {"f", "c"}:
        return np.float32 if trace.python_float is np.float32 else None
    return np.uint64 if any(is_unsigned(trace, x) for x in values) else None


def _in_dtype(trace: Trace, op: str, value: Value, dtype: Any) -> Value:
    if dtype != np.uint64:
        return cast(trace, value, np.complex64 if dtype_of(trace, value).kind == "c" else dtype)
    if is_unsigned(trace, value):
        return cast(trace, value, dtype)
    # Integers are compared by their values. For anything else, each must fit.
    if op in _COMPARISONS:
        return value
    fail_if(trace, truth(trace, apply(trace, "less", value, 0)), Fault.OVERFLOW)
    return cast(trace, value if isinstance(value, Number) else value % 2**64, dtype)


def is_unsigned(trace: Trace, value: Value) -> bool:
    """Whether one of Python's numbers is held as a uint64."""
    if isinstance(value, Number):
        return dtype_of(trace, value).kind == "u"
    return isinstance(value, int) and 2**63 <= value < 2**64


def is_python(trace: Trace, value: Value) -> bool:
    """Whether it is one of Python's own numbers in a vectorized function."""
    if not trace.python_float or not is_number(value):
        return False
    if isinstance(value, Number):
        return trace.tracer.weak(value.handle)
    return not isinstance(value, np.generic)


def fail_if(trace: Trace, condition: Condition, fault: Fault) -> None:
    """Where the condition holds, this is the function's status, unless it has one already."""
    if trace.status is not None and condition is not False:
        trace.has_faults = True
        status = trace.number(trace.tracer.read(trace.status))
        is_first = both(trace, condition, is_sound(trace))
        trace.tracer.assign(trace.status, apply(trace, "where", is_first, fault, status).handle)


def is_sound(trace: Trace) -> Condition:
    """Whether no fault has come so far. After one, a loop might never end."""
    if trace.status is None:
        return True
    return apply(trace, "equal", trace.number(trace.tracer.read(trace.status)), 0)


def compute(trace: Trace, op: str, static: Callable[..., Any], *operands: Value) -> Value:
    """`op`, or `static` if the operands are known."""
    if all(isinstance(x, STATIC_NUMBERS) for x in operands):
        return trace.fold(static, *operands)
    return apply(trace, op, *operands)


def dtype_of(trace: Trace, value: Value) -> np.dtype[Any]:
    return trace.tracer.dtype(_handle(trace, value))


def type_of(trace: Trace, value: Value) -> type:
    """The type that a number would have in plain Python."""
    if not isinstance(value, Number):
        return type(value)
    dtype = trace.tracer.dtype(value.handle)
    return _PYTHON_TYPES[dtype.kind] if trace.tracer.weak(value.handle) else dtype.type


def to_dtype(trace: Trace, value: Value) -> np.dtype[Any]:
    if isinstance(value, Traced) or value is None:
        trace.fail(f"expected a dtype, not {describe(value)}")
    dtype: np.dtype[Any] = trace.fold(_core.promote_types, value, value)
    return dtype


def cast(trace: Trace, value: Value, dtype: Any, *, weak: bool = False) -> Value:
    value = as_number(trace, value)
    dtype = to_dtype(trace, dtype)
    if isinstance(value, Number) or _saturates(value, dtype):
        return trace.number(trace.tracer.cast(handle(trace, value), dtype, weak))
    return trace.fold(_PYTHON_TYPES[dtype.kind] if weak else dtype.type, value)


def as_python(trace: Trace, value: Value) -> Value:
    """What NumPy's `item` makes of a number."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, Number):
        return value
    dtype = dtype_of(trace, value)
    real: Any = trace.python_float
    wide = {"b": np.bool_, "f": real, "c": np.result_type(real, np.complex64)}
    whole = dtype if dtype == np.uint64 else np.int64
    result = cast(trace, value, wide.get(dtype.kind, whole), weak=True)
    result.width = 8 * dtype.itemsize
    return result


def for_device(trace: Trace, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Without float64, a vectorized function has float32 in its place."""
    if trace.python_float is np.float32 and dtype.char in "dD":
        return np.dtype("f" if dtype.kind == "f" else "F")
    return dtype


def _saturates(value: Value, dtype: np.dtype[Any]) -> bool:
    """Whether it is a float that an integer cannot hold, which NumPy leaves to the processor."""
    if not isinstance(value, np.floating) or dtype.kind not in "iu":
        return False
    return not np.iinfo(dtype).min <= float(value) <= np.iinfo(dtype).max


def static_integer(trace: Trace, value: Value, what: str) -> int:
    if isinstance(value, Number):
        value = trace.integer(value.handle)
    if isinstance(value, Number):
        trace.fail(f"{what} must be a constant: use a literal, or annotate it striate.Constant")
    if not isinstance(value, int | np.integer):
        trace.fail(f"{what} must be an integer, not {describe(value)}")
    return int(value)


def truth(trace: Trace, value: Value) -> Condition:
    """`bool(value)`: a Python bool if it is known."""
    if isinstance(value, Variant):
        result = _select_option(trace, value, lambda option: truth(trace, option.value))
        result.if_true = ((value.origin, frozenset(value.options) - {None}),)
        return result  # type: ignore[no-any-return]
    if not isinstance(value, Traced):
        return bool(trace.fold(bool, value))
    number: Number = as_number(trace, value)
    known = trace.tracer.known_integer(number.handle)
    if known is not None:
        return bool(known)
    return number if dtype_of(trace, number).kind == "b" else apply(trace, "not_equal", number, 0)


def negate(trace: Trace, condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    result = apply(trace, "logical_not", condition)
    result.if_true, result.if_false = condition.if_false, condition.if_true
    return result


def both(trace: Trace, a: Condition, b: Condition) -> Condition:
    if isinstance(a, bool):
        return a and b
    if isinstance(b, bool):
        return b and a
    result = apply(trace, "logical_and", a, b)
    result.if_true = a.if_true + b.if_true
    return result


def either(trace: Trace, a: Condition, b: Condition) -> Condition:
    if isinstance(a, bool):
        return a or b
    if isinstance(b, bool):
        return b or a
    result = apply(trace, "logical_or", a, b)
    result.if_false = a.if_false + b.if_false
    return result


def every(trace: Trace, conditions: Iterable[Condition]) -> Condition:
    result: Condition = True
    for condition in conditions:
        result = both(trace, result, condition)
    return result


def some(trace: Trace, conditions: Iterable[Condition]) -> Condition:
    result: Condition = False
    for condition in conditions:
        result = either(trace, result, condition)
    return result


def holds(trace: Trace, value: Value, test: Callable[[Value], bool]) -> Condition:
    """Whether a value passes a test of its type. For a union that is decided as the kernel runs."""
    value = narrowed(trace, value)
    if not isinstance(value, Variant):
        return test(value)
    kinds = [kind for kind, option in value.options.items() if test(option.value)]
    if len(kinds) in (0, len(value.options)):
        return bool(kinds)
    result = trace.number(value.options[kinds[0]].holds.handle)
    for kind in kinds[1:]:
        result = apply(trace, "logical_or", result, value.options[kind].holds)
    result.if_true = ((value.origin, frozenset(kinds)),)
    result.if_false = ((value.origin, frozenset(value.options).difference(kinds)),)
    return result
