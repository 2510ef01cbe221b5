"""Large draws from NumPy's global generator, with the same bits and the same state afterwards."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import MT19937, RandomState
from numpy.random.mtrand import _rand

from .._core import accelerate as core

_FEWEST = 4096
_STATE_WORDS = 624
# Within this, scaling cannot overflow, so there is no warning to match.
_LARGEST = 1e150


class _Declined(Exception):
    pass


def _empty(size: Any) -> np.ndarray:
    extents = size if type(size) in (tuple, list) else (size,)
    if not all(type(each) is int or isinstance(each, np.integer) for each in extents):
        raise _Declined
    if math.prod(map(int, extents)) < _FEWEST:
        raise _Declined
    return np.empty(extents)


def _number(value: Any) -> float:
    if type(value) not in (int, float, np.float64) or not abs(value) < _LARGEST:
        raise _Declined
    return float(value)


def _scaled(values: np.ndarray, shift: float, scale: float) -> np.ndarray:
    with np.errstate(under="ignore"):
        values *= scale
        values += shift
    return values


class _Draws:
    """Some of the methods of a `RandomState`. One that raises has drawn nothing."""

    def __init__(self, state: Any) -> None:
        self._state = state
        self._twister = state._bit_generator
        if type(self._twister) is not MT19937:
            raise _Declined
        # `set_state` does not check this.
        if not 0 <= core.twister_position(self._twister) <= _STATE_WORDS:
            raise _Declined

    def _fill(self, out: np.ndarray, normal: bool) -> None:
        with self._twister.lock:
            core.draw_from_twister(self._twister, out, normal)

    def random(self, size: Any = None) -> np.ndarray:
        result = _empty(size)
        self._fill(result.reshape(-1), False)
        return result

    random_sample = random

    def standard_normal(self, size: Any = None) -> np.ndarray:
        result = _empty(size)
        flat = result.reshape(-1)
        # NumPy makes pairs, and keeps a spare number. So it takes the ends, and we the whole pairs.
        before = core.twister_position(self._twister)
        flat[0] = self._state.standard_normal()
        first = 1 if core.twister_position(self._twister) == before else 2
        flat[1:first] = self._state.standard_normal(first - 1)
        end = flat.size - (flat.size - first) % 2
        self._fill(flat[first:end], True)
        flat[end:] = self._state.standard_normal(flat.size - end)
        return result

    def rand(self, *extents: Any) -> np.ndarray:
        return self.random(extents)

    def randn(self, *extents: Any) -> np.ndarray:
        return self.standard_normal(extents)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> np.ndarray:
        shift, scale = _number(low), _number(high) - _number(low)
        return _scaled(self.random(size), shift, scale)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> np.ndarray:
        shift, spread = _number(loc), _number(scale)
        if not spread > 0:
            raise _Declined
        return _scaled(self.standard_normal(size), shift, spread)


@functools.cache
def _agrees() -> bool:
    """Whether this NumPy rounds as we do. A build that fuses products with sums does not."""
    ours, theirs = _Draws(RandomState(0)), RandomState(0)
    return all(
        np.array_equal(*(getattr(each, name)(0.3, 0.7, _FEWEST) for each in (ours, theirs)))
        for name in ("normal", "uniform")
    )


def stand_in(function: Any) -> Callable[..., np.ndarray | None]:
    """It gives None for a call that NumPy must make, which then also raises any error."""

    def draw(*args: Any, **keywords: Any) -> np.ndarray | None:
        if getattr(function, "__self__", None) is not _rand or not _agrees():
            return None
        try:
            result: np.ndarray = getattr(_Draws(_rand), function.__name__)(*args, **keywords)
        except (_Declined, AttributeError, TypeError, ValueError, MemoryError):
            return None
        return result

    return draw
