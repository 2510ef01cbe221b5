"""What a program of the corpus imports first. It has the clock, and saves the results.

`CORPUS_RESULT` names the file for those. With `CORPUS_CHECKS` the program draws its figures, and
without it they only receive their data, since drawing would take most of the time.
"""

import os
import pickle
import re
import sys
import time
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np

CHECKS = "CORPUS_CHECKS" in os.environ

kept: dict[str, Any] = {}
_started = 0.0
_peak_at_start = 0


class _Blank:
    """Stands for any of Matplotlib's functions and objects."""

    def __getattr__(self, name: str) -> "_Blank":
        return self

    def __getitem__(self, key: Any) -> "_Blank":
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __call__(self, *args: Any, **keywords: Any) -> "_Blank":
        return self


def _peak_bytes() -> int:
    # `getrusage` would count the parent's memory at the fork too.
    with open("/proc/self/status") as file:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", file.read())[0])


def start() -> None:
    global _started, _peak_at_start
    _peak_at_start = _peak_at_start or _peak_bytes()
    _started = time.perf_counter()


def _arrays(value: Any) -> list[np.ndarray]:
    if isinstance(value, list | tuple):
        return [each for item in value for each in _arrays(item)]
    return [np.array(value)]


def finish(names: dict[str, Any], results: list[str]) -> None:
    # Under striate the clock waits for the work before it.
    record: dict[str, Any] = {"seconds": time.perf_counter() - _started}
    record["bytes"] = _peak_bytes() - _peak_at_start
    record["values"] = [_arrays(eval(each, names | kept)) for each in results] if CHECKS else []
    with open(os.environ["CORPUS_RESULT"], "wb") as file:
        pickle.dump(record, file)


matplotlib.use("Agg")
_replaced: dict[str, Any] = {"pause": _Blank()}
if not CHECKS:
    _replaced |= {name: _Blank() for name, x in vars(plt).items() if isinstance(x, FunctionType)}
    _replaced["GridSpec"] = _Blank()
    _replaced["subplots"] = lambda nrows, ncols, **_: (_Blank(), [[_Blank()] * ncols] * nrows)
    _replaced["plot"] = lambda *args, **keywords: [_Blank()]
vars(plt).update(_replaced)
sys.path.insert(1, os.getcwd())
np.random.seed(1)  # noqa: NPY002
