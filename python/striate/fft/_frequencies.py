"""The frequencies of a transform's terms, and their order."""

from __future__ import annotations

from typing import SupportsIndex, Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._library.arguments import to_array
from .._types import ArrayLike, Axes, DeviceLike, DTypeLike, Number, Scheduling


@scheduled
def fftfreq(
    n: SupportsIndex,
    d: Number = 1.0,
    device: DeviceLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The frequency of each term of `fft`, for `n` points that lie `d` apart."""
    return _core.fft.fftfreq(_require_integer("fftfreq", n), d, dtype, device)


@scheduled
def rfftfreq(
    n: SupportsIndex,
    d: Number = 1.0,
    device: DeviceLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """The frequency of each term of `rfft`, for `n` points that lie `d` apart."""
    return _core.fft.rfftfreq(_require_integer("rfftfreq", n), d, dtype, device)


@scheduled
def fftshift(x: ArrayLike, axes: Axes | None = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """Moves the term of zero frequency to the middle of the axes, by default all."""
    return _core.fft.fftshift(to_array(x), axes)


@scheduled
def ifftshift(x: ArrayLike, axes: Axes | None = None, **scheduling: Unpack[Scheduling]) -> ndarray:
    """The inverse of `fftshift`, from which it differs at odd lengths."""
    return _core.fft.ifftshift(to_array(x), axes)


def _require_integer(function: str, n: SupportsIndex) -> SupportsIndex:
    if not isinstance(n, SupportsIndex):
        raise ValueError(f"{function}: n must be an integer, not {n!r}")
    return n
