"""The kernel language: runs a Python function's syntax tree against a tracer.

The interpreter is imported at the first trace, so that `import striate` does not pay for it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from .._core import Tracer
from .captures import Again, Captures
from .dependencies import ABSENT, Dependencies
from .names import (
    Constant,
    Helper,
    Item,
    atomic,
    clz,
    fma,
    local_array,
    popcount,
    private_array,
    random_bits,
    random_normal,
    random_uniform,
)
from .parameters import Call, Group, Packed, Parameter, Plain, Records, Results, Static, Tagged

__all__ = [
    "ABSENT",
    "Again",
    "Call",
    "Captures",
    "Constant",
    "Dependencies",
    "Group",
    "Helper",
    "Item",
    "Packed",
    "Parameter",
    "Plain",
    "Records",
    "Results",
    "Static",
    "Tagged",
    "atomic",
    "clz",
    "fma",
    "local_array",
    "popcount",
    "private_array",
    "random_bits",
    "random_normal",
    "random_uniform",
    "trace_kernel",
    "trace_vectorized",
]


def trace_kernel(
    tracer: Tracer,
    function: Callable[..., Any],
    parameters: Sequence[Parameter],
    captures: Captures | None,
) -> Dependencies:
    """Traces a kernel. `parameters` are the positional arguments that follow its item.

    With `captures`, a tuple of the hidden arguments comes before those.
    """
    from .entry import run_kernel

    return run_kernel(tracer, function, parameters, captures)


def trace_vectorized(
    name: str, function: Callable[..., Any], tracer: Tracer, signature: list[tuple[str, Any]]
) -> Dependencies:
    """Runs the function of `vectorized` that has this name, on the request in the signature."""
    from . import vectorized

    run: Callable[..., Dependencies] = getattr(vectorized, name)
    return run(tracer, function, *signature[0][1])
