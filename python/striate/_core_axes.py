"""Parses and applies the signatures of generalised ufuncs, such as "(n),(n)->()".

The named axes are an argument's core axes. The axes before them are its outer axes, which
broadcast.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import ndarray

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_SIGNATURE = re.compile(rf"{_CORE}(?:,{_CORE})*->{_CORE}(?:,{_CORE})*")


class Cores:
    """The names of the last axes of each input and output."""

    def __init__(self, operation: str, signature: str) -> None:
        self.text = "".join(signature.split())
        if not _SIGNATURE.fullmatch(self.text):
            raise ValueError(f"{operation}: {signature!r} is no signature such as '(n),(n)->()'")
        self.inputs, self.outputs = (
            [re.findall(r"\w+", core) for core in re.findall(_CORE, side)]
            for side in self.text.split("->")
        )

    def outer_shape(
        self, operation: str, position: int, shape: tuple[int, ...], sizes: dict[str, int]
    ) -> tuple[int, ...]:
        """An argument's other axes. Its core axes must agree with `sizes`, and are added to it."""
        core = (self.inputs + self.outputs)[position]
        split = len(shape) - len(core)
        problem = f"{operation}: argument {position} has shape {shape}, but in {self.text}"
        if split < 0:
            raise ValueError(f"{problem} it has {len(core)} core axes")
        for name, size in zip(core, shape[split:], strict=True):
            if sizes.setdefault(name, size) != size:
                raise ValueError(f"{problem} {name} is {sizes[name]}")
        return shape[:split]


def map_over_outer_axes(
    operation: str,
    function: Callable[..., Any],
    cores: Cores,
    inputs: list[ndarray],
    dtypes: Sequence[np.dtype[Any]] | None,
) -> list[ndarray]:
    """Calls a function of arrays for each index of the other axes, and gathers what it returns."""
    if len(inputs) != len(cores.inputs):
        raise TypeError(f"{operation}: takes {len(cores.inputs)} operands, but got {len(inputs)}")
    count, device = len(cores.outputs), inputs[0].device
    if dtypes is not None and len(dtypes) != count:
        raise ValueError(f"{operation}: otypes has {len(dtypes)} dtypes for {count} results")
    sizes: dict[str, int] = {}
    owns = [cores.outer_shape(operation, n, x.shape, sizes) for n, x in enumerate(inputs)]
    outer = _core.broadcast_shapes(*owns)
    views = [
        _core.broadcast_to(x, outer + x.shape[len(own) :])
        for x, own in zip(inputs, owns, strict=True)
    ]

    def allocate(dtypes: Sequence[np.dtype[Any]]) -> list[ndarray]:
        return [
            _core.empty((*outer, *(sizes[name] for name in core)), dtype, device, "C", None)
            for core, dtype in zip(cores.outputs, dtypes, strict=True)
        ]

    outputs: list[ndarray] = []
    for index in np.ndindex(*outer):
        returned = function(*(view[index] for view in views))
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) != count:
            raise ValueError(f"{operation}: it gave {len(results)} results, not {count}")
        if not outputs:
            first = [_core.asarray(x, None, device, None, None, None) for x in results]
            for position, result in enumerate(first, len(inputs)):
                cores.outer_shape(operation, position, result.shape, sizes)
            outputs = allocate(dtypes or [result.dtype for result in first])
        for output, result in zip(outputs, results, strict=True):
            output[index] = result
    if outputs:
        return outputs
    if dtypes is None or any(name not in sizes for core in cores.outputs for name in core):
        raise ValueError(
            f"{operation}: with no elements, the results need otypes, and only axes that an "
            "operand has too"
        )
    return allocate(dtypes)
