"""The members of `ufunc` that are written in Python. Importing this adds them."""

from __future__ import annotations

import inspect
import operator
from types import EllipsisType
from typing import Any, SupportsIndex, Unpack

from .. import _core
from .._core import Queue, ndarray, scheduled, ufunc
from .._members import add_members
from .._types import ArrayLike, Axes, Depends, DTypeLike, Number, Out, Scheduling
from .arguments import to_array, to_arrays, to_integers
from .reductions import NO_VALUE, reduce_from

_OPERAND_NAMES = {1: ["x"], 2: ["x1", "x2"], 3: ["condition", "x1", "x2"]}
_KEYWORDS = {
    "where": True,
    "casting": "same_kind",
    "order": "K",
    "dtype": None,
    "subok": True,
    "queue": None,
    "depends": (),
}


@scheduled
def reduce(
    self: ufunc,
    array: ArrayLike,
    axis: Axes | None = 0,
    dtype: DTypeLike | None = None,
    out: Out | EllipsisType = None,
    keepdims: bool = False,
    initial: Number | None = NO_VALUE,
    where: ArrayLike = True,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Applies the function along the axes, to the result so far and the next element."""
    target = None if out is ... else out
    result = reduce_from(initial, self, array, axis, keepdims, target, dtype, where)
    return to_array(result) if out is ... else result


@scheduled
def accumulate(
    self: ufunc,
    array: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """As `reduce`, but it keeps the result at every element."""
    x = to_array(array)
    if x.ndim == 0:
        raise TypeError(f"{self.__name__}.accumulate: a 0-d array has no axis to run along")
    return _core.accumulate(self, x, operator.index(axis), dtype, out)


@scheduled
def reduceat(
    self: ufunc,
    array: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Reduces from each index up to the next, or takes that slice if the next is not greater."""
    x, starts = to_arrays(array, to_integers(f"{self.__name__}.reduceat", indices))
    return _core.reduceat(self, x, starts, operator.index(axis), dtype, out)


@scheduled
def outer(
    self: ufunc,
    a: ArrayLike,
    b: ArrayLike,
    /,
    *,
    queue: Queue | None = None,
    depends: Depends = (),
    **keywords: Any,
) -> ndarray:
    """The function of every pair of an element of a and one of b."""
    if self.nin != 2:
        raise ValueError(f"{self.__name__}.outer: only a function of two operands has this method")
    first, second = to_arrays(a, b)
    return self(first.reshape(first.shape + (1,) * second.ndim), second, **keywords)


@scheduled
def at(
    self: ufunc,
    a: ndarray,
    indices: Any,
    b: ArrayLike | None = None,
    /,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Applies the function in place to `a[indices]`, once for each index and in their order."""
    if not isinstance(a, ndarray) or _core.is_value(a):
        raise TypeError(f"{self.__name__}.at: the first operand must be a striate array")
    _core.apply_at(self, a, indices, b)


def _signature(self: ufunc) -> inspect.Signature:
    parameter = inspect.Parameter
    return inspect.Signature(
        [
            *(parameter(name, parameter.POSITIONAL_ONLY) for name in _OPERAND_NAMES[self.nin]),
            parameter("out", parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(
                parameter(name, parameter.KEYWORD_ONLY, default=value)
                for name, value in _KEYWORDS.items()
            ),
        ]
    )


class _Doc:
    """Gives the class one docstring, and each ufunc its own."""

    def __get__(self, function: Any, owner: type) -> str:
        if function is None:
            return (
                "An elementwise function, such as `add`. It broadcasts and promotes operands.\n\n"
                "`out` takes the result where `where` is true. `dtype` is the one to compute in,\n"
                "`casting` the rule for casts, and `order` the layout of a new result."
            )
        # help() shows no signature for an instance, so the text begins with it, as NumPy's does.
        return f"{function.__name__}{_signature(function)}\n\n{function._description}"


_MEMBERS = {
    "accumulate": accumulate,
    "at": at,
    "outer": outer,
    "reduce": reduce,
    "reduceat": reduceat,
    "identity": property(_core.identity, doc="The result of reducing nothing, or None."),
    "nargs": property(lambda self: self.nin + 1, doc="The number of operands and results."),
    "nout": property(lambda _: 1, doc="The number of results, which is 1."),
    "signature": property(lambda _: None, doc="None, since it has no core axes."),
    "__signature__": property(_signature),
    "__doc__": _Doc(),
    "__repr__": lambda self: f"<ufunc '{self.__name__}'>",
    # A string tells pickle to look the object up under that name.
    "__reduce__": lambda self: self.__name__,
}
add_members(ufunc, _MEMBERS)
