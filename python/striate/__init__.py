"""NumPy-style arrays whose operations fuse into kernels for CPUs and GPUs.

Every function that takes or makes arrays also takes `queue`, the `Queue` to run on, and `depends`,
an `Event` or several to run after. The host does not wait for those.
"""

import typing as _typing

from . import _core, _methods, _threads  # noqa: F401 (they complete ndarray, and threadpoolctl)
from . import accelerate as accelerate
from . import emath as emath
from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from . import random as random
from . import scipy as scipy
from . import testing as testing
from . import typing as typing
from ._core import CheckError as CheckError
from ._core import DeviceError as DeviceError
from ._core import InternalError as InternalError
from ._core import KernelError as KernelError
from ._core import ndarray as ndarray
from ._devices import *
from ._guvectorize import *
from ._insight import *
from ._jit import *
from ._kernels import *
from ._library import ufuncs as _ufuncs  # noqa: F401 (it completes ufunc)
from ._library.bits import *
from ._library.calculus import *
from ._library.constants import *
from ._library.contraction import *
from ._library.conversion import *
from ._library.creation import *
from ._library.cumulative import *
from ._library.dtypes import *
from ._library.editing import *
from ._library.elementwise import *
from ._library.elementwise import UFUNCS as _UFUNCS
from ._library.files import *
from ._library.fitting import *
from ._library.flat import *
from ._library.functional import *
from ._library.grids import *
from ._library.histograms import *
from ._library.index_arrays import *
from ._library.inspection import Info as _Info
from ._library.iterators import *
from ._library.joining import *
from ._library.matrices import *
from ._library.memory_views import *
from ._library.nans import *
from ._library.number_text import *
from ._library.numbers import *
from ._library.padding import *
from ._library.pairs import *
from ._library.polynomials import *
from ._library.products import *
from ._library.quantiles import *
from ._library.reductions import *
from ._library.selecting import *
from ._library.sets import *
from ._library.settings import *
from ._library.shapes import *
from ._library.sorting import *
from ._library.statistics import *
from ._library.text_files import *
from ._library.views import *
from ._library.windows import *
from ._memory import *
from ._profile import *
from ._queues import *
from ._sharing import *
from ._unions import *
from ._vectorize import *

__version__ = _core.version
__array_api_version__ = "2025.12"
__array_namespace_info__ = _Info


def load_ipython_extension(shell: _typing.Any) -> None:
    """What `%load_ext striate` calls."""
    from .accelerate._ipython import load

    load(shell)


def unload_ipython_extension(shell: _typing.Any) -> None:
    """What `%unload_ext striate` calls."""
    from .accelerate._ipython import unload

    unload(shell)


if _typing.TYPE_CHECKING:
    # The ufuncs come from the C++ table of operations, so a type checker cannot list them.
    def __getattr__(name: str) -> _core.ufunc: ...
else:
    globals().update(_UFUNCS)
    __all__ = sorted(name for name in globals() if name[0] != "_" and "ipython" not in name)
