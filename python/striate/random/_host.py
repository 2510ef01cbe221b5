"""Draws with NumPy's bit generators. NumPy makes them on the host, so the numbers are NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .. import _core
from .._core import Device, ndarray, scheduled
from .._library.arguments import device_among
from .._library.host_data import upload_numbers

_Method = TypeVar("_Method", bound=Callable[..., Any])


def draws(method: _Method) -> _Method:
    """Decorates a method that draws with Philox. With another bit generator, NumPy's runs."""
    name = method.__name__

    @functools.wraps(method)
    def draw(self: Any, /, *args: Any, **keywords: Any) -> Any:
        if self._numpy is None:
            return method(self, *args, **keywords)
        return _draw_on_host(self._numpy, name, args, keywords, self.device)

    return cast(_Method, scheduled(draw))


def _draw_on_host(
    generator: object,
    name: str,
    args: tuple[Any, ...],
    keywords: dict[str, Any],
    device: Device | None,
) -> Any:
    given = (*args, *keywords.values())
    copies = [_download(each) for each in given]
    named = dict(zip(keywords, copies[len(args) :], strict=True))
    result = getattr(generator, name)(*copies[: len(args)], **named)

    for original, copy in zip(given, copies, strict=True):
        # A draw returns its `out`, and `shuffle` changes the only array with axes that it takes.
        if isinstance(copy, np.ndarray) and (copy is result or (name == "shuffle" and copy.ndim)):
            if original is not copy:
                original[...] = copy
            return None if result is None else original

    device = device_among(*given) or device
    if type(result) is np.ndarray:
        return upload_numbers(result, device)
    if isinstance(result, int | float | np.number | np.bool):
        number = upload_numbers(np.asarray(result), device)
        return number[()] if isinstance(number, ndarray) else result
    return result


def _download(argument: Any) -> Any:
    if not isinstance(argument, ndarray):
        return argument
    host = argument.to_numpy()
    if _core.is_value(argument):
        return host[()]
    # The copy keeps the flag, so that NumPy refuses a read-only `out` before it draws.
    host.flags.writeable = argument.flags.writeable
    return host
