"""NumPy's random numbers, from Philox. Draws are lazy, and fuse with what uses them.

The functions here are the methods of one `RandomState`. New code should use `default_rng`.
"""

import typing as _typing

from .. import _core
from ._generator import Generator as Generator
from ._generator import default_rng as default_rng
from ._legacy import RandomState as RandomState
from ._philox import Philox as Philox

_shared = RandomState(Philox._of(_core.random.shared()))

beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample

__all__ = sorted(name for name in globals() if not name.startswith("_"))

if _typing.TYPE_CHECKING:
    from numpy.random import MT19937 as MT19937
    from numpy.random import PCG64 as PCG64
    from numpy.random import PCG64DXSM as PCG64DXSM
    from numpy.random import SFC64 as SFC64
    from numpy.random import BitGenerator as BitGenerator
    from numpy.random import SeedSequence as SeedSequence
else:
    _NUMPYS = ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "SFC64", "SeedSequence")

    def __getattr__(name):
        # Importing numpy.random would slow every program's start.
        if name in _NUMPYS:
            import numpy.random

            return getattr(numpy.random, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
