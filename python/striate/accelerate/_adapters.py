"""striate's functions, where they need help to do exactly what NumPy's do.

One that raises leaves the call to NumPy, and its message goes into the report.
"""

from __future__ import annotations

import functools
import math
import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

import striate as st

from .._core import accelerate as core

# NumPy's larger blocks of zeros take no memory until they are written.
_MOST_ZEROED_BYTES = 64 << 20
_LEAST_SINGULAR = 1e-5
_IS_X86 = platform.machine() == "x86_64"


def _needs_care(x: Any, dtype: np.dtype) -> bool:
    """Whether NumPy's cast differs from striate's, or warns."""
    kind = x.dtype.kind if isinstance(x, st.ndarray) else ""
    return (kind == "f" and dtype.kind in "iu") or (kind == "c" and dtype.kind not in "bc")


def _cast(x: st.ndarray, dtype: np.dtype) -> st.ndarray:
    """Floats as integers. striate's own casts saturate, and NumPy's do what the processor does."""
    if x.dtype.kind == "c":
        raise TypeError("the cast drops imaginary parts, of which NumPy warns")
    if not _IS_X86 or x.dtype == np.float16 or (dtype.kind == "u" and dtype.itemsize >= 4):
        raise TypeError(f"what NumPy's cast from {x.dtype} to {dtype} gives depends on its build")
    wide = np.iinfo(np.int64 if dtype.itemsize == 8 else np.int32)
    fits = x < float(-wide.min)
    return st.where(fits, x.astype(wide.dtype), wide.min).astype(dtype, copy=False)


def _require_native(dtype: np.dtype) -> np.dtype:
    if not dtype.isnative or dtype.type is not np.dtype(dtype.str).type or dtype.metadata:
        raise TypeError(f"striate has no dtype {dtype!r}")
    return dtype


def astype(
    x: st.ndarray, dtype: Any, order: Any = "K", casting: Any = "unsafe", **options: Any
) -> st.ndarray:
    dtype = _require_native(np.dtype(dtype))
    if casting == "unsafe" and _needs_care(x, dtype):
        x = _cast(x, dtype)
    return x.astype(dtype, order, casting, **options)


def converting(function: Callable[..., Any]) -> Callable[..., Any]:
    """For `array`, `asarray` and the like."""

    def convert(x: Any, /, dtype: Any = None, **options: Any) -> Any:
        if dtype is not None:
            dtype = _require_native(np.dtype(dtype))
            if isinstance(x, list | tuple):
                x = function(x)
            if _needs_care(x, dtype) and options.get("copy") is not False:
                x = _cast(x, dtype)
        return function(x, dtype, **options)

    return convert


def store(x: st.ndarray, key: Any, value: Any) -> None:
    if isinstance(value, list | tuple):
        raise TypeError("it stores a list")
    if isinstance(value, np.inexact) and value.dtype.kind != x.dtype.kind:
        raise TypeError("it stores a scalar of another kind")
    x[key] = _cast(value, x.dtype) if _needs_care(value, x.dtype) else value


def creating(function: Callable[..., Any]) -> Callable[..., Any]:
    """For `zeros` and the like."""

    def create(shape: Any, /, *args: Any, **options: Any) -> Any:
        given = args[function is st.full :]
        _require_native(np.dtype(given[0] if given else options.get("dtype")))
        device = core.home_device()
        result = function(shape, *args, **options, device=device)
        if function is st.zeros and device.backend == "cpu" and result.nbytes > _MOST_ZEROED_BYTES:
            raise MemoryError("NumPy's zeros take no memory until they are written")
        return result

    return create


def filling(function: Callable[..., Any]) -> Callable[..., Any]:
    """For `full` and `full_like`."""

    def fill(first: Any, /, fill_value: Any, *args: Any, **options: Any) -> Any:
        result = function(first, number(fill_value), *args, **options)
        if result.dtype.kind in "iu" and not isinstance(fill_value, int | np.integer):
            raise TypeError("it casts a float to an integer")
        return result

    return fill


def number(value: Any) -> Any:
    if not isinstance(value, int | float | complex | np.generic):
        raise TypeError("it is not given a number")
    return value


def argsort(x: st.ndarray, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    if (kind, stable) not in (("stable", None), ("mergesort", None), (None, True)):
        raise ValueError(
            "only NumPy knows the order that its unstable sort gives to equal elements"
        )
    return st.argsort(x, axis, stable=True)


def polyfit(x: Any, y: Any, deg: Any, **options: Any) -> st.ndarray:
    if options or any(getattr(each, "dtype", None) != np.float64 for each in (x, y)):
        raise TypeError("it has options, or is not given float64")
    solution, _, rank, singular, _ = st.polyfit(x, y, operator.index(deg), full=True)
    # Only NumPy can repeat its warnings, its errors, and a fit that rounding decides.
    is_sound = rank > deg and singular[-1] > _LEAST_SINGULAR * singular[0]
    if not (is_sound and st.isfinite(solution).all()):
        raise ValueError("the fit is poorly conditioned, or not finite")
    result: st.ndarray = solution
    return result


def histogram(x: Any, /, *args: Any, **options: Any) -> Any:
    if getattr(x, "dtype", None) == np.bool:
        raise TypeError("it is given bools, of which NumPy warns")
    return st.histogram(x, *args, **options)


def off_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that NumPy runs as quickly as striate does on a CPU."""

    def run(*args: Any, **options: Any) -> Any:
        if core.home_device().backend == "cpu":
            raise NotImplementedError("NumPy is as quick on a CPU")
        return function(*args, **options)

    return run


def transforming(function: Callable[..., Any]) -> Callable[..., Any]:
    """For the Fourier transforms. On a CPU, only powers of two are reliably quicker in striate."""
    name = function.__name__
    usual = {"n": None, "2": (-2, -1)}.get(name[-1], -1)

    def transform(x: Any, /, *args: Any, **options: Any) -> Any:
        given = dict(zip(("s", "axes"), args, strict=False)) | options
        axes = given.get("axes", given.get("axis", usual))
        lengths = given.get("s", given.get("n"))
        if lengths is None:
            lengths = np.array(x.shape, ndmin=1)[slice(None) if axes is None else np.ravel(axes)]
            lengths[-1] -= name.startswith("ir")
        if core.home_device().backend == "cpu" and any(n & (n - 1) for n in np.ravel(lengths)):
            raise NotImplementedError(
                "NumPy is as quick on a CPU, unless lengths are powers of two"
            )
        return function(x, *args, **options)

    return transform


def as_bool(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(function)(lambda *args, **options: bool(function(*args, **options)))


def size(x: st.ndarray, axis: int | None = None) -> int:
    return math.prod(x.shape) if axis is None else x.shape[axis]
