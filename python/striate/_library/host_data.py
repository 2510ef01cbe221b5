"""Results that NumPy made on the host, which may hold more than numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._types import DeviceLike
from .creation import asarray


def fits_devices(dtype: np.dtype[Any]) -> bool:
    """Whether arrays can have this dtype, once it is in the native byte order."""
    dtype = dtype.base
    if dtype.names is not None:
        return dtype.itemsize > 0 and all(fits_devices(dtype[name]) for name in dtype.names)
    return dtype.kind in "biufc" and dtype.type not in (np.longdouble, np.clongdouble)


def upload_numbers(host: np.ndarray[Any, Any], device: DeviceLike | None) -> Any:
    """Numbers go to the device. Text, dates and masks, which no device holds, stay NumPy's."""
    if type(host) is not np.ndarray or not fits_devices(host.dtype):
        return host
    native = host if host.dtype.isnative else host.astype(host.dtype.newbyteorder("="))
    return asarray(native, device=device)
