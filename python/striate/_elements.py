"""Converts records and unions to and from bytes, and splits them into arrays for a launch.

The bytes of an element lie along the last axis of an ordinary array. A leaf is a field that holds
numbers rather than further fields.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core, _unions
from ._core import ndarray
from ._language import Packed, Parameter, Plain, Records, Tagged
from ._unions import Union

# A plain dtype stands for numbers that are not aligned, such as a field of packed records.
Element: TypeAlias = np.dtype[Any] | Union


class Form(NamedTuple):
    """The layout of an array of records or unions, for which a kernel is compiled."""

    element: Element
    ndim: int
    aligned: tuple[bool, ...]
    """Whether each leaf is aligned."""


def layout_of(element: Element) -> np.dtype[Any]:
    return _unions.layout_of(element) if isinstance(element, Union) else element


def check(element: Element) -> None:
    """Raises TypeError unless every leaf has a dtype of ours."""
    layout = layout_of(element).base
    if layout.names is None:
        _core.dtype_in(layout)
    elif layout.itemsize == 0:
        raise TypeError(f"the record {layout} has no bytes: give it a field")
    for name in layout.names or ():
        check(layout[name])


def host_bytes(host: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Views a NumPy array as bytes, which lie along a new last axis."""
    return host[..., None].view(np.uint8)


def encode(element: Element, values: Any) -> np.ndarray[Any, Any]:
    """The bytes of Python's or NumPy's values."""
    if isinstance(element, Union):
        return host_bytes(_unions.encode(element, values))
    return host_bytes(np.asarray(values, element))


def decode(element: Element, data: ndarray) -> np.ndarray[Any, Any]:
    host = np.ascontiguousarray(_core.to_numpy(data)).view(layout_of(element))[..., 0]
    return _unions.decode(element, host) if isinstance(element, Union) else host


def field(data: ndarray, record: np.dtype[Any], name: str) -> tuple[ndarray, np.dtype[Any]]:
    """A view of one field's bytes, and its dtype. The axes of a sub-array come last."""
    if record.fields is None or name not in record.fields:
        raise ValueError(f"no field of name {name!r}: the fields are {record.names}")
    dtype, offset = record.fields[name][:2]
    shape = data.shape[:-1]
    data = data[..., offset : offset + dtype.itemsize]
    while dtype.subdtype is not None:
        dtype, shape = dtype.subdtype[0], shape + dtype.shape
    return data.reshape(*shape, dtype.itemsize, copy=False), dtype


def leaves_of(data: ndarray, element: Element) -> tuple[Form, tuple[ndarray, ...]]:
    """The arrays that a launch passes: each leaf's numbers if they are aligned, else its bytes."""
    check(element)
    leaves, aligned = [], []
    for part, dtype in _leaf_bytes(data, layout_of(element)):
        numbers = _core.numbers_in(part, dtype)
        leaves.append(part if numbers is None else numbers)
        aligned.append(numbers is not None)
    return _interned(Form(element, data.ndim - 1, tuple(aligned))), tuple(leaves)


def describe(form: Form, indices: Iterator[int]) -> Parameter:
    """Describes the array as a kernel's parameter. `indices` gives each leaf's argument number."""
    aligned = iter(form.aligned)

    def visit(dtype: np.dtype[Any], ndim: int) -> Any:
        while dtype.subdtype is not None:
            dtype, ndim = dtype.subdtype[0], ndim + dtype.ndim
        if dtype.names is not None:
            return Records({name: visit(dtype[name], ndim) for name in dtype.names}, ndim)
        return Plain(next(indices)) if next(aligned) else Packed(next(indices), dtype)

    if isinstance(form.element, Union):
        fields = visit(layout_of(form.element), form.ndim).fields
        members = enumerate(form.element.members)
        return Tagged(fields["tag"], tuple((each, fields.get(str(tag))) for tag, each in members))
    parameter: Parameter = visit(form.element, form.ndim)
    return parameter


def _leaf_bytes(data: ndarray, dtype: np.dtype[Any]) -> Iterator[tuple[ndarray, np.dtype[Any]]]:
    if dtype.names is None:
        yield data, dtype
    for name in dtype.names or ():
        yield from _leaf_bytes(*field(data, dtype, name))


@functools.lru_cache(maxsize=1024)
def _interned(form: Form) -> Form:
    """One object for equal forms, so that a launch compares them by identity."""
    return form
