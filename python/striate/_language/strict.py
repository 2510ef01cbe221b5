"""Python's rules for numbers in a vectorized function: it raises where NumPy wraps or gives NaN.

An operation that Python would refuse leaves a `Fault` in the function's status, and goes on.
"""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from .numbers import (
    Condition,
    apply,
    as_number,
    both,
    cast,
    dtype_of,
    either,
    every,
    fail_if,
    handle,
    is_python,
    is_unsigned,
    negate,
    some,
)
from .values import Fault, Number, Trace, Value

# The low 64 bits of these follow from the low 64 bits of their operands.
_MODULAR = (
    *("add", "subtract", "multiply", "negative"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"),
)
_DIVISIONS = ("divide", "floor_divide", "remainder")
_SHIFTS = ("bitwise_left_shift", "bitwise_right_shift")

# The functions that can fail. An infinite result of finite arguments means a pole in the first
# group and an overflow in the second. In the third it is a pole if the named comparison of the
# first argument with 0 holds.
_WITH_POLES = (
    *("sqrt", "log", "log2", "log10", "log1p", "sin", "cos", "tan"),
    *("asin", "acos", "acosh", "atanh", "fmod", "remainder"),
)
_WITH_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh", "ldexp")
_WITH_BOTH = {"pow": "equal", "gamma": "less_equal", "lgamma": "less_equal"}


def operate(trace: Trace, op: str, *operands: Value) -> Value:
    """Applies a scalar operation, by Python's rules if all the operands are Python's numbers."""
    if trace.python_float:
        operands = tuple(as_number(trace, x) for x in operands)
    if not all(is_python(trace, x) for x in operands):
        return apply(trace, op, *operands)
    first, last = operands[0], operands[-1]
    whole = all(isinstance(x, int) or dtype_of(trace, x).kind in "biu" for x in operands)
    if whole and op == "remainder" and isinstance(last, int) and last > 0 and last.bit_count() == 1:
        return _integer_operation(trace, "bitwise_and", first, last - 1)
    if op in _DIVISIONS:
        fail_if(trace, _test(trace, "equal", last, 0), Fault.ZERO_DIVISION)
    if op in _SHIFTS and whole:
        fail_if(trace, _is_negative(trace, last), Fault.NEGATIVE_SHIFT)
    if op == "pow" and (not whole or (isinstance(last, int) and last < 0)):
        return _power(trace, _as_float(trace, first), last)
    if whole and op in (*_MODULAR, "bitwise_left_shift", "pow", "abs", "floor_divide"):
        return _integer_operation(trace, op, *operands)
    result = apply(trace, op, *operands)
    if op == "abs" and dtype_of(trace, first).kind == "c":
        overflows = both(trace, _test(trace, "isfinite", first), _test(trace, "isinf", result))
        fail_if(trace, overflows, Fault.RANGE)
    return result


def _test(trace: Trace, op: str, x: Value, *others: Value) -> Condition:
    """A comparison or another test, which is decided now for constants."""
    if any(isinstance(each, Number) for each in (x, *others)):
        return apply(trace, op, x, *others)
    return bool(getattr(np, op)(*(float(v) if isinstance(v, int) else v for v in (x, *others))))


def _is_negative(trace: Trace, x: Value) -> Condition:
    return dtype_of(trace, x).kind not in "bu" and _test(trace, "less", x, 0)


def _as_float(trace: Trace, x: Value) -> Value:
    return x if dtype_of(trace, x).kind in "fc" else cast(trace, x, trace.python_float, weak=True)


def _power(trace: Trace, base: Value, exponent: Value) -> Value:
    result = apply(trace, "pow", base, exponent)
    finite = every(trace, (_test(trace, "isfinite", x) for x in (base, exponent)))
    failed = both(trace, finite, negate(trace, _test(trace, "isfinite", result)))
    fail_if(trace, both(trace, failed, _test(trace, "equal", base, 0)), Fault.ZERO_DIVISION)
    if dtype_of(trace, result).kind == "f":
        fail_if(trace, both(trace, failed, _test(trace, "isnan", result)), Fault.COMPLEX_POWER)
    fail_if(trace, failed, Fault.RANGE)
    if not isinstance(exponent, Number) and exponent == 0.5 and dtype_of(trace, base).kind == "f":
        # The tracer takes a square root, which differs at -inf.
        return apply(trace, "where", apply(trace, "isinf", base), math.inf, result)
    return result


def _integer_operation(trace: Trace, op: str, *operands: Value) -> Number:
    """Computes the low 64 bits of an integer result. Its `wrapped` says when bits were lost."""
    unsigned = any(is_unsigned(trace, x) for x in operands)
    modular = len(operands) if op in _MODULAR else int(op in ("bitwise_left_shift", "pow"))
    parts = [_low_bits(trace, x, unsigned=unsigned) for x in operands[:modular]]
    numbers = [*(number for number, _ in parts), *operands[modular:]]
    result = apply(trace, op, *numbers)
    wrapped = some(trace, (lost for _, lost in parts))
    if op == "bitwise_and":
        # A mask that is exact and not negative clears whatever was lost.
        for number, lost in parts:
            wrapped = both(trace, wrapped, either(trace, lost, _is_negative(trace, number)))
    width = _width_after(op, operands)
    if op == "bitwise_invert":
        wrapped = unsigned or wrapped
    elif op not in ("bitwise_and", "bitwise_or", "bitwise_xor") and (unsigned or width > 63):
        wrapped = either(trace, wrapped, _overflows(trace, op, numbers, result))
    result.wrapped, result.width = wrapped, min(width, 64)
    return result


def _low_bits(trace: Trace, x: Value, *, unsigned: bool) -> tuple[Value, Condition]:
    """An int64 or a uint64 with the low bits of x, and the condition that it differs from x."""
    if not isinstance(x, Number):
        least = 0 if unsigned else -(2**63)
        low = x if least <= x < least + 2**64 else (x - least) % 2**64 + least
        return low, low != x
    bits = trace.number(x.handle)
    if not unsigned:
        return bits, x.wrapped
    lost = either(trace, x.wrapped, _is_negative(trace, bits))
    return cast(trace, bits, np.uint64, weak=True), lost


def _width_after(op: str, operands: tuple[Value, ...]) -> int:
    """A bound on the bits of the result's magnitude. A narrow result needs no overflow test."""
    widths = [x.width if isinstance(x, Number) else int(x).bit_length() for x in operands]
    last = operands[-1]
    if op in ("pow", "bitwise_left_shift"):
        if isinstance(last, Number):
            return 64
        return int(widths[0] * last if op == "pow" else widths[0] + last)
    if op == "floor_divide":
        return widths[0] if isinstance(last, Number) or abs(last) == 1 else min(widths[0], 63)
    if op == "bitwise_and" and not isinstance(last, Number) and last >= 0:
        return widths[-1]
    return sum(widths) if op == "multiply" else max(widths) + 1


def _overflows(trace: Trace, op: str, operands: list[Value], result: Number) -> Condition:
    """Whether the result has wrapped, in which case it is far from an estimate in floats."""
    floats = [_as_float(trace, x) for x in operands]
    if op == "bitwise_left_shift":
        op, floats[1] = "multiply", apply(trace, "exp2", floats[1])
    estimate = apply(trace, "divide" if op == "floor_divide" else op, *floats)
    error = apply(trace, "subtract", estimate, _as_float(trace, result))
    return apply(trace, "greater", apply(trace, "abs", error), 2.0**62)


def round_decimals(trace: Trace, x: Value, decimals: int) -> Value:
    """Rounds as Python does: by the exact value, not by the scaled one that NumPy uses."""
    if dtype_of(trace, x).kind != "f":
        return x if decimals >= 0 else _round_integer(trace, x, 10**-decimals)
    real, scale = trace.python_float or np.float64, 10.0 ** abs(decimals)
    there, back = ("multiply", "divide") if decimals >= 0 else ("divide", "multiply")
    scaled = apply(trace, there, x, scale)
    terms = (x, scale, apply(trace, "negative", scaled))
    if decimals < 0:
        terms = terms[::-1]
    lost = trace.number(trace.tracer.fma(*(handle(trace, cast(trace, v, real)) for v in terms)))
    # Only a tie can go the wrong way. What the scaling lost says which way is right.
    is_tie = apply(trace, "equal", apply(trace, "remainder", scaled, 1), 0.5)
    nudge = apply(trace, "multiply", apply(trace, "sign", lost), 0.5)
    whole = apply(
        trace, "rint", apply(trace, "where", is_tie, apply(trace, "add", scaled, nudge), scaled)
    )
    has_fraction = apply(trace, "less", apply(trace, "abs", scaled), 2 / float(np.finfo(real).eps))
    result = apply(trace, "where", has_fraction, apply(trace, back, whole, scale), x)
    return cast(trace, result, real, weak=True)


def _round_integer(trace: Trace, x: Value, unit: int) -> Value:
    """To the nearest multiple of `unit`, or at a tie the even one."""
    quotient, rest = (apply(trace, op, x, unit) for op in ("floor_divide", "remainder"))
    odd = apply(trace, "bitwise_and", quotient, 1)
    up = apply(trace, "greater", apply(trace, "add", rest, odd), unit // 2)
    return operate(trace, "multiply", apply(trace, "add", quotient, up), unit)


def check_range(trace: Trace, start: Value, stop: Value, step: Value) -> None:
    if trace.status is not None:
        fail_if(trace, _test(trace, "equal", step, 0), Fault.ZERO_STEP)
        for bound in (start, stop, step):
            check_fits(trace, bound, np.dtype(np.int64))


def check_fits(trace: Trace, x: Value, dtype: np.dtype[Any]) -> None:
    """Records a fault unless the real number x fits the integer dtype."""
    found, limits = dtype_of(trace, x), np.iinfo(dtype)
    if trace.status is None or not isinstance(x, Number) or np.can_cast(found, dtype):
        return
    if found.kind == "f":
        fail_if(trace, apply(trace, "isnan", x), Fault.NAN_TO_INTEGER)
        x = apply(trace, "trunc", cast(trace, x, trace.python_float))
        above = apply(trace, "greater_equal", x, float(limits.max + 1))
    else:
        above = apply(trace, "greater", x, limits.max)
    fail_if(trace, either(trace, apply(trace, "less", x, limits.min), above), Fault.OVERFLOW)


def check_conversion(trace: Trace, x: Value, dtype: np.dtype[Any]) -> None:
    """NumPy's integer types refuse one of Python's numbers that they cannot hold."""
    if dtype.kind in "iu" and is_python(trace, x) and dtype_of(trace, x).kind != "c":
        check_fits(trace, x, dtype)


def check_math(trace: Trace, function: Any, arguments: list[Value], result: Value) -> None:
    """`math` and `cmath` raise rather than make a NaN or an infinity that they were not given."""
    name = function.__name__
    if name not in (*_WITH_POLES, *_WITH_OVERFLOW, *_WITH_BOTH) and function is not cmath.atan:
        return
    finite = every(trace, (_test(trace, "isfinite", x) for x in arguments))
    infinite = both(trace, finite, _test(trace, "isinf", result))
    if name in _WITH_BOTH:
        at_pole = _test(trace, _WITH_BOTH[name], arguments[0], 0)
        fail_if(trace, both(trace, infinite, at_pole), Fault.DOMAIN)
    overflows = name in (*_WITH_OVERFLOW, *_WITH_BOTH) or function in (cmath.sin, cmath.cos)
    fail_if(trace, infinite, Fault.RANGE if overflows else Fault.DOMAIN)
    numbers = negate(trace, some(trace, (_test(trace, "isnan", x) for x in arguments)))
    fail_if(trace, both(trace, numbers, _test(trace, "isnan", result)), Fault.DOMAIN)
