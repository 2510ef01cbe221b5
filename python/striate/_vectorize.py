"""Elementwise operations and reductions made of users' functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, overload

from . import _core
from ._core import Queue, ndarray, scheduled
from ._kernels import constant_parameters, require_function, trace
from ._language import Helper, trace_function
from ._types import ArrayLike, Axes, Depends, Number, Out

__all__ = ["vectorize"]


class Vectorized(Helper[..., Any]):
    """A function of numbers as an elementwise operation. Kernels can call it on numbers."""

    def __init__(self, function: Callable[..., Any], *, fastmath: bool = False) -> None:
        require_function("vectorize", function)
        super().__init__(function)
        self._traced = _core.Specialiser(
            function.__name__,
            functools.partial(trace, trace_function, function),
            constant_parameters(function),
            False,
            bool(fastmath),
            True,
        )

    @scheduled
    def __call__(
        self, *operands: Any, out: Out = None, queue: Queue | None = None, depends: Depends = ()
    ) -> ndarray:
        """Applies the function to each element of the broadcast operands."""
        return _core.apply_function(self._traced, operands, out)

    @scheduled
    def reduce(
        self,
        x: ArrayLike,
        /,
        axis: Axes | None = None,
        *,
        keepdims: bool = False,
        initial: Number | None = None,
        out: Out = None,
        queue: Queue | None = None,
        depends: Depends = (),
    ) -> ndarray:
        """Combines the elements along axes, by default all, with a function of two numbers.

        The function must be associative, and give the dtype of its operands. `initial` comes
        first, and is needed if there are no elements.
        """
        return _core.reduce_with(self._traced, x, axis, bool(keepdims), initial, out)

    def __repr__(self) -> str:
        return f"<vectorized {self.function.__qualname__}>"

    def __reduce__(self) -> str:
        # A string tells pickle to look the object up under that name.
        return self.function.__qualname__


@overload
def vectorize(function: Callable[..., Any], /) -> Vectorized: ...
@overload
def vectorize(*, fastmath: bool = False) -> Callable[[Callable[..., Any]], Vectorized]: ...
def vectorize(
    function: Callable[..., Any] | None = None, /, *, fastmath: bool = False
) -> Vectorized | Callable[[Callable[..., Any]], Vectorized]:
    """Makes a function of up to eight numbers an operation that broadcasts and fuses.

    The result also takes `out`, `queue` and `depends`, and its `reduce` method is a reduction.
    """
    make = functools.partial(Vectorized, fastmath=fastmath)
    return make if function is None else make(function)
