"""One interface to striate and to the libraries that it is timed beside."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from benchmarks import programs
from benchmarks.programs import Array, Namespace, Program


class Library(ABC):
    """A library set up for one device: "cpu" or "cuda:N", or for striate any filter."""

    package: ClassVar[str]
    label: str
    backends: ClassVar[tuple[str, ...]] = ("cpu", "cuda")
    # Whether it compiles a whole program at once, loops unrolled.
    traces: ClassVar[bool] = False

    def __init__(self, device: str) -> None:
        self.module = import_module(self.package)
        self.device: Any = device

    def bind(self, program: Program) -> Callable[..., Any]:
        """The program as a function of this library's arrays."""
        return partial(program.run, self.module)

    def make_default(self) -> None:  # noqa: B027
        """Has calls such as `zeros` make their arrays on this device, for the whole process."""

    def copy(self, array: Array) -> Array:
        return array.copy()

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """A copy on the device."""

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]: ...

    def wait(self, arrays: Any) -> None:  # noqa: B027
        """Returns once these arrays are computed."""

    def trim(self) -> None:  # noqa: B027
        """Gives cached memory back, for the next library to use."""


class Striate(Library):
    package = label = "striate"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.device = self.module.Device(device)

    def make_default(self) -> None:
        self.module.set_default_device(self.device)

    def upload(self, array: NDArray[Any]) -> Array:
        return self.module.asarray(array, device=self.device)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(self.module.to_numpy(array))

    def wait(self, arrays: Any) -> None:
        # Everything, so that a store to an input cannot be left for later.
        self.module.wait()

    def trim(self) -> None:
        self.module.trim()


class StriateElsewhere(Striate):
    """striate on a further device, timed as a peer."""

    prefix = f"{Striate.label} on "

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.label = self.prefix + self.device.filter


class NumPy(Library):
    """Runs on the host, whichever device the others use."""

    package = "numpy"
    label = "NumPy"

    def upload(self, array: NDArray[Any]) -> Array:
        return array.copy(order="K")

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)


class CuPy(Library):
    package = "cupy"
    label = "CuPy"
    backends = ("cuda",)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.module.cuda.Device(int(device.removeprefix("cuda:"))).use()

    def upload(self, array: NDArray[Any]) -> Array:
        return self.module.asarray(array)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(self.module.asnumpy(array))

    def wait(self, arrays: Any) -> None:
        self.module.cuda.get_current_stream().synchronize()

    def trim(self) -> None:
        self.module.get_default_memory_pool().free_all_blocks()


def functional_heat(xp: Namespace, a: Array, b: Array) -> Array:
    """`programs.heat` for arrays that cannot be assigned to."""

    def step(old: Array, new: Array) -> Array:
        total = old[1:-1, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:] + old[2:, 1:-1] + old[:-2, 1:-1]
        return new.at[1:-1, 1:-1].set(0.2 * total)

    for _ in range(5):
        b = step(a, b)
        a = step(b, a)
    return a


class Jax(Library):
    """Has no call that trims its pool, which keeps the most that one program has needed."""

    package = "jax"
    label = "jax.jit"
    traces = True

    def __init__(self, device: str) -> None:
        # By default it takes three quarters of the GPU's memory at once.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        super().__init__(device)
        self.module.config.update("jax_enable_x64", True)
        backend, _, index = device.partition(":")
        self.device = self.module.devices(backend)[int(index or 0)]

    def bind(self, program: Program) -> Callable[..., Any]:
        run = functional_heat if program.run is programs.heat else program.run
        compiled: Callable[..., Any] = self.module.jit(partial(run, self.module.numpy))
        return compiled

    def upload(self, array: NDArray[Any]) -> Array:
        return self.module.device_put(array, self.device)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def wait(self, arrays: Any) -> None:
        self.module.block_until_ready(arrays)


class Torch(Library):
    package = "torch"
    label = "torch.compile"
    traces = True

    def __init__(self, device: str) -> None:
        # Its pool of compiling processes would still be starting up during the first timings.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        super().__init__(device)

    def bind(self, program: Program) -> Callable[..., Any]:
        torch = self.module
        alike = (
            "abs",
            "argmin",
            "asin",
            "cos",
            "exp",
            "log",
            "mean",
            "sin",
            "sqrt",
            "sum",
            "where",
        )
        namespace = SimpleNamespace(
            **{name: getattr(torch, name) for name in alike},
            max=torch.amax,
            std=lambda x, axis: torch.std(x, dim=axis, correction=0),
        )
        return partial(torch.compile(program.run, fullgraph=True, dynamic=False), namespace)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def upload(self, array: NDArray[Any]) -> Array:
        return self.module.tensor(array, device=self.device)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())

    def wait(self, arrays: Any) -> None:
        if self.device != "cpu":
            self.module.cuda.synchronize(self.device)

    def trim(self) -> None:
        self.module.cuda.empty_cache()


PEERS: dict[str, type[Library]] = {peer.package: peer for peer in (NumPy, CuPy, Jax, Torch)}
