"""NumPy's signatures for the transforms."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex, TypeAlias, Unpack

from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import ndarray, scheduled
from .._library.arguments import choice, to_array_beside
from .._types import ArrayLike, Out, Scheduling

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Integers: TypeAlias = Iterable[SupportsIndex] | None

_NORMS = {None: _core.fft.norms["backward"]} | _core.fft.norms


@scheduled
def fft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The discrete Fourier transform along an axis, which is cropped or padded to `n` points."""
    return _core.fft.fft(_input(a, out), n, axis, choice("fft", "norm", norm, _NORMS), out)


@scheduled
def ifft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `fft`."""
    return _core.fft.ifft(_input(a, out), n, axis, choice("ifft", "norm", norm, _NORMS), out)


@scheduled
def rfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The first `n // 2 + 1` terms of a real input's transform. The rest are their conjugates."""
    return _core.fft.rfft(_input(a, out), n, axis, choice("rfft", "norm", norm, _NORMS), out)


@scheduled
def irfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `rfft`. It gives `n` real points, by default an even number."""
    return _core.fft.irfft(_input(a, out), n, axis, choice("irfft", "norm", norm, _NORMS), out)


@scheduled
def hfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The real transform, of `n` points, of a Hermitian signal that is given by its first half."""
    return _core.fft.hfft(_input(a, out), n, axis, choice("hfft", "norm", norm, _NORMS), out)


@scheduled
def ihfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `hfft`."""
    return _core.fft.ihfft(_input(a, out), n, axis, choice("ihfft", "norm", norm, _NORMS), out)


@scheduled
def fftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The transform along several axes, by default all, with `s` points along them."""
    return _along_axes("fftn", a, s, axes, norm, out)


@scheduled
def ifftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `fftn`."""
    return _along_axes("ifftn", a, s, axes, norm, out)


@scheduled
def rfftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """`rfft` along the last of the axes, and `fft` along the others."""
    return _along_axes("rfftn", a, s, axes, norm, out)


@scheduled
def irfftn(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `rfftn`. `s` is the result's shape along the axes."""
    return _along_axes("irfftn", a, s, axes, norm, out)


@scheduled
def fft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """`fftn`, by default along the last two axes."""
    return _along_axes("fft2", a, s, axes, norm, out)


@scheduled
def ifft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `fft2`."""
    return _along_axes("ifft2", a, s, axes, norm, out)


@scheduled
def rfft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """`rfftn`, by default along the last two axes."""
    return _along_axes("rfft2", a, s, axes, norm, out)


@scheduled
def irfft2(
    a: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The inverse of `rfft2`."""
    return _along_axes("irfft2", a, s, axes, norm, out)


def _input(a: ArrayLike, out: Out) -> ndarray:
    return a if isinstance(a, ndarray) else to_array_beside(a, out)


def _along_axes(
    function: str, a: ArrayLike, s: Any, axes: Integers, norm: Norm, out: Out
) -> ndarray:
    x = _input(a, out)
    if s is not None:
        s = list(s)
        if axes is None:
            _deprecated(f"{function}: `s` without `axes` is deprecated, as in NumPy 2")
            axes = range(-len(s), 0)
    axes = None if axes is None else tuple(axes)
    if s and axes and any(length is None for length in s):
        _deprecated(f"{function}: None in `s` is deprecated, as in NumPy 2; give the length")
        if s[-1] is None and function.startswith("irfft"):
            s[-1] = 2 * (x.shape[normalize_axis_index(operator.index(axes[-1]), x.ndim)] - 1)
        s = [-1 if length is None else length for length in s]
    compute = getattr(_core.fft, function)
    result: ndarray = compute(x, s, axes, choice(function, "norm", norm, _NORMS), out)
    return result


def _deprecated(message: str) -> None:
    warnings.warn(message, DeprecationWarning, stacklevel=4)
