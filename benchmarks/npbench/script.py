"""What a script around one of the programs would do. It is imported under `striate.accelerate`.

Large arrays pass to and from the benchmark in attributes, since as results they would be NumPy's.
"""

from collections.abc import Callable
from typing import Any


class Copy:
    def __init__(self, array: Any) -> None:
        self.value = array.copy(order="K")


class Call:
    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.value = function(*arguments)
