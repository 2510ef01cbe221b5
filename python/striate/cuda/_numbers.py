"""Intrinsics on numbers: bit counts, fused arithmetic, `fp16` and vectors."""

from __future__ import annotations

import ast
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .._language import names, operators
from .._language.values import Trace, Value
from ._arithmetic import choose, convert, inline, native
from ._dialect import Intrinsic
from ._overloads import cases
from ._threads import in_language

__all__ = ["brev", "cbrt", "clz", "ffs", "fma", "fp16", "literal_unroll", "popc", "selp"]

_INTEGERS = cases("i1 i2 i4 i8 u1 u2 u4 u8")


def _typed(name: str, function: Any, signatures: Any, doc: str) -> Intrinsic:
    def run(trace: Trace, *arguments: Value) -> Value:
        dtype, values = choose(trace, name, signatures, arguments)
        return convert(trace, native(trace, function, *values), dtype)

    run.__doc__ = doc
    return Intrinsic(run, name)


popc = _typed("popc", names.popcount, _INTEGERS, "The number of set bits.")
clz = _typed("clz", names.clz, _INTEGERS, "The number of zeros above the highest set bit.")
fma = _typed("fma", names.fma, cases("f4 f8"), "a * b + c, rounded once.")
cbrt = _typed("cbrt", math.cbrt, cases("f4 f8"), "The cube root.")


@in_language
def ffs(x: Any) -> Any:
    """The position of the lowest set bit, from 1, or 0 if there is none."""
    return np.uint32(0 if x == 0 else names.popcount(x ^ (x - 1)))


def _reverse_bits(x: Any) -> Any:
    bits = np.uint64(x)
    for width in (1, 2, 4, 8, 16, 32):
        low = np.uint64(0xFFFFFFFFFFFFFFFF) // np.uint64((1 << width) + 1)
        bits = ((bits >> width) & low) | ((bits & low) << width)
    return bits >> (64 - 8 * x.dtype.itemsize)


@Intrinsic
def brev(trace: Trace, x: Value) -> Value:
    """The bits of a uint32 or a uint64, in reverse."""
    dtype, values = choose(trace, "brev", cases("u4 u8"), (x,))
    return convert(trace, inline(trace, _reverse_bits, *values), dtype)


@in_language
def selp(test: Any, a: Any, b: Any) -> Any:
    """`a` if the test holds, and otherwise `b`."""
    return a if test else b


@in_language
def literal_unroll(container: Any) -> Any:
    """Its argument. A loop over a tuple is always unrolled."""
    return container


def _half(name: str, function: Any) -> Intrinsic:
    def run(trace: Trace, *arguments: Value) -> Value:
        halves = [convert(trace, x, "f2") for x in arguments]
        if isinstance(function, type):
            return operators.operate(trace, function, *halves)
        return convert(trace, native(trace, function, *halves), "f2")

    return Intrinsic(run, f"fp16.{name}")


class fp16:
    """Arithmetic on float16, by the names of CUDA's functions: `hadd`, `hsqrt`, `hlt` and so on."""


_HALF_FUNCTIONS: dict[str, Any] = {
    "add": ast.Add,
    "sub": ast.Sub,
    "mul": ast.Mult,
    "div": ast.Div,
    "neg": ast.USub,
    "eq": ast.Eq,
    "ne": ast.NotEq,
    "ge": ast.GtE,
    "gt": ast.Gt,
    "le": ast.LtE,
    "lt": ast.Lt,
    "fma": names.fma,
    "max": np.fmax,
    "min": np.fmin,
    "rcp": np.reciprocal,
    **{name: getattr(np, name) for name in ("abs", "sin", "cos", "tanh", "sqrt", "exp", "exp2")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "floor", "ceil", "rint")},
    "trunc": np.trunc,
}
for _name, _function in _HALF_FUNCTIONS.items():
    setattr(fp16, f"h{_name}", _half(f"h{_name}", _function))


@in_language
def hrsqrt(x: Any) -> Any:
    return np.float16(1 / math.sqrt(np.float32(x)))


@in_language
def hexp10(x: Any) -> Any:
    return np.float16(10.0 ** np.float64(x))


for _function in (hrsqrt, hexp10):
    setattr(fp16, _function.__name__, _function)


def _make_vector(kind: Any, dtype: np.dtype[Any], trace: Trace, *parts: Value) -> Value:
    flat = [x for part in parts for x in (part if isinstance(part, tuple) else (part,))]
    if len(flat) != len(kind._fields):
        trace.fail(f"{kind.__name__} has {len(kind._fields)} components, but got {len(flat)}")
    return kind._make(convert(trace, x, dtype) for x in flat)


def _vector_types() -> dict[str, Intrinsic]:
    in_c = {"i1": "char", "i2": "short", "i4": "int", "i8": "long longlong"}
    in_c |= {f"u{code[1]}": " ".join(f"u{x}" for x in text.split()) for code, text in in_c.items()}
    found = {}
    for code, aliases in (in_c | {"f4": "float", "f8": "double"}).items():
        for count in range(1, 5):
            name = f"{np.dtype(code)}x{count}"
            kind = NamedTuple(name, [(axis, Any) for axis in "xyzw"[:count]])  # type: ignore[misc]
            found[name] = Intrinsic(functools.partial(_make_vector, kind, np.dtype(code)), name)
            found |= {f"{alias}{count}": found[name] for alias in aliases.split()}
    return found


VECTORS = _vector_types()
