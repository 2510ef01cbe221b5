"""Operators, `math` and Python's built-in functions, with the types that Numba gives them."""

from __future__ import annotations

import ast
import cmath
import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._language import calls, operators, sequences
from .._language.numbers import apply, as_number, cast, dtype_of, settled, truth
from .._language.raising import raise_if
from .._language.values import Sequence, Trace, Value, is_static
from ._overloads import SAFE, UNSAFE, Case, DType, cases, resolve

_INTEGERS = "i8:i8,i8 i8:i8,u8 i8:u8,i8 u8:u8,u8"
_SHIFTS = "i8:i8,u8 i8:i8,i8 u8:u8,u8 u8:u8,i8"
_UNARY = "u8 i8 f2 f4 f8 c8 c16"
_POWERS = "f4:f4,i4 f4:f4,i8 f4:f4,u8 f8:f8,i4 f8:f8,i8 f8:f8,u8"
_OPERATORS = {
    **dict.fromkeys(("add", "subtract", "multiply"), cases(f"{_INTEGERS} f4 f8 c8 c16")),
    **dict.fromkeys(("floor_divide", "remainder"), cases(f"{_INTEGERS} f4 f8")),
    "divide": cases("f8:i8,i8 f8:i8,u8 f8:u8,i8 f8:u8,u8 f4 f8 c8 c16"),
    "pow": cases(f"{_INTEGERS} {_POWERS} f4 f8 c8 c16"),
    **dict.fromkeys(("bitwise_left_shift", "bitwise_right_shift"), cases(_SHIFTS)),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), cases(f"b1 {_INTEGERS}")),
    "bitwise_invert": cases("b1 u8 i8"),
    **dict.fromkeys(("negative", "positive"), cases(f"{_UNARY} i8:b1")),
}
_COMPARED = cases("b1 i8 u8 f4 f8 c8 c16")
_REAL = cases("f8:i8 f8:u8 f2 f4 f8")
_FLOATS = cases("f4 f8")
_COUNTERS = cases("i4 i8 u8")


def convert(trace: Trace, value: Value, dtype: Any) -> Value:
    """A cast, which wraps a literal as it does any number."""
    value = settled(trace, as_number(trace, value))
    if dtype_of(trace, value).kind == "c" and np.dtype(dtype).kind not in "cb":
        trace.fail(f"cannot convert a complex number to {np.dtype(dtype)}: use its real part")
    return cast(trace, value, dtype)


def type_of(trace: Trace, value: Value) -> DType:
    return dtype_of(trace, settled(trace, as_number(trace, value)))


def choose(
    trace: Trace, name: str, among: tuple[Case, ...], values: tuple[Value, ...], worst: int = UNSAFE
) -> tuple[DType, list[Value]]:
    """The result's dtype in the signature that Numba takes, and the arguments converted to it."""
    given = tuple(type_of(trace, x) for x in values)
    case = resolve(among, given, worst)
    if case is None:
        trace.fail(f"{name} does not take ({', '.join(map(str, given))})")
    return case[0], [convert(trace, *pair) for pair in zip(values, case[1:], strict=True)]


def native(trace: Trace, function: Value, *arguments: Value) -> Value:
    """Calls a function with the language's own typing."""
    with _own_typing(trace):
        if is_static(arguments) and not isinstance(function, np.ufunc | type):
            # Python's own function would raise where a device gives a NaN, and would widen.
            arguments = tuple(trace.number(trace.tracer.constant(x)) for x in arguments)
        result = calls.call(trace, function, list(arguments), {})
    return settled(trace, result)


@contextlib.contextmanager
def _own_typing(trace: Trace) -> Iterator[None]:
    dialect, trace.dialect = trace.dialect, None
    yield
    trace.dialect = dialect


def inline(trace: Trace, function: Callable[..., Any], *arguments: Value) -> Value:
    """Calls one of this package's functions that is written as a kernel's helper."""
    return calls.call_closure(trace, calls.closure_of(trace, function), list(arguments), {})


def _compute(trace: Trace, op: str, operands: list[Value]) -> Value:
    if is_static(tuple(operands)):
        return trace.fold(getattr(np, op), *operands)
    return apply(trace, op, *operands)


def operate(trace: Trace, op: str, operands: tuple[Value, ...], *, checked: bool) -> Value:
    """With `checked`, a division by zero raises."""
    operands = tuple(settled(trace, as_number(trace, x)) for x in operands)
    given = {type_of(trace, x) for x in operands}
    if np.dtype("f2") in given and given <= {*map(np.dtype, ("f2", "i1", "b1"))} and op != "pow":
        return _compute(trace, op, [convert(trace, x, "f2") for x in operands])
    if op not in _OPERATORS:
        if any(dtype.kind == "c" for dtype in given) and op not in ("equal", "not_equal"):
            trace.fail("complex numbers have no order")
        return _compute(trace, op, choose(trace, op, _COMPARED, operands)[1])
    worst = SAFE if op.startswith("bitwise") else UNSAFE
    dtype, values = choose(trace, op, _OPERATORS[op], operands, worst)
    if checked and op in ("divide", "floor_divide", "remainder"):
        is_zero = truth(trace, _compute(trace, "equal", [values[1], 0]))
        raise_if(trace, is_zero, ZeroDivisionError, "division by zero")
    if op == "pow" and type_of(trace, values[1]).kind in "iu":
        return _integer_power(trace, convert(trace, values[0], dtype), values[1])
    return _compute(trace, op, [convert(trace, x, dtype) for x in values])


_MOST_SQUARED = 0x10000


def _integer_power(trace: Trace, base: Value, exponent: Value) -> Value:
    """By repeated squaring, which rounds otherwise than `pow` does."""
    dtype = type_of(trace, base)
    if not is_static(exponent) or not 0 <= exponent <= _MOST_SQUARED:
        return convert(trace, inline(trace, _power_by_loop, base, exponent, dtype), dtype)
    result = None
    for bit in reversed(f"{exponent:b}"):
        if bit == "1":
            result = base if result is None else _compute(trace, "multiply", [result, base])
        base = _compute(trace, "multiply", [base, base])
    return dtype.type(1) if result is None else result


def _power_by_loop(base: Any, exponent: Any, dtype: Any) -> Any:
    count = abs(exponent)
    if count > _MOST_SQUARED and (dtype.kind == "f" or exponent > 0):
        return dtype.type(math.pow(base, float(exponent)))
    result, square = dtype.type(1), base
    while count != 0:
        if count & 1:
            result *= square
        count >>= 1
        square *= square
    if exponent >= 0:
        return result
    if dtype.kind == "f":
        return dtype.type(1.0 / result)
    return dtype.type(-(2**62) * 2 if base == 0 else result if abs(base) == 1 else 0)


def _math(function: Value, among: tuple[Case, ...], trace: Trace, *arguments: Value) -> Value:
    dtype, values = choose(trace, function.__name__, among, arguments)
    return native(trace, function, *(convert(trace, x, dtype) for x in values))


def _ldexp(trace: Trace, x: Value, exponent: Value, /) -> Value:
    values = choose(trace, "ldexp", cases("f4:f4,i4 f8:f8,i4"), (x, exponent))[1]
    return native(trace, math.ldexp, *values)


def _frexp(trace: Trace, x: Value, /) -> Value:
    mantissa, exponent = _math(math.frexp, _FLOATS, trace, x)
    return mantissa, convert(trace, exponent, "i4")


def _extreme(function: Value, of_floats: np.ufunc, trace: Trace, *values: Value) -> Value:
    """Of two floats it is CUDA's `fmin` or `fmax`, which skip a NaN."""
    numbers = values if len(values) > 1 else sequences.unpack(trace, *values)
    dtypes = [type_of(trace, x) for x in numbers]
    common = functools.reduce(np.promote_types, dtypes)
    skips_nan = len(values) == 2 and all(dtype.kind == "f" for dtype in dtypes)
    converted = [convert(trace, x, common) for x in numbers]
    with _own_typing(trace):
        if skips_nan:
            return calls.call(trace, of_floats, converted, {})
        return calls.call(trace, function, [tuple(converted)], {})


def _int(trace: Trace, x: Value = 0, /) -> Value:
    return x if type_of(trace, x).kind in "iu" else convert(trace, x, "i8")


def _float(trace: Trace, x: Value = 0.0, /) -> Value:
    if isinstance(x, str):
        return trace.fold(float, x)
    return x if type_of(trace, x).kind == "f" else convert(trace, x, "f8")


def _complex(trace: Trace, *parts: Value) -> Value:
    if len(parts) == 1 and type_of(trace, parts[0]).kind == "c":
        return convert(trace, parts[0], "c16")
    is_single = all(type_of(trace, x) == "f4" for x in parts)
    numbers = [convert(trace, x, "f4" if is_single else "f8") for x in parts]
    return convert(trace, native(trace, complex, *numbers), "c8" if is_single else "c16")


def _round(trace: Trace, number: Value, ndigits: Value = None) -> Value:
    dtype, (x,) = choose(trace, "round", _FLOATS, (number,))
    if ndigits is None:
        return convert(trace, _compute(trace, "rint", [x]), "i8")
    return convert(trace, inline(trace, _round_to_digits, x, ndigits), dtype)


def _round_to_digits(x: Any, digits: Any) -> Any:
    # Beyond 10**22 the scale is split, so that it cannot overflow.
    scale = 10.0 ** (digits - 22 if digits > 22 else abs(digits))
    rest = 1e22 if digits > 22 else 1.0
    scaled = x * scale * rest if digits >= 0 else x / scale
    if not math.isfinite(scaled):
        return x
    return np.rint(scaled) / rest / scale if digits >= 0 else np.rint(scaled) * scale


def _divmod(trace: Trace, a: Value, b: Value, /) -> Value:
    values = choose(trace, "divmod", cases("i8 u8 f4 f8"), (a, b))[1]
    return tuple(operators.operate(trace, kind, *values) for kind in (ast.FloorDiv, ast.Mod))


def _range(trace: Trace, *bounds: Value) -> Value:
    if any(type_of(trace, x).kind in "fc" for x in bounds):
        trace.fail("range takes integers: convert the bound with `int`")
    dtype, values = choose(trace, "range", _COUNTERS, bounds)
    counters = calls.call_builtin(trace, sequences.BUILTINS[range], values, {})
    if dtype == "i8":
        return counters
    ends = sequences.as_sequence(trace, counters).bounds
    return Sequence(trace, ends, lambda counter: convert(trace, counter, dtype))


def _of_settled(function: Value, trace: Trace, *arguments: Value) -> Value:
    return native(trace, function, *(settled(trace, as_number(trace, x)) for x in arguments))


def call_ufunc(trace: Trace, function: np.ufunc, arguments: list[Value]) -> Value:
    """Beside a float, any integer takes that float's dtype. Numba has no loops for float16."""
    given = [type_of(trace, x) for x in arguments]
    if inexact := [dtype for dtype in given if dtype.kind in "fc"]:
        common = np.result_type(*inexact)
        given = [common if x.kind in "iu" and function is not np.ldexp else x for x in given]
    elif trace.fold(function.resolve_dtypes, (*given, *[None] * function.nout))[0] == "f2":
        given = [np.dtype("f4")] * len(given)
    return native(
        trace, function, *(convert(trace, *x) for x in zip(arguments, given, strict=True))
    )


def _table(names: str, among: tuple[Case, ...], module: Any = math) -> dict[Any, Any]:
    return {
        getattr(math, name): functools.partial(_math, getattr(module, name), among)
        for name in names.split()
    }


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **_table("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh degrees radians", _REAL),
    **_table("exp exp2 expm1 log log10 log1p log2 sqrt cbrt fabs erf erfc gamma lgamma", _REAL),
    **_table("isfinite isinf isnan", _REAL),
    # These give floats on a GPU.
    **_table("ceil floor trunc", _REAL, np),
    **_table("atan2 hypot", cases("f8:i8,i8 f8:u8,u8 f4 f8")),
    **_table("copysign fmod nextafter remainder modf", _FLOATS),
    **_table("pow", cases("f4 f8 f4:f4,i4 f8:f8,i4")),
    **{
        function: functools.partial(_of_settled, function)
        for function in vars(cmath).values()
        if callable(function) and function is not cmath.isclose and not isinstance(function, type)
    },
    math.frexp: _frexp,
    math.ldexp: _ldexp,
    min: functools.partial(_extreme, min, np.fmin),
    max: functools.partial(_extreme, max, np.fmax),
    pow: lambda trace, base, exponent, /: operators.operate(trace, ast.Pow, base, exponent),
    int: _int,
    float: _float,
    complex: _complex,
    round: _round,
    divmod: _divmod,
    range: _range,
}
