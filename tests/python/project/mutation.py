"""Finds out whether a test checks a function's results, by spoiling them and running it again."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pytest

import striate as st

# These give nothing back, so the wrong version is one that does nothing.
WRITERS = {
    *("copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"),
    *("save", "savetxt", "savez", "savez_compressed"),
}
# Any values are right for these, so the wrong version has another shape.
UNFILLED = {"empty", "empty_like"}


def spoil(result: Any) -> Any:
    """A wrong result. An array keeps its shape and dtype, so that only its values can tell."""
    if result is None:
        return None
    if isinstance(result, st.ndarray | np.ndarray):
        return (result != 1).astype(result.dtype)
    if isinstance(result, tuple | list):
        parts = [spoil(part) for part in result]
        return result._make(parts) if hasattr(result, "_make") else type(result)(parts)
    if isinstance(result, bool | np.bool):
        return not result
    if isinstance(result, int | float | np.number):
        return result + 1
    return "spoiled"


class Mutant:
    """A function of striate's with wrong results. Its attributes, such as `reduce`, stay right."""

    def __init__(self, name: str) -> None:
        self._name, self._function = name, getattr(st, name)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._function, attribute)

    def __getitem__(self, key: Any) -> Any:
        return spoil(self._function[key])

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self._name in WRITERS:
            return None
        result = self._function(*args, **keywords)
        return result[None] if self._name in UNFILLED else spoil(result)


def aliases(name: str) -> list[str]:
    """Every name of the same function, such as `acos` and `arccos`."""
    function = getattr(st, name)
    return [alias for alias, value in vars(st).items() if value is function]


@contextlib.contextmanager
def mutated(name: str) -> Iterator[None]:
    mutant = Mutant(name)
    with pytest.MonkeyPatch.context() as patch:
        for alias in aliases(name):
            patch.setattr(st, alias, mutant)
        yield


def is_checked(name: str, tests: Iterable[Callable[[], None]]) -> bool:
    """Whether one of the tests passes with `st.<name>`, and fails with its mutant."""
    for test in tests:
        try:
            with mutated(name):
                test()
        except Exception:
            test()
            return True
    return False
