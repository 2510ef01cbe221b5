"""Einstein's summation convention."""

from __future__ import annotations

import operator
import string
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np

from .. import _core
from .._core import deliver, ndarray, scheduled
from .._types import Casting, DTypeLike, Order, Out, Scheduling
from .arguments import to_arrays

__all__ = ["einsum", "einsum_path"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


@scheduled
def einsum(
    *operands: Any,
    out: Out = None,
    optimize: Any = False,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    **scheduling: Unpack[Scheduling],
) -> ndarray:
    """Sums products over the labels that the output lacks: `einsum("ij,jk->ik", a, b)`.

    Several operands are contracted in pairs, in the order of `einsum_path`.
    """
    subscripts, arrays = _parse(operands)
    targets = [out] if isinstance(out, ndarray) else []
    common = _core.result_type(*arrays, *targets) if dtype is None else np.dtype(dtype)
    casts = [(x.dtype, common) for x in arrays]
    # When it optimises, NumPy stores in `out` whatever the rule.
    casts += [] if optimize else [(common, x.dtype) for x in targets]
    for source, target in casts:
        if not _core.can_cast(source, target, casting):
            raise TypeError(
                f"einsum: cannot cast from {source} to {target} with casting rule {casting!r}"
            )
    path = _path(subscripts, arrays, optimize or "greedy") if len(arrays) > 2 else []
    result = _core.einsum(subscripts, arrays, common, path)
    if order == "A":
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    if order in ("C", "F"):
        result = _core.asarray(result, None, None, order, None, None)
    return deliver("einsum", result, out)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of contraction for these shapes, and its report."""
    stand_ins = [np.broadcast_to(0, x.shape) if isinstance(x, ndarray) else x for x in operands]
    return np.einsum_path(*stand_ins, optimize=optimize)


def _path(subscripts: str, arrays: list[ndarray], optimize: Any) -> list[Any]:
    """The steps that NumPy's `optimize` stands for."""
    searches = _core.path_searches
    match "greedy" if optimize is True else optimize:
        case str(name) if name in searches:
            return _core.einsum_path(subscripts, arrays, searches[name], None)
        case [str(name), int(limit) | float(limit)] if name in searches:
            most = max(-1, min(int(limit), sys.maxsize))
            return _core.einsum_path(subscripts, arrays, searches[name], most)
    # NumPy checks a path that is given outright, and refuses anything else.
    return einsum_path(subscripts, *arrays, optimize=optimize)[0][1:]


def _parse(operands: Sequence[Any]) -> tuple[str, list[ndarray]]:
    """The subscripts and the arrays, also where each array is followed by a list of numbers."""
    if len(operands) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        return operands[0], to_arrays(*operands[1:])
    output = f"->{_letters(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(_letters, operands[1::2])) + output, to_arrays(*operands[0:-1:2])


def _letters(labels: Iterable[Any]) -> str:
    def letter(number: int) -> str:
        if not 0 <= number < len(_LETTERS):
            raise ValueError(f"einsum: the subscript {number} is not in [0, {len(_LETTERS)})")
        return _LETTERS[number]

    return "".join("..." if each is ... else letter(operator.index(each)) for each in labels)
