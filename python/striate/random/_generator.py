"""`Generator` and `default_rng`."""

from __future__ import annotations

import operator
from collections.abc import MutableSequence
from typing import Any, SupportsIndex, Unpack, cast

import numpy as np

from .._core import ndarray
from .._library.arguments import choice, device_among, to_array
from .._types import ArrayLike, DeviceLike, DTypeLike, Out, Scheduling
from ._arguments import (
    Size,
    draw_choice,
    draw_integers,
    draw_multivariate_normal,
    draw_permutation,
    parameter,
    shuffle_in_place,
)
from ._distributions import Distributions
from ._host import draws
from ._philox import Philox, Seed, bit_generator_of, is_numpys


class Generator(Distributions):
    """NumPy's `Generator`. Threads may share one, and `default_rng` makes one from a seed.

    A draw is on the device of its arrays, or else on `device`, or else on that of its queue or the
    default one. With one of NumPy's bit generators, such as `PCG64`, it gives NumPy's numbers,
    which are drawn on the host and copied to the device.
    """

    __module__ = "striate.random"

    def __init__(
        self, bit_generator: Philox | np.random.BitGenerator, device: DeviceLike | None = None
    ) -> None:
        if is_numpys(bit_generator, "BitGenerator"):
            self._numpy = np.random.Generator(cast(Any, bit_generator))
        elif not isinstance(bit_generator, Philox):
            raise TypeError(
                "Generator needs a bit generator, such as Philox(seed) or PCG64(seed), not "
                f"{type(bit_generator).__name__}; default_rng takes seeds and generators"
            )
        super().__init__(bit_generator, device)

    @property
    def bit_generator(self) -> Philox | np.random.BitGenerator:
        """Its `state` saves and restores this generator."""
        return self._bit_generator

    def spawn(self, n_children: SupportsIndex) -> list[Generator]:
        """New generators, independent of this one, of each other and of its earlier children."""
        children = self._bit_generator.spawn(operator.index(n_children))
        return [type(self)(child, self.device) for child in children]

    @draws
    def random(
        self,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform floats in [0, 1)."""
        return self._engine.random(size, dtype, out)

    @draws
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform floats from `low` up to `high`."""
        return self._engine.uniform(parameter(low), parameter(high), size)

    @draws
    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform integers in [low, high), or in [0, low). `endpoint` includes the upper bound."""
        return draw_integers(self._engine, low, high, size, dtype, endpoint)

    @draws
    def standard_normal(
        self,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the normal distribution with mean 0 and standard deviation 1."""
        return self._engine.standard_normal(size, dtype, out)

    @draws
    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        method: str = "zig",
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the exponential distribution with mean 1. Philox ignores `method`."""
        return self._engine.standard_exponential(size, dtype, out)

    @draws
    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the gamma distribution with scale 1."""
        return self._engine.standard_gamma(parameter(shape), size, dtype, out)

    @draws
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Normal vectors with this mean and covariance, along a last axis."""
        return draw_multivariate_normal(self._engine, mean, cov, size, check_valid, tol, method)

    @draws
    def multivariate_hypergeometric(
        self,
        colors: ArrayLike,
        nsample: SupportsIndex,
        size: Size = None,
        method: str = "marginals",
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """How many of each colour are among `nsample` items taken without replacement."""
        name = "multivariate_hypergeometric"
        choice(name, "method", method, dict.fromkeys(("marginals", "count")))
        if not isinstance(nsample, SupportsIndex):
            raise ValueError(f"{name}: nsample must be an integer, not {nsample!r}")
        return self._engine.multivariate_hypergeometric(parameter(colors), nsample, size)

    @draws
    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Slices of an array, or items of `range(a)`. Philox ignores `shuffle`."""
        return draw_choice(self._engine, a, size, replace, p, axis)

    @draws
    def permutation(
        self, x: ArrayLike, axis: SupportsIndex = 0, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """The slices of an array, or the items of `range(x)`, in a random order."""
        return draw_permutation(self._engine, x, axis)

    @draws
    def permuted(
        self,
        x: ArrayLike,
        *,
        axis: SupportsIndex | None = None,
        out: Out = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Each line along the axis in an order of its own, or all the elements in one."""
        array = to_array(x, device=device_among(x, out) or self.device)
        return self._engine.permuted(array, None if axis is None else operator.index(axis), out)

    @draws
    def shuffle(
        self,
        x: ndarray | np.ndarray[Any, Any] | MutableSequence[Any],
        axis: SupportsIndex = 0,
        **scheduling: Unpack[Scheduling],
    ) -> None:
        """Puts the slices of an array, or the items of a list, in a random order in place."""
        shuffle_in_place(self._engine, x, axis)


def default_rng(
    seed: Seed | Philox | Distributions = None, *, device: DeviceLike | None = None
) -> Generator:
    """A generator from a seed: None for a fresh one, integers, or a `SeedSequence`.

    A generator or a bit generator shares its state with the result. NumPy's give NumPy's numbers.
    """
    if isinstance(seed, Generator) and device is None:
        return seed
    if isinstance(seed, Distributions):
        return Generator(seed._bit_generator, seed.device if device is None else device)
    if is_numpys(seed, "Generator", "RandomState"):
        return Generator(cast(Any, seed)._bit_generator, device)
    return Generator(bit_generator_of(seed), device)
