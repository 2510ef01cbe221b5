"""Arrays in binary files. NumPy reads and writes the formats, and nothing is ever unpickled."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, Literal, Self, TypeAlias, Unpack

import numpy as np
from numpy.lib import format as npy

from .. import _core
from .._core import Device, Queue, ndarray, scheduled
from .._types import ArrayLike, Depends, DeviceLike, DTypeLike, Scheduling
from .arguments import device_for
from .creation import to_numpy
from .host_data import fits_devices, upload_numbers

__all__ = ["fromfile", "load", "save", "savez", "savez_compressed"]


File: TypeAlias = str | os.PathLike[str] | IO[Any]
# What `load` holds on the host at a time.
_CHUNK_BYTES = 16 << 20
# The second is an empty archive's.
_ZIP_PREFIXES = (b"PK\x03\x04", b"PK\x05\x06")


@scheduled
def save(
    file: File, arr: ArrayLike, allow_pickle: bool = True, **scheduling: Unpack[Scheduling]
) -> None:
    """Writes an array as a .npy file."""
    np.save(file, host_copy("save", arr), allow_pickle=False)


@scheduled
def savez(
    file: File,
    *args: ArrayLike,
    allow_pickle: bool = True,
    queue: Queue | None = None,
    depends: Depends = (),
    **kwds: ArrayLike,
) -> None:
    """Writes arrays as a .npz file, by their keywords or as arr_0, arr_1 and so on."""
    _save_archive(np.savez, file, args, kwds)


@scheduled
def savez_compressed(
    file: File,
    *args: ArrayLike,
    allow_pickle: bool = True,
    queue: Queue | None = None,
    depends: Depends = (),
    **kwds: ArrayLike,
) -> None:
    """As `savez`, with compression."""
    _save_archive(np.savez_compressed, file, args, kwds)


@scheduled
def load(
    file: File,
    mmap_mode: Literal["r", "c"] | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    *,
    max_header_size: int = 10000,
    device: DeviceLike | None = None,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The array in a .npy file, streamed to the device, or the arrays in a .npz file by name.

    Text and dates, which no device holds, come as NumPy's arrays.
    """
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(
            f"load: with mmap_mode={mmap_mode!r} writes would not reach the file; use save"
        )
    with (
        open(file, "rb")
        if isinstance(file, str | os.PathLike)
        else contextlib.nullcontext(file) as stream
    ):
        size = None if stream is file else os.fstat(stream.fileno()).st_size
        magic = stream.read(len(npy.MAGIC_PREFIX))
        if not magic:
            raise EOFError("load: no data is left in the file")
        stream.seek(-len(magic), os.SEEK_CUR)
        if magic == npy.MAGIC_PREFIX:
            maps = mmap_mode is not None and size is not None and Device(device).backend == "cpu"
            return _read_array(stream, size, max_header_size, device, maps=maps)
    if not magic.startswith(_ZIP_PREFIXES):
        raise ValueError(f"load: the file is neither a .npy nor a .npz file: it starts {magic!r}")
    with _reading_archive():
        return NpzFile(np.load(file, allow_pickle=False), max_header_size, device)


class NpzFile(Mapping[str, Any]):
    """The arrays of a .npz file, each read when it is asked for. It is a context manager."""

    def __init__(
        self, archive: np.lib.npyio.NpzFile[Any], max_header_size: int, device: DeviceLike | None
    ) -> None:
        self.files = archive.files
        self._members = frozenset(archive.zip.namelist() if archive.zip else ())
        self._archive, self._max_header_size, self._device = (
            archive,
            max_header_size,
            Device(device),
        )

    def __getitem__(self, name: str) -> Any:
        archive = self._archive.zip
        if archive is None:
            raise ValueError("load: the .npz file is closed")
        member = archive.getinfo(name if name in self._members else f"{name}.npy")
        with _reading_archive(), archive.open(member) as stream:
            if not member.filename.endswith(".npy"):
                # As in NumPy, another kind of file in the archive gives its bytes.
                is_array = stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
                stream.seek(0)
                if not is_array:
                    return stream.read()
            array = _read_array(stream, member.file_size, self._max_header_size, self._device)
            # The checksum is tested only at the end of the member.
            if stream.read(1):
                raise ValueError(f"load: '{name}' is damaged: it is longer than its header says")
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._members or f"{name}.npy" in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """Closes the file."""
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@scheduled
def fromfile(
    file: File,
    dtype: DTypeLike | None = None,
    count: int = -1,
    sep: str = "",
    offset: int = 0,
    *,
    device: DeviceLike | None = None,
    like: object = None,
    **scheduling: Unpack[Scheduling],
) -> Any:
    """The elements in a raw binary file, or in a text file if there is a separator."""
    return upload_numbers(np.fromfile(file, dtype, count, sep, offset), device_for(device, like))


def host_copy(function: str, x: ArrayLike) -> np.ndarray[Any, Any]:
    host = to_numpy(x) if isinstance(x, ndarray) else np.asanyarray(x)
    if host.dtype.hasobject:
        raise TypeError(f"{function}: arrays of objects are refused; give numbers")
    return host


def _save_archive(
    write: Callable[..., None],
    file: File,
    unnamed: Sequence[ArrayLike],
    named: Mapping[str, ArrayLike],
) -> None:
    write(
        file,
        *(host_copy("savez", x) for x in unnamed),
        **{name: host_copy("savez", x) for name, x in named.items()},
    )


@contextlib.contextmanager
def _reading_archive() -> Iterator[None]:
    import zipfile  # These are slow to import, and few programs need them.
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(f"load: the .npz file is damaged or cut short: {error}") from error


def _read_header(
    stream: IO[bytes], max_header_size: int
) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    version = npy.read_magic(stream)
    if version not in ((1, 0), (2, 0), (3, 0)):
        raise ValueError(f"load: the file has format {version[0]}.{version[1]}, not 1.0 to 3.0")
    # Format 3 is format 2 in UTF-8, which matters only to the names of fields.
    read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    try:
        shape, fortran, dtype = read(stream, max_header_size)
    except OSError:
        raise
    except Exception as error:
        # NumPy passes on whatever Python's parser makes of the text.
        raise ValueError(f"load: cannot read the file's header: {error}") from error
    if any(extent < 0 or isinstance(extent, bool) for extent in shape):
        raise ValueError(f"load: cannot read the file's header: {shape} is not a shape")
    return shape, fortran, dtype


def _read_array(
    stream: IO[bytes],
    size: int | None,
    max_header_size: int,
    device: DeviceLike | None,
    *,
    maps: bool = False,
) -> Any:
    """If the stream's `size` is known, a header that claims more is refused before allocating."""
    start = stream.tell()
    shape, fortran, dtype = _read_header(stream, max_header_size)
    needed = math.prod(shape) * dtype.itemsize

    def cut_short(found: int) -> ValueError:
        return ValueError(
            f"load: the file is cut short: shape {shape} of {dtype} needs {needed} bytes, "
            f"not {found}"
        )

    if dtype.hasobject:
        raise ValueError("load: the file holds Python objects, which are refused")
    if size is not None and size - stream.tell() < needed:
        raise cut_short(size - stream.tell())
    if dtype.kind == "V" or not fits_devices(dtype):
        stream.seek(start)
        return upload_numbers(npy.read_array(stream, max_header_size=max_header_size), device)
    if maps and needed > _CHUNK_BYTES and dtype.isnative and stream.tell() % dtype.itemsize == 0:
        mapped = np.memmap(stream, dtype, "c", stream.tell(), shape, "F" if fortran else "C")
        return _core.from_dlpack(mapped, device, None)
    result = _core.empty(shape, dtype.newbyteorder("="), device, "F" if fortran else "C", None)
    flat, step = result.ravel("K"), _CHUNK_BYTES // dtype.itemsize
    for first in range(0, flat.size, step):
        chunk = flat[first : first + step]
        data = stream.read(chunk.nbytes)
        if len(data) < chunk.nbytes:
            raise cut_short(first * dtype.itemsize + len(data))
        chunk[...] = np.frombuffer(data, dtype)
        _core.wait(result)
    return result
