"""Tables in text files, which NumPy reads and writes."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from .._core import scheduled
from .._types import ArrayLike, DeviceLike, DTypeLike, Scheduling
from .arguments import device_for
from .files import File, host_copy
from .host_data import upload_numbers

__all__ = ["genfromtxt", "loadtxt", "savetxt"]


@scheduled
def savetxt(
    fname: File,
    X: ArrayLike,
    fmt: str | Sequence[str] = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
    **scheduling: Unpack[Scheduling],
) -> None:
    """Writes a vector or a matrix as text."""
    np.savetxt(
        fname, host_copy("savetxt", X), fmt, delimiter, newline, header, footer, comments, encoding
    )


@scheduled
def loadtxt(
    fname: Any,
    dtype: DTypeLike = float,
    comments: str | Sequence[str] | None = "#",
    delimiter: str | None = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: Any = None,
    unpack: bool = False,
    ndmin: Literal[0, 1, 2] = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The table in a text file. One with text or dates in it comes as NumPy's array."""
    source, encoding = _past_byte_order_mark(fname, encoding)
    options = (dtype, comments, delimiter, converters, skiprows, usecols, unpack, ndmin)
    table = np.loadtxt(source, *options, encoding, max_rows, quotechar=quotechar)
    return _upload(table, device_for(device, like))


@scheduled
def genfromtxt(
    fname: Any,
    dtype: DTypeLike | None = float,
    comments: str | None = "#",
    delimiter: str | int | Sequence[int] | None = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    converters: Any = None,
    missing_values: Any = None,
    filling_values: Any = None,
    usecols: Any = None,
    names: Any = None,
    excludelist: Sequence[str] | None = None,
    deletechars: str = " !#$%&'()*+,-./:;<=>?@[\\]^{|}~",
    replace_space: str = "_",
    autostrip: bool = False,
    case_sensitive: bool | Literal["upper", "lower"] = True,
    defaultfmt: str = "f%i",
    unpack: bool | None = None,
    usemask: bool = False,
    loose: bool = True,
    invalid_raise: bool = True,
    max_rows: int | None = None,
    encoding: str | None = None,
    *,
    ndmin: Literal[0, 1, 2] = 0,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """As `loadtxt`, for a table that may lack values. A masked one comes as NumPy's array."""
    source, encoding = _past_byte_order_mark(fname, encoding)
    options: tuple[Any, ...] = (
        *(dtype, comments, delimiter, skip_header, skip_footer, converters, missing_values),
        *(filling_values, usecols, names, excludelist, deletechars, replace_space, autostrip),
        *(case_sensitive, defaultfmt, unpack, usemask, loose, invalid_raise, max_rows, encoding),
    )
    table = np.genfromtxt(source, *options, ndmin=ndmin)
    return _upload(table, device_for(device, like))


def _upload(table: Any, device: DeviceLike | None) -> Any:
    """Moves a table to the device, or each field if NumPy has unpacked records into a list."""
    if isinstance(table, list):
        return [upload_numbers(field, device) for field in table]
    return upload_numbers(table, device)


def _past_byte_order_mark(source: Any, encoding: str | None) -> tuple[Any, str | None]:
    """What NumPy should read, and in which encoding. It would take the mark for part of a value."""
    if not isinstance(source, str | os.PathLike):
        return _unmarked_lines(source) if isinstance(source, Iterable) else source, encoding
    if encoding is None and os.path.isfile(source):
        with open(source, "rb") as file:
            if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                return source, "utf-16"
    # "bytes" is NumPy's name for a way to call converters, and no codec's.
    if encoding is None or (encoding != "bytes" and codecs.lookup(encoding).name == "utf-8"):
        return source, "utf-8-sig"
    return source, encoding


def _unmarked_lines(source: Iterable[Any]) -> Iterator[Any]:
    for number, line in enumerate(source):
        if number == 0 and isinstance(line, str):
            line = line.removeprefix("\ufeff")
        elif number == 0 and isinstance(line, bytes):
            line = line.removeprefix(codecs.BOM_UTF8)
        yield line
