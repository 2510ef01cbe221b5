"""Describes a launch's Python arguments in terms of the tracer's flat list of arguments.

It also has the descriptions of a vectorized function's calls and results.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np


class Plain(NamedTuple):
    """An array or a scalar, which is the tracer's argument number `index`."""

    index: int  # type: ignore[assignment]


class Static(NamedTuple):
    """A value that the kernel is compiled for."""

    value: Any


class Group(NamedTuple):
    """A tuple of parameters, and its class if it is a named tuple."""

    parameters: tuple[Parameter, ...]
    kind: type = tuple


class Packed(NamedTuple):
    """An unaligned array of `dtype`, passed as uint8 with a last axis of each element's bytes."""

    index: int  # type: ignore[assignment]
    dtype: np.dtype[Any]


class Records(NamedTuple):
    """An array of records. Each field has the array's shape, followed by its own."""

    fields: dict[str, Parameter]
    # The array's own axes. By default, those of the field that has the fewest.
    ndim: int | None = None


class Tagged(NamedTuple):
    """An array of unions: tags that number the alternatives, and the payload as each of them."""

    tag: Plain | Packed
    alternatives: tuple[tuple[np.dtype[Any] | None, Parameter | None], ...]


Parameter: TypeAlias = Plain | Static | Group | Packed | Records | Tagged


class Call(NamedTuple):
    """All that a trace needs to know of one call of a vectorized function."""

    # For each argument, its dtype if it is an operand, or else its value. The last ones are passed
    # by the names in `keywords`.
    arguments: tuple[np.dtype[Any] | Static, ...]
    keywords: tuple[str, ...]
    otypes: tuple[np.dtype[Any], ...] | None
    has_float64: bool


class Result(NamedTuple):
    """One result of a vectorized function."""

    dtype: np.dtype[Any]
    # Whether the dtype may be too small for it. It is then computed as an int64, and checked.
    is_checked: bool


class Results(NamedTuple):
    """What a trace has found out about the results of a vectorized function."""

    each: tuple[Result, ...]
    # Whether it can fail or print as it runs, so that it needs a kernel of its own.
    needs_reports: bool
    # Whether Python could raise in it. Its status is then computed as one more result.
    has_faults: bool
