"""The methods that `Generator` and `RandomState` have in common."""

from __future__ import annotations

import builtins
from typing import Any, SupportsIndex, Unpack

import numpy as np

from .._core import Device, ndarray
from .._types import ArrayLike, DeviceLike, Scheduling
from ._arguments import Size, parameter
from ._host import draws
from ._philox import Philox


class Distributions:
    """Parameters broadcast against each other, and to `size` if it is given."""

    # The generator that draws, if the bit generator is one of NumPy's.
    _numpy: Any = None

    def __init__(
        self, bit_generator: Philox | np.random.BitGenerator, device: DeviceLike | None
    ) -> None:
        self._bit_generator = bit_generator
        self._device = None if device is None else Device(device)
        if isinstance(bit_generator, Philox):
            self._engine = bit_generator._engine.on(self._device)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self._bit_generator).__name__}) at {id(self):#x}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._bit_generator, self.device)

    @property
    def device(self) -> Device | None:
        """Where draws go that have no array among their arguments. None means the default."""
        return self._device

    @draws
    def bytes(self, length: SupportsIndex, **scheduling: Unpack[Scheduling]) -> builtins.bytes:
        """Random bytes, on the host."""
        return self._engine.bytes(length)

    @draws
    def beta(
        self, a: ArrayLike, b: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the beta distribution on [0, 1]."""
        return self._engine.beta(parameter(a), parameter(b), size)

    @draws
    def binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """The successes in `n` trials that each succeed with probability `p`."""
        return self._engine.binomial(parameter(n), parameter(p), size)

    @draws
    def chisquare(
        self, df: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the chi-squared distribution with `df` degrees of freedom."""
        return self._engine.chisquare(parameter(df), size)

    @draws
    def dirichlet(
        self, alpha: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """Vectors that sum to 1, from the Dirichlet distribution, along a last axis."""
        return self._engine.dirichlet(parameter(alpha), size)

    @draws
    def exponential(
        self, scale: ArrayLike = 1.0, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the exponential distribution whose mean is `scale`."""
        return self._engine.exponential(parameter(scale), size)

    @draws
    def f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the F distribution with these degrees of freedom."""
        return self._engine.f(parameter(dfnum), parameter(dfden), size)

    @draws
    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the gamma distribution whose mean is `shape * scale`."""
        return self._engine.gamma(parameter(shape), parameter(scale), size)

    @draws
    def geometric(
        self, p: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """The trials up to and including the first success."""
        return self._engine.geometric(parameter(p), size)

    @draws
    def gumbel(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the Gumbel distribution of maxima, whose mode is `loc`."""
        return self._engine.gumbel(parameter(loc), parameter(scale), size)

    @draws
    def hypergeometric(
        self,
        ngood: ArrayLike,
        nbad: ArrayLike,
        nsample: ArrayLike,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """The good items among `nsample` that are taken without replacement."""
        return self._engine.hypergeometric(
            parameter(ngood), parameter(nbad), parameter(nsample), size
        )

    @draws
    def laplace(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the Laplace, or double exponential, distribution."""
        return self._engine.laplace(parameter(loc), parameter(scale), size)

    @draws
    def logistic(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the logistic distribution."""
        return self._engine.logistic(parameter(loc), parameter(scale), size)

    @draws
    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """Numbers whose logarithms are normal, with this mean and standard deviation."""
        return self._engine.lognormal(parameter(mean), parameter(sigma), size)

    @draws
    def logseries(
        self, p: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the logarithmic series distribution, in which k has the weight `p**k / k`."""
        return self._engine.logseries(parameter(p), size)

    @draws
    def multinomial(
        self, n: ArrayLike, pvals: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """How often each outcome comes up in `n` trials, along a last axis."""
        return self._engine.multinomial(parameter(n), parameter(pvals), size)

    @draws
    def negative_binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """The failures before `n` successes."""
        return self._engine.negative_binomial(parameter(n), parameter(p), size)

    @draws
    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the noncentral chi-squared distribution."""
        return self._engine.noncentral_chisquare(parameter(df), parameter(nonc), size)

    @draws
    def noncentral_f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        nonc: ArrayLike,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the noncentral F distribution."""
        return self._engine.noncentral_f(parameter(dfnum), parameter(dfden), parameter(nonc), size)

    @draws
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the normal distribution with this mean and standard deviation."""
        return self._engine.normal(parameter(loc), parameter(scale), size)

    @draws
    def pareto(self, a: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the Pareto distribution of the second kind, or Lomax, which starts at 0."""
        return self._engine.pareto(parameter(a), size)

    @draws
    def poisson(
        self, lam: ArrayLike = 1.0, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the Poisson distribution whose mean is `lam`."""
        return self._engine.poisson(parameter(lam), size)

    @draws
    def power(self, a: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the distribution on [0, 1] whose density is `a * x**(a - 1)`."""
        return self._engine.power(parameter(a), size)

    @draws
    def rayleigh(
        self, scale: ArrayLike = 1.0, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the Rayleigh distribution whose mode is `scale`."""
        return self._engine.rayleigh(parameter(scale), size)

    @draws
    def standard_cauchy(self, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the Cauchy distribution with median 0 and scale 1."""
        return self._engine.standard_cauchy(size)

    @draws
    def standard_t(
        self, df: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From Student's t distribution with `df` degrees of freedom."""
        return self._engine.standard_t(parameter(df), size)

    @draws
    def triangular(
        self,
        left: ArrayLike,
        mode: ArrayLike,
        right: ArrayLike,
        size: Size = None,
        **scheduling: Unpack[Scheduling],
    ) -> ndarray:
        """From the triangular distribution on [left, right] that peaks at `mode`."""
        return self._engine.triangular(parameter(left), parameter(mode), parameter(right), size)

    @draws
    def vonmises(
        self, mu: ArrayLike, kappa: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """Angles in [-pi, pi], from the von Mises distribution around `mu`."""
        return self._engine.vonmises(parameter(mu), parameter(kappa), size)

    @draws
    def wald(
        self, mean: ArrayLike, scale: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]
    ) -> ndarray:
        """From the Wald, or inverse Gaussian, distribution."""
        return self._engine.wald(parameter(mean), parameter(scale), size)

    @draws
    def weibull(self, a: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the Weibull distribution with shape `a` and scale 1."""
        return self._engine.weibull(parameter(a), size)

    @draws
    def zipf(self, a: ArrayLike, size: Size = None, **scheduling: Unpack[Scheduling]) -> ndarray:
        """From the zeta distribution, in which k has the weight `k**-a`."""
        return self._engine.zipf(parameter(a), size)
