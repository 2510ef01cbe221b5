"""Gives large arrays all the members of NumPy's."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core import accelerate as core
from ._functions import operators, proxies

_SPECIAL = """
    array array_namespace array_priority array_wrap bool complex contains copy deepcopy dlpack
    dlpack_device float format index int reduce reduce_ex repr setstate sizeof str
"""
_VIEWS = ("T", "mT", "real", "imag")
# Whoever has the address may use it at any later time.
_ADDRESSES = ("ctypes", "__array_interface__", "__array_struct__")


def _ufunc_method(ufunc: np.ufunc, method: str) -> core.Proxy:
    function = ufunc if method == "__call__" else getattr(ufunc, method)
    return proxies.get(function) or core.proxy(function)


def _function(function: Any, types: Any, args: Any, options: Any) -> Any:
    # A large array inside some other container would bring the function itself back here.
    inner = getattr(function, "_implementation", function)
    is_found = any(
        isinstance(item, core.Large)
        for each in (*args, *options.values())
        for item in (each[:8] if type(each) in (list, tuple) else [each])
    )
    proxy = proxies.get(function) if is_found and set(types) <= {core.Large, np.ndarray} else None
    return functools.partial(proxy or core.proxy(function if is_found else inner), *args, **options)


def _iterate(self: Any) -> Iterator[Any]:
    return map(self.__getitem__, range(len(self)))


def _resize(self: Any, *shape: Any, refcheck: bool = True) -> None:
    """NumPy resizes only an array that owns its memory."""
    host = core.plain(self)
    if self.base is None:
        host = host.copy("K")
    host.resize(*shape, refcheck=False)
    core.replace(self, host)


def _with_address(name: str, self: Any) -> Any:
    for each in (self, self.base):
        if each is not None:
            core.replace(each, core.plain(each))
    return getattr(core.plain(self), name)


class _Flags:
    """NumPy's flags, except that an array which is no view says that it owns its data."""

    _flags: Any
    owndata: bool

    def __init__(self, array: Any) -> None:
        vars(self).update(_flags=core.plain(array).flags, owndata=array.base is None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._flags, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._flags, name, value)

    def __getitem__(self, key: str) -> Any:
        return self.owndata if key in ("O", "OWNDATA") else self._flags[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._flags[key] = value

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __repr__(self) -> str:
        return repr(self._flags).replace("OWNDATA : False", f"OWNDATA : {self.owndata}")


def _member(name: str) -> Any:
    theirs = getattr(np.ndarray, name)
    if callable(theirs):
        return proxies.get(theirs) or core.proxy(theirs)
    read = operator.attrgetter(name)
    return property(core.proxy(read, read, core.Offer.own) if name in _VIEWS else core.proxy(read))


def add_members() -> None:
    names = [name for name in vars(np.ndarray) if not name.startswith("_")]
    names = [name for name in names if name not in vars(core.Large)]
    members = {name: _member(name) for name in (*names, *map("__{}__".format, _SPECIAL.split()))}
    members |= {name: property(functools.partial(_with_address, name)) for name in _ADDRESSES}
    members |= operators
    members |= {
        "__array_ufunc__": core.redirect(_ufunc_method, 2),
        "__array_function__": core.redirect(_function, 4),
        "__iter__": _iterate,
        "flags": property(_Flags),
        "resize": _resize,
    }
    for name, member in members.items():
        setattr(core.Large, name, member)
