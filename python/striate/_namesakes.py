"""Tables of how NumPy's functions treat an operand that is not a plain array.

`_handover` reads them so that each of our functions does as its namesake, which is NumPy's function
of the same name.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These call the operand's own methods, or ufuncs, so pandas and xarray handle them too.
DELEGATING = _names("""
    all any argmax argmin argsort array_split clip cumprod cumsum dsplit fix flip hsplit imag
    isneginf isposinf isreal max mean min nonzero prod ptp real repeat reshape rollaxis round split
    squeeze std sum swapaxes take transpose trim_zeros var vsplit
""")

# These defer to a subclass of NumPy's array, but convert anything else.
SUBCLASS_AWARE = _names("""
    allclose angle asanyarray astype atleast_1d atleast_2d atleast_3d average
    cumulative_prod cumulative_sum diagonal diff empty_like expand_dims fliplr flipud full_like
    gradient isclose matrix_transpose meshgrid moveaxis nan_to_num nanargmax nanargmin
    nancumprod nancumsum nanmax nanmean nanmin nanprod nanstd nansum nanvar ones_like ravel
    real_if_close require roll rot90 sort take_along_axis tile trace trapezoid unique unstack
    zeros_like linalg.diagonal linalg.matrix_transpose linalg.trace
""")

# These compute on the numbers, and give the result to the operand's `__array_wrap__`.
WRAPPING = _names("""
    argpartition choose delete diagflat ediff1d insert linalg.cholesky linalg.eig linalg.eigh
    linalg.inv linalg.pinv linalg.qr linalg.solve linalg.svd
""")

# These give an instance of the operand's subclass, but may have ignored a mask or the like. So does
# any function that is called with `subok=True`.
TYPE_KEEPING = _names("""
    block byteswap compress conj copy correlate diag dot flatten inner kron median nanmedian
    nanpercentile nanquantile partition percentile piecewise polyval quantile
    to_device linalg.lstsq linalg.matmul linalg.matrix_power linalg.vecdot
""")

KEEPING_SUBCLASS = DELEGATING - {"nonzero"} | SUBCLASS_AWARE | WRAPPING | TYPE_KEEPING

# These look at the type of every operand. The other functions look only at the first.
SYMMETRIC = _names("allclose clip dot inner isclose kron linalg.matmul linalg.vecdot")

# These give one result for each operand.
ONE_EACH = _names("atleast_1d atleast_2d atleast_3d broadcast_arrays meshgrid")

# These give a scalar for a result with no axes, whatever the operand's subclass.
SCALAR_GIVING = _names("""
    argmax argmin dot inner nanargmax nanargmin nanpercentile nanquantile percentile quantile take
    trace unstack
""")


def name_of(function: Callable[..., Any]) -> str:
    """A function's name in the tables, such as "sum" or "linalg.inv".

    A method of `ndarray` counts as the function of its name.
    """
    part = function.__module__.split(".")[1]
    return function.__qualname__ if part.startswith("_") else f"{part}.{function.__qualname__}"


def namesake_of(function: Callable[..., Any]) -> Any:
    """NumPy's function for one of ours. None if there is none, as for a method."""
    part, _, name = name_of(function).rpartition(".")
    ours = getattr(sys.modules.get(f"striate.{part}" if part else "striate"), name, None)
    if getattr(ours, "__wrapped__", None) is not function:
        return None
    return getattr(getattr(np, part, None) if part else np, name, None)
