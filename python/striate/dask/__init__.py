"""striate arrays as the chunks of Dask arrays, and Dask workers that each drive one device."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Worker", "local_cluster"]

if TYPE_CHECKING:
    from ._cluster import local_cluster
    from ._worker import Worker
else:
    _HOMES = {"Worker": "._worker", "local_cluster": "._cluster"}

    def __getattr__(name):
        # These are imported on first use. Dask loads `_sizes`, and so this package, halfway through
        # its own import, when Dask cannot be imported in turn.
        if name in _HOMES:
            return getattr(import_module(_HOMES[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
