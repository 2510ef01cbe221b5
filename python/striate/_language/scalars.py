"""The functions of numbers: Python's own, `math`, `cmath`, NumPy's and striate's."""

from __future__ import annotations

import cmath
import functools
import math
import operator
import types
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._library import dtypes, elementwise, pairs
from . import names, strict
from .arrays import Array, NumberArray, PackedArray
from .numbers import (
    Condition,
    apply,
    as_number,
    as_python,
    both,
    cast,
    compute,
    dtype_of,
    fail_if,
    for_device,
    handle,
    holds,
    is_python,
    some,
    static_integer,
    to_dtype,
    truth,
    type_of,
)
from .sequences import unpack
from .values import Fault, Number, Trace, Value, describe, is_static


def _inexact(trace: Trace, x: Value) -> Value:
    """As `math` takes its arguments: an integer becomes a Python float."""
    x = as_number(trace, x)
    real = trace.python_float or np.float64
    return x if dtype_of(trace, x).kind in "fc" else cast(trace, x, real, weak=True)


def _real(trace: Trace, x: Value) -> Value:
    x = _inexact(trace, x)
    if dtype_of(trace, x).kind == "c":
        trace.fail("expected a real number, not a complex one: use cmath, or its real part")
    return x


def _as_numpy(trace: Trace, x: Value) -> Value:
    return cast(trace, x, for_device(trace, dtype_of(trace, x)))


def _part(imaginary: bool, trace: Trace, x: Value, /) -> Value:
    x = as_number(trace, x)
    if is_static(x):
        return x.imag if imaginary else x.real
    return trace.number(trace.tracer.part(handle(trace, x), imaginary))


def _complex(trace: Trace, real: Value = 0, imag: Value = None) -> Value:
    if is_static((real, imag)):
        return trace.fold(complex, real, imag or 0)
    if trace.python_float:
        real, imag = as_python(trace, real), as_python(trace, imag)
    if imag is None and dtype_of(trace, real).kind == "c":
        return as_number(trace, real)
    numbers = [_real(trace, x) for x in (real, 0 if imag is None else imag)]
    parts = [handle(trace, _as_numpy(trace, x) if trace.python_float else x) for x in numbers]
    result = trace.number(trace.tracer.complex(*parts))
    return as_python(trace, result) if trace.python_float else result


def _int(trace: Trace, x: Value = 0, /) -> Value:
    return _python_cast(trace, x, int)


def _python_cast(trace: Trace, x: Value, kind: type) -> Value:
    if is_static(x):
        return trace.fold(kind, x)
    if dtype_of(trace, x).kind == "c":
        trace.fail(f"cannot convert a complex number to {kind.__name__}: use its real part or abs")
    if trace.python_float and kind is int:
        x = as_number(trace, x)
        if dtype_of(trace, x).kind in "iu":
            return as_python(trace, x)
        strict.check_fits(trace, x, np.dtype(np.int64))
    return cast(trace, x, for_device(trace, np.dtype(kind)), weak=True)


def _to_integer(op: str, trace: Trace, x: Value, /) -> Value:
    x = as_number(trace, x)
    return _int(trace, x if dtype_of(trace, x).kind in "biu" else apply(trace, op, x))


def _round_decimals(trace: Trace, x: Value, decimals: Value = 0) -> Value:
    """As NumPy rounds: scale, round to an integer, and scale back."""
    x = as_number(trace, x)
    decimals = static_integer(trace, decimals, "the number of decimals")
    dtype = dtype_of(trace, x)
    if dtype.kind in "biu" and decimals >= 0:
        return x
    if decimals == 0:
        return apply(trace, "rint", x)
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    scale = 10.0 ** abs(decimals)
    result = apply(trace, back, apply(trace, "rint", apply(trace, there, x, scale)), scale)
    return result if dtype.kind in "fc" else _cast_like(trace, result, x)


def _round(trace: Trace, number: Value, ndigits: Value = None) -> Value:
    if is_static((number, ndigits)):
        return trace.fold(round, number, ndigits)
    if ndigits is None:
        return _to_integer("rint", trace, number)
    if is_python(trace, number) and dtype_of(trace, number).kind != "c":
        decimals = static_integer(trace, ndigits, "the number of decimals")
        return strict.round_decimals(trace, number, decimals)
    return _round_decimals(trace, number, ndigits)


def _is_weak(trace: Trace, x: Value) -> bool:
    return not issubclass(type_of(trace, x), np.generic)


def _cast_like(trace: Trace, x: Value, model: Value) -> Value:
    """Gives x the type of another number."""
    return cast(trace, x, dtype_of(trace, model), weak=_is_weak(trace, model))


def _extreme(op: str, beats: str, trace: Trace, first: Value, /, *others: Value) -> Value:
    values = (first, *others) if others else unpack(trace, first)
    if is_static(values):
        return trace.fold(min if op == "minimum" else max, values)
    best, *rest = (as_number(trace, x) for x in values)
    for x in rest:
        if dtype_of(trace, x).kind in "biu" and dtype_of(trace, best).kind in "biu":
            best = apply(trace, op, best, x)
        else:
            # Python keeps the earlier one unless the later one beats it, also if either is NaN.
            best = apply(trace, "where", apply(trace, beats, x, best), x, best)
    return best


def _python_divmod(trace: Trace, x1: Value, x2: Value, /) -> Value:
    if is_static((x1, x2)):
        return trace.fold(divmod, x1, x2)
    return tuple(strict.operate(trace, op, x1, x2) for op in ("floor_divide", "remainder"))


def _divmod(trace: Trace, x1: Value, x2: Value, /) -> Value:
    quotient = compute(trace, "floor_divide", operator.floordiv, x1, x2)
    return quotient, compute(trace, "remainder", operator.mod, x1, x2)


def _clip(trace: Trace, x: Value, /, min: Value = None, max: Value = None) -> Value:
    x = x if min is None else apply(trace, "maximum", x, min)
    return x if max is None else apply(trace, "minimum", x, max)


def _modf(trace: Trace, x: Value, /) -> Value:
    x = _real(trace, x)
    return apply(trace, "modf_fraction", x), apply(trace, "modf_whole", x)


def _numpy_modf(trace: Trace, x: Value, /) -> Value:
    x = as_number(trace, x)
    stays_weak = not trace.python_float and _is_weak(trace, x)
    return _modf(trace, x if stays_weak else _as_numpy(trace, _real(trace, x)))


def _frexp(trace: Trace, x: Value, /) -> Value:
    x = _real(trace, x)
    exponent = cast(trace, apply(trace, "frexp_exponent", x), np.int64, weak=True)
    return apply(trace, "frexp_mantissa", x), exponent


def _ldexp(trace: Trace, x: Value, exponent: Value, /) -> Value:
    x = _real(trace, x)
    # Python takes exponents beyond int64, and all beyond this limit have the same effect.
    limit = 4000
    exponent = _extreme("minimum", "less", trace, _int(trace, exponent), limit)
    exponent = _extreme("maximum", "greater", trace, exponent, -limit)
    result = apply(trace, "ldexp", _as_numpy(trace, x), cast(trace, exponent, np.int64))
    return cast(trace, result, dtype_of(trace, result), weak=_is_weak(trace, x))


def _of_magnitudes(op: str, trace: Trace, a: Value, b: Value) -> Number:
    """`gcd` or `lcm`, also of the pairs of integers for which NumPy has no loop."""
    operands = [as_number(trace, x) for x in (a, b)]
    strong = [dtype_of(trace, x) for x in operands if not _is_weak(trace, x)]
    if strong and all(dtype_of(trace, x).kind == "b" for x in operands):
        operands = [cast(trace, x, np.int8) for x in operands]
    elif {dtype.kind for dtype in strong} == {"i", "u"} and np.uint64 in strong:
        wide = [
            x if dtype_of(trace, x).kind == "u" else apply(trace, "abs", cast(trace, x, np.int64))
            for x in operands
        ]
        operands = [cast(trace, x, np.uint64) for x in wide]
    return apply(trace, op, *operands)


def _gcd(trace: Trace, a: Value, b: Value, /) -> Value:
    result = _of_magnitudes("gcd", trace, a, b)
    if is_python(trace, result):
        # Only 2**63 does not fit.
        result.wrapped = truth(trace, apply(trace, "less", result, 0))
    return result


def _lcm(trace: Trace, a: Value, b: Value, /) -> Value:
    result = apply(trace, "abs", _of_magnitudes("lcm", trace, a, b))
    if is_python(trace, result):
        # What is left of a result that overflowed is too small to be a positive common multiple.
        rests = [truth(trace, apply(trace, "remainder", result, x)) for x in (a, b)]
        wrong = some(trace, (apply(trace, "less_equal", result, 0), *rests))
        nonzero = both(trace, truth(trace, a), truth(trace, b))
        fail_if(trace, both(trace, nonzero, wrong), Fault.OVERFLOW)
    return result


def _isinstance(trace: Trace, value: Value, classes: Value, /) -> Condition:
    """Python's number types stand for their kinds: a float32 is a `float`."""
    kinds = {int: np.integer, float: np.floating, complex: np.complexfloating, bool: np.bool_}

    def expand(entry: Value) -> list[Value]:
        if isinstance(entry, types.UnionType):
            entry = typing.get_args(entry)
        if isinstance(entry, tuple):
            return [each for element in entry for each in expand(element)]
        entry = entry.type if isinstance(entry, np.dtype) else entry
        if not isinstance(entry, type):
            trace.fail(f"isinstance: expected a type or a dtype, not {describe(entry)}")
        return [entry, kinds.get(entry, entry)]

    accepted = tuple(expand(classes))

    def test(x: Value) -> bool:
        if isinstance(x, Array):
            return issubclass(_core.ndarray, accepted) or issubclass(np.ndarray, accepted)
        return issubclass(type_of(trace, x), accepted)

    return holds(trace, value, test)


def _about_dtypes(function: Callable[..., Any]) -> Callable[..., Value]:
    def ask(trace: Trace, *arguments: Value, **keywords: Value) -> Value:
        def stand_in(x: Value) -> Value:
            if isinstance(x, NumberArray | PackedArray):
                return x.dtype
            return type_of(trace, x)(0) if isinstance(x, Number) else x

        return trace.fold(function, *map(stand_in, arguments), **keywords)

    return ask


def _primitive(name: str, trace: Trace, *operands: Value) -> Number:
    return trace.number(getattr(trace.tracer, name)(*(handle(trace, x) for x in operands)))


def _view(trace: Trace, x: Value, dtype: Value) -> Number:
    return trace.number(trace.tracer.bitcast(handle(trace, x), to_dtype(trace, dtype)))


def _operation(
    op: str, convert: Callable[[Trace, Value], Value] = as_number
) -> Callable[..., Value]:
    arity = _core.ufuncs[op].nin

    def run(trace: Trace, *operands: Value) -> Value:
        if len(operands) != arity:
            trace.fail(f"{op}: takes {arity} numbers in a kernel, but got {len(operands)}")
        return apply(trace, op, *(convert(trace, x) for x in operands))

    return run


def _logarithm(module: Any, convert: Callable[[Trace, Value], Value]) -> Callable[..., Value]:
    def log(trace: Trace, x: Value, base: Value = None, /) -> Value:
        if base is not None:
            return apply(trace, "divide", log(trace, x), log(trace, base))
        return compute(trace, "log", module.log, convert(trace, x))

    return log


def _ufunc(op: str) -> Callable[..., Value]:
    traced = _operation(op)

    def run(trace: Trace, *operands: Value) -> Value:
        if is_static(operands) and hasattr(np, op):
            return trace.fold(lambda: getattr(np, op)(*operands)[()])
        if not trace.python_float:
            return traced(trace, *operands)
        # Even of Python's numbers, a ufunc gives one of NumPy's.
        if all(trace.tracer.weak(handle(trace, x)) for x in operands):
            operands = tuple(_as_numpy(trace, x) for x in operands)
        result = traced(trace, *operands)
        return cast(trace, result, dtype_of(trace, result))

    return run


_SHARED = (
    *("exp", "log10", "sqrt", "isfinite", "isinf", "isnan"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
_REAL_ONLY = ("atan2", "copysign", "expm1", "fmod", "log1p", "log2", "nextafter", "pow")
_DTYPE_QUESTIONS = ("can_cast", "finfo", "iinfo", "promote_types", "result_type")

# These are only for traced numbers: with static ones, the function itself is called.
MATH: dict[Any, Callable[..., Value]] = {
    **{getattr(math, op): _operation(op, _real) for op in (*_SHARED, *_REAL_ONLY)},
    **{getattr(cmath, op): _operation(op, _complex) for op in _SHARED},
    **{getattr(math, op): functools.partial(_to_integer, op) for op in ("floor", "ceil", "trunc")},
    math.log: _logarithm(math, _real),
    cmath.log: _logarithm(cmath, _complex),
    math.gcd: _gcd,
    math.lcm: _lcm,
    math.ldexp: _ldexp,
    math.modf: _modf,
    **dict.fromkeys((np.modf, pairs.modf), _numpy_modf),
    **dict.fromkeys((math.frexp, np.frexp, pairs.frexp), _frexp),
    math.fabs: _operation("abs", _real),
    **dict.fromkeys((abs, operator.abs), lambda trace, x, /: strict.operate(trace, "abs", x)),
    operator.index: _int,
}

BUILTINS: dict[Any, Callable[..., Value]] = {
    **{ufunc: _ufunc(op) for op, ufunc in _core.ufuncs.items()},
    **{getattr(np, op): _ufunc(op) for op in _core.ufuncs if hasattr(np, op)},
    np.degrees: _ufunc("rad2deg"),
    np.radians: _ufunc("deg2rad"),
    **{
        getattr(module, name): _about_dtypes(getattr(module, name))
        for module in (np, dtypes)
        for name in _DTYPE_QUESTIONS
    },
    np.dtype: _about_dtypes(np.dtype),
    np.issubdtype: _about_dtypes(np.issubdtype),
    int: _int,
    float: lambda trace, x=0.0, /: _python_cast(trace, x, float),
    bool: lambda trace, x=False, /: truth(trace, x),
    complex: _complex,
    round: _round,
    min: functools.partial(_extreme, "minimum", "less"),
    max: functools.partial(_extreme, "maximum", "greater"),
    isinstance: _isinstance,
    type: lambda trace, x, /: type_of(trace, x if is_static(x) else as_number(trace, x)),
    divmod: _python_divmod,
    **dict.fromkeys((np.divmod, pairs.divmod), _divmod),
    **dict.fromkeys((np.round, np.around, elementwise.round), _round_decimals),
    **dict.fromkeys((np.clip, elementwise.clip), _clip),
    np.real: functools.partial(_part, False),
    np.imag: functools.partial(_part, True),
    names.popcount: lambda trace, x: _primitive("popcount", trace, x),
    names.clz: lambda trace, x: _primitive("clz", trace, x),
    names.fma: lambda trace, a, b, c: _primitive("fma", trace, a, b, c),
}

PROPERTIES: dict[str, Callable[[Trace, Value], Value]] = {
    "real": functools.partial(_part, False),
    "imag": functools.partial(_part, True),
    "dtype": dtype_of,
}
METHODS: dict[str, Callable[..., Value]] = {
    "conjugate": _operation("conj"),
    "conj": _operation("conj"),
    "astype": lambda trace, x, dtype: cast(trace, x, dtype),
    "view": _view,
    "bit_count": lambda trace, x: _primitive("popcount", trace, apply(trace, "abs", x)),
}
