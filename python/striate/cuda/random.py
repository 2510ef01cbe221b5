"""Blackman and Vigna's xoroshiro128+ generator, with the numbers that Numba gives for each seed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import striate as st

from . import types
from ._arrays import DeviceNDArray, device_array
from ._dispatcher import Dispatcher

__all__ = [
    "create_xoroshiro128p_states",
    "init_xoroshiro128p_states",
    "xoroshiro128p_dtype",
    "xoroshiro128p_jump",
    "xoroshiro128p_next",
    "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64",
    "xoroshiro128p_type",
    "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = types.from_dtype(xoroshiro128p_dtype)


def _device(function: Callable[..., Any]) -> Dispatcher:
    return Dispatcher(function, device=True)


@_device
def _step(low: Any, high: Any) -> Any:
    mixed = low ^ high
    return (low << 55 | low >> 9) ^ mixed ^ mixed << 14, mixed << 36 | mixed >> 28


@_device
def _jump(low: Any, high: Any) -> Any:
    a = b = np.uint64(0)
    for polynomial in (0xBEAC0467EBA5FACB, 0xD86B048B86AA9922):
        for bit in range(64):
            if polynomial >> bit & 1:
                a, b = a ^ low, b ^ high
            low, high = _step(low, high)
    return a, b


@_device
def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """The next uint64 of `states[index]`."""
    state = states[np.int64(index)]
    low, high = state.s0, state.s1
    state.s0, state.s1 = _step(low, high)
    return low + high


@_device
def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Advances `states[index]` by 2**64 steps."""
    state = states[np.int64(index)]
    state.s0, state.s1 = _jump(state.s0, state.s1)


@_device
def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """A float64 in [0, 1)."""
    return (xoroshiro128p_next(states, index) >> 11) * 2.0**-53


@_device
def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """That number, rounded to a float32."""
    return np.float32(xoroshiro128p_uniform_float64(states, index))


@_device
def _normal(states: Any, index: Any, real: Any) -> Any:
    # Numba draws float32s for either precision.
    radius = xoroshiro128p_uniform_float32(states, index)
    angle = xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(real(-2) * math.log(radius)) * math.cos(real(math.tau) * angle)


@_device
def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """A standard normal float32, from two steps."""
    return _normal(states, index, np.float32)


@_device
def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """A standard normal float64, from two steps."""
    return _normal(states, index, np.float64)


@Dispatcher
def _seed(words: Any, seed: Any, skipped: Any) -> None:
    # One step of SplitMix64.
    mixed = seed + 0x9E3779B97F4A7C15
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    low = high = mixed ^ mixed >> 31
    for position in range(-skipped, len(words)):
        if position >= 0:
            words[position, 0], words[position, 1] = low, high
        low, high = _jump(low, high)


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Seeds each state 2**64 steps after the one before."""
    if subsequence_start < 0:
        raise ValueError(f"subsequence_start is negative: {subsequence_start}")
    # Each state follows from the last, which is work for a CPU.
    words = st.empty((len(states), 2), np.uint64, device="cpu")
    _seed[1, 1](words, np.uint64(int(seed) % 2**64), int(subsequence_start))
    states.copy_to_device(st.to_numpy(words).view(xoroshiro128p_dtype)[:, 0], stream=stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> DeviceNDArray:
    """A new array of `n` seeded states, one for each thread."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
