"""Numba's choice among the signatures of an operator or a function.

It takes the one that needs the fewest unsafe conversions, then the fewest safe ones, and then the
fewest promotions. Dtypes are written as NumPy's codes, such as "i8".
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
# A result and then the arguments.
Case: TypeAlias = tuple[DType, ...]

EXACT, PROMOTION, SAFE, UNSAFE, IMPOSSIBLE = range(5)

_PROMOTIONS = "i1>i2 i2>i4 i4>i8 u1>u2 u2>u4 u4>u8 f2>f4 f4>f8 c8>c16"
_SAFE = "b1>i1 b1>u1 u1>i2 u2>i4 u4>i8 i1>f2 i2>f4 i4>f8 i8>f8 u8>f8 f4>c8 f8>c16"


def cases(text: str) -> tuple[Case, ...]:
    """Reads signatures such as "f4:f4,i4 f8". A code alone is the result and every argument."""
    return tuple(tuple(map(np.dtype, each.replace(":", ",").split(","))) for each in text.split())


def _reaches(source: DType, target: DType, steps: str) -> bool:
    pairs = (step.split(">") for step in steps.split())
    further = (np.dtype(end) for start, end in pairs if source == start)
    return source == target or any(_reaches(each, target, steps) for each in further)


@functools.cache
def conversion(source: DType, target: DType) -> int:
    if source == target:
        return EXACT
    if _reaches(source, target, _PROMOTIONS):
        return PROMOTION
    if _reaches(source, target, f"{_PROMOTIONS} {_SAFE}"):
        return SAFE
    return IMPOSSIBLE if source.kind == "c" and target.kind != "c" else UNSAFE


def best(candidates: Iterable[Sequence[int]], worst: int = UNSAFE) -> int | None:
    """The position of the best list of conversions, if any has none beyond `worst`."""
    ratings = [
        (each.count(UNSAFE), each.count(SAFE), each.count(PROMOTION), position)
        for position, each in enumerate(candidates)
        if max(each, default=EXACT) <= worst
    ]
    return min(ratings)[-1] if ratings else None


@functools.cache
def resolve(among: tuple[Case, ...], given: tuple[DType, ...], worst: int) -> Case | None:
    full = [case * (len(given) + 1) if len(case) == 1 else case for case in among]
    full = [case for case in full if len(case) == len(given) + 1]
    found = best(([*map(conversion, given, case[1:])] for case in full), worst)
    return None if found is None else full[found]
