"""What `array.backend = "striate"` selects, and the functions that Dask looks up by chunk type."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, percentile
from dask.utils import Dispatch

import striate as st

from ._names import name_draws_apart, renamed

_to_striate = Dispatch("to_striate")


@_to_striate.register(object)
def _upload(chunk: Any, like: st.ndarray) -> st.ndarray:
    return st.asarray(chunk, device=like.device)


class Philox(st.random.Philox):
    """Keeps its seed sequence where Dask looks for it, to spawn one for each chunk."""

    def __init__(self, seed: Any = None) -> None:
        given = isinstance(seed, np.random.SeedSequence)
        self._seed_seq = seed if given else np.random.SeedSequence(seed)
        super().__init__(self._seed_seq)


class Backend(ArrayBackendEntrypoint):
    """The `dask.array.backends` entry point.

    A chunk is made on the device of an empty array in its task, which a `Worker` puts on its own.
    """

    RandomState = st.random.RandomState
    default_bit_generator = Philox

    def __init__(self) -> None:
        register_chunks()

    @classmethod
    def to_backend_dispatch(cls) -> Dispatch:
        return _to_striate

    @classmethod
    def to_backend(cls, data: da.Array) -> Any:
        if isinstance(data._meta, st.ndarray):
            return data
        meta = st.empty((0,) * data.ndim, data.dtype)
        return data.map_blocks(_to_striate, like=meta, meta=meta)

    @staticmethod
    def ones(*args: Any, **keywords: Any) -> Any:
        return _create(da.ones, "meta", args, keywords)

    @staticmethod
    def zeros(*args: Any, **keywords: Any) -> Any:
        return _create(da.zeros, "meta", args, keywords)

    @staticmethod
    def empty(*args: Any, **keywords: Any) -> Any:
        return _create(da.empty, "meta", args, keywords)

    @staticmethod
    def full(*args: Any, **keywords: Any) -> Any:
        return _create(da.full, "meta", args, keywords)

    @staticmethod
    def arange(*args: Any, **keywords: Any) -> Any:
        # Dask's name for the result ignores `like`, so it would equal that of a NumPy array.
        return renamed(_create(da.arange, "like", args, keywords))


def _create(function: Any, model: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls Dask's own function, which imitates the array in the keyword that `model` names."""
    if keywords.get(model) is None:
        keywords[model] = st.empty(0)
    with dask.config.set({"array.backend": "numpy"}):
        return function(*args, **keywords)


def _concatenate(chunks: list[Any], axis: int = 0) -> st.ndarray:
    """Also joins the records that `argmax` keeps, which array functions take only by field."""
    dtype = chunks[0].dtype
    if dtype.names is None:
        return st.concatenate(chunks, axis)
    fields = [st.concatenate([chunk[name] for chunk in chunks], axis) for name in dtype.names]
    records = st.empty(fields[0].shape, dtype, device=fields[0].device)
    for name, field in zip(dtype.names, fields, strict=True):
        records[name] = field
    return records


def _count_numbers(chunk: st.ndarray, **keywords: Any) -> Any:
    count = st.sum(~st.isnan(chunk), **keywords)
    # `nanvar` assigns to a total count unless it is a number, and our 0-d values never change.
    return st.to_numpy(count) if count.size == 1 else count


def register_chunks() -> None:
    da.register_chunk_type(st.ndarray)
    name_draws_apart()
    dispatch.concatenate_lookup.register(st.ndarray, _concatenate)
    dispatch.einsum_lookup.register(st.ndarray, st.einsum)
    dispatch.empty_lookup.register(st.ndarray, st.empty)
    dispatch.nannumel_lookup.register(st.ndarray, _count_numbers)
    dispatch.percentile_lookup.register(st.ndarray, percentile)
    dispatch.take_lookup.register(st.ndarray, st.take)
    dispatch.tensordot_lookup.register(st.ndarray, st.tensordot)
    dispatch.to_numpy_dispatch.register(st.ndarray, st.to_numpy)
