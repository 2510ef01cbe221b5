"""Refuses to export CUDA memory to an MPI library that would crash on it."""

import sys
from typing import Any

from ._core import Memory, ndarray

# Only these vendors report their support for CUDA reliably through `MPIX_Query_cuda_support`.
_TRUSTED_VENDORS = ("MPICH", "Open MPI")


def check_export(x: ndarray | Memory, stream: object, copy: bool | None) -> None:
    """Refuses a DLPack request of mpi4py's, if its MPI cannot reach the memory."""
    # DLPack does not name the consumer. mpi4py asks for no copy and no stream.
    if copy is not False or stream != -1 or "mpi4py.MPI" not in sys.modules:
        return
    kind = x.kind if isinstance(x, Memory) else x.memory_kind
    if x.device.backend == "cuda" and kind == "device" and _denies_cuda(sys.modules["mpi4py.MPI"]):
        raise BufferError(
            f"__dlpack__: this MPI is not CUDA-aware, so it cannot reach the memory of {x.device}; "
            "give it an array made with memory='host', or use a CUDA-aware MPI"
        )


def _denies_cuda(mpi: Any) -> bool:
    import ctypes  # It is slow to import, and few programs need it.

    if not mpi.Is_initialized() or mpi.Is_finalized():
        return False
    # A look-up in mpi4py's module also searches the MPI library that it is linked to.
    query = getattr(ctypes.CDLL(mpi.__file__), "MPIX_Query_cuda_support", None)
    return mpi.get_vendor()[0] in _TRUSTED_VENDORS and query is not None and not query()
