"""Switches on what rewritten code relies on."""

from __future__ import annotations

import contextvars
import datetime
import functools
import operator
import sys
import time
from types import FunctionType
from typing import Any

import numpy as np
from numpy._core import _ufunc_config

from .._core import accelerate as core
from .._devices import set_default_device
from .._types import DeviceLike
from . import _array, _functions
from ._marks import plain_code

DEFAULT_THRESHOLD = 1 << 14

_CLOCKS = ("monotonic", "perf_counter", "process_time", "thread_time", "time", "clock_gettime")
# These libraries compile the bytecode of the functions that they are given.
_CODE_READERS = ("numba", "striate", "cupyx", "pythran", "taichi", "triton", "warp")

# NumPy replaces this variable's value whenever its handling of floating-point errors is set.
error_state: contextvars.ContextVar[Any] = vars(_ufunc_config)["_extobj_contextvar"]


def reports_float_errors() -> bool:
    return bool(set(np.geterr().values()) - {"ignore", "warn"})


def _set_threshold(size: int) -> None:
    # Only the GIL keeps two threads from moving one array at once.
    if getattr(sys, "_is_gil_enabled", lambda: True)():
        core.set_threshold(size)


@functools.cache
def prepare() -> None:
    """All that `jit` needs."""
    core.watch_error_state(error_state, reports_float_errors)
    _functions.add_all()
    _array.add_members()
    core.watch_passed_code(_restore_for_readers)
    _set_threshold(DEFAULT_THRESHOLD)


def accelerate_scripts(device: DeviceLike | None, threshold: int | None) -> None:
    if threshold is not None and operator.index(threshold) < 0:
        raise ValueError(f"the threshold must not be negative, but is {threshold}")
    if device is not None:
        set_default_device(device)
    _prepare_scripts()
    if threshold is not None:
        _set_threshold(min(threshold, sys.maxsize))


@functools.cache
def _prepare_scripts() -> None:
    import os

    prepare()
    core.follow_default_device(True)
    core.set_class_test(_is_users_class)
    _make_clocks_wait()
    # A forked child cannot use its parent's GPU, so it gets mirrors and works on the CPU.
    mirrors: list[Any] = []
    os.register_at_fork(
        before=lambda: mirrors.extend(core.seat_all()),
        after_in_parent=mirrors.clear,
        after_in_child=lambda: core.follow_default_device(False),
    )


def _make_clocks_wait() -> None:
    """Libraries such as `timeit` read the clocks too, so these are replaced for everyone."""
    for name in (*_CLOCKS, *(f"{clock}_ns" for clock in _CLOCKS)):
        setattr(time, name, core.waiting_clock(getattr(time, name), name))
    if timeit := sys.modules.get("timeit"):
        vars(timeit)["default_timer"] = time.perf_counter
    for method in (datetime.datetime.now, datetime.datetime.utcnow, datetime.datetime.today):
        core.stand_in(method, core.waiting_clock(method, method.__name__))


def _is_users_class(kind: type) -> bool:
    """Whether calling the class hands its arguments to the user's code, or only stores them."""
    for base in kind.__mro__[:-1]:
        made = vars(base).get("__init__") or vars(base).get("__new__")
        if made is None:
            continue
        code = getattr(getattr(made, "__func__", made), "__code__", None)
        if code is None or plain_code(code) is not code:
            return code is not None
        # Those of a dataclass and a named tuple are generated.
        module = sys.modules.get(base.__module__)
        loader = getattr(module, "__loader__", None)
        is_users = base.__module__ == "__main__" or hasattr(loader, "accelerates")
        return is_users and code.co_filename == "<string>"
    return False


def _restore_for_readers(callee: Any, given: FunctionType | type) -> None:
    module = getattr(getattr(callee, "func", callee), "__module__", None)
    if isinstance(module, str) and module.partition(".")[0] in _CODE_READERS:
        for member in vars(given).values() if isinstance(given, type) else [given]:
            parts = (getattr(member, name, None) for name in ("__func__", "fget", "fset"))
            for function in (member, *parts):
                if isinstance(function, FunctionType):
                    function.__code__ = plain_code(function.__code__)
