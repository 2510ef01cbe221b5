"""Where a worker keeps results: on the device, then on the host, then on disk."""

import itertools
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import zict
from dask.typing import Key

import striate as st

from .. import _core
from .._types import MemoryKind
from ._sizes import stored_bytes


class _HostCopy(NamedTuple):
    """An array without its device."""

    elements: np.ndarray[Any, Any]
    kind: MemoryKind
    is_value: bool


def _download(x: st.ndarray) -> _HostCopy:
    return _HostCopy(st.to_numpy(x), x.memory_kind, _core.is_value(x))


def _upload(copy: _HostCopy) -> st.ndarray:
    x = st.asarray(copy.elements, memory=copy.kind)
    return x[()] if copy.is_value else x


class _Spilled(NamedTuple):
    """A result with a `_HostCopy` for each array. Dask can measure it, since it is a tuple."""

    result: object


class Store(MutableMapping[Key, object]):
    """Puts a device in front of Dask's own store, which spills from the host to disk."""

    def __init__(self, host: Any, device_limit: int) -> None:
        self.host = host
        self.device: zict.LRU[Key, object] = zict.LRU(
            device_limit, {}, on_evict=self._spill, weight=lambda _, result: _device_bytes(result)
        )

    def __setitem__(self, key: Key, result: object) -> None:
        if key in self:
            del self[key]
        (self.device if _device_bytes(result) else self.host)[key] = result

    def __getitem__(self, key: Key) -> object:
        if key in self.device:
            return self.device[key]
        result = self.host[key]
        if isinstance(result, _Spilled):
            result = self[key] = _convert_items(result.result, _HostCopy, _upload)
        return result

    def __delitem__(self, key: Key) -> None:
        del (self.device if key in self.device else self.host)[key]

    def __contains__(self, key: object) -> bool:
        return key in self.device or key in self.host

    def __iter__(self) -> Iterator[Key]:
        return itertools.chain(self.device, self.host)

    def __len__(self) -> int:
        return len(self.device) + len(self.host)

    def __getattr__(self, name: str) -> Any:
        # Dask reads its measurements of spilling from the store.
        return getattr(self.host, name)

    @property
    def fast(self) -> bool:
        """Whether `evict` has anything to give back."""
        return bool(self.host.fast or st.stats().bytes_cached)

    def evict(self) -> int:
        """Dask calls it while the process is too large. Gives the bytes written to disk, or -1."""
        size: int = self.host.evict() if self.host.fast else -1
        # The pool would keep the freed blocks, and the process would not shrink.
        st.trim()
        return size

    def _spill(self, key: Key, result: object) -> None:
        self.host[key] = _Spilled(_convert_items(result, st.ndarray, _download))


def _device_bytes(result: Any) -> int:
    if isinstance(result, st.ndarray):
        return 0 if result.device.backend == "cpu" else stored_bytes(result)
    if type(result) in (list, tuple):
        return sum(map(_device_bytes, result))
    return sum(map(_device_bytes, result.values())) if type(result) is dict else 0


def _convert_items(result: Any, kind: type, convert: Callable[[Any], object]) -> object:
    if isinstance(result, kind):
        return convert(result)
    if type(result) in (list, tuple):
        return type(result)(_convert_items(item, kind, convert) for item in result)
    if type(result) is dict:
        return {name: _convert_items(item, kind, convert) for name, item in result.items()}
    return result
