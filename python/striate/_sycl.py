"""Reads arrays that offer `__sycl_usm_array_interface__`.

It goes through dpctl, since nothing else can tell what kind of memory such an address is.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
from dpctl.memory import as_usm_memory
from numpy.typing import NDArray


def on_host(obj: Any, may_copy: bool) -> NDArray[Any]:
    """The object's elements once its queue is done: a view, if the host can reach them."""
    interface = obj.__sycl_usm_array_interface__
    shape, dtype = interface["shape"], np.dtype(interface["typestr"])
    if 0 in shape:
        return np.empty(shape, dtype)
    # This spans the elements, from the one with the lowest address.
    memory = as_usm_memory(obj)
    _require_last_byte(memory, shape)
    memory.sycl_queue.wait()
    if memory.get_usm_type() == "device":
        if not may_copy:
            raise BufferError(
                "the host cannot reach SYCL device memory: allow a copy, or allocate it with "
                "usm_type='shared'"
            )
        memory = memory.copy_to_host()

    strides, first = interface.get("strides"), 0
    if strides is not None:
        strides = [stride * dtype.itemsize for stride in strides]
        first = sum((1 - n) * min(stride, 0) for n, stride in zip(shape, strides, strict=True))
    array: NDArray[Any] = np.ndarray(shape, dtype, memory, first, strides)
    # dpctl and dpnp give the interface's own flag opposite meanings.
    array.flags.writeable = obj.flags.writable if hasattr(obj, "flags") else True
    return array


def _require_last_byte(memory: Any, shape: tuple[int, ...]) -> None:
    """dpctl asks the context about the first byte only, and trusts the shape for the rest."""
    last = memory.__sycl_usm_array_interface__ | {"shape": (1,), "offset": memory.nbytes - 1}
    try:
        as_usm_memory(SimpleNamespace(__sycl_usm_array_interface__=last))
    except ValueError as error:
        raise BufferError(
            f"__sycl_usm_array_interface__: the shape {shape} and its strides reach past the "
            "memory that SYCL allocated"
        ) from error
