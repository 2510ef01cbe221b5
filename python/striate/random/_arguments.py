"""NumPy's conventions for the arguments of draws."""

from __future__ import annotations

import operator
import warnings
from collections.abc import MutableSequence, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import ndarray
from .._library.arguments import choice, device_among, to_array, to_host
from .._library.host_data import fits_devices
from .._types import ArrayLike, DTypeLike, ShapeLike

if TYPE_CHECKING:
    from .._core.random import Engine, _Parameter

Size: TypeAlias = ShapeLike | None


def parameter(obj: Any) -> _Parameter:
    """Converts a distribution's parameter. Host data stays there, so a bad value raises at once."""
    if isinstance(obj, float | ndarray):
        return obj
    if type(obj) is int and -(2**63) <= obj < 2**63:
        return obj
    if device_among(obj) is not None or _is_on_accelerator(obj):
        return to_array(obj)
    # Dask passes a lazy piece of a parameter, to learn the dtype of a draw.
    host = to_host(np.asanyarray(obj) if hasattr(obj, "__dask_graph__") else obj)
    dtype = host.dtype
    if dtype.kind in "fO" and isinstance(obj, int | Sequence):
        # NumPy makes floats or objects of Python's integers if no one dtype holds them all.
        exact = np.asarray(obj, object)
        if all(type(item) is int for item in exact.flat):
            return _integers(exact)
    if dtype.kind == "O":
        host = np.reshape([float(item) for item in host.flat], host.shape)
    elif dtype.kind not in "biuf":
        raise TypeError(f"the parameters of a distribution must be real numbers, not {dtype}")
    if dtype.kind == "O" or dtype.itemsize > 8:
        dtype = np.dtype(np.float64)
    return _on_host(host, dtype.newbyteorder("="))


def _on_host(host: np.ndarray[Any, Any], dtype: np.dtype[Any]) -> _Parameter:
    values = np.require(host, np.float64 if dtype.kind == "f" else np.longdouble, ("C", "A"))
    return values.reshape(-1).view(np.uint8), host.shape, dtype


def _is_on_accelerator(obj: Any) -> bool:
    return hasattr(obj, "__dlpack_device__") and obj.__dlpack_device__()[0] != 1


def _integers(exact: np.ndarray[Any, Any]) -> _Parameter:
    # A long double is exact up to 2^64. It would round 2^64 + 1 down to that, which is a valid
    # bound, so that one number is moved up.
    values = [
        np.longdouble(item + (item == 2**64 + 1) if abs(item) < 2**65 else float(item))
        for item in exact.flat
    ]
    return _on_host(np.reshape(values, exact.shape), np.dtype(np.int64))


def draw_integers(
    engine: Engine, low: Any, high: Any, size: Size, dtype: DTypeLike, endpoint: bool
) -> ndarray:
    """Draws integers. If `high` is None, they go from 0 up to `low`."""
    if high is None:
        low, high = 0, low
    return engine.integers(parameter(low), parameter(high), size, dtype, bool(endpoint))


def draw_choice(
    engine: Engine, a: Any, size: Size, replace: bool, p: ArrayLike | None, axis: SupportsIndex
) -> ndarray:
    """Draws from the elements of `a`, or from `range(a)` if it is an integer."""
    chances = None if p is None else parameter(p)
    if np.isscalar(a) or getattr(a, "ndim", None) == 0:
        try:
            population: ndarray | int = operator.index(a)
        except TypeError:
            raise ValueError(f"choice: a must be a sequence or an integer, not {a!r}") from None
    elif (items := _other_than_numbers(a)) is not None:
        along = normalize_axis_index(operator.index(axis), items.ndim)
        chosen = engine.choice(items.shape[along], size, bool(replace), chances, 0)
        return cast(ndarray, items.take(_core.to_numpy(chosen), along))
    else:
        population = to_array(a, device=device_among(a, chances) or engine.device())
    return engine.choice(population, size, bool(replace), chances, axis)


def draw_permutation(engine: Engine, x: Any, axis: SupportsIndex) -> ndarray:
    """Permutes the elements of x, or `range(x)` if it is an integer."""
    if isinstance(x, int | np.integer) or (
        isinstance(x, ndarray) and x.ndim == 0 and x.dtype.kind in "iu"
    ):
        return engine.permutation(operator.index(x), axis)
    if (items := _other_than_numbers(x)) is not None:
        shuffled = items.copy()
        shuffle_in_place(engine, shuffled, axis)
        return cast(ndarray, shuffled)
    return engine.permutation(to_array(x, device=device_among(x) or engine.device()), axis)


def _other_than_numbers(items: Any) -> np.ndarray[Any, Any] | None:
    """A NumPy array of the items if they are text or objects, and otherwise None.

    Such items stay on the host, and the device draws positions among them.
    """
    if not isinstance(items, list | tuple | np.ndarray) or device_among(items) is not None:
        return None
    host = to_host(items)
    return None if fits_devices(host.dtype) else host


def shuffle_in_place(engine: Engine, x: Any, axis: SupportsIndex) -> None:
    """Shuffles x. For a sequence on the host, the device draws the new order."""
    if isinstance(x, ndarray):
        engine.shuffle(x, axis)
    elif isinstance(x, np.ndarray):
        if x.ndim == 0:
            raise TypeError("shuffle: the array has no axes")
        along = normalize_axis_index(operator.index(axis), x.ndim)
        x[...] = x.take(_core.to_numpy(engine.permutation(x.shape[along], 0)), along)
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"shuffle: needs an array or a mutable sequence, not {type(x).__name__}")
    elif axis != 0:
        raise NotImplementedError("shuffle: only an array has an axis other than 0")
    else:
        before = list(x)
        for place, source in enumerate(_core.to_numpy(engine.permutation(len(x), 0)).tolist()):
            x[place] = before[source]


def draw_multivariate_normal(
    engine: Engine, mean: Any, cov: Any, size: Size, check_valid: str, tol: float, method: str
) -> ndarray:
    name = "multivariate_normal"
    number = choice(name, "method", method, _core.random.factorizations)
    check = choice(name, "check_valid", check_valid, {"warn": True, "raise": True, "ignore": False})
    warn = _warn if check_valid == "warn" else None
    return engine.multivariate_normal(
        parameter(mean), parameter(cov), size, number, check, float(tol), warn
    )


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=5)
