"""`RandomState`: NumPy's older names and signatures, over the same generator."""

from __future__ import annotations

from collections.abc import Mapping, MutableSequence
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .._core import ndarray
from .._library.arguments import shape_of
from .._types import ArrayLike, DeviceLike, DTypeLike, Scheduling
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
from ._philox import Philox, Seed, bit_generator_of, seeded


class RandomState(Distributions):
    """NumPy's `RandomState`. It gives the numbers of `default_rng` with that seed and device.

    With one of NumPy's bit generators it gives the numbers of NumPy's `RandomState`.
    """

    __module__ = "striate.random"

    def __init__(self, seed: Seed | Philox = None, device: DeviceLike | None = None) -> None:
        super().__init__(bit_generator_of(seed), device)
        if not isinstance(self._bit_generator, Philox):
            self._numpy = np.random.RandomState(self._bit_generator)

    def __reduce__(self) -> tuple[Any, ...]:
        # Beside the bit generator's state, NumPy keeps a spare normal number.
        return *super().__reduce__(), None if self._numpy is None else self.get_state(False)

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.set_state(state)

    def seed(self, seed: Seed = None) -> None:
        """Starts again from a seed."""
        if self._numpy is None:
            self._engine.set_state(seeded(seed))
        else:
            self._numpy.seed(seed)

    def get_state(self, legacy: bool = True) -> Any:
        """What `set_state` takes: a dict, or with `legacy` a tuple for the Mersenne Twister."""
        return self._bit_generator.state if self._numpy is None else self._numpy.get_state(legacy)

    def set_state(self, state: Any) -> None:
        """Goes back to where `get_state` was called."""
        if self._numpy is None:
            self._bit_generator.state = state
        else:
            self._numpy.set_state(state)

    @draws
    def random_sample(self, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """Uniform floats in [0, 1)."""
        return self._engine.random(size, np.float64, None)

    random = random_sample

    @draws
    def rand(self, *shape: SupportsIndex, **scheduling: Unpack[Scheduling]) -> ndarray:
        """Uniform floats in [0, 1), with an argument for each axis."""
        return self._engine.random(shape or None, np.float64, None)

    @draws
    def randn(self, *shape: SupportsIndex, **scheduling: Unpack[Scheduling]) -> ndarray:
        """Standard normal numbers, with an argument for each axis."""
        return self._engine.standard_normal(shape or None, np.float64, None)

    @draws
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform floats from `low` towards `high`, which may be the smaller."""
        return self._engine.between(parameter(low), parameter(high), size)

    @draws
    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = int,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform integers in [low, high), or in [0, low)."""
        return draw_integers(self._engine, low, high, size, dtype, False)

    @draws
    def random_integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Uniform integers in [low, high], or in [1, low]."""
        first, last = (1, low) if high is None else (low, high)
        return draw_integers(self._engine, first, last, size, np.int64, True)

    @draws
    def standard_normal(self, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the normal distribution with mean 0 and standard deviation 1."""
        return self._engine.standard_normal(size, np.float64, None)

    @draws
    def standard_exponential(self, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the exponential distribution with mean 1."""
        return self._engine.standard_exponential(size, np.float64, None)

    @draws
    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the gamma distribution with scale 1."""
        return self._engine.standard_gamma(parameter(shape), size, np.float64, None)

    @draws
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Normal vectors with this mean and covariance, along a last axis."""
        return draw_multivariate_normal(self._engine, mean, cov, size, check_valid, tol, "svd")

    @draws
    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Elements of an array with one axis, or items of `range(a)`."""
        if len(shape_of(a)) > 1:
            raise ValueError("choice: a must have one axis; Generator.choice takes more")
        return draw_choice(self._engine, a, size, replace, p, 0)

    @draws
    def permutation(self, x: ArrayLike, **scheduling: Unpack[Scheduling]) -> ndarray:
        """The rows of an array, or the items of `range(x)`, in a random order."""
        return draw_permutation(self._engine, x, 0)

    @draws
    def shuffle(
        self,
        x: ndarray | np.ndarray[Any, Any] | MutableSequence[Any],
        **scheduling: Unpack[Scheduling],
    ) -> None:
        """Puts the rows of an array, or the items of a list, in a random order in place."""
        shuffle_in_place(self._engine, x, 0)
