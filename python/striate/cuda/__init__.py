"""numba-cuda's names, on every device: `from striate import cuda` for `from numba import cuda`."""

from typing import Any as _Any

from . import random as random
from . import types as types
from ._arrays import *
from ._dispatcher import *
from ._dispatcher import Unsupported as _Unsupported
from ._memory import *
from ._numbers import *
from ._numbers import VECTORS as _VECTORS
from ._runtime import *
from ._threads import *
from ._ufuncs import *
from .types import typeof as typeof

_NVIDIAS = (
    *("compile", "compile_all", "compile_ptx", "compile_for_current_device"),
    *("compile_ptx_for_current_device", "declare_device", "CUSource", "PTXSource", "Cubin"),
    *("Fatbin", "Archive", "Object", "LTOIR", "LinkableCode", "nvvm", "cudadrv", "driver"),
)


def __getattr__(name: str) -> _Any:
    if name in _VECTORS:
        return _VECTORS[name]
    if isinstance(getattr(types, name, None), types.Type):
        return getattr(types, name)
    if name in _NVIDIAS:
        raise _Unsupported(f"cuda.{name}", "put CUDA C in a striate.RawKernel")
    raise AttributeError(f"module 'striate.cuda' has no attribute {name!r}")
