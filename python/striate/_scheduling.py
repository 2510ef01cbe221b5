"""What `help`, `inspect` and `typing` show of a function under `scheduled`.

Its source ends its parameters with `**scheduling: Unpack[Scheduling]`. Users see the two keywords
that this stands for. `_core` imports this module when it is first asked for them.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ._core import Queue
from ._types import Depends, Scheduling


def _keywords(*, queue: Queue | None = None, depends: Depends = ()) -> None:
    """Has the members of `Scheduling` as parameters, with their defaults."""


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    # `scheduled` has removed the placeholder from the parameters, but not from the annotations.
    signature = inspect.signature(function)
    placeholder = function.__annotations__.get("scheduling")
    if placeholder is None:
        return signature
    # The added annotations are text only where the function's own are.
    added = inspect.signature(_keywords, eval_str=not isinstance(placeholder, str))
    return signature.replace(
        parameters=[*signature.parameters.values(), *added.parameters.values()]
    )


def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The keywords get types, since the function's module may lack the names to resolve text."""
    annotations: dict[str, Any] = {}
    for name, annotation in function.__annotations__.items():
        annotations |= Scheduling.__annotations__ if name == "scheduling" else {name: annotation}
    return annotations
