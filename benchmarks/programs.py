"""Ten plain NumPy-style programs: the yardstick for fusion speed.

Each takes the array namespace first and uses no decorator or hint. `inputs(n)` gives its
NumPy arguments, whose sizes grow with the element count n.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Any library's array, and the module that holds its functions.
Array = Any
Namespace = Any
HostArrays = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class Program:
    run: Callable[..., Any]
    inputs: Callable[[int], HostArrays]
    mutates: bool = False
    # For a program that mutates: how often it goes over its inputs.
    sweeps: int = 1
    # False where the cost of each call sets the speed, whatever n is.
    large: bool = True
    # For results that are choices: the cost of each, from the inputs and results. Rounding may
    # settle a near-tie either way, so costs are what is compared.
    cost: Callable[..., NDArray[np.float64]] | None = None

    def least_bytes(self, inputs: HostArrays, results: HostArrays) -> int:
        """What it moves if it passes over each input and result just once in a sweep."""
        arrays = inputs if self.mutates else inputs + results
        return self.sweeps * sum(each.nbytes for each in arrays)


def uniform(
    shape: int | tuple[int, int], dtype: Any, low: float = 0, high: float = 1, seed: int = 0
) -> NDArray[Any]:
    values: NDArray[Any] = np.random.default_rng(seed).random(shape, dtype=dtype)
    values *= high - low
    values += low
    return values


def square(n: int) -> tuple[int, int]:
    side = math.isqrt(n)
    return side, side


def blend(xp: Namespace, x: Array, y: Array, z: Array) -> Array:
    return 0.25 * x + 0.5 * y * z - 1.5 * (x - z)


def normal_cdf(xp: Namespace, d: Array) -> Array:
    k = 1.0 / (1.0 + 0.2316419 * xp.abs(d))
    poly = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * poly
    return xp.where(d > 0, 1.0 - tail, tail)


def black_scholes(xp: Namespace, price: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    spread = 0.3 * xp.sqrt(years)
    d1 = (xp.log(price / strike) + 0.065 * years) / spread
    discounted = strike * xp.exp(-0.02 * years)
    call = price * normal_cdf(xp, d1) - discounted * normal_cdf(xp, d1 - spread)
    return call, call - price + discounted


def haversine(xp: Namespace, lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    h = (
        xp.sin((lat2 - lat1) / 2) ** 2
        + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742.0 * xp.asin(xp.sqrt(h))


def softmax(xp: Namespace, x: Array) -> Array:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def standardize_columns(xp: Namespace, x: Array) -> Array:
    return (x - xp.mean(x, axis=0)) / (xp.std(x, axis=0) + 1e-5)


def rmse(xp: Namespace, x: Array, y: Array) -> Array:
    return xp.sqrt(xp.mean((x - y) ** 2))


def nearest_centre(xp: Namespace, points: Array, centres: Array) -> Array:
    return xp.argmin(xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1), axis=1)


def distance_to_choice(
    points: NDArray[Any], centres: NDArray[Any], labels: NDArray[Any]
) -> NDArray[np.float64]:
    chosen = centres.take(labels, axis=0, mode="clip").astype(np.float64)
    exists = (labels >= 0) & (labels < len(centres))
    return np.where(exists, np.sum((points - chosen) ** 2, axis=-1), np.nan)


def symmetrize(xp: Namespace, x: Array, y: Array) -> Array:
    return 0.5 * (x + y.T)


def heat(xp: Namespace, a: Array, b: Array) -> Array:
    for _ in range(5):
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        )
        a[1:-1, 1:-1] = 0.2 * (
            b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1]
        )
    return a


def small_steps(xp: Namespace, x: Array, v: Array) -> tuple[Array, Array]:
    for _ in range(200):
        v = v - 0.01 * (x + 0.1 * v)
        x = x + 0.01 * v
    return x, v


f32, f64 = np.float32, np.float64
COPY = Program(lambda xp, x: x.copy(), lambda n: (uniform(n, f64),))
PROGRAMS = {
    "blend": Program(blend, lambda n: tuple(uniform(n, f32, seed=s) for s in range(3))),
    "black_scholes": Program(
        black_scholes,
        lambda n: (
            uniform(n, f32, 5, 30, 0),
            uniform(n, f32, 1, 100, 1),
            uniform(n, f32, 0.25, 10, 2),
        ),
    ),
    "haversine": Program(haversine, lambda n: tuple(uniform(n, f64, -1, 1, s) for s in range(4))),
    "softmax": Program(softmax, lambda n: (uniform((n // 2048, 2048), f32, -5, 5),)),
    "standardize_columns": Program(standardize_columns, lambda n: (uniform((n // 256, 256), f32),)),
    "rmse": Program(rmse, lambda n: (uniform(n, f32), uniform(n, f32, seed=1))),
    "nearest_centre": Program(
        nearest_centre,
        lambda n: (uniform((n // 64, 8), f32), uniform((32, 8), f32, seed=1)),
        cost=distance_to_choice,
    ),
    "symmetrize": Program(
        symmetrize, lambda n: (uniform(square(n), f32), uniform(square(n), f32, seed=1))
    ),
    "heat": Program(
        heat,
        lambda n: (uniform(square(n), f64), uniform(square(n), f64, seed=1)),
        mutates=True,
        sweeps=10,
    ),
    "small_steps": Program(
        small_steps, lambda n: (uniform(1000, f64), uniform(1000, f64, seed=1)), large=False
    ),
}
