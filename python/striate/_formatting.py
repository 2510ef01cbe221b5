"""Arrays as text, in NumPy's format and under its print options."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from ._core import ndarray, to_numpy

_IMPLIED_DTYPES = (np.bool, np.int64, np.float64, np.complex128)


def shown(x: ndarray) -> tuple[np.ndarray[Any, Any], dict[str, Any]]:
    """The elements of x to print, and the options that make NumPy print them as it would x."""
    return (_edges(x), {"threshold": 0}) if _is_summarised(x) else (to_numpy(x), {})


def array_str(x: ndarray) -> str:
    host, options = shown(x)
    return np.array2string(host, **options) if options else str(host)


def array_repr(x: ndarray) -> str:
    name = "array" if type(x) is ndarray else type(x).__name__
    if not _is_summarised(x):
        return repr(to_numpy(x).view(_class_printed_as(name)))
    prefix = f"{name}("
    elements = np.array2string(_edges(x), separator=", ", prefix=prefix, suffix=")", threshold=0)
    head = f"{prefix}{elements},"
    dtype = "" if x.dtype in _IMPLIED_DTYPES else f", dtype={x.dtype}"
    tail = f"shape={x.shape}{dtype})"
    fits = len(head.rpartition("\n")[2]) + 1 + len(tail) <= np.get_printoptions()["linewidth"]
    return head + (" " if fits else "\n" + " " * len(prefix)) + tail


def array_html(x: ndarray) -> str:
    """For a notebook: the elements, under a line that says where they are."""
    from html import escape  # Only notebooks need it.

    kind = "" if x.memory_kind == "device" else f", in {x.memory_kind} memory"
    caption = f"{x.dtype} {x.shape} on {x.device.filter}{kind}"
    return f'<small style="opacity: 0.7">{escape(caption)}</small><pre>{escape(str(x))}</pre>'


@functools.lru_cache
def _class_printed_as(name: str) -> type[np.ndarray[Any, Any]]:
    """A class whose instances NumPy prints under this name."""
    return np.ndarray if name == "array" else type(name, (np.ndarray,), {})


def _is_summarised(x: ndarray) -> bool:
    return x.ndim > 0 and x.size > np.get_printoptions()["threshold"]


def _edges(x: ndarray) -> np.ndarray[Any, Any]:
    """The items that a summary shows, and on each long axis one more for NumPy to leave out."""
    shown = np.get_printoptions()["edgeitems"]
    kept = 2 * shown + 1
    ends = [slice(shown), slice(-shown - 1, None)]
    edges = np.empty([min(length, kept) for length in x.shape], x.dtype)
    for corner in itertools.product(*(ends if n > kept else [slice(None)] for n in x.shape)):
        edges[corner] = to_numpy(x[corner])
    return edges
