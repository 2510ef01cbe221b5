"""Functions that are written in the kernel language itself, by the functions that they replace."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._library import numbers

# These rows of the table of scalar operations work in float64, and round once to x's type.
_IN_FLOAT64 = ("cbrt", "erf", "erfc", "exp2", "gamma", "lgamma")


def _like(result: Any, x: Any) -> Any:
    return x.dtype.type(result) if isinstance(x, np.floating) else result


def _in_float64(name: str) -> Callable[[Any], Any]:
    function = _core.ufuncs[name]

    def run(x: Any) -> Any:
        return _like(float(function(float(x))), x)

    return run


def _floating(x: Any) -> Any:
    return x if isinstance(x, float | complex) else float(x)


def hypot(*coordinates: Any) -> Any:
    result = math.fabs(coordinates[0])
    for x in coordinates[1:]:
        result = np.hypot(result, _floating(x))
    return result


def degrees(x: Any) -> Any:
    return x * (180 / math.pi)


def radians(x: Any) -> Any:
    return x * (math.pi / 180)


def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    near = abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)
    return a == b or (near and np.isfinite(a) and np.isfinite(b))


def remainder(x: Any, y: Any) -> Any:
    """x less the nearest multiple of y, or at a tie the even one. Each step is exact."""
    size = math.fabs(y)
    rest = math.fmod(math.fabs(x), 2 * size)
    if rest > size - rest:
        rest -= size
        if rest >= size - rest:
            rest -= size
    return rest * math.copysign(1, x)


def phase(z: Any) -> Any:
    return math.atan2(z.imag, z.real)


def polar(z: Any) -> Any:
    return abs(z), phase(z)


def rect(r: Any, phi: Any) -> Any:
    # As in Python, an angle of 0 or a radius of 0 decides, whatever the other is.
    real, imaginary = r * math.cos(phi), r * math.sin(phi)
    if phi == 0:
        imaginary = phi * math.copysign(1, r)
    if not math.isfinite(phi) and (r == 0 or math.isinf(r)):
        real, imaginary = abs(r), (abs(r) if r == 0 else imaginary)
    return complex(real, imaginary)


def power(base: Any, exp: Any) -> Any:
    return base**exp


def total(values: Any, /, start: Any = 0) -> Any:
    for value in values:
        start = start + value
    return start


def product(values: Any, /, *, start: Any = 1) -> Any:
    for value in values:
        start = start * value
    return start


def any_(values: Any, /) -> bool:
    found = False
    for value in values:
        found = found or bool(value)
    return found


def all_(values: Any, /) -> bool:
    holds = True
    for value in values:
        holds = holds and bool(value)
    return holds


REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): _in_float64(name) for name in _IN_FLOAT64},
    math.hypot: hypot,
    math.remainder: remainder,
    math.prod: product,
    cmath.polar: polar,
    cmath.rect: rect,
    pow: power,
    sum: total,
    any: any_,
    all: all_,
    math.degrees: degrees,
    math.radians: radians,
    **dict.fromkeys((math.isclose, cmath.isclose), isclose),
    **dict.fromkeys((cmath.phase, np.angle, numbers.angle), phase),
}
