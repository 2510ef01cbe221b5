"""`jit`, and the launches of what it makes."""

from __future__ import annotations

import enum
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

import striate as st

from .. import _core
from .._kernels import require_function
from .._language.captures import MOST_WAITING, Again
from .._language.values import like_tuple
from . import types
from ._arrays import DeviceNDArray, MappedNDArray, device_side, upload
from ._dialect import UNCONFIGURED, Function, Needs, as_constant, trace_kernel
from ._runtime import current_device, queue_of

__all__ = ["In", "InOut", "Out", "jit"]

# These steer NVIDIA's compiler or Numba's cache, and change no result.
_HINTS = (
    *("inline", "forceinline", "opt", "lineinfo", "cache", "lto", "max_registers"),
    *("launch_bounds", "shared_memory_carveout", "nopython", "nogil"),
)
_FORALL_THREADS = 256


class InOut:
    """Marks a host's array as copied to the device and back, as all are by default."""

    copies_back = True

    def __init__(self, value: Any) -> None:
        self.value = value


class In(InOut):
    """Marks a host's array as not copied back."""

    copies_back = False


class Out(InOut):
    """Marks a host's array whose contents the kernel does not read."""


class _Transfers:
    """The arguments of one launch, and what must happen after it."""

    def __init__(self, queue: st.Queue) -> None:
        self._queue = queue
        self._copies: list[tuple[Any, st.ndarray]] = []
        self.must_wait = False

    def take(self, value: Any, *, back: bool = True) -> Any:
        if type(value) is DeviceNDArray:
            return value.striate
        if isinstance(value, int | float | complex | np.number | np.bool_):
            return value
        if isinstance(value, enum.Enum):
            return as_constant(value)
        if isinstance(value, InOut):
            return self.take(value.value, back=value.copies_back)
        if isinstance(value, tuple):
            return like_tuple(value, [self.take(each, back=back) for each in value])
        if (array := device_side(value)) is not None:
            self.must_wait |= isinstance(value, MappedNDArray)
            return array
        if not isinstance(value, np.ndarray | np.void):
            return value
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError("a kernel cannot take a masked array: pass its data and its mask")
        host = np.asarray(value)
        array = upload(host, self._queue)
        if back and host.flags.writeable:
            self._copies.append((host, array))
        return array

    def finish(self, event: st.Event) -> None:
        if self.must_wait or self._copies:
            event.wait()
        for host, array in self._copies:
            host[...] = st.to_numpy(array)


def _read_only(array: Any) -> Any:
    (array if array.dtype.names is None else array._bytes).flags.writeable = False
    return array


class Overload:
    """A kernel, for one of its signatures."""

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """A number of blocks that can wait for each other. On a GPU, more may fit."""
        device = current_device()
        threads = math.prod(_dimensions(blockdim, "blockdim"))
        return MOST_WAITING // threads if device.backend == "cpu" else device.compute_units


class _Overloads(dict[Any, Overload]):
    def __getitem__(self, key: Any) -> Overload:
        return super().__getitem__(types.as_signature(key).args)


def _device_among(arguments: Sequence[Any]) -> st.Device | None:
    for value in arguments:
        if isinstance(value, DeviceNDArray | st.ndarray):
            return (value.striate if isinstance(value, DeviceNDArray) else value).device
    return None


class Dispatcher(Function):
    """What `jit` makes of a function. `kernel[grid, block, stream, shared]` gives its launch."""

    def __init__(
        self,
        function: Callable[..., Any],
        signatures: Sequence[types.Signature] = (),
        *,
        device: bool = False,
        debug: bool = False,
        fastmath: bool = False,
        boundscheck: bool = True,
    ) -> None:
        require_function("cuda.jit", function)
        super().__init__(function, signatures)
        self.targetoptions = {
            "device": device,
            "debug": debug,
            "fastmath": fastmath,
            "boundscheck": boundscheck,
        }
        if not device and any(each.return_type not in (None, types.void) for each in signatures):
            raise TypeError("CUDA kernel must have void return type.")
        self._needs = Needs()
        self._constants: dict[int, dict[st.Device, st.ndarray]] = {}
        trace = functools.partial(trace_kernel, Function(function, signatures), self._needs, debug)
        self._kernel = _core.Specialiser(
            function.__name__, trace, [True], False, fastmath, boundscheck
        )

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError("must specify at least the griddim and blockdim")
        return self.configure(*configuration)

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """The same as `kernel[griddim, blockdim, stream, sharedmem]`."""
        return functools.partial(self.run, *_geometry(griddim, blockdim), stream, sharedmem)

    def forall(
        self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch with at least `ntasks` threads, in blocks of `tpb`."""
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        threads = tpb or _FORALL_THREADS
        extent = -(-ntasks // threads) * threads
        return functools.partial(self.run, (extent,), (threads,), stream, sharedmem)

    @property
    def overloads(self) -> dict[Any, Overload]:
        """An entry for each signature that was given, by the types of its arguments."""
        if not self.declared:
            # This leads to `__getattr__`.
            raise AttributeError
        return _Overloads({each.args: Overload() for each in self.declared})

    def specialize(self, *arguments: Any) -> Dispatcher:
        """The kernel itself, which finds its compiled form quickly as it is."""
        return self

    def inspect(self, griddim: Any, blockdim: Any, *arguments: Any, sharedmem: int = 0) -> Any:
        """Compiles for a launch, and gives what `striate.Kernel.inspect` does."""
        extents, group = _geometry(griddim, blockdim)
        queue = queue_of(0, _device_among(arguments))
        values = list(map(_Transfers(queue).take, arguments))
        found = self._start(self._kernel._inspect, extents, group, queue, sharedmem, values)
        return st.KernelInfo(*found)

    def run(
        self, extents: Any, group: Any, stream: Any, sharedmem: int, /, *arguments: Any
    ) -> None:
        """Launches on one of striate's ranges, whose last axis is x."""
        if self.targetoptions["device"]:
            raise TypeError(f"{self.py_func.__name__} is a device function, which has no launch")
        queue = queue_of(stream, _device_among(arguments))
        transfers = _Transfers(queue)
        transfers.must_wait = self.targetoptions["debug"]
        values = list(map(transfers.take, arguments))
        transfers.finish(self._start(self._kernel.launch, extents, group, queue, sharedmem, values))

    def _start(
        self, method: Any, extents: Any, group: Any, queue: st.Queue, shared: int, values: list[Any]
    ) -> Any:
        if operator.index(shared) < 0:
            raise ValueError(f"the size of dynamic shared memory is negative: {shared}")
        while True:
            size = int(shared) if self._needs.dynamic else 0
            hidden = self._needs.captures.arguments(
                extents, queue.device, lambda x: self._captured(x, queue)
            )
            try:
                return method(extents, size, hidden, *values, group=group, queue=queue)
            except Again:
                continue

    def _captured(self, value: Any, queue: st.Queue) -> Any:
        """A host's array is copied once, and is a constant from then on."""
        if (array := device_side(value)) is not None:
            return array
        copies = self._constants.setdefault(id(value), {})
        if queue.device not in copies:
            first = next(iter(copies.values()), value)
            copies[queue.device] = _read_only(upload(np.asarray(first), queue))
        return copies[queue.device]

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith(("inspect_", "get_")) or name in (
            "overloads",
            "compile",
            "compile_device",
        ):
            raise Unsupported(f"a kernel's {name}", "use its `inspect`")
        if name == "extensions":
            raise Unsupported("a kernel's extensions", "convert arguments before the launch")
        raise AttributeError(f"a kernel has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<cuda.jit function {self.py_func.__qualname__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from .._language.shipping import reduce_wrapper

        options = {"signatures": self.declared, **self.targetoptions}
        return reduce_wrapper(self, self.py_func, options)


class Unsupported(NotImplementedError, AttributeError):
    """A name that has a meaning only to NVIDIA's tools or to Numba's compiler."""

    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(f"striate.cuda does not support {what}: {remedy}")


def _dimensions(value: Any, name: str) -> list[int]:
    if value is None:
        raise ValueError(UNCONFIGURED)
    given = list(value) if isinstance(value, tuple | list) else [value]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {given}")
    if not all(isinstance(each, int | np.integer) for each in given):
        raise TypeError(f"{name} must be a sequence of integers, got {given}")
    if min(given) < 1:
        raise ValueError(f"{name} must be positive, got {given}")
    return list(map(int, given))


def _geometry(griddim: Any, blockdim: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The range and the group of a launch."""
    blocks, threads = _dimensions(griddim, "griddim"), _dimensions(blockdim, "blockdim")
    rank = max(len(blocks), len(threads))
    blocks, threads = ([*each, 1, 1][:rank][::-1] for each in (blocks, threads))
    return tuple(map(operator.mul, blocks, threads)), tuple(threads)


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    *,
    debug: bool | None = None,
    fastmath: Any = False,
    boundscheck: bool | None = None,
    **options: Any,
) -> Any:
    """Makes a kernel, or with `device` a function that kernels call.

    The first argument is the function, a signature or a list of them. With `debug`, a launch waits,
    and a division by zero raises. Indices are checked unless `boundscheck` is False.
    """
    for name, value in options.items():
        if name in ("link", "extensions", "abi", "abi_info"):
            if value:
                raise Unsupported(f"jit's {name}", "put CUDA C in a striate.RawKernel")
        elif name not in _HINTS:
            raise TypeError(f"cuda.jit: unexpected option {name!r}")
    is_function = not isinstance(func_or_sig, list | None) and not types.is_signature(func_or_sig)
    given = func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    signatures = [] if is_function or func_or_sig is None else list(map(types.as_signature, given))

    def decorate(function: Any) -> Dispatcher:
        return Dispatcher(
            getattr(function, "py_func", function),
            signatures,
            device=bool(device),
            debug=bool(debug),
            fastmath=fastmath is True,
            boundscheck=boundscheck is not False,
        )

    return decorate(func_or_sig) if is_function else decorate
