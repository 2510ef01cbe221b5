"""NumPy's assertions, for arrays on any device. They compare copies on the host."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._handover import on_host

__all__ = [
    "assert_allclose",
    "assert_almost_equal",
    "assert_approx_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_max_ulp",
    "assert_equal",
]


def _assertion(name: str) -> Callable[..., Any]:
    def check(*args: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        # NumPy imports its testing module only now, which keeps `import striate` quick.
        return getattr(np.testing, name)(*on_host(args), **on_host(keywords))

    check.__name__ = check.__qualname__ = name
    check.__doc__ = f"As `numpy.testing.{name}`, with its arguments, on host copies of arrays."
    return check


def __getattr__(name: str) -> Any:
    """The assertions that compare no arrays are NumPy's own."""
    if name in (
        "assert_",
        "assert_no_warnings",
        "assert_raises",
        "assert_raises_regex",
        "assert_warns",
    ):
        return getattr(np.testing, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


assert_allclose = _assertion("assert_allclose")
assert_almost_equal = _assertion("assert_almost_equal")
assert_approx_equal = _assertion("assert_approx_equal")
assert_array_almost_equal = _assertion("assert_array_almost_equal")
assert_array_almost_equal_nulp = _assertion("assert_array_almost_equal_nulp")
assert_array_equal = _assertion("assert_array_equal")
assert_array_less = _assertion("assert_array_less")
assert_array_max_ulp = _assertion("assert_array_max_ulp")
assert_equal = _assertion("assert_equal")
