"""Runs ordinary NumPy code on striate, with no change to its source.

`python -m striate script.py` and `%load_ext striate` call `install`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from .._types import DeviceLike
    from ._report import Report

__all__ = ["install", "report"]


def install(
    include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    *,
    device: DeviceLike | None = None,
    threshold: int | None = None,
) -> None:
    """Accelerates the user's modules that are imported from now on.

    Those are the modules under the script's folder or the current one, and those that `include`
    names: packages, modules, folders or files. Arrays of `threshold` elements or more go to
    `device`, by default the default device. A later call adds to `include`.
    """
    from . import _importing, _setup

    _setup.accelerate_scripts(device, threshold)
    _importing.install([include] if isinstance(include, str | os.PathLike) else list(include))


def report() -> AbstractContextManager[Report]:
    """Finds where the time of accelerated code goes in a `with` block, by source line."""
    from ._report import recorded

    return recorded()
