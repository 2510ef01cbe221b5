"""Puts the CPU's threads under threadpoolctl's limits, which scikit-learn and others set."""

import contextlib
import os

from . import _core

with contextlib.suppress(ImportError):
    from threadpoolctl import LibController, register  # type: ignore[import-untyped]

    class _Controller(LibController):  # type: ignore[misc]
        # These threads make OpenBLAS's calls, so a limit on BLAS must reach them.
        user_api = "blas"
        internal_api = "striate"
        filename_prefixes = (os.path.basename(_core.__file__).lower(),)
        # Other packages have modules of the same name.
        check_symbols = ("striate_thread_limit",)

        def get_num_threads(self) -> int:
            return min(self._count(), int(self.dynlib.striate_thread_limit()))

        def set_num_threads(self, num_threads: int) -> None:
            limit = int(num_threads) if num_threads < self._count() else 0
            self.dynlib.striate_set_thread_limit(limit)

        def get_version(self) -> str:
            return _core.version

        def _count(self) -> int:
            return _core.Device("cpu").compute_units

    register(_Controller)
