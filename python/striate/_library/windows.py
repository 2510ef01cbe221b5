"""Tapers of M samples, for spectral analysis."""

from __future__ import annotations

from typing import Unpack

from .. import _core
from .._core import ndarray, scheduled
from .._types import DeviceLike, Scheduling

__all__ = ["bartlett", "blackman", "hamming", "hanning", "kaiser"]


@scheduled
def bartlett(
    M: float, *, device: DeviceLike | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The triangular window."""
    return _core.bartlett(float(M), device)


@scheduled
def blackman(
    M: float, *, device: DeviceLike | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The window of three cosine terms."""
    return _core.blackman(float(M), device)


@scheduled
def hamming(
    M: float, *, device: DeviceLike | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The raised cosine whose ends are 0.08."""
    return _core.hamming(float(M), device)


@scheduled
def hanning(
    M: float, *, device: DeviceLike | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The raised cosine whose ends are zero."""
    return _core.hanning(float(M), device)


@scheduled
def kaiser(
    M: float, beta: float, *, device: DeviceLike | None = None, **scheduling: Unpack[Scheduling]
) -> ndarray:
    """The window made of a Bessel function, which narrows as beta grows."""
    return _core.kaiser(float(M), float(beta), device)
