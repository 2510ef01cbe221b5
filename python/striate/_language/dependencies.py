"""What a trace read from Python, so that a launch can tell when its kernel is stale."""

from collections.abc import Callable
from typing import Any

import numpy as np

ABSENT: Any = object()


class Dependencies:
    """The kernel is current while everything in `watched` and `snapshots` is unchanged.

    An entry of `watched` is (container, key, object), and is compared by identity. It reads
    `container[key]` of a dict, where `ABSENT` stands for a missing key; the contents of a cell,
    whose key is None; and otherwise `getattr(container, key)`. Each of `snapshots` returns whether
    a mutable value is as it was.
    """

    def __init__(self) -> None:
        self.watched: list[tuple[Any, str | None, Any]] = []
        self.snapshots: list[Callable[[], bool]] = []
        # The `Results` of a vectorized function, if this trace was made to find them. They are
        # valid for as long as the dependencies are unchanged.
        self.results: Any = None
        self._seen: set[tuple[int, str | None]] = set()

    def watch(self, container: Any, key: str | None, value: Any) -> None:
        if (id(container), key) not in self._seen:
            self._seen.add((id(container), key))
            self.watched.append((container, key, value))

    def snapshot(self, read: Callable[[], Any]) -> None:
        """Notes what `read()` gives now. Containers are compared by their contents."""
        before = _contents(read())

        def unchanged() -> bool:
            try:
                return bool(_contents(read()) == before)
            except AttributeError:
                return False

        self.snapshots.append(unchanged)


def _contents(value: Any) -> Any:
    if isinstance(value, dict):
        return dict, _contents(list(value.items()))
    if isinstance(value, list | tuple | set):
        return type(value), [_contents(element) for element in value]
    if hasattr(value, "shape") and not isinstance(value, np.generic):
        # An array is a hidden argument, whose elements may change.
        return id(value)
    # Equality would confuse 1 with 1.0 and 0.0 with -0.0, and no NaN equals itself.
    return type(value), repr(value) if hasattr(value, "imag") else value
